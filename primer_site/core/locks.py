"""Locks on a subject that has no single row to lock. SQLite needs none, since it has one writer at a time."""

from django.db import connection


def take(name: bytes, shared: bool = False) -> None:
    """It is held until the transaction ends. A name has at most seven bytes."""
    if connection.vendor == "postgresql":
        function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}(%s)", [int.from_bytes(name)])
