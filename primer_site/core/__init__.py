"""What every app stands on. It knows nothing of agents or tools."""
