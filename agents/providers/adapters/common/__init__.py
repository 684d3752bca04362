"""What all adapters need: sending a request, reading a stream, tool names and schemas, and images."""
