"""The places that a branch can assign to, so that the other starts from the same state."""

from collections.abc import Hashable, MutableMapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple

MISSING: Any = object()


class Place(NamedTuple):
    """An attribute or an item. A variable is an attribute of its cell."""

    owner: Any
    key: Any
    is_item: bool
    variable: str | None = None

    def __str__(self) -> str:
        return f"`{self.variable or (f'[{self.key!r}]' if self.is_item else f'.{self.key}')}`"

    def read(self) -> Any:
        if not self.is_item:
            try:
                return getattr(self.owner, self.key, MISSING)
            except ValueError:  # an empty cell
                return MISSING
        is_there = isinstance(self.owner, list) or self.key in self.owner
        return self.owner[self.key] if is_there else MISSING

    def write(self, value: Any) -> None:
        if value is not MISSING and self.is_item:
            self.owner[self.key] = value
        elif value is not MISSING:
            setattr(self.owner, self.key, value)
        elif self.is_item:
            self.owner.pop(self.key, None)
        else:
            with suppress(AttributeError):
                delattr(self.owner, self.key)


# The places that the innermost conditional on a node may change, with their values before it.
Journal = dict[Hashable, tuple[Place, Any]]
JOURNAL: ContextVar[Journal | None] = ContextVar("journal", default=None)


def record(place: Place) -> None:
    if (journal := JOURNAL.get()) is not None:
        journal.setdefault((id(place.owner), place.key, place.is_item), (place, place.read()))


def watched(owner: Any) -> Any:
    """Stands in for the object in an assignment to one of its attributes or items."""
    if JOURNAL.get() is None:
        return owner

    def record_item(key: Any) -> None:
        if isinstance(owner, MutableMapping):
            record(Place(owner, key, True))
        elif isinstance(owner, list) and isinstance(key, int) and -len(owner) <= key < len(owner):
            record(Place(owner, key % len(owner), True))

    class Watched:
        def __getattribute__(self, name: str) -> Any:
            return getattr(owner, name)

        def __setattr__(self, name: str, value: Any) -> None:
            record(Place(owner, name, False))
            setattr(owner, name, value)

        def __delattr__(self, name: str) -> None:
            record(Place(owner, name, False))
            delattr(owner, name)

        def __getitem__(self, key: Any) -> Any:
            return owner[key]

        def __setitem__(self, key: Any, value: Any) -> None:
            record_item(key)
            owner[key] = value

        def __delitem__(self, key: Any) -> None:
            if isinstance(owner, MutableMapping):
                record_item(key)
            del owner[key]

    return Watched()
