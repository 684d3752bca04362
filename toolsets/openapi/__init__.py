"""REST APIs as toolsets: `spec/` reads a spec into operations, and the rest calls them."""
