"""Letting other people read a chat or a session. The rules are in `agents.runs.access`."""
