"""What is wanted of a `tf.train.Example`. Features are plain data, so graphs can be serialised."""

import numbers
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

INT64, STRING, FLOAT32 = range(3)
TYPE_NAMES = ("int64", "string", "float32")
_MOST_ELEMENTS = 1 << 31


class Feature(NamedTuple):
    """Made by `FixedLenFeature` or `VarLenFeature`."""

    is_fixed: bool
    shape: tuple[int, ...]
    dtype: int
    default_value: int | float | str


def feature(is_fixed: bool, shape: Iterable[int], dtype: int, default: Any) -> Feature:
    """A default of bytes is kept as text, with escapes for what is not UTF-8."""
    extents = tuple(map(operator.index, shape))
    if dtype not in (INT64, STRING, FLOAT32):
        raise ValueError(f"a feature's type must be tfrecord.int64, float32 or string; got {dtype}")
    count = np.prod(extents, dtype=np.float64)
    if min(extents, default=1) < (0 if is_fixed else 1) or count > _MOST_ELEMENTS:
        raise ValueError(f"a feature cannot have the shape {list(extents)}")
    if dtype == STRING and count > 1:
        raise ValueError("a string feature can have no shape; for several, use a VarLenFeature")
    if isinstance(default, bytes):
        default = default.decode(errors="surrogateescape")
    expected, plain = [(numbers.Integral, int), (str, str), (numbers.Real, float)][dtype]
    if not isinstance(default, expected):
        raise TypeError(f"the default value must be of type {TYPE_NAMES[dtype]}, got {default!r}")
    if dtype == INT64 and not -(2**63) <= plain(default) < 2**63:
        raise ValueError(f"the default value must fit in 64 bits, got {default}")
    return Feature(bool(is_fixed), extents, int(dtype), plain(default))
