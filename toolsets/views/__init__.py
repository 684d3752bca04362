"""The pages of toolsets and policies."""
