{% verbatim %}# A node is one of:
#   kind: agent      agent, input, output_schema
#   kind: tool       tool, arguments
#   kind: approval   message
#   kind: graph      graph, input
#   kind: map        over, node, max_parallel
# Text may hold {{ CEL }}, over input and nodes.ID.output.
id: # Leave it blank to have one made.
description: Tells the time, once someone agrees
start: ask
nodes:
  - id: ask
    kind: approval
    message: "Tell {{ input }} the time?"
  - id: clock
    kind: tool
    tool: system__current_time
edges:
  - {from: ask, to: clock}
output: "{{ nodes.clock.output }}"{% endverbatim %}
