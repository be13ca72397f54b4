"""Shared memory for a batch, which is laid out before its samples exist.

A slot is a file without a name. So it needs no room in /dev/shm, and it is gone when the last
process that has it ends, however that happens. It begins with the order that workers are to fill.

Each output's samples are written at a fixed stride, learnt from earlier batches. While all samples
have one size that stride is exact, the batch is dense, and the user gets that very memory. A sample
that is larger than the stride is sent by itself, so a wrong guess costs only time.
"""

import ctypes
import mmap
import os
import pickle
import struct
import tempfile
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import ALIGNMENT, Array, divide_up
from stoker._core.batch import BatchForm, HostBatch, Value
from stoker._device.foreign import Sample, batch_of
from stoker._engine.python_workers.work import CallArguments, Work, WorkerFailure, call_each

_DATA_START = 1 << 26  # what an order leaves unused takes no memory
_CLOSE_ON_EXEC = 1
_LENGTH = struct.Struct("q")
_CANCELLED_AT, _LENGTH_AT, _ORDER_AT = 0, 8, 16

_SMALLEST_LENT = 64 << 10  # labels must not hold on to the memory of their images


def nameless_file() -> int:
    # From the C library, since conda's Python is built without `os.memfd_create`.
    create = getattr(ctypes.CDLL(None), "memfd_create", None)
    if create is not None and (descriptor := create(b"stoker", _CLOSE_ON_EXEC)) >= 0:
        return descriptor
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class Slot:
    """One process's view of a slot."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._pages: mmap.mmap | None = None

    @property
    def size(self) -> int:
        return max(os.fstat(self.descriptor).st_size - _DATA_START, 0)

    def resize(self, size: int) -> None:
        """Sets the size of the data. If that changes, the old pages are freed."""
        if size != self.size:
            os.ftruncate(self.descriptor, _DATA_START)
            os.ftruncate(self.descriptor, _DATA_START + size)

    def memory(self) -> Array:
        if (size := self.size) == 0:
            return np.empty(0, np.uint8)
        if self._pages is None or len(self._pages) != size:
            self._pages = mmap.mmap(self.descriptor, size, offset=_DATA_START)
        return np.frombuffer(self._pages, np.uint8)

    def write_order(self, order: object) -> None:
        text = pickle.dumps(order, pickle.HIGHEST_PROTOCOL)
        if len(text) > _DATA_START - _ORDER_AT:
            raise ValueError("the batch has too many samples for worker processes")
        os.pwrite(self.descriptor, bytes(_LENGTH_AT) + _LENGTH.pack(len(text)) + text, 0)

    def cancel_order(self) -> None:
        os.pwrite(self.descriptor, b"\1", _CANCELLED_AT)

    def read_order(self) -> Any:
        """Returns the order, or None if it was cancelled."""
        head = os.pread(self.descriptor, _ORDER_AT, 0)
        if head[_CANCELLED_AT]:
            return None
        (length,) = _LENGTH.unpack_from(head, _LENGTH_AT)
        return pickle.loads(os.pread(self.descriptor, length, _ORDER_AT))


class OwnedSlot(Slot):
    """The parent's view, which knows whether a batch still refers to the memory."""

    def __init__(self) -> None:
        super().__init__(nameless_file())
        self._lease: weakref.ref[Array] | None = None
        self._process = os.getpid()

    @property
    def is_lent(self) -> bool:
        return self._lease is not None and self._lease() is not None

    def lend(self) -> Array:
        """Returns the memory. The slot is lent while that array, or any view of it, lives."""
        memory = self.memory()
        self._lease = weakref.ref(memory)
        return memory

    def __del__(
        self, getpid: Any = os.getpid, cut: Any = os.ftruncate, close: Any = os.close
    ) -> None:
        if hasattr(self, "_process"):
            if self._process == getpid() and not self.is_lent:
                cut(self.descriptor, 0)  # processes that were forked since have the file too
            close(self.descriptor)


class BufferLayout(NamedTuple):
    starts: tuple[int, ...]
    strides: tuple[int, ...]
    size: int


