"""Anthropic's Messages API, also at Vertex AI."""
