"""Requests and batches in the form in which they cross the network."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType, address_of, aligned_empty, view_memory
from stoker._core.batch import Batch, Stored
from stoker._core.lineup import Lineup, Stream
from stoker._core.operator import Position
from stoker._engine.executor import Request
from stoker._engine.invocation import on_host
from stoker._engine.program import Program
from stoker._formats.storage import SettingsCarrier
from stoker._plans.plan import Allocate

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


@dataclass(frozen=True)
class _Excerpt:
    """What an actor needs of a stream, which may be far too large to send."""

    records: Array
    upcoming: dict[int, Array]  # by offset: those of its next batches, to be fetched ahead
    substitutes: dict[tuple[int, int], int]

    @classmethod
    def of(cls, stream: Stream, lineup: Lineup, offset: int, actors: int) -> "_Excerpt":
        tries = zip((offset + lineup.slots).tolist(), lineup.attempts.tolist(), strict=True)
        substitutes = {(at, n): stream.substitute(at, n) for at, n in tries if n}
        records, stride = stream.take(offset, lineup.size), actors * lineup.size
        starts = range(offset + stride, offset + (1 + _BATCHES_AHEAD) * stride, stride)
        return cls(records, {at: stream.take(at, lineup.size) for at in starts}, substitutes)

    def take(self, offset: int, count: int) -> Array:
        return np.resize(self.upcoming.get(offset, self.records), count)

    def substitute(self, offset: int, attempt: int) -> int:
        return self.substitutes[offset, attempt]


class Order(NamedTuple):
    """A request, with nodes by their places in the program."""

    seed: int
    position: Position
    size: int
    fetched: dict[int, list[Parcel]]
    lineup: Lineup | None
    storage_settings: SettingsCarrier = SettingsCarrier()  # they apply as the order arrives

    @classmethod
    def of(cls, request: Request, program: Program, actors: int) -> "Order":
        position, size, fetched, lineup = request
        if lineup is not None:
            streams = [
                (key, _Excerpt.of(it, lineup, position.offset, actors))
                for key, it in lineup.streams
            ]
            lineup = replace(lineup, streams=tuple(streams))
        parcels = {program.nodes.index(n): list(map(Parcel.of, it)) for n, it in fetched.items()}
        return cls(program.seed, position, size, parcels, lineup)

    def request(self, program: Program) -> Request:
        fetched = {
            program.nodes[place]: tuple(parcel.opened() for parcel in parcels)
            for place, parcels in self.fetched.items()
        }
        return Request(self.position, self.size, fetched, self.lineup)
