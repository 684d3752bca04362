"""The email bridge."""
