"""The outgoing webhook bridge."""
