"""Ollama's own chat API. Unlike its copy of OpenAI's, it can be told the context window."""
