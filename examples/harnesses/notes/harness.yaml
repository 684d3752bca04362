id: notes
description: Sums up a folder of notes each week, through the filesystem MCP server.
parameters:
  provider:
    kind: provider
  model:
    kind: model
  folder:
    description: A folder of notes on the server.
    default: /srv/notes
  timezone:
    default: UTC
