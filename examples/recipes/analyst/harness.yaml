id: analyst
description: Turns a spreadsheet into totals and a chart, by running Python in a sandbox that has no network.
parameters:
  provider:
    kind: provider
  model:
    kind: model
    description: One that can call tools and write Python.
