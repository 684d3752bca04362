"""Signing in to the servers behind toolsets."""
