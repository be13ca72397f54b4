"""The columns that are asked of a table, and how they are found among its titles."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from stoker._core.errors import suggestion


class Column(NamedTuple):
    """A column that is wanted. The first of a table's is always that of the file names."""

    title: str
    synonyms: re.Pattern[str] | None = None  # given these, `title` serves only messages
    cell: re.Pattern[str] | None = None  # the form of its cells, where that is fixed
    is_optional: bool = False

    def places(self, titles: Sequence[str]) -> list[int]:
        """Returns the places of the titles that mean it, whatever their case and spacing."""
        if self.synonyms:
            return [at for at, it in enumerate(titles) if self.synonyms.fullmatch(folded(it))]
        exact = [at for at, it in enumerate(titles) if it == self.title]
        return exact or [at for at, it in enumerate(titles) if folded(it) == folded(self.title)]

    def place(self, titles: Sequence[str]) -> int | None:
        places = self.places(titles)
        if len(places) > 1:
            raise ValueError(f"has {self.title!r} more than once")
        if not (places or self.is_optional):
            hint = suggestion(self.title, titles)
            raise ValueError(f"has no {self.title!r}, only {list(titles)[:50]}.{hint}")
        return places[0] if places else None


NAME_TITLES = r"((file|image|img) ?)?(path|name)s?|(file|image)s?"
NAME = Column("file name", re.compile(NAME_TITLES))


def folded(title: str) -> str:
    return re.sub(r"[\W_]+", " ", title).strip().casefold()


def name_place(name: Column, titles: Sequence[str], taken: Sequence[int | None]) -> int:
    """Returns the place of the file names: by their title, or else the only one that is left."""
    if name.synonyms is None:
        return name.place(titles) or 0
    others = [at for at, title in enumerate(titles) if title and at not in taken]
    likely = [at for at in name.places(titles) if at in others] or others
    if len(likely) != 1:
        choices = [titles[at] for at in likely[:50]]
        raise ValueError(f"is unclear; say with `name_column` which of {choices} has file names")
    return likely[0]
