"""Asking the model, and getting past a full context window or a refusal."""
