"""The one transaction in which runs change, and who is told of each change."""
