"""A tool call's way from the model's request, through the gate, to its result."""
