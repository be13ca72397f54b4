"""Dividing a batch among branches and joining it again. Only addresses move."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker._compute.branches import Rerouted, can_reroute
from stoker._compute.views import take_samples
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import require
from stoker._core.operator import REGISTRY, Iteration, Operator
from stoker._core.plan import Routing
from stoker._core.schema import REQUIRED, Input, Needs, option
from stoker._graph.nodes import DataNode, as_node, call, current_definition
from stoker._operators.inputs.constant import ARRAY

_CONDITION = Input("condition", "A scalar for each sample.", needs=Needs.DATA)

_INDEX = Input("index", "An integer for each sample.", needs=Needs.DATA)


def _rows(name: str) -> Input:
    return Input(name, "An output of `_branch`.", needs=Needs.DATA)


def _truth(condition: HostBatch) -> Array:
    if condition.ndim:
        raise ValueError(
            f"a condition must be a scalar for each sample, but {condition.describe(0)} has shape "
            f"{condition.shapes[0].tolist()}; index it or reduce it first"
        )
    return condition.array() != 0


class Truth(Operator, name="_truth"):
    """Whether each sample differs from zero."""

    inputs = (_CONDITION,)
    devices = ("cpu",)

    negate = option(argtypes.BOOL, False, "Give the opposite.")

    def plan(self, condition: HostBatch) -> HostBatch:
        return HostBatch.of_array(_truth(condition) != self.negate, sources=condition.sources)


class Branch(Operator, name="_branch"):
    """The rows of the batch for which a condition holds, and those for which it does not."""

    inputs = (_CONDITION,)
    devices = ("cpu",)
    forks = True

    @property
    def output_count(self) -> int:
        return 2

    def plan(self, condition: HostBatch) -> tuple[HostBatch, HostBatch]:
        holds = _truth(condition)
        return HostBatch.of_array(np.flatnonzero(holds)), HostBatch.of_array(np.flatnonzero(~holds))


class Split(Operator, name="_split"):
    """The samples that take a branch."""

    inputs = (Input("input", "A batch from just outside the branch."), _rows("rows"))

    def plan(self, value: Value, rows: HostBatch) -> Value:
        if len(rows) == len(value):
            return value  # still a plan, so rewrites reach across
        inner = self.iteration
        if not can_reroute([value]):
            return take_samples(inner.store([value]), rows.array())
        assert inner.outer is not None
        routing = Routing(inner.places, [inner.outer.places], _whole_size(inner))
        return Rerouted([value], rows.array(), routing)


def _whole_size(iteration: Iteration) -> int:
    return iteration.size if iteration.outer is None else _whole_size(iteration.outer)


def _merged(iteration: Iteration, parts: Sequence[Value], rows: Sequence[Array]) -> Value:
    """Returns the parts as one batch, in which each part's samples are at its `rows`."""
    order = np.empty(iteration.size, np.int64)
    order[np.concatenate(rows)] = np.arange(iteration.size)
    if not can_reroute(parts):
        return take_samples(iteration.store(parts), order)
    places = iteration.places
    of_parts = rows if iteration.outer is None else [places[it] for it in rows]
    return Rerouted(parts, order, Routing(places, of_parts, _whole_size(iteration)))


class ValueType(NamedTuple):
    """What the results of all branches must agree in: dtype, rank and layout."""

    dtype: DType
    ndim: int
    layout: str

    def __str__(self) -> str:
        return f"{self.dtype} with {self.ndim} dimensions and layout {self.layout!r}"


