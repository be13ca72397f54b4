"""Checksums of an epoch so far, which show whether a replay has repeated it."""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import torch

_PROBES = 64  # elements of an array, since hashing whole images would hold up the loop


def after_indices(digest: int, indices: Any) -> int:
    try:
        return zlib.crc32(np.asarray(indices, np.int64).tobytes(), digest)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return after_value(digest, indices)


def after_value(digest: int, value: Any) -> int:
    """Objects other than arrays, text, numbers and containers of them count for nothing."""
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            digest = after_value(digest, part)
    elif isinstance(value, str | bytes):
        digest = zlib.crc32(ascii(_spread(value)).encode(), digest)
    elif isinstance(value, int | float | np.number):
        digest = zlib.crc32(str(value).encode(), digest)
    elif isinstance(value, np.ndarray) or (isinstance(value, torch.Tensor) and value.is_cpu):
        with suppress(RuntimeError, TypeError):  # a sparse or nested tensor
            digest = after_value(digest, _spread(value.reshape(-1)).tolist())
    return digest


def _spread(elements: Any) -> Any:
    # An odd stride does not keep to one column of a batch.
    return elements[:: len(elements) // _PROBES | 1]
