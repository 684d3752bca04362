"""Loopback servers that speak each provider's wire format, and refuse what that provider refuses."""
