"""A helper for loops over `next_epoch(capture=True)`."""

from typing import TypeVar

__all__ = ["invariant"]

_T = TypeVar("_T")


def invariant(value: _T) -> _T:
    """Returns `value`. Each call's arguments are compared with those foreseen, so none needs it."""
    return value
