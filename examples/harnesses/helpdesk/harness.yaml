id: helpdesk
description: Takes tickets by webhook, finds the right specialist, and asks before an account is changed.
parameters:
  provider:
    kind: provider
  model:
    kind: model
    description: One that can call tools.
  webhook_secret:
    kind: secret
    description: The ticket system signs each webhook with it.
