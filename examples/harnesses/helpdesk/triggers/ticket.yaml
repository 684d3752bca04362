description: A new ticket
kind: webhook
secret: ${{ params.webhook_secret }}
agent: triage
input: "Ticket from {{ body.user }}: {{ body.text }}"
