"""How a worker's capacity is shared, so that one user's flood of runs leaves room for the others."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from primer_site.core.runtime.event_loop import working_for

# The last tenth of the capacity is kept for users who have only a few runs here.
OPEN_SHARE = 0.9
FEW_RUNS = 5

_runs_of: Counter[int] = Counter()


def crowded_out() -> list[int]:
    """The users whose next run must stay queued for now."""
    runs_of = _runs_of.copy()
    if runs_of.total() < settings.PRIMER_WORKER_CAPACITY * OPEN_SHARE:
        return []
    return [user_id for user_id, runs in runs_of.items() if runs >= FEW_RUNS]


@contextmanager
def share_of(user_id: int) -> Iterator[None]:
    working_for.set(user_id)
    _runs_of[user_id] += 1
    try:
        yield
    finally:
        _runs_of[user_id] -= 1
