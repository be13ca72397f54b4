"""The lists of locations that readers take. Braces and stars in them are expanded here."""

from typing import Any

from stoker._core import kinds
from stoker._formats import storage
from stoker._formats.path_table import PathTable


def _locations(value: Any) -> list[str]:
    if isinstance(value, set | frozenset):
        raise ValueError("must have an order, which a set lacks; sort it")
    locations = kinds.TEXTS.parse(value)
    for location in locations:
        if not location or "\0" in location:
            raise ValueError(f"must be paths or URLs, got {location!r}")
        storage.check_scheme(location)
    return [name for location in locations for name in storage.expand(location)]


LOCATIONS = kinds.Kind(kinds.TEXTS.label, _locations, is_list=True)


def expanded_files(names: PathTable, root: str) -> PathTable:
    """Returns `files` with its patterns expanded in `root`, which its kind alone cannot know."""
    if not names.has_any_of(b"*{~"):  # there may be millions
        return names
    try:
        each = (storage.expand(names[record], root) for record in range(len(names)))
        return PathTable.of_names([name for found in each for name in found])
    except ValueError as error:
        raise ValueError(f"`files` {error}") from None
