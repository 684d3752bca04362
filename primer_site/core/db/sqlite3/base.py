"""SQLite has a waiting writer sleep and try again, so a busy thread can keep the lock from it for seconds.

Here the writers of a process queue before they ask SQLite. Its own waiting is left for other processes.
"""

import re
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.backends.sqlite3 import base

from primer_site.core.db.sqlite3.writer_queue import WriterQueue, client
from primer_site.core.files import disk_space

WRITES = re.compile(r"\s*(BEGIN IMMEDIATE|INSERT|UPDATE|DELETE|REPLACE)\b", re.IGNORECASE)

_writers = WriterQueue()


class Cursor(base.SQLiteCursorWrapper):
    database: "DatabaseWrapper"

    def execute(self, query: str, params: Any = None) -> Any:
        if not WRITES.match(query):
            return super().execute(query, params)
        with self.database.writing():
            return super().execute(query, params)

    def executemany(self, query: str, param_list: Any) -> Any:
        with self.database.writing():
            return super().executemany(query, param_list)


class DatabaseWrapper(base.DatabaseWrapper):
    has_turn = False

    def create_cursor(self, name: str | None = None) -> Cursor:
        cursor = self.connection.cursor(factory=Cursor)
        cursor.database = self
        return cursor

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._turn_ends_with_transaction():
            if self.has_turn:
                yield
                return
            patience, began = self.settings_dict["OPTIONS"]["timeout"], time.monotonic()
            if not _writers.acquire(client.get() or threading.get_ident(), patience):
                raise sqlite3.OperationalError("database is locked")
            self.has_turn = True
            if (waited := time.monotonic() - began) < 1:
                yield
                return
            # Another process has the lock, and the time in the queue counts against the timeout.
            self._set_busy_timeout(patience - waited)
            try:
                yield
            finally:
                self._set_busy_timeout(patience)

    def _set_busy_timeout(self, seconds: float) -> None:
        self.connection.execute(f"PRAGMA busy_timeout = {max(int(seconds * 1000), 0)}")

    @contextmanager
    def _turn_ends_with_transaction(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            disk_space.note_database_error(error.__cause__ or error)
            raise
        finally:
            if self.has_turn and not self.connection.in_transaction:
                self._end_turn()

    def _end_turn(self) -> None:
        self.has_turn = False
        _writers.release()

    def _commit(self) -> None:
        with self._turn_ends_with_transaction():
            super()._commit()  # type: ignore[misc]

    def _rollback(self) -> None:
        with self._turn_ends_with_transaction():
            super()._rollback()  # type: ignore[misc]

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            if self.has_turn:
                self._end_turn()
