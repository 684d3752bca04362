"""OpenAI's Responses API. Nothing is stored at the provider: its reasoning comes back encrypted, and we carry it."""
