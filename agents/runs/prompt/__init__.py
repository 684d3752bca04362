"""What a model is sent: the system prompt, the history and attachments."""
