"""What every plan offers to the rewrite rules and to the engine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.errors import Origin
from stoker._core.kernel import Kernel

Allocate = Callable[[int], Array]

# A fallback runs on a worker, with the GIL, if the kernel declines a sample or there is no kernel.
# It gets the sample's index and the bytes of each operand, output first. It fills the output or,
# in a plan that is not sized, returns it.
Fallback = Callable[[int, Sequence[Array]], Array | None]


class Window(NamedTuple):
    """A box in each sample, as two int64 arrays of shape (samples, ndim). Never changed."""

    start: Array
    extent: Array

    @classmethod
    def whole(cls, shapes: Array) -> "Window":
        return cls(np.subtract(shapes, shapes), shapes)

    def union(self, other: "Window") -> "Window":
        start = np.minimum(self.start, other.start)
        end = np.maximum(self.start + self.extent, other.start + other.extent)
        return Window(start, end - start)

    def clipped(self, shapes: Array) -> "Window":
        start = self.start.clip(0, shapes)
        return Window(start, (self.start + self.extent).clip(start, shapes) - start)


@dataclass
class KernelStep:
    """A plan made ready to run: a kernel, and its table with a row for each sample."""

    kernel: Kernel | None
    table: Array | None = None
    fallback: Fallback | None = None
    owners: object = None  # of memory that the table points to
    blocks: int | None = None  # for each sample on a GPU; by default by the output's size


class Routing(NamedTuple):
    """For a split or a merge: the index, in a whole batch of `samples`, of each row."""

    places: Array
    inputs: Sequence[Array]  # the same for each input
    samples: int


class GpuRoute(Protocol):
    """A way for some of a host plan's samples to be made on the GPU, instead of being uploaded.

    The methods add to `used` whatever must live until the work that they queue is done.
    """

    for_host: "Plan"  # runs on the workers in place of the plan

    def start(self, used: list[object]) -> None:
        """Queues what the GPU can do while `for_host` runs."""

    def finish(self, used: list[object]) -> Array:
        """Queues the rest, once `for_host` has run. Returns a mask of the samples that it wrote."""

    def leftover(self) -> "tuple[Plan, Array] | None":
        """Returns a host plan for the samples that the GPU refused too late, and their mask."""


class GpuPart(Protocol):
    """The samples of a host plan that the GPU has agreed, while it is planned, to make itself."""

    taken: Array  # a mask of them
    for_host: "Plan"  # runs on the workers in place of the plan; those samples are empty in it
    owners: object  # of what the GPU reads

    def queue(self, first: int, addresses: Array) -> str | None:
        """Queues those of a batch that begins at sample `first`. Returns why, if that failed."""

    def count(self, first: int, end: int, failure: str | None) -> None:
        """Notes which way each sample of a batch went."""


class Plan(Value):
    """A batch that has not been computed yet: its shapes, and how to get it from its inputs."""

    inputs: tuple[Value, ...] = ()
    origin: Origin | None = None
    result: Stored | None = None
    routing: Routing | None = None
    is_sized = True  # if not, `shapes` is unknown until the plan has run
    has_gpu_route = False  # whether `gpu_route` has work to do, which only single batches can

    def cropped(self, window: Window) -> "Plan | None":
        """Returns a plan for exactly that part of the result, or None if it must be whole."""
        return None

    def footprints(self) -> tuple[Window | None, ...]:
        """Returns the part of each input that this plan reads, or None for all of it."""
        return (None,) * len(self.inputs)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        """Builds the table, given the part of each input that will be in memory."""
        raise NotImplementedError

    def gpu_route(self, target: Any) -> GpuRoute | None:
        """Returns a shortcut, if it has one, to the `DeviceBatch` that it would be uploaded to."""
        return None

    def gpu_part(self, gpu: Any) -> GpuPart | None:
        """Returns the samples that the `Gpu` will make, if this plan is about to be uploaded."""
        return None

    def watch(self) -> "Plan | None":
        """Returns a plan that fails for each sample whose file changes after this one has run."""
        return None

    def why_declined(self, sample: int, operands: Sequence[Array]) -> str | None:
        """Returns, for the profiler, why the kernel left a sample to the fallback."""
        return None

    def collect(
        self, step: KernelStep, addresses: Array, sizes: Array, returned: object
    ) -> HostBatch:
        """Returns the result of a plan that is not sized, from the buffers that its step made."""
        raise NotImplementedError

    def replace(self, **changes: Any) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), **changes)
        vars(other).pop("sizes", None)
        return other


def settled(value: Value) -> Value:
    """Returns a computed plan's result, and any other value as it is."""
    return value.result if isinstance(value, Plan) and value.result is not None else value


def pending_in_order(roots: Sequence[Value]) -> list[Plan]:
    """Returns the plans that must run to get `roots`, inputs first."""
    order: dict[Plan, None] = {}
    # This does not recurse, since a loop in the user's program can make a chain of any length.
    path: list[tuple[Plan, Iterator[Value]]] = []
    siblings = iter(roots)
    while True:
        for value in siblings:
            if isinstance(value, Plan) and value.result is None and value not in order:
                path.append((value, siblings))
                siblings = iter(value.inputs)
                break
        else:
            if not path:
                return list(order)
            plan, siblings = path.pop()
            order[plan] = None
