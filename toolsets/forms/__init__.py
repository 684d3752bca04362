"""The forms of toolsets and policies."""
