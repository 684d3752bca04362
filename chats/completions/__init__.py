"""`/v1`, the OpenAI-compatible endpoint."""
