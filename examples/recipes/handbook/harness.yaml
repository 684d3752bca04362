id: handbook
description: Answers one group's questions from your handbook, and cites the page for each answer.
parameters:
  provider:
    kind: provider
  model:
    kind: model
    description: One that can call tools.
  source:
    default: ""
    description: A git URL, or a folder on the server, that holds the handbook. Leave it empty to upload the files.
