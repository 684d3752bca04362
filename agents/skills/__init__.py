"""Skills: folders in the SKILL.md format, which an agent loads when it needs them."""
