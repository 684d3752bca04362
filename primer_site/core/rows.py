"""The reads and writes of the loop's write points."""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.db.models import Model

M = TypeVar("M", bound=Model)


def find(model: type[M], **lookups: Any) -> list[M]:
    """In no particular order."""
    return list(model._base_manager.filter(**lookups).order_by())


def get(model: type[M], pk: Any) -> M | None:
    return next(iter(find(model, pk=pk)), None)


def lock(model: type[M], pk: Any) -> M | None:
    return next(iter(model._base_manager.select_for_update().filter(pk=pk)), None)


def insert(row: Model) -> None:
    type(row)._base_manager.bulk_create([row])


def update(row: Model, names: Iterable[str]) -> None:
    type(row)._base_manager.filter(pk=row.pk).update(**{name: getattr(row, name) for name in names})
