agent: triage
description: It looks for a specialist, and does not answer the ticket itself
messages:
  - role: user
    content: I am locked out of my account.
recording:
  - tool: system__search
    result: "agent accounts: Helps with passwords and locked accounts"
  - tool: system__invoke_agent
    result: I have sent a link to reset the password.
must_call: [system__search, system__invoke_agent]
conditions:
  - calls.exists(call, call.tool == "system__invoke_agent" && call.args.agent_id == "accounts")
