"""What the stored toolsets share, whether their server speaks MCP or has an OpenAPI spec."""
