"""Finding agents, graphs and tools by what they can do."""
