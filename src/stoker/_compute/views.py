"""Batches that view other batches' samples or frames. Only addresses move."""

from collections.abc import Sequence

import numpy as np

from stoker._core.arrays import ALIGNMENT, Array
from stoker._core.batch import BatchForm, HostBatch, Sources, Stored, Value
from stoker._core.errors import require
from stoker._device.batch import DeviceBatch


def take_samples(batches: Sequence[Stored], rows: Array) -> Stored:
    """Returns the samples at `rows`, counting through the batches as if they were one."""
    first = batches[0]
    has_sources = any(batch.sources is not None for batch in batches)
    sources = ChosenSources(batches, rows) if has_sources else None
    arrays = [b.array() for b in batches if isinstance(b, HostBatch) and _is_cheap_to_copy(b)]
    if len(arrays) == len(batches) and len({array.shape[1:] for array in arrays}) == 1:
        return HostBatch.of_array(np.concatenate(arrays)[rows], first.layout, sources)
    shapes, addresses = first.shapes, first.addresses
    if len(batches) > 1:
        shapes = np.concatenate([batch.shapes for batch in batches])
        addresses = np.concatenate([batch.addresses for batch in batches])
    return view_of(batches, shapes.take(rows, 0), addresses.take(rows), first.layout, sources)


def view_of(
    batches: Sequence[Stored], shapes: Array, addresses: Array, layout: str, sources: Sources | None
) -> Stored:
    """Returns a batch of samples that lie in the batches' memory, which it keeps alive."""
    dtype = batches[0].dtype
    if on_gpu := [batch for batch in batches if isinstance(batch, DeviceBatch)]:
        memory = tuple(owner for batch in on_gpu for owner in batch.owners)
        ready = tuple(event for batch in on_gpu for event in batch.ready)
        return DeviceBatch(BatchForm(dtype, shapes, layout, sources), addresses, memory, ready)
    owners = [batch.owners for batch in batches]
    return HostBatch(dtype, shapes, addresses, owners, layout, sources)


def _is_cheap_to_copy(batch: Stored) -> bool:
    """Whether the batch is one array of samples that cost no more to copy than their addresses.

    Plans want such samples as one array, so they are copied instead of viewed.
    """
    return (
        len(batch) > 0 and batch.sizes[0] <= ALIGNMENT and batch.is_uniform and batch.is_contiguous
    )


class ChosenSources:
    """The sources of samples chosen from several batches. It must not keep their memory alive."""

    has_masks: bool | None = None  # once `provenance` has looked
    has_rates: bool | None = None  # likewise

    def __init__(self, batches: Sequence[Value], rows: Array | range) -> None:
        self.parts = [(len(batch), batch.sources) for batch in batches]
        self.rows = rows

    def __getitem__(self, sample: int) -> str:
        row = int(self.rows[sample])
        for count, sources in self.parts:
            if row < count:
                return "" if sources is None else sources[row]
            row -= count
        raise IndexError(sample)


class Frames:
    """Splits sequences into one sample for each frame, and joins those again.

    This serves per-frame arguments. An operator only declares what may be given per frame, with
    `per_frame(...)` or `Input(per_frame=True)`. When such a value arrives with a layout that starts
    with F, the engine plans the operator on a batch of frames. `iteration.sequence_of` then tells
    which frames belong together, for an operator whose output size must be common to them. Without
    such a value the plan gets whole sequences.
    """

    def __init__(self, counts: Array) -> None:
        require(counts > 0, lambda _: "a sequence without frames cannot take per-frame values")
        self._counts = counts
        self._firsts = np.cumsum(counts) - counts
        self.sequence_of = np.repeat(np.arange(len(counts)), counts)
        self._numbers = np.arange(len(self.sequence_of)) - self._firsts[self.sequence_of]

    def split(self, value: Stored, name: str) -> Stored:
        """Returns a sample for each frame. A value with one frame serves its whole sequence."""
        lengths, counts, rows = value.shapes[:, 0], self._counts, self.sequence_of
        require(
            (lengths == counts) | (lengths == 1),
            lambda i: f"`{name}` has {lengths[i]} frames, but the sequence has {counts[i]}",
        )
        steps = value.sizes // lengths * (lengths > 1)
        addresses = value.addresses[rows] + self._numbers * steps[rows]
        sources = None if value.sources is None else ChosenSources([value], rows)
        layout = value.layout[1:] if value.layout[1:].strip("*") else ""
        return view_of([value], value.shapes[rows, 1:], addresses, layout, sources)

    def repeat(self, value: Stored) -> Stored:
        """Returns each sample repeated once for each of its frames."""
        return take_samples([value], self.sequence_of)

    def join(self, frames: Stored) -> Stored:
        """Returns the frames as sequences again. They must lie back to back."""
        firsts, shapes = self._firsts, frames.shapes
        common = shapes[firsts]
        agree = np.logical_and.reduceat((shapes == common[self.sequence_of]).all(axis=1), firsts)
        require(agree, lambda _: "the frames of a sequence must all come out with one shape")
        sources = None if frames.sources is None else ChosenSources([frames], firsts)
        layout = "F" + (frames.layout or "*" * frames.ndim)
        shapes = np.column_stack([self._counts, common])
        joined = view_of([frames], shapes, frames.addresses[firsts], layout, sources)
        joined.exclusive = frames.exclusive
        return joined
