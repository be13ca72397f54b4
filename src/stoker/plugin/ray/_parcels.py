"""Requests and batches in the form in which they cross the network."""

from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType, address_of, aligned_empty, view_memory
from stoker._core.batch import Batch, Stored
from stoker._engine.invocation import on_host
from stoker._engine.planner import Request
from stoker._engine.program import Program
from stoker._formats.storage import SettingsCarrier
from stoker._plans.plan import Allocate
from stoker._stream.cursor import Reading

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

    def opened(self, allocate: Allocate = aligned_empty) -> Batch:
        """A copy, since what Ray delivers is shared and cannot be written to."""
        memory, shapes = allocate(len(self.data)), np.array(self.shapes)
        memory[:] = self.data
        sizes = shapes.prod(axis=1) * self.dtype.itemsize
        addresses = address_of(memory) + sizes.cumsum() - sizes
        return Batch(self.dtype, shapes, addresses, memory, self.layout, self.sources, True)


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
    """A request, with nodes by their places in the program."""

    seed: int
    epoch: int
    indices: Array
    readings: list[_Excerpt]
    fetched: dict[int, list[Parcel]]
    storage_settings: SettingsCarrier = SettingsCarrier()  # they apply as the order arrives

    @classmethod
    def of(cls, request: Request, program: Program, actors: int) -> "Order":
        epoch, indices, reading, fetched = request
        readings = [_Excerpt.of(reading(number), actors) for number in range(len(program.readers))]
        parcels = {program.nodes.index(n): list(map(Parcel.of, it)) for n, it in fetched.items()}
        return cls(program.seed, epoch, indices, readings, parcels)

    def request(self, program: Program) -> Request:
        fetched = {
            program.nodes[place]: tuple(parcel.opened() for parcel in parcels)
            for place, parcels in self.fetched.items()
        }
        return Request(self.epoch, self.indices, self.readings.__getitem__, fetched)


def identity_of(program: Program) -> list[str]:
    """Returns what an actor's program must have in common with the trainer's."""
    return [program.fingerprint(), *(reader.identity() for reader in program.readers.values())]
