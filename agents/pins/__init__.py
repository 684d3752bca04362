"""Noticing that a server has changed a ticked tool's description or schema."""
