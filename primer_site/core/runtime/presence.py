"""Telling a dead worker from a slow one, on PostgreSQL.

Each worker's heartbeat connection holds a lock. A process that dies loses it at once, and one that is slow keeps it.
"""

import zlib
from collections.abc import Collection

from django.db import connection

# The first half of each lock's key.
WORKERS = 0x7072_696D
HELD = """
    SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND classid = %s AND objsubid = 2
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""

_locked_on: object = None


def hold(worker_id: str) -> bool:
    """Call it on the heartbeat's thread. Gives whether the lock had been lost, with an earlier connection."""
    global _locked_on
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        if (before := _locked_on) is not connection.connection:
            cursor.execute("SELECT pg_advisory_lock_shared(%s, %s)", [WORKERS, _key(worker_id)])
            _locked_on = connection.connection
    return before not in (None, _locked_on)


def gone(worker_ids: Collection[str], own_id: str) -> list[str]:
    """Those that hold no lock. None do so while our own is missing too, as then the database has dropped us all."""
    with connection.cursor() as cursor:
        cursor.execute(HELD, [WORKERS])
        held = {key for (key,) in cursor.fetchall()}
    return [each for each in worker_ids if _key(each) not in held] if _key(own_id) in held else []


def _key(worker_id: str) -> int:
    return zlib.crc32(worker_id.encode()) >> 1
