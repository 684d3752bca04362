description: Resets passwords and unlocks accounts
provider: ${{ params.provider }}
model: ${{ params.model }}
tools:
  - workspace__write
system_prompt: |
  To unlock an account, write the reason to unlock/USERNAME.txt. Then say what you did, in one sentence.
