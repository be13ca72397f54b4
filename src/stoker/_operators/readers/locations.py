"""The kinds of argument that name a reader's files. `~`, braces and stars are expanded here."""

from typing import Any

from stoker._core import kinds
from stoker._core.redaction import redacted
from stoker._formats import storage


def _checked(location: str) -> str:
    if "\0" in location:
        raise ValueError(f"has a NUL character in it: {redacted(location)!r}")
    storage.check_scheme(location)
    return location


def _location(value: Any) -> str:
    location = _checked(kinds.TEXT.parse(value))
    if storage.is_url(location):  # only a listing could tell a folder from a pattern
        return location
    first, *others = storage.expand(location)
    if others:
        raise ValueError(f"must name one file or folder, but stands for {first} and {others[0]}")
    return first


def _locations(value: Any) -> list[str]:
    if isinstance(value, set | frozenset):
        raise ValueError("must have an order, which a set lacks; sort it")
    locations = kinds.TEXTS.parse(value)
    if "" in locations:
        raise ValueError("must be paths or URLs, got ''")
    return [name for location in locations for name in storage.expand(_checked(location))]


LOCATION = kinds.Kind(kinds.TEXT.label, _location)
LOCATIONS = kinds.Kind(kinds.TEXTS.label, _locations, is_list=True)
# What is to be written need not exist, so it is no pattern.
DESTINATION = kinds.Kind(kinds.TEXT.label, lambda value: storage.at_home(kinds.TEXT.parse(value)))
