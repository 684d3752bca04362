"""Trying an unsaved policy on recent calls."""
