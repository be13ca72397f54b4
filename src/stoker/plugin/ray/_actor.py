"""The actor, and the messages in which requests and batches cross the network.

An actor keeps no position in the data, so any actor can compute any batch, and can repeat it.
"""

import threading
from collections.abc import Callable, Hashable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType, address_of, aligned_empty, view_memory
from stoker._core.batch import HostBatch, Stored
from stoker._core.errors import PipelineError
from stoker._core.plan import Allocate
from stoker._engine.executor import BatchPlanner
from stoker._engine.invocation import on_host
from stoker._engine.planner import Request
from stoker._engine.program import Program
from stoker._io.storage import SettingsCarrier
from stoker._stream.cursor import Reading
from stoker.pipeline import Pipeline
from stoker.pipeline._pipeline import handle_of

_BATCHES_AHEAD = 16


class Parcel(NamedTuple):
    """A batch's samples, back to back."""

    data: Array
    dtype: DType
    shapes: Array
    layout: str
    sources: list[str] | None

    @classmethod
    def of(cls, stored: Stored) -> "Parcel":
        batch = on_host(stored)
        batch = batch if batch.is_contiguous else batch.copy()
        data = view_memory(batch.first_address, (int(batch.sizes.sum()),), np.uint8, batch.owners)
        sources = None if batch.sources is None else list(map(batch.source_of, range(len(batch))))
        return cls(data, batch.dtype, np.array(batch.shapes), batch.layout, sources)

    def opened(self, allocate: Allocate = aligned_empty) -> HostBatch:
        """Returns the batch as a copy, since what Ray delivers is shared and read-only."""
        memory, shapes = allocate(len(self.data)), np.array(self.shapes)
        memory[:] = self.data
        sizes = shapes.prod(axis=1) * self.dtype.itemsize
        addresses = address_of(memory) + sizes.cumsum() - sizes
        return HostBatch(self.dtype, shapes, addresses, memory, self.layout, self.sources, True)


class _Excerpt(NamedTuple):
    """What an actor needs of a reader's order, which may be far too large to send."""

    batches: list[tuple[Hashable, Array]]  # this one, and the actor's next

    @classmethod
    def of(cls, reading: Reading, actors: int) -> "_Excerpt":
        own = islice(reading.upcoming(), actors - 1, _BATCHES_AHEAD * actors, actors)
        return cls([(it.key, it.records) for it in (reading, *own)])

    @property
    def key(self) -> Hashable:
        return self.batches[0][0]

    @property
    def records(self) -> Array:
        return self.batches[0][1]

    def upcoming(self) -> Iterator["_Excerpt"]:
        return (_Excerpt(self.batches[first:]) for first in range(1, len(self.batches)))


class Order(NamedTuple):
    """A request, with nodes by their indices in the program."""

    seed: int
    epoch: int
    indices: Array
    readings: list[_Excerpt]
    fetched: dict[int, list[Parcel]]
    storage_settings: SettingsCarrier = SettingsCarrier()  # they apply as the order arrives

    @classmethod
    def of(cls, request: Request, program: Program, actors: int) -> "Order":
        epoch, indices, reading, fetched, *_ = request
        readings = [_Excerpt.of(reading(number), actors) for number in range(len(program.readers))]
        parcels = {program.nodes.index(n): list(map(Parcel.of, it)) for n, it in fetched.items()}
        return cls(program.seed, epoch, indices, readings, parcels)

    def request(self, program: Program) -> Request:
        fetched = {
            program.nodes[index]: tuple(parcel.opened() for parcel in parcels)
            for index, parcels in self.fetched.items()
        }
        return Request(self.epoch, self.indices, self.readings.__getitem__, fetched)


def identity_of(program: Program) -> list[str]:
    """Returns what an actor's program must have in common with the trainer's."""
    return [program.fingerprint(), *(reader.identity() for reader in program.readers.values())]


class Actor:
    def __init__(self, factory: Callable[[], Pipeline], depth: int) -> None:
        self._factory, self._depth = factory, depth
        self._lock = threading.Lock()
        self._executor: BatchPlanner | None = None

    def compute(self, expected: list[str], order: Order) -> list[Parcel] | Exception:
        """Returns a batch's outputs, or its error, since Ray would wrap one that is raised."""
        try:
            with self._lock:
                executor = self._executor = self._executor or self._started(expected)
                program = self._handle.program
                if program.seed != order.seed:
                    program.reseed(order.seed)
                # Within the lock, since the next order may bring another seed.
                planned = executor.submit(order.request(program)).result()
            return list(map(Parcel.of, planned.finish()))
        except Exception as error:
            return (
                error if isinstance(error, PipelineError) else RuntimeError(f"an actor: {error!r}")
            )

    def _started(self, expected: list[str]) -> BatchPlanner:
        self._pipeline = self._factory()
        self._handle = handle_of(self._pipeline)
        if (found := identity_of(self._handle.program)) != expected:
            raise PipelineError(
                f"an actor's graph or data is not the trainer's: its readers have {found[1:]}, "
                f"and the trainer's {expected[1:]}"
            )
        return self._handle.executor(self._depth)
