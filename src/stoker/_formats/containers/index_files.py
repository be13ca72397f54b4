"""The text of index files, however an editor has saved it."""

import reprlib
from array import array
from collections.abc import Iterator

import numpy as np

from stoker._core.arrays import Array
from stoker._formats.text import as_file_name, lines_of


def numbered_lines(location: str) -> Iterator[tuple[int, str]]:
    """Those that are not blank."""
    lines = enumerate(lines_of(location), 1)
    return ((number, as_file_name(line)) for number, line in lines if line.strip())


def bad_line(location: str, number: int, complaint: str) -> ValueError:
    return ValueError(f"its index {location}, line {number}: {complaint}")


def read_pairs(location: str, meaning: str, may_be_empty: bool) -> tuple[Array, Array, Array]:
    """The lines' numbers, and the two columns of whole numbers."""
    values = array("q")
    for number, line in numbered_lines(location):
        try:
            first, second = map(int, line.split())
            values.extend((number, first, second))
        except (ValueError, OverflowError):
            raise bad_line(location, number, f"{reprlib.repr(line)} must be {meaning}") from None
    if not (values or may_be_empty):
        raise ValueError(f"its index {location} is empty")
    numbers, firsts, seconds = np.array(values, np.int64).reshape(-1, 3).T
    return numbers, firsts, seconds


def outside(location: str, number: int) -> ValueError:
    complaint = "there is no such record; the archive is cut short, or is another one"
    return bad_line(location, number, complaint)


def require_fitting(location: str, numbers: Array, fits: Array) -> None:
    if not fits.all():
        raise outside(location, int(numbers[fits.argmin()]))
