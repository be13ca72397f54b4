"""Dividing a batch among branches and joining it again. Only addresses move."""

from typing import NamedTuple

import numpy as np

from stoker._core import kinds
from stoker._core.batch import ALIGNMENT, Array, Batch, DType, Sources, Stored, Value
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option
from stoker._device.batch import DeviceBatch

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
        (batch,), chosen = self.iteration.store([value]), rows.array()
        sources = None if batch.sources is None else _ChosenSources((batch,), chosen)
        if _is_tiny(batch):
            assert isinstance(batch, Batch)
            return Batch.of_array(batch.array()[chosen], batch.layout, sources)
        return _gathered([batch], chosen, sources)


class _Form(NamedTuple):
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
        self._forms: dict[bool, _Form] = {}

    def plan(self, if_true: Value, if_false: Value, true_rows: Batch, false_rows: Batch) -> Value:
        self._check_forms({True: if_true, False: if_false})
        if not len(true_rows) or not len(false_rows):
            return if_true if len(true_rows) else if_false
        batches = self.iteration.store([if_true, if_false])
        order = np.concatenate([true_rows.array(), false_rows.array()]).argsort()
        has_sources = any(batch.sources is not None for batch in batches)
        sources = _ChosenSources(tuple(batches), order) if has_sources else None
        arrays = [b.array() for b in batches if isinstance(b, Batch) and _is_tiny(b)]
        if len(arrays) == 2 and arrays[0].shape[1:] == arrays[1].shape[1:]:
            return Batch.of_array(np.concatenate(arrays)[order], if_true.layout, sources)
        return _gathered(batches, order, sources)

    def _check_forms(self, sides: dict[bool, Value]) -> None:
        forms = self._forms
        forms |= {side: _Form(v.dtype, v.ndim, v.layout) for side, v in sides.items() if len(v)}
        if len(forms) == 2 and forms[True] != forms[False]:
            raise ValueError(
                f"{self.subject} is {forms[True]} where the condition holds, and {forms[False]} "
                "elsewhere; give it one type, rank and layout in both branches"
            )


def _is_tiny(batch: Stored) -> bool:
    """Such samples cost no more to move than their addresses, and plans want them as one array."""
    return (
        isinstance(batch, Batch)
        and batch.is_uniform
        and batch.sizes[0] <= ALIGNMENT
        and batch.is_contiguous
    )


def _gathered(batches: list[Stored], rows: Array, sources: Sources | None) -> Stored:
    """A view of some rows of the batches, which are counted as if they were one."""
    form = Value()
    form.dtype, form.layout, form.sources = batches[0].dtype, batches[0].layout, sources
    form.shapes = np.concatenate([batch.shapes for batch in batches])[rows]
    addresses = np.concatenate([batch.addresses for batch in batches])[rows]
    if on_gpu := [batch for batch in batches if isinstance(batch, DeviceBatch)]:
        memory = tuple(owner for batch in on_gpu for owner in batch.owners)
        ready = tuple(event for batch in on_gpu for event in batch.ready)
        return DeviceBatch(form, addresses, memory, ready)
    owners = [batch.owners for batch in batches]
    return Batch(form.dtype, form.shapes, addresses, owners, form.layout, sources)


class _ChosenSources:
    """The sources of such a view. It must not keep the batches' memory alive."""

    def __init__(self, batches: tuple[Value, ...], rows: Array) -> None:
        self._parts = [(len(batch), batch.sources) for batch in batches]
        self._rows = rows

    def __getitem__(self, sample: int) -> str:
        row = int(self._rows[sample])
        for count, sources in self._parts:
            if row < count:
                return "" if sources is None else sources[row]
            row -= count
        raise IndexError(sample)
