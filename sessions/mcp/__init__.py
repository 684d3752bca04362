"""`/mcp`, which offers agents and graphs to MCP clients."""
