"""The `web` toolset, which reads public pages."""
