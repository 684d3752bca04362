"""A run's life: starting, holding its lease, choosing each next move, and ending."""
