"""Recognising secrets, and keeping them out of logs and pages."""
