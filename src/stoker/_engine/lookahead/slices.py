"""A group's last stage, cut into a slice for each batch."""

from array import array
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from stoker._compute.rewrite import Scheduled
from stoker._compute.views import ChosenSources
from stoker._core.arrays import Array, address_of
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.plan import Allocate, Plan
from stoker._engine.job import Job
from stoker._engine.memory import MemoryPool
from stoker._engine.stage import make_job
from stoker._engine.workers import Part, Workers
from stoker._util.lazy import lazy


class _OutputBatch(HostBatch):
    """An output of one slice. It gets its memory, as `owners`, when the slice starts."""

    def __init__(
        self, value: Value, first: int, end: int, offsets: Array, allocate: Allocate | None
    ) -> None:
        self.allocate = allocate  # if its memory is not the pool's
        self.dtype, self.shapes, self.layout = value.dtype, value.shapes[first:end], value.layout
        self.sources, self.sizes = sources_between(value, first, end), value.sizes[first:end]
        self._offsets, self.exclusive = offsets[first:end], True
        self.bytes = offsets.item(end - 1) + self.sizes.item(-1)

    @lazy
    def addresses(self) -> Array:
        return self._offsets + address_of(self.owners)


class Slice:
    """The samples of one batch. All that can be is made in advance, since it starts in a hurry."""

    def __init__(self, job: Job | None, first: int, end: int, buffers: list[_OutputBatch]) -> None:
        self._job, self._buffers, self.first, self.end = job, buffers, first, end
        self._bases = array("q", [0] * (1 + len(buffers)))
        self._part = Part(first, end, self._bases.buffer_info()[0], (self._bases, buffers))
        self.bytes = sum(batch.bytes for batch in buffers)
        self.outputs: list[Stored] = []
        self.has_repeats = False  # among its outputs, which must then be copied

    def start(self, workers: Workers, memory: MemoryPool, priority: int) -> int | None:
        """Returns the job's slot, or None if there is nothing to run."""
        if self._job is None:
            return None
        memory.next_batch()
        for index, batch in enumerate(self._buffers, 1):
            batch.owners = (batch.allocate or memory.allocate)(batch.bytes)
            self._bases[index] = address_of(batch.owners)
        return workers.submit(self._job, priority, self._part)


class SlicedStage:
    """A job whose targets have no memory yet. A sample's address is an offset in its slice."""

    def __init__(
        self,
        workers: Workers,
        allocate: Allocate,
        schedule: Sequence[Scheduled],
        targets: Sequence[Plan],
        bounds: Array,
    ) -> None:
        if not all(item.plan.is_sized for item in schedule):
            raise ValueError("the outputs' sizes are not known")
        self.offsets: dict[Value, Array] = {}

        def offsets_for(value: Plan, plan: Plan) -> tuple[Array, int] | None:
            if value not in targets:
                return None
            value.sizes = sizes = plan.sizes
            starts = np.add.accumulate(sizes) - sizes
            self.offsets[value] = starts - starts[bounds[:-1]].repeat(bounds[1:] - bounds[:-1])
            return self.offsets[value], len(self.offsets)

        self.job = make_job(workers, allocate, schedule, offsets_for)


def slices_of(
    stage: SlicedStage | None,
    outputs: Sequence[Value],
    bounds: Array,
    places: Mapping[Value, Allocate],
) -> list[Slice]:
    """Returns a slice between each two bounds. An output that is already computed is copied.

    `places` has the outputs that need memory of another kind.
    """
    job, offsets = (None, {}) if stage is None else (stage.job, stage.offsets)
    pairs = list(pairwise(bounds.tolist()))
    copies: dict[Value, list[HostBatch]]
    copies = {it: _copies(it, pairs) for it in outputs if isinstance(it, HostBatch)}
    parts = []
    for index, (first, end) in enumerate(pairs):
        made = {
            it: _OutputBatch(it, first, end, own, places.get(it)) for it, own in offsets.items()
        }
        parts.append(part := Slice(job, first, end, list(made.values())))
        part.outputs = [made[it] if it in made else copies[it][index] for it in outputs]
        part.has_repeats = len(made) + len(copies) < len(outputs)
    return parts


def sources_between(value: Value, first: int, end: int) -> ChosenSources | None:
    return None if value.sources is None else ChosenSources([value], range(first, end))


def _copies(value: HostBatch, pairs: Sequence[tuple[int, int]]) -> list[HostBatch]:
    if value.is_contiguous and value.is_uniform:
        rows = value.array()
        views = (
            HostBatch.of_array(rows[a:b], value.layout, sources_between(value, a, b))
            for a, b in pairs
        )
    else:
        shapes, addresses, layout = value.shapes, value.addresses, value.layout
        views = (
            value.viewed(shapes[a:b], addresses[a:b], layout, sources_between(value, a, b))
            for a, b in pairs
        )
    return [view.copy() for view in views]
