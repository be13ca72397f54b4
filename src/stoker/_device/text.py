"""Text in a batch: vectors of UTF-8, with a layout that marks them as text."""

from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Value


class _TextLayout(str):
    """An empty layout to every operator, as in DALI. Its type survives views and pickling."""


TEXT_LAYOUT = _TextLayout()


def is_text(value: Value) -> bool:
    return isinstance(value.layout, _TextLayout) and value.dtype == np.uint8


def encoded(text: str) -> Array:
    """Returns the UTF-8. A file name that is not UTF-8 gets its own bytes back."""
    return np.frombuffer(text.encode(errors="surrogateescape"), np.uint8)


def decoded(sample: Array, errors: str = "strict") -> Any:
    """Returns a string or, for rows that are padded with zeros, nested lists of strings."""
    if sample.ndim <= 1:
        return sample.tobytes().decode(errors=errors)
    rows = [decoded(row, errors) for row in sample]
    return [row.rstrip("\0") for row in rows] if sample.ndim == 2 else rows
