"""Batches that are other batches' samples in another order. Only addresses move."""

from collections.abc import Sequence

import numpy as np

from stoker._core.arrays import ALIGNMENT, Array
from stoker._core.batch import Batch, BatchForm, Sources, Stored, Value
from stoker._device.batch import DeviceBatch


def take_samples(batches: Sequence[Stored], rows: Array) -> Stored:
    """Some rows of the batches, which are counted as if they were one."""
    first = batches[0]
    has_sources = any(batch.sources is not None for batch in batches)
    sources = ChosenSources(batches, rows) if has_sources else None
    arrays = [b.array() for b in batches if isinstance(b, Batch) and _is_minute(b)]
    if len(arrays) == len(batches) and len({array.shape[1:] for array in arrays}) == 1:
        return Batch.of_array(np.concatenate(arrays)[rows], first.layout, sources)
    shapes, addresses = first.shapes, first.addresses
    if len(batches) > 1:
        shapes = np.concatenate([batch.shapes for batch in batches])
        addresses = np.concatenate([batch.addresses for batch in batches])
    return view_of(batches, shapes.take(rows, 0), addresses.take(rows), first.layout, sources)


def view_of(
    batches: Sequence[Stored], shapes: Array, addresses: Array, layout: str, sources: Sources | None
) -> Stored:
    """Samples that lie in the batches' memory."""
    dtype = batches[0].dtype
    if on_gpu := [batch for batch in batches if isinstance(batch, DeviceBatch)]:
        memory = tuple(owner for batch in on_gpu for owner in batch.owners)
        ready = tuple(event for batch in on_gpu for event in batch.ready)
        return DeviceBatch(BatchForm(dtype, shapes, layout, sources), addresses, memory, ready)
    owners = [batch.owners for batch in batches]
    return Batch(dtype, shapes, addresses, owners, layout, sources)


def _is_minute(batch: Stored) -> bool:
    """Such samples cost no more to move than their addresses, and plans want them as one array."""
    return (
        len(batch) > 0 and batch.sizes[0] <= ALIGNMENT and batch.is_uniform and batch.is_contiguous
    )


class ChosenSources:
    """The sources of such a view. It must not keep the batches' memory alive."""

    def __init__(self, batches: Sequence[Value], rows: Array) -> None:
        self.parts = [(len(batch), batch.sources) for batch in batches]
        self.rows = rows

    def __getitem__(self, sample: int) -> str:
        row = int(self.rows[sample])
        for count, sources in self.parts:
            if row < count:
                return "" if sources is None else sources[row]
            row -= count
        raise IndexError(sample)
