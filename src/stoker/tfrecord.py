"""Describes the features that `readers.tfrecord` takes from each record."""

from collections.abc import Iterable as _Iterable
from typing import Any as _Any

from stoker._features.containers.formats.tfrecord import FLOAT32, INT64, STRING, Feature, feature

__all__ = ["Feature", "FixedLenFeature", "VarLenFeature", "float32", "int64", "string"]

int64, string, float32 = INT64, STRING, FLOAT32


def FixedLenFeature(shape: _Iterable[int], dtype: _Any, default_value: _Any) -> Feature:
    """Numbers of one shape, or one string, which is given as a vector of bytes.

    A record without the feature gives `default_value`. One with another number of values is a bad
    sample.
    """
    return feature(True, shape, dtype, default_value)


def VarLenFeature(*arguments: _Any) -> Feature:
    """`VarLenFeature([partial_shape,] dtype, default_value)`: any number of values, or none.

    With `partial_shape`, they are given as rows of that shape. Strings are rows of bytes, with
    zeros after the shorter ones. `default_value` has no effect.
    """
    if len(arguments) not in (2, 3):
        raise TypeError(f"VarLenFeature takes 2 or 3 arguments, got {len(arguments)}")
    shape = arguments[0] if len(arguments) == 3 else ()
    return feature(False, shape, arguments[-2], arguments[-1])
