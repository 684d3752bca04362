"""OpenAI's chat-completions format, which many hosts speak."""
