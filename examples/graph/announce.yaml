# Start it with: {"product": "a solar kettle", "readers": ["hikers", "chefs"]}
id: announce
description: Drafts a product announcement, and saves it once a person approves
start: date
nodes:
  - id: date
    kind: tool
    tool: system__current_time
  - id: headline
    kind: agent
    agent: writer
    input: "Write a headline for {{ input.product }}."
  - id: pitches
    kind: map
    over: input.readers
    node:
      kind: agent
      agent: writer
      input: "Tell {{ item }} why they need {{ input.product }}."
  - id: review
    kind: approval
    message: |-
      Save this announcement?
      {{ nodes.headline.output }}
      {{ nodes.pitches.output }}
  - id: save
    kind: tool
    tool: workspace__write
    arguments:
      path: announcement.md
      content: |
        # {{ nodes.headline.output }}
        {{ nodes.pitches.output }}
        {{ nodes.date.output }}
edges:
  - {from: date, to: headline}
  - {from: date, to: pitches}
  - {from: headline, to: review}
  - {from: pitches, to: review}
  - {from: review, to: save, when: nodes.review.output}
output:
  headline: "{{ nodes.headline.output }}"
  saved: "{{ nodes.review.output }}"