class Merge(Operator, name="_merge"):
    """Puts the samples of two branches back in their order."""

    inputs = (
        Input("if_true", "The result of the first branch."),
        Input("if_false", "The result of the second branch."),
        _rows("true_rows"),
        _rows("false_rows"),
    )

    subject = option(argtypes.TEXT, "the result", "What errors call the value.")

    def prepare(self, max_batch_size: int) -> None:
        # Kept across batches, since two branches may never have samples in the same one.
        self._forms: dict[bool, ValueType] = {}

    def plan(
        self, if_true: Value, if_false: Value, true_rows: HostBatch, false_rows: HostBatch
    ) -> Value:
        self._check_forms({True: if_true, False: if_false})
        if not len(true_rows) or not len(false_rows):
            return if_true if len(true_rows) else if_false
        return _merged(self.iteration, [if_true, if_false], [true_rows.array(), false_rows.array()])

    def _check_forms(self, sides: dict[bool, Value]) -> None:
        forms = self._forms
        forms |= {side: ValueType(v.dtype, v.ndim, v.layout) for side, v in sides.items() if len(v)}
        if len(forms) == 2 and forms[True] != forms[False]:
            raise ValueError(
                f"{self.subject} is {forms[True]} where the condition holds, and {forms[False]} "
                "elsewhere; give it one type, rank and layout in both branches"
            )


def _indices(batch: HostBatch, count: int, what: str) -> Array:
    values = batch.array()
    if values.size != len(values) or values.dtype.kind == "f":
        raise ValueError(f"{what} must be one integer, got {values.dtype} {list(values.shape[1:])}")
    values = values.reshape(len(values)).astype(np.int64)
    require(
        (values >= 0) & (values < count),
        lambda i: f"{what} must be from 0 to {count - 1}, got {values[i]}",
    )
    return values


class Switch(Operator, name="_switch"):
    """For each branch, the rows of the batch whose index names it."""

    inputs = (_INDEX,)
    devices = ("cpu",)
    forks = True

    count = option(argtypes.between(1, argtypes.MOST_OUTPUTS), REQUIRED, "The number of branches.")

    @property
    def output_count(self) -> int:
        return self.count

    def plan(self, index: HostBatch) -> tuple[HostBatch, ...]:
        chosen = _indices(index, self.count, "the index")
        return tuple(HostBatch.of_array((chosen == n).nonzero()[0]) for n in range(self.count))


class Rejoin(Operator, name="_rejoin"):
    """Puts the samples of a switch's branches back in their order."""

    inputs = (_INDEX, Input("results", "The result of each branch.", repeats=True))

    def prepare(self, max_batch_size: int) -> None:
        self._forms: dict[ValueType, int] = {}  # kept across batches, as by `_merge`

    def plan(self, index: HostBatch, *results: Value) -> Value:
        taken = {number: value for number, value in enumerate(results) if len(value)}
        self._forms |= {ValueType(v.dtype, v.ndim, v.layout): number for number, v in taken.items()}
        if len(self._forms) > 1:
            found = " and ".join(f"choice {n} gives {form}" for form, n in self._forms.items())
            raise ValueError(f"all choices must give one type, rank and layout, but {found}")
        if len(taken) == 1:
            return taken.popitem()[1]
        chosen = index.array().ravel()
        rows = [(chosen == number).nonzero()[0] for number in taken]
        return _merged(self.iteration, list(taken.values()), rows)


class TableRow(Operator, name="_table_row"):
    """A row of a constant table for each sample."""

    inputs = (_INDEX, Input("half", "If not zero, use the second half.", (), Needs.DATA, True))

    table = option(ARRAY, REQUIRED, "Its first axis counts the rows.")
    subject = option(argtypes.TEXT, "the index", "What errors call the index.")

    def plan(self, index: HostBatch, half: HostBatch | None = None) -> HostBatch:
        count = len(self.table) if half is None else len(self.table) // 2
        rows = _indices(index, count, self.subject)
        if half is not None:
            rows = rows + count * (half.array().reshape(len(half)) != 0)
        return HostBatch.of_array(self.table[rows])


def switch(index: Any, branches: Sequence[Callable[[], Any]], label: str) -> DataNode:
    """Returns, for each sample, the result of the branch that its index names.

    All branches are planned before any is waited for.
    """
    definition = current_definition()
    outer = definition.branch
    index = definition.within(outer, as_node(index, f"{label}: the index"))
    sides = call(REGISTRY["_switch"], [index], {"count": len(branches)}, label)
    results = []
    try:
        for definition.branch, branch in zip(sides, branches, strict=True):
            result = as_node(branch(), f"{label}: each result")
            results.append(definition.within(definition.branch, result))
    finally:
        definition.branch = outer
    return definition.join("_rejoin", (index, *results), outer, sides[0]._node.origin)
