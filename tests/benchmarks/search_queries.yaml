# A made-up company's agents, graphs and tools, and queries with the one entry that should come first.
# All of it is model-written and model-labelled. Constants may be chosen on `tuning`, and never on `held_out`.
entries:
  agent:
    account-help: Resets passwords and unlocks accounts
    refunds: Gives customers their money back for returned or faulty goods
    shipping-desk: Tracks parcels and explains delivery delays
    invoice-clerk: Issues, corrects and resends invoices
    subscription-desk: Upgrades, downgrades and cancels subscription plans
    translator: Translates text between English, French, German and Japanese
    proofreader: Fixes spelling, grammar and punctuation
    summariser: Condenses long documents into a few bullet points
    code-reviewer: Reviews pull requests for bugs and style
    sql-analyst: Writes and explains SQL queries against the data warehouse
    oncall-helper: Diagnoses production outages from alerts and logs
    recruiter: Screens CVs and schedules interviews with candidates
    leave-desk: Books holiday and records sick leave
    payroll: Answers questions about salary, payslips and tax withholding
    contract-reader: Flags risky clauses in legal agreements
    privacy-officer: Handles GDPR requests to export or erase personal data
    travel-booker: Books flights, trains and hotels for business trips
    copywriter: Writes advertising slogans and landing page copy
    social-poster: Drafts posts for LinkedIn and Instagram
    lead-scorer: Ranks sales prospects by how likely they are to buy
    laptop-support: Troubleshoots laptops, printers and monitors
    network-support: Fixes Wi-Fi and VPN connection problems
    phishing-triage: Judges whether a suspicious email is a scam
    forecaster: Predicts next quarter's revenue from past sales
    agent-3f9a1c8d: Suggests recipes and plans canteen menus
    agent-77b0e2aa: Reports broken heating, lights and plumbing to building maintenance
    minute-taker: Turns meeting transcripts into minutes and action items
    test-writer: Generates unit tests for Python functions
    fraud-watch: Investigates unusual card transactions and chargebacks
    patent-scout: Searches for prior art before an invention is filed
  graph:
    onboard-employee: Creates accounts, orders equipment and plans the first week of a new hire
    offboard-employee: Revokes access and collects equipment when someone leaves the company
    release-train: Builds, tests and deploys a new version to production
    rollback: Reverts production to the previous deployment
    expense-claim: Checks receipts and reimburses employees after a manager approves
    month-end-close: Reconciles bank statements with the ledger
    vendor-check: Assesses a new supplier's security and finances
    newsletter: Collects company news and emails a weekly digest to subscribers
    restock: Orders more inventory when warehouse stock runs low
    postmortem: Writes a timeline and root cause analysis after an incident
    dunning: Sends reminders to customers with overdue payments
    survey-digest: Groups customer feedback by theme and sentiment
  tool:
    github__create_issue: Open a new issue in a repository
    github__merge_pull_request: Merge a pull request into its base branch
    github__list_commits: List the commits on a branch
    calendar__create_event: Add an event to a calendar and invite attendees
    calendar__find_free_slot: Find a time when all attendees are available
    mail__send: Send an email to one or more recipients
    mail__search: Search the mailbox for messages
    slack__post_message: Post a message to a channel
    sms__send: Send a text message to a phone number
    weather__getForecast: Get the temperature and chance of rain for a city
    maps__directions: Get a driving route between two addresses
    fx__convert: Convert an amount between currencies
    pdf__extract_text: Extract the text of a PDF file
    pdf__merge: Combine several PDF files into one
    image__resize: Change the width and height of an image
    image__ocr: Recognise printed or handwritten text in a photo
    audio__transcribe: Convert speech in a recording to text
    k8s__scale_deployment: Set the number of replicas of a Kubernetes deployment
    k8s__pod_logs: Read the logs of a Kubernetes pod
    dns__add_record: Add an A, CNAME or MX record to a zone
    tls__renew: Renew the TLS certificate of a domain
    s3__upload: Upload an object to an S3 bucket
    db__backup: Take a snapshot of a PostgreSQL database
    crm__update_contact: Change a contact's name, phone number or address in Salesforce
    jira__transition: Move a Jira ticket to another status
    sheets__append_row: Append a row to a spreadsheet
    chart__plot: Draw a bar, line or pie chart from data
    esign__request: Send a document out for electronic signature
tuning:
  I can't log in: account-help
  where is my package: shipping-desk
  the blender arrived broken and I want to be repaid: refunds
  check my essay for typos: proofreader
  the site is down: oncall-helper
  time off in August: leave-desk
  delete everything you know about me: privacy-officer
  GDPR: privacy-officer
  new colleague starts on Monday: onboard-employee
  undo the last release: rollback
  dollars to euros: fx__convert
  do I need an umbrella tomorrow: weather__getForecast
  CNAME: dns__add_record
  k8s logs: k8s__pod_logs
  merge PDFs: pdf__merge
  merge PR: github__merge_pull_request
  send sms: sms__send
  what should we cook for lunch: agent-3f9a1c8d
  clients who haven't paid: dunning
  shrink a picture: image__resize
  salesforce: crm__update_contact
  postgres backup: db__backup
  jira ticket done: jira__transition
  root cause: postmortem
  get paid back for a taxi: expense-claim
held_out:
  forgot my credentials: account-help
  stop charging me every month: subscription-desk
  the bill has the wrong VAT number: invoice-clerk
  my order is three days late: shipping-desk
  how do you say this in Spanish: translator
  tl;dr of this report: summariser
  look over my diff: code-reviewer
  SQL join help: sql-analyst
  shortlist job applicants: recruiter
  I have the flu and can't come in: leave-desk
  why was I paid less this month: payroll
  is this NDA safe to sign: contract-reader
  I need to get to Berlin for a conference: travel-booker
  catchy tagline for our shoes: copywriter
  LinkedIn announcement: social-poster
  which leads should I call first: lead-scorer
  my screen keeps flickering: laptop-support
  VPN drops: network-support
  strange message asking for my bank details: phishing-triage
  how much will we earn in Q3: forecaster
  the office toilet is leaking: agent-77b0e2aa
  write up what we decided on the call: minute-taker
  pytest coverage: test-writer
  someone used my Visa without permission: fraud-watch
  has anyone already invented this: patent-scout
  a developer resigned: offboard-employee
  ship version 2.4: release-train
  reconcile ledger: month-end-close
  due diligence on a contractor: vendor-check
  we are almost out of blue mugs: restock
  what do users complain about most: survey-digest
  weekly digest: newsletter
  file a bug on GitHub: github__create_issue
  git history: github__list_commits
  when is everyone free: calendar__find_free_slot
  put lunch with Sam in my diary: calendar__create_event
  find that email from the auditor: mail__search
  slack: slack__post_message
  how do I get to the airport by car: maps__directions
  read a scanned receipt: image__ocr
  OCR: image__ocr
  turn a voicemail into writing: audio__transcribe
  more replicas: k8s__scale_deployment
  https cert expired: tls__renew
  S3 bucket: s3__upload
  log this in Excel: sheets__append_row
  visualise these numbers: chart__plot
  DocuSign: esign__request
  MX record: dns__add_record
  pdf extract_text: pdf__extract_text
