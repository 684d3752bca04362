"""The order in which a transaction takes its locks on PostgreSQL, and the locks that have no row.

Two transactions deadlock only if they take two locks in opposite orders. So each takes those that it needs in this one:

1. `take_definitions`: one lock for all who edit or delete a definition. No run ever takes it.
2. `Stage.CONVERSATIONS`: the row of each home transcript, by id. A run holds its own, and a deletion those it touches.
3. `Stage.BUDGETS`: one lock that runs share, and that a change of a budget or a price takes alone.
4. Other rows: meters, triggers and the definitions themselves. An edit leaves a definition's key unlocked, so runs that
   refer to it never wait.
5. One lock for all the versions of a forked chat, which the gate takes before one of them acts.

Whatever deletes several definitions calls `definitions.lock_for_deleting` with all of them first. SQLite needs none of
this, since it has one writer at a time.
"""

from enum import IntEnum

from django.db import connection


class Stage(IntEnum):
    CONVERSATIONS = 2
    BUDGETS = 3


def take(name: bytes, shared: bool = False) -> None:
    """It is held until the transaction ends. A name has at most seven bytes."""
    if connection.vendor == "postgresql":
        function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}(%s)", [int.from_bytes(name)])


def take_for_user(name: bytes, user_id: int) -> None:
    """A lock for one user, taken before all other locks. The name has at most three bytes."""
    take(name + user_id.to_bytes(4))


def take_definitions() -> None:
    take(b"defined")