# A sample: its offset in the buffer, or else its elements; its dtype, shape, layout and source.
Written = tuple[int | Array, str, tuple[int, ...], str, str]


def aligned(size: int) -> int:
    return divide_up(size, ALIGNMENT) * ALIGNMENT


def part_of(memory: Array, start: int) -> Callable[[int], Array]:
    """Returns an allocator that gives the bytes from `start`."""
    return lambda size: memory[start : start + size]


class _Stride:
    """The distance between one output's samples, estimated from the sizes seen so far."""

    def __init__(self, hint: int) -> None:
        self.bytes = self._hint = aligned(hint)
        self._sizes_seen: set[int] = set()

    def learn(self, sizes: Array) -> None:
        if len(self._sizes_seen) < 2:
            self._sizes_seen.update(sizes.tolist())
        if len(self._sizes_seen) == 1:
            self.bytes = int(sizes[0])
            return
        # Unwritten pages take no memory, but a rare huge sample must not set the stride.
        usual = int(np.sort(sizes)[(len(sizes) - 1) * 9 // 10])
        wanted = max(aligned(2 * usual), self._hint)
        if not wanted <= self.bytes <= 16 * wanted or self.bytes % ALIGNMENT:
            self.bytes = 1 << wanted.bit_length()


class Packer:
    """Lays out each batch's buffer, and turns the samples written there into batches."""

    def __init__(self, work: Work) -> None:
        self._strides = [_Stride(work.bytes_hint) for _ in range(work.outputs)]

    def layout(self, samples: int) -> BufferLayout:
        strides = tuple(stride.bytes for stride in self._strides)
        *starts, size = np.cumsum([0, *(aligned(stride * samples) for stride in strides)]).tolist()
        return BufferLayout(tuple(starts), strides, size)

    def batches(self, rows: Sequence[Sequence[Written]], memory: Array) -> list[HostBatch]:
        batches = [_batch(column, memory) for column in zip(*rows, strict=True)]
        for stride, batch in zip(self._strides, batches, strict=True):
            stride.learn(batch.sizes)
        return list(map(copied_out_if_small, batches))


def write_samples(
    work: Work, places: CallArguments, samples: range, layout: BufferLayout, memory: Array
) -> list[list[Written]] | WorkerFailure:
    def write(index: int) -> list[Written]:
        outputs = zip(work.function(places[index]), layout.starts, layout.strides, strict=True)
        return [
            _write(sample, start + index * stride, stride, memory)
            for sample, start, stride in outputs
        ]

    return call_each(write, samples)


def _write(sample: Sample, offset: int, stride: int, memory: Array) -> Written:
    array, layout, source = sample
    if not 0 < array.nbytes <= stride or offset % array.itemsize:
        return array.copy(), array.dtype.str, array.shape, layout, source
    np.ndarray(array.shape, array.dtype, memory, offset)[...] = array
    return offset, array.dtype.str, array.shape, layout, source


def _batch(column: Sequence[Written], memory: Array) -> HostBatch:
    batch = batch_of(
        [
            Sample(np.ndarray(shape, dtype, memory, at) if isinstance(at, int) else at, *labels)
            for at, dtype, shape, *labels in column
        ]
    )
    batch.exclusive = all(isinstance(written[0], int) for written in column) and batch.is_contiguous
    return batch


def copied_out_if_small(batch: HostBatch) -> HostBatch:
    return copied_out(batch) if batch.sizes.sum() < _SMALLEST_LENT else batch


def copied_out(batch: HostBatch) -> HostBatch:
    """Returns a copy outside the slot, made in one step if the batch is dense."""
    if batch.is_uniform and batch.is_contiguous:
        batch = HostBatch.of_array(batch.array(), batch.layout, batch.sources)
    return batch.copy()


def form_of(batch: HostBatch) -> Value:
    """Returns all but the batch's elements, as an object that can be pickled."""
    sources = None if batch.sources is None else list(map(batch.source_of, range(len(batch))))
    return BatchForm(batch.dtype, batch.shapes, batch.layout, sources)
