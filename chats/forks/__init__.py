"""Editing a message and regenerating an answer. Transcripts are append-only, so each makes a new version of a chat."""
