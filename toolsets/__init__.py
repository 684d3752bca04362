"""Tools: the Toolset contract, the catalog of all tools, and their pages."""
