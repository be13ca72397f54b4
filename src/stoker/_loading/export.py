"""Batches as arrays, and arrays as a framework's tensors. Nothing is copied unless it is padded."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._core.batch import Array, Batch, Stored, aligned_empty
from stoker.tensors import TensorGPU, TensorListGPU

# Both offer DLPack. For a GPU tensor that is also how the framework's stream comes to wait for it.
Exported = Array | TensorGPU

# The module to import, the package that has it, and the function in it that takes DLPack.
_FRAMEWORKS = {
    "torch": ("torch", "torch", "from_dlpack"),
    "jax": ("jax.numpy", "jax", "from_dlpack"),
    "cupy": ("cupy", "cupy-cuda13x", "asarray"),
}


def as_one(batch: Stored, size: int | None = None) -> Exported:
    if isinstance(batch, Batch):
        return batch.array()[:size]
    batch.require_uniform()
    return TensorListGPU._of_batch(batch)._stacked(size)


def as_list(batch: Stored) -> list[Any]:
    return batch.samples() if isinstance(batch, Batch) else list(TensorListGPU._of_batch(batch))


def as_padded(batch: Stored, value: float) -> Exported:
    if batch.is_uniform:
        return as_one(batch)
    if not isinstance(batch, Batch):
        raise ValueError("it is on the GPU; pad it there with `fn.pad`")
    shape = (len(batch), *batch.shapes.max(axis=0).tolist())
    padded = np.ndarray(
        shape, batch.dtype, aligned_empty(int(np.prod(shape)) * batch.dtype.itemsize)
    )
    padded[...] = value
    for row, sample in zip(padded, batch.samples(), strict=True):
        row[tuple(map(slice, sample.shape))] = sample
    return padded


def converter(framework: str | Callable[[Any], Any]) -> Callable[[Exported], Any]:
    if callable(framework):
        return framework
    if framework == "numpy":
        return lambda array: array if isinstance(array, np.ndarray) else np.asarray(array.as_cpu())
    if framework not in _FRAMEWORKS:
        names = ", ".join(map(repr, ["numpy", *_FRAMEWORKS]))
        raise ValueError(f"`framework` must be a function or one of {names}, got {framework!r}")
    module, package, function = _FRAMEWORKS[framework]
    try:
        return getattr(importlib.import_module(module), function)
    except ModuleNotFoundError as error:
        if error.name != framework:
            raise
        raise ModuleNotFoundError(
            f"{framework} is not installed; install it with `pip install {package}`", name=framework
        ) from None
