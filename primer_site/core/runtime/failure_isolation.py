"""Keeping one listener's or one row's failure from failing the work around it. An outage is still raised."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet

from primer_site.core.errors import Gone
from primer_site.core.runtime.event_loop import is_outage

logger = logging.getLogger(__name__)

# A row that failed is passed over for this long, so that it neither fills the log nor keeps others from their turn.
PASSED_OVER_SECONDS = 60

_failed_at: dict[tuple[Any, Any], float] = {}


def tell_each(listeners: Iterable[Callable[..., object]], *arguments: Any) -> None:
    """Inside a transaction. What a listener wrote before it failed is undone."""
    for listener in listeners:
        try:
            with _SavepointAtFirstQuery():
                listener(*arguments)
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("The listener %s failed", getattr(listener, "__qualname__", listener))


class _SavepointAtFirstQuery(ExitStack):
    """Most listeners make no query, and a savepoint for each would slow every turn."""

    is_set = False
    # It is not released, which saves a round trip. The commit does that.
    savepoint = ""

    def __enter__(self) -> "_SavepointAtFirstQuery":
        self.enter_context(connection.execute_wrapper(self.before_query))
        return self

    def before_query(self, execute: Callable[..., Any], *arguments: Any) -> Any:
        if not self.is_set:
            self.is_set = True
            self.savepoint = transaction.savepoint()
        return execute(*arguments)

    def __exit__(self, failure: Any, *details: Any) -> None:
        super().__exit__(failure, *details)
        if self.savepoint and failure and issubclass(failure, Exception):
            transaction.set_rollback(False)
            transaction.savepoint_rollback(self.savepoint)


def sweep_rows(rows: QuerySet[Any], handle: Callable[[Any], object], most: int | None = None) -> int:
    """Handle the first `most` rows one by one, each read anew. Returns how many were found."""
    now = time.monotonic()
    for key in [key for key, at in _failed_at.copy().items() if now - at > PASSED_OVER_SECONDS]:
        _failed_at.pop(key, None)
    passed_over = [pk for sweep, pk in _failed_at.copy() if sweep == handle]
    found = list(rows.exclude(pk__in=passed_over).values_list("pk", flat=True)[:most])
    for pk in found:
        try:
            with suppress(Gone):
                for row in rows.filter(pk=pk).order_by():
                    handle(row)
        except Exception as error:
            if is_outage(error):
                raise
            _failed_at[handle, pk] = now
            logger.exception("The sweep failed on the %s %s", rows.model._meta.verbose_name, pk)
    return len(found)
