description: Chooses a label for an issue, and sets it
min_role: operator
start: read
nodes:
  - id: read
    kind: agent
    agent: issue-reader
    input: "Title: {{ input.title }}\n\n{{ input.text }}"
    output_schema:
      type: object
      required: [label, reason]
      properties:
        label: {enum: [bug, enhancement, documentation, question]}
        reason: {type: string}
  # The number comes from the webhook, and the only word of the model's that leaves primer is one of the four above.
  - id: label
    kind: tool
    tool: tracker__add_labels
    arguments:
      number: "{{ input.number }}"
      body:
        labels: ["{{ nodes.read.output.label }}"]
edges:
  - {from: read, to: label}
output: "{{ nodes.read.output }}"
