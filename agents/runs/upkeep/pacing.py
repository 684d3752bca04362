"""Running a sweep less often than once a second."""

import time
from collections.abc import Callable
from functools import wraps


def every(seconds: float, sweep: Callable[[], bool | None]) -> Callable[[], None]:
    """`sweep` may return True to say that work is left. It then runs again in the next round."""
    due_at = 0.0

    @wraps(sweep)
    def when_due() -> None:
        nonlocal due_at
        if time.monotonic() >= due_at:
            due_at = time.monotonic() + seconds
            if sweep():
                due_at = 0.0

    return when_due
