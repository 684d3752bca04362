"""Periodic work: recovering lost runs, meeting deadlines and pruning."""
