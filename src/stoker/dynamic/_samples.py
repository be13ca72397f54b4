"""Stored samples: picking and joining them, and making cells of the user's numbers and arrays.

An array's memory is shared, not copied, unless it is strided or read-only.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from stoker._compute.views import ChosenSources
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Stored
from stoker._core.enums import enumeration_of
from stoker._core.spellings import own_filters
from stoker._device import exchange
from stoker._device.batch import DeviceBatch
from stoker._device.driver import LEGACY_STREAM
from stoker._device.exchange import DeviceHolder
from stoker._device.foreign import BatchHolder, Sample, SampleHolder, batch_of, read_array
from stoker.dynamic._cells import Cell, borrowed, shared
from stoker.dynamic._context import THREAD
from stoker.dynamic._devices import open_gpu

_NUMBERS = (bool, int, float)


def picked(value: Stored, indices: Array) -> Stored:
    sources = None if value.sources is None else ChosenSources([value], indices)
    return value.viewed(value.shapes[indices], value.addresses[indices], value.layout, sources)


def repeated(sample: Stored, count: int) -> Stored:
    return picked(sample, np.zeros(count, np.int64))


def joined(samples: Sequence[Stored]) -> Stored:
    """Batches of one sample each, all on one device, as one batch."""
    if on_gpu := [sample for sample in samples if isinstance(sample, DeviceBatch)]:
        return exchange.joined(on_gpu)
    return batch_of(
        [
            Sample(one.sample(0), one.layout, one.source_of(0))
            for one in samples
            if isinstance(one, HostBatch)
        ]
    )


def stacked(value: Stored) -> Stored:
    """Samples of one shape as one sample: a view if they lie back to back, otherwise a copy."""
    value = value if value.is_contiguous else value.copy()
    shape = [len(value), *(value.shapes[0].tolist() if len(value) else [0] * value.ndim)]
    address = value.addresses[:1] if len(value) else np.zeros(1, np.int64)
    layout = value.layout and f"N{value.layout}"
    return value.viewed(np.array([shape], np.int64), address, layout, None)


def is_tensor_list(data: Any) -> bool:
    return isinstance(data, BatchHolder) or (isinstance(data, DeviceHolder) and data._is_list)


def read_tensor_list(data: Any) -> Cell:
    value: Stored = data._batch
    return _on_gpu(value) if isinstance(value, DeviceBatch) else shared(value)


def read_sample(data: Any, dtype: DType | None = None) -> Cell:
    """Returns one sample as a cell. `dtype` applies to Python's numbers, which have none."""
    if type(data) is np.ndarray:
        sample = Sample(read_array(data))
    elif isinstance(data, SampleHolder):
        sample = data._sample
    elif enumeration_of(data := own_filters(data)):
        return Cell(HostBatch.of_array(np.array([data], np.int32)))
    elif type(data) in _NUMBERS or isinstance(data, list | tuple | range):
        return Cell(HostBatch.of_array(_of_python(data, dtype)[None]))
    elif exchange.is_on_gpu(data):
        gpu = None if hasattr(data, "__dlpack__") else open_gpu(None)
        return _on_gpu(exchange.read_sample(data, gpu))
    else:
        sample = Sample(read_array(data))
    array, layout, source = sample
    if not array.flags.carray:  # strided, or read-only, which its exports would not be
        array = array.copy()
    return shared(HostBatch.of_array(array[None], layout, [source] if source else None))


def read_operand(data: Any) -> Cell:
    """Returns a cell for a call to read.

    Equal numbers give one cell, so calls can be recognised.
    """
    return _number(data, repr(data)) if type(data) in _NUMBERS else read_sample(data).operand()


@lru_cache(maxsize=256)
def _number(number: float, spelling: str) -> Cell:
    return borrowed(read_sample(number).evaluate())


def _on_gpu(value: DeviceBatch) -> Cell:
    """Returns a shared cell, whose snapshots follow the user's work on the current stream."""
    stream = THREAD.contexts[-1]._stream_in_use(value.gpu.device_id)
    value.lend(stream or LEGACY_STREAM)
    return shared(value)


def _of_python(data: Any, dtype: DType | None) -> Array:
    """Returns numbers as an array, of 32 bits where they fit. Arrays in a list keep their dtype."""
    array = read_array(np.array(data, dtype))
    first = data
    while isinstance(first, list | tuple | range):
        first = first[0] if first else 0
    if dtype is not None or type(first) not in _NUMBERS or array.itemsize < 8:
        return array
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return array.astype(np.float32)
    for narrow in (np.int32, np.uint32):
        if ((narrowed := array.astype(narrow)) == array).all():
            return narrowed
    return array
