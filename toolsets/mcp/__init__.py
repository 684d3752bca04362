"""MCP servers as toolsets: connections, transports, listings and results."""
