"""Splitting and merging batches that are not computed yet, so that a branch needs no stage.

A stage with such plans runs over the whole batch. Each of its steps is masked to the samples of its
branch, and a worker carries a sample through its own branches while it is in cache.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from stoker._compute.copy.plan import PACK_KERNEL
from stoker._compute.views import ChosenSources
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.plan import Allocate, KernelStep, Plan, Routing, Window, settled


class Rerouted(Plan):
    """The samples at `rows` of the inputs, which are counted as if they were one batch."""

    def __init__(self, inputs: Sequence[Value], rows: Array, routing: Routing) -> None:
        first, self.inputs, self.routing = inputs[0], tuple(inputs), routing
        self.dtype, self.layout = first.dtype, first.layout
        shapes = np.concatenate([it.shapes for it in inputs]) if inputs[1:] else first.shapes
        self.shapes = shapes.take(rows, 0)
        if any(it.sources is not None for it in inputs):
            self.sources = ChosenSources(inputs, rows)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        """Returns the copy of one input's sample. A stage needs it only for its targets."""
        return KernelStep(PACK_KERNEL)


def can_reroute(values: Sequence[Value]) -> bool:
    """Whether the values are all on the host, and some of them have yet to be computed."""
    is_pending = any(isinstance(settled(value), Plan) for value in values)
    return is_pending and all(value.device == "cpu" for value in values)


class RowMaps:
    """Which row of each plan of a stage serves each of the stage's samples."""

    def __init__(self, plans: Mapping[Plan, Plan]) -> None:
        """`plans` gives the plan that computes each value. Some must have a `routing`."""
        self._places: dict[Value, Array] = {}
        neighbours: dict[Value, list[Value]] = {value: [] for value in plans}
        known: list[tuple[Value, Array]] = []
        self.samples = max(map(len, plans.values()))
        for value, plan in plans.items():
            if (routing := plan.routing) is not None:
                known += (value, routing.places), *zip(plan.inputs, routing.inputs, strict=True)
                self.samples = max(self.samples, routing.samples)
                continue
            for source in filter(plans.__contains__, plan.inputs):
                neighbours[value].append(source)
                neighbours[source].append(value)
        # Any other plan has the same samples as its inputs and its consumers.
        while known:
            found, places = known.pop()
            if found in neighbours and found not in self._places:
                self._places[found] = places
                known += [(other, places) for other in neighbours[found]]
        self._maps: dict[int, Array] = {}

    def of_value(self, value: Value, count: int) -> Array | None:
        """Returns the map for a value with `count` samples. One that is in no branch goes first."""
        if value not in self._places and count < self.samples:
            self._places[value] = np.arange(count)
        return None if count == self.samples else self.of_places(self._places[value])

    def of_places(self, places: Array) -> Array | None:
        """Returns each sample's row, or -1 if it has none. None stands for the identity."""
        if len(places) == self.samples:
            return None
        if (rows := self._maps.get(id(places))) is None:
            rows = self._maps[id(places)] = np.empty(self.samples, np.int64)
            rows.fill(-1)
            rows[places] = np.arange(len(places))
        return rows
