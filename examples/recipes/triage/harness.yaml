id: triage
description: Labels each new GitHub issue after a look at the code. Whatever an issue says, it can only choose its own label.
parameters:
  provider:
    kind: provider
  model:
    kind: model
    description: One that can call tools.
  repository_url:
    description: Where to clone from, such as https://github.com/acme/shop.git.
  api_url:
    description: The repository in GitHub's API, such as https://api.github.com/repos/acme/shop.
  token:
    kind: secret
    description: It reads the repository's contents, and writes its issues.
  webhook_secret:
    kind: secret
    description: Make up a long one, and keep it to give to GitHub, which signs each webhook with it.
  enabled:
    default: "true"
    description: To stop the triage later, press Sync and make this false.
