"""Schedules and webhooks that start sessions."""
