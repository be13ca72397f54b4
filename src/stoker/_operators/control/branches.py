"""Dividing a batch among branches and joining it again. Only addresses move."""

from typing import NamedTuple

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array, DType
from stoker._core.batch import Batch, Value
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option
from stoker._plans.views import take_samples

_CONDITION = Input("condition", "A scalar for each sample.", needs=Needs.DATA)


def _rows(name: str) -> Input:
    return Input(name, "An output of `_branch`.", needs=Needs.DATA)


def _truth(condition: Batch) -> Array:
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

    negate = option(kinds.BOOL, False, "Give the opposite.")

    def plan(self, condition: Batch) -> Batch:
        return Batch.of_array(_truth(condition) != self.negate, sources=condition.sources)


class Branch(Operator, name="_branch"):
    """The rows of the batch for which a condition holds, and those for which it does not."""

    inputs = (_CONDITION,)
    devices = ("cpu",)
    forks = True

    @property
    def output_count(self) -> int:
        return 2

    def plan(self, condition: Batch) -> tuple[Batch, Batch]:
        holds = _truth(condition)
        return Batch.of_array(np.flatnonzero(holds)), Batch.of_array(np.flatnonzero(~holds))


class Split(Operator, name="_split"):
    """The samples that take a branch."""

    inputs = (Input("input", "A batch from just outside the branch."), _rows("rows"))

    def plan(self, value: Value, rows: Batch) -> Value:
        if len(rows) == len(value):
            return value  # still a plan, so rewrites reach across
        return take_samples(self.iteration.store([value]), rows.array())


class Form(NamedTuple):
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

    subject = option(kinds.TEXT, "the result", "What errors call the value.")

    def prepare(self, max_batch_size: int) -> None:
        # Kept across batches, since two branches may never have samples in the same one.
        self._forms: dict[bool, Form] = {}

    def plan(self, if_true: Value, if_false: Value, true_rows: Batch, false_rows: Batch) -> Value:
        self._check_forms({True: if_true, False: if_false})
        if not len(true_rows) or not len(false_rows):
            return if_true if len(true_rows) else if_false
        batches = self.iteration.store([if_true, if_false])
        order = np.concatenate([true_rows.array(), false_rows.array()]).argsort()
        return take_samples(batches, order)

    def _check_forms(self, sides: dict[bool, Value]) -> None:
        forms = self._forms
        forms |= {side: Form(v.dtype, v.ndim, v.layout) for side, v in sides.items() if len(v)}
        if len(forms) == 2 and forms[True] != forms[False]:
            raise ValueError(
                f"{self.subject} is {forms[True]} where the condition holds, and {forms[False]} "
                "elsewhere; give it one type, rank and layout in both branches"
            )
