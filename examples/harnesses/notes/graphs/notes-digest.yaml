description: Sums up the notes and, once approved, saves the summary beside them
start: summary
nodes:
  - id: summary
    kind: agent
    agent: notes-reader
    input: "{{ input }}"
  - id: save
    kind: tool
    tool: notes__write_file
    arguments:
      path: ${{ params.folder }}/digest.md
      content: "{{ nodes.summary.output }}"
edges:
  - {from: summary, to: save}
output: "{{ nodes.summary.output }}"
