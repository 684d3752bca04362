"""Locks, migrating, and what differs between SQLite and PostgreSQL."""
