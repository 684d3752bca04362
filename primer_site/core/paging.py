"""Paging that never counts, so a page of a huge table costs what a page of a small one does."""

from dataclasses import dataclass
from typing import Any

MAX_PAGE = 1_000_000


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    number: int
    has_next: bool


def page_of(rows: Any, requested: str, size: int) -> Page:
    """Cut one page from a queryset or a list. A `requested` that is no page number gives the first."""
    try:
        number = min(max(int(requested), 1), MAX_PAGE)
    except ValueError:
        number = 1
    start = (number - 1) * size
    found = list(rows[start : start + size + 1])
    return Page(found[:size], number, has_next=len(found) > size)
