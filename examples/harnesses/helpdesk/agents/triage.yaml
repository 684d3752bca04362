description: Hands each ticket to a specialist
provider: ${{ params.provider }}
model: ${{ params.model }}
tools:
  - system__search
  - system__invoke_agent
system_prompt: |
  You route support tickets. Search for an agent with the ticket's own words, invoke the best one with the whole
  ticket, and answer with what it did.
