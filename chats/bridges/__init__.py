"""Bridges: replies and notices by Slack, email and webhook."""
