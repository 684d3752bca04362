"""Agent definitions, their versions and their pages."""
