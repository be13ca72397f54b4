"""Reading and decoding images in one call."""

import inspect
import os
from typing import Any

import numpy as np

from stoker._core import binder
from stoker._core.arrays import Array
from stoker._operators import all_operators
from stoker.dynamic._data import Batch, Tensor, call
from stoker.dynamic._functions import keyword

_NAME = "dynamic.imread"
_READ, _DECODE = (all_operators()[name] for name in ("io.file.read", "decoders.image"))


def imread(filepaths: Any, /, *, device: Any = "cpu", **decoding: Any) -> Any:
    """Reads and decodes an image into a tensor, or a list of them into a batch.

    `filepaths` may also be a tensor or a batch that holds paths as bytes. The other arguments are
    those of `decoders.image`.
    """
    if isinstance(filepaths, list | tuple):
        if not filepaths:
            raise ValueError(f"{_NAME}: the list of paths is empty")
        filepaths = Batch([_bytes_of(path) for path in filepaths])
    elif not isinstance(filepaths, Tensor | Batch):
        filepaths = _bytes_of(filepaths)
    files = call(_READ, [filepaths], {}, _NAME)
    return call(_DECODE, [files], decoding | {"device": device}, _NAME)


def _bytes_of(path: Any) -> Array:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"{_NAME}: expected a path or a list of paths, got {type(path).__name__}")
    return np.frombuffer(os.fsencode(path), np.uint8)


_options = [
    name for name in (*_DECODE.arguments, *binder.deprecated_names(_DECODE)) if name != "seed"
]
vars(imread)["__signature__"] = inspect.Signature(
    [*[*inspect.signature(imread).parameters.values()][:2], *map(keyword, _options)]
)
