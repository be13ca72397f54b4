"""Lays out a batch in one buffer before its samples exist, so that each is copied only once.

Each output's samples get places at even distances, learnt from earlier batches. While all samples
have one size that distance is exact, the batch is dense, and the user gets that very memory. A
sample that outgrows its place travels by itself, so a wrong guess costs only time.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import ALIGNMENT, Array
from stoker._core.batch import Batch, BatchForm, Value
from stoker._core.foreign import Sample, batch_of
from stoker._core.sharding import divide_up
from stoker._engine.crews.work import Failure, Places, Work, call_each

_SMALLEST_LENT = 64 << 10  # labels must not hold on to the memory of their images


class Layout(NamedTuple):
    starts: tuple[int, ...]
    strides: tuple[int, ...]
    size: int


# Its offset in the buffer, or else its elements; its type, shape, layout and source.
Written = tuple[int | Array, str, tuple[int, ...], str, str]


def aligned(size: int) -> int:
    return divide_up(size, ALIGNMENT) * ALIGNMENT


def part_of(memory: Array, start: int) -> Callable[[int], Array]:
    """An allocator that gives the bytes from `start`."""
    return lambda size: memory[start : start + size]


class _Stride:
    def __init__(self, hint: int) -> None:
        self.bytes = self._hint = aligned(hint)
        self._sizes_seen: set[int] = set()

    def learn(self, sizes: Array) -> None:
        if len(self._sizes_seen) < 2:
            self._sizes_seen.update(sizes.tolist())
        if len(self._sizes_seen) == 1:
            self.bytes = int(sizes[0])
            return
        # Pages that are never written take no memory, but a rare giant must not set the pace.
        usual = int(np.sort(sizes)[(len(sizes) - 1) * 9 // 10])
        wanted = max(aligned(2 * usual), self._hint)
        if not wanted <= self.bytes <= 16 * wanted or self.bytes % ALIGNMENT:
            self.bytes = 1 << wanted.bit_length()


class Packer:
    def __init__(self, work: Work) -> None:
        self._strides = [_Stride(work.bytes_hint) for _ in range(work.outputs)]

    def layout(self, samples: int) -> Layout:
        strides = tuple(stride.bytes for stride in self._strides)
        *starts, size = np.cumsum([0, *(aligned(stride * samples) for stride in strides)]).tolist()
        return Layout(tuple(starts), strides, size)

    def batches(self, rows: Sequence[Sequence[Written]], memory: Array) -> list[Batch]:
        batches = [_batch(column, memory) for column in zip(*rows, strict=True)]
        for stride, batch in zip(self._strides, batches, strict=True):
            stride.learn(batch.sizes)
        return list(map(apart_if_small, batches))


def write_samples(
    work: Work, places: Places, samples: range, layout: Layout, memory: Array
) -> list[list[Written]] | Failure:
    def write(index: int) -> list[Written]:
        outputs = zip(work.function(places[index]), layout.starts, layout.strides, strict=True)
        return [
            _write(sample, start + index * room, room, memory) for sample, start, room in outputs
        ]

    return call_each(write, samples)


def _write(sample: Sample, offset: int, room: int, memory: Array) -> Written:
    array, layout, source = sample
    if not 0 < array.nbytes <= room or offset % array.itemsize:
        return array.copy(), array.dtype.str, array.shape, layout, source
    np.ndarray(array.shape, array.dtype, memory, offset)[...] = array
    return offset, array.dtype.str, array.shape, layout, source


def _batch(column: Sequence[Written], memory: Array) -> Batch:
    batch = batch_of(
        [
            Sample(np.ndarray(shape, dtype, memory, at) if isinstance(at, int) else at, *labels)
            for at, dtype, shape, *labels in column
        ]
    )
    batch.exclusive = all(isinstance(written[0], int) for written in column) and batch.is_contiguous
    return batch


def apart_if_small(batch: Batch) -> Batch:
    return apart(batch) if batch.sizes.sum() < _SMALLEST_LENT else batch


def apart(batch: Batch) -> Batch:
    """A copy, made in one step where that can be."""
    if batch.is_uniform and batch.is_contiguous:
        batch = Batch.of_array(batch.array(), batch.layout, batch.sources)
    return batch.copy()


def form_of(batch: Batch) -> Value:
    """All but the elements, in a form that can be pickled."""
    sources = None if batch.sources is None else list(map(batch.source_of, range(len(batch))))
    return BatchForm(batch.dtype, batch.shapes, batch.layout, sources)
