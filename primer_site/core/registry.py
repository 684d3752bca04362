"""How a lower layer learns of a higher one. docs/architecture.md lists every registry."""

from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Registry(Generic[T]):
    """Entries that apps add in `AppConfig.ready()`, in the order added. A key says what an entry applies to."""

    def __init__(self) -> None:
        # Replaced and never changed in place, since other threads read it.
        self.entries: dict[Hashable, tuple[T, ...]] = {}

    def add(self, *entries: T, key: Hashable = None) -> None:
        self.entries = self.entries | {key: (*self.under(key), *entries)}

    def under(self, key: Hashable) -> tuple[T, ...]:
        return self.entries.get(key, ())

    def get(self, key: Hashable) -> T | None:
        return next(iter(self.under(key)), None)

    def __getitem__(self, key: Hashable) -> T:
        return self.entries[key][0]

    def __iter__(self) -> Iterator[T]:
        return (entry for entries in self.entries.values() for entry in entries)
