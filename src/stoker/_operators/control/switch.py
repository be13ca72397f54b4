"""A choice among many branches, and among the rows of a table."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, Needs, option
from stoker._operators.control.branches import Form
from stoker._operators.inputs.constant import ARRAY
from stoker._plans.views import take_samples

_INDEX = Input("index", "An integer for each sample.", needs=Needs.DATA)


def _indices(batch: Batch, count: int, what: str) -> Array:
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

    count = option(kinds.between(1, kinds.MOST_OUTPUTS), REQUIRED, "The number of branches.")

    @property
    def output_count(self) -> int:
        return self.count

    def plan(self, index: Batch) -> tuple[Batch, ...]:
        chosen = _indices(index, self.count, "the index")
        return tuple(Batch.of_array(np.flatnonzero(chosen == n)) for n in range(self.count))


class Rejoin(Operator, name="_rejoin"):
    """Puts the samples of a switch's branches back in their order."""

    inputs = (_INDEX, Input("results", "The result of each branch.", repeats=True))

    def prepare(self, max_batch_size: int) -> None:
        self._forms: dict[Form, int] = {}  # kept across batches, as by `_merge`

    def plan(self, index: Batch, *results: Value) -> Value:
        taken = {number: value for number, value in enumerate(results) if len(value)}
        self._forms |= {Form(v.dtype, v.ndim, v.layout): number for number, v in taken.items()}
        if len(self._forms) > 1:
            found = " and ".join(f"choice {n} gives {form}" for form, n in self._forms.items())
            raise ValueError(f"all choices must give one type, rank and layout, but {found}")
        if len(taken) == 1:
            return taken.popitem()[1]
        order = index.array().ravel().argsort(kind="stable").argsort()
        return take_samples(self.iteration.store(list(taken.values())), order)


class TableRow(Operator, name="_table_row"):
    """A row of a constant table for each sample."""

    inputs = (_INDEX, Input("half", "If not zero, use the second half.", (), Needs.DATA, True))

    table = option(ARRAY, REQUIRED, "Its first axis counts the rows.")
    subject = option(kinds.TEXT, "the index", "What errors call the index.")

    def plan(self, index: Batch, half: Batch | None = None) -> Batch:
        count = len(self.table) if half is None else len(self.table) // 2
        rows = _indices(index, count, self.subject)
        if half is not None:
            rows = rows + count * (half.array().reshape(len(half)) != 0)
        return Batch.of_array(self.table[rows])
