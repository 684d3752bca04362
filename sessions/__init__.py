"""Sessions: an agent or a graph that works on a task in a workspace."""
