toolset: workspace
tool: write
rules:
  - when: agent == "accounts"
    action: ask
    reason: This unlocks an account.
# Other agents write as they did before.
otherwise: allow
