"""Reads the user's arrays, whichever library made them, as samples and batches."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import HostBatch
from stoker._core.enums import DALI_TYPES
from stoker._core.errors import SampleError
from stoker._device.text import TEXT_LAYOUT, encoded

_DLPACK_HOST_DEVICES = (1, 3)  # ordinary and pinned memory
_PLAIN_TYPES = "".join(dtype.char for dtype in DALI_TYPES)
_FORM = attrgetter("dtype", "ndim")


class Sample(NamedTuple):
    array: Array
    layout: str = ""
    source: str = ""


class SampleHolder:
    """Base of the public tensor class, by which the layers below it recognise one."""

    _sample: Sample


class BatchHolder:
    """Base of the public tensor list class, by which the layers below it recognise one."""

    _batch: HostBatch


class Capsule:
    """Offers a bare DLPack capsule to NumPy, which checks the device that is named inside."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_: object) -> Any:
        return self._capsule


def read_array(data: Any) -> Array:
    """Returns `data` as an array of a supported dtype in native byte order; a view if possible."""
    if type(data) is np.ndarray and data.dtype.char in _PLAIN_TYPES and data.dtype.isnative:
        return data
    array = _view(data)
    dtype = array.dtype.newbyteorder("=")
    if dtype not in DALI_TYPES:
        raise TypeError(f"elements must be booleans, integers or reals, got {array.dtype}")
    # By way of its string, so that `longlong` becomes the `int64` that it equals.
    return array.astype(dtype, copy=False).view(dtype.str)


def _view(data: Any) -> Array:
    if isinstance(data, np.ndarray | np.generic) or hasattr(data, "__array_interface__"):
        return np.asarray(data)
    if hasattr(data, "__dlpack__"):
        if data.__dlpack_device__()[0] not in _DLPACK_HOST_DEVICES:
            raise TypeError(f"the {type(data).__name__} is not in host memory; move it to the CPU")
        return np.from_dlpack(data.detach() if getattr(data, "requires_grad", False) else data)
    if type(data).__name__ == "PyCapsule":
        return np.from_dlpack(Capsule(data))
    if hasattr(data, "__cuda_array_interface__"):
        raise TypeError(f"the {type(data).__name__} is not in host memory; move it to the CPU")
    if hasattr(data, "__array__"):
        return np.asarray(data)
    try:
        return np.asarray(memoryview(data))
    except TypeError:
        raise TypeError(f"expected an array or a tensor, got {type(data).__name__}") from None


def read_sample(data: Any) -> Sample:
    if isinstance(data, str):
        return Sample(encoded(data), TEXT_LAYOUT)
    return data._sample if isinstance(data, SampleHolder) else Sample(read_array(data))


def read_batch(data: Any) -> HostBatch:
    """Views a tensor list, a list of samples, or an array whose first axis counts samples."""
    if isinstance(data, BatchHolder):
        return data._batch
    if isinstance(data, str):
        raise TypeError("a batch of text is a list of str, got one str")
    if isinstance(data, np.ndarray) and data.dtype.kind in "UTO" and data.ndim == 1:
        data = data.tolist() if all(isinstance(item, str) for item in data) else data
    if isinstance(data, (list, tuple)):
        if _are_plain_and_alike(data):
            return HostBatch.of_samples(data)
        return batch_of([read_sample(item) for item in data])
    array = read_sample(data).array
    if array.ndim == 0:
        raise ValueError("a batch needs an axis that counts its samples, got a scalar")
    return HostBatch.of_array(array)


def _are_plain_and_alike(items: Sequence[Any]) -> bool:
    """Whether they are NumPy's arrays, and need nothing of `read_sample` or `batch_of`."""
    if set(map(type, items)) != {np.ndarray}:
        return False
    forms = set(map(_FORM, items))
    return len(forms) == 1 and read_array(items[0]) is items[0]


def batch_of(samples: Sequence[Sample]) -> HostBatch:
    if not samples:
        raise ValueError("a batch needs at least one sample")
    first = samples[0]
    for index, (array, layout, _) in enumerate(samples):
        if array.dtype != first.array.dtype:
            raise _unlike("type", first.array.dtype, index, array.dtype)
        if array.ndim != first.array.ndim:
            raise _unlike("number of dimensions", first.array.ndim, index, array.ndim)
        if layout != first.layout:
            raise _unlike("layout", repr(first.layout), index, repr(layout))
    arrays, _, sources = zip(*samples, strict=True)
    return HostBatch.of_samples(arrays, first.layout, sources if any(sources) else None)


class SampleTypeError(SampleError, TypeError):
    """A sample's elements have the wrong type."""


def _unlike(what: str, first: object, index: int, other: object) -> SampleError:
    text = f"the samples must have one {what}, but sample 0 has {first} and sample {index} {other}"
    return (SampleTypeError if what == "type" else SampleError)(index, text)


def check_layout(layout: str, ndim: int) -> None:
    if layout and len(layout) != ndim:
        raise ValueError(f"layout {layout!r} does not fit data with {ndim} dimensions")
