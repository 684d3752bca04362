description: An issue was opened on GitHub
kind: webhook
enabled: ${{ params.enabled }}
secret: ${{ params.webhook_secret }}
when: has(body.issue) && body.action == "opened" && !has(body.comment)
graph: triage-issue
repository: triaged
input:
  number: "{{ body.issue.number }}"
  title: "{{ body.issue.title }}"
  text: "{{ body.issue.body == null ? '' : body.issue.body }}"
