"""The `web` toolset, which reads public pages, and the service through which agents search the web."""
