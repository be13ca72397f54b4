"""A ragged batch in a GPU's memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.plan import Plan
from stoker._device.driver import Event
from stoker._device.gpu import DeviceMemory, Gpu


class DeviceBatch(Stored):
    """A batch on a GPU. Its contents are valid from the events in `ready` onwards."""

    device = "gpu"
    owners: tuple[DeviceMemory, ...]
    bound_stream: int | None = None  # the stream that the user asked to have it on

    def __init__(
        self,
        like: Value,
        addresses: Array,
        owners: tuple[DeviceMemory, ...],
        ready: tuple[Event, ...] = (),
        exclusive: bool = False,
    ) -> None:
        self.dtype, self.shapes = like.dtype, like.shapes
        self.layout, self.sources = like.layout, like.sources
        self.addresses = addresses
        self.owners = owners
        self.ready = ready
        self.exclusive = exclusive

    @classmethod
    def packed(cls, like: Value, gpu: Gpu) -> "DeviceBatch":
        """Returns a batch in fresh memory, with the dtype, shapes and layout of `like`."""
        ends = np.add.accumulate(like.sizes)
        memory = gpu.allocate(int(ends[-1]) if len(ends) else 0)
        return cls(like, ends - like.sizes + memory.address, (memory,), exclusive=True)

    @property
    def gpu(self) -> Gpu:
        return self.owners[0].gpu

    def order_before(self, stream: int) -> None:
        for event in self.ready:
            self.gpu.driver.wait(stream, event)

    def lend(self, stream: int) -> None:
        """Lets another library's stream use the batch, for as long as anything refers to it."""
        self.order_before(stream)
        owner = getattr(stream, "owner", None) or self.gpu.driver.stream_owner(stream)
        for memory in self.owners:
            if memory.foreign_streams.get(stream) is None:
                memory.foreign_streams[int(stream)] = owner

    def borrowers_work(self) -> list[Event]:
        """Returns an event after the work so far on each borrowing stream, which may write."""
        streams = {stream for memory in self.owners for stream in memory.foreign_streams}
        return [self.gpu.driver.record(stream) for stream in streams]

    def synchronize(self) -> None:
        for event in self.ready:
            event.synchronize()

    def copy(self, gpu: Gpu | None = None, stream: int | None = None) -> "DeviceBatch":
        gpu = gpu or self.gpu
        stream = stream or gpu.copy_stream
        result = DeviceBatch.packed(self, gpu)
        self.order_before(stream)
        copy_samples(gpu, result, self, stream)
        result.ready = (gpu.hold(stream, (result.owners, self.owners)),)
        return result

    def download(self) -> HostBatch:
        """Returns a copy on the host, after waiting for the contents and for borrowing streams."""
        gpu = self.gpu
        staged = HostBatch.packed(self, gpu.allocate_pinned)
        for event in (*self.ready, *self.borrowers_work()):
            gpu.driver.wait(gpu.copy_stream, event)
        copy_samples(gpu, staged, self, gpu.copy_stream)
        gpu.hold(gpu.copy_stream, (self.owners, staged)).synchronize()
        # Pinned memory is scarce, and the user may keep this batch for long.
        return staged.copy()


@contextmanager
def writing(
    gpu: Gpu, forms: Sequence[Value], inputs: Sequence[DeviceBatch]
) -> Iterator[list[DeviceBatch]]:
    """Yields fresh batches, for the block to fill from `inputs` by work on the kernel stream."""
    outputs = [DeviceBatch.packed(form, gpu) for form in forms]
    for batch in inputs:
        batch.order_before(gpu.kernel_stream)
    try:
        yield outputs
    finally:  # also after a failure, since part of the work may be queued
        ready = gpu.hold(gpu.kernel_stream, [batch.owners for batch in (*outputs, *inputs)])
    for batch in outputs:
        batch.ready = (ready,)


def copy_samples(
    gpu: Gpu,
    target: Stored,
    source: Stored,
    stream: int,
    chosen: Array | None = None,
) -> None:
    """Copies all samples, or those marked in `chosen`, with one copy for each adjacent run."""
    rows = slice(None) if chosen is None else chosen
    for to, start, size in _runs(
        target.addresses[rows], source.addresses[rows], source.sizes[rows]
    ):
        gpu.driver.copy(to, start, size, stream)


def _runs(targets: Array, sources: Array, sizes: Array) -> Iterator[tuple[int, int, int]]:
    follows = (np.diff(targets) == sizes[:-1]) & (np.diff(sources) == sizes[:-1])
    firsts = [0, *(np.flatnonzero(~follows) + 1).tolist()] if len(sizes) else []
    if firsts:
        totals = np.add.reduceat(sizes, firsts)
        runs = zip(targets[firsts].tolist(), sources[firsts].tolist(), totals.tolist(), strict=True)
        yield from (run for run in runs if run[2])


class OfferedSamples:
    """The route of a plan that offers samples to the GPU, and does the others on the host.

    The plan must leave out the samples in its `skipped`. `offer` gets the samples' indices and
    queues their work. It returns which of them it took, and the owners of what that work reads.
    """

    def __init__(
        self, plan: Plan, offered: Array, offer: Callable[[Array], tuple[list[bool], object]]
    ) -> None:
        self.for_host = without(plan, offered)
        self._plan, self._offered, self._offer = plan, offered, offer
        self._refused = np.zeros_like(offered)

    def start(self, used: list[object]) -> None:
        samples = np.flatnonzero(self._offered)
        taken, owners = self._offer(samples)
        used.append(owners)
        self._refused[samples] = np.logical_not(taken)

    def finish(self, used: list[object]) -> Array:
        return ~self._offered

    def leftover(self) -> tuple[Plan, Array] | None:
        refused = self._refused
        return (without(self._plan, ~refused), refused) if refused.any() else None


def without(plan: Plan, samples: Array) -> Plan:
    """Returns the plan with those samples skipped and empty, so that they take no pinned memory."""
    return plan.replace(skipped=samples, shapes=plan.shapes * ~samples[:, None])
