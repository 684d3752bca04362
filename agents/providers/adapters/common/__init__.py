"""What all adapters need: reading a stream, tool names and schemas, and images."""
