"""One lock over all budgets, prices, meters and holds, to be taken before any of their rows.

A run goes from its meters to their budget, and an edit from a budget to its meters, so row locks alone would deadlock.
"""

from typing import Any

from primer_site.core.db import locks

NAME = b"budgets"


def for_one_tree(**signal: Any) -> None:
    """The shared side of the lock, which many conversations may hold at once."""
    locks.take(NAME, shared=True)


def for_all_trees(**signal: Any) -> None:
    locks.take(NAME)
