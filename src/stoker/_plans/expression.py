"""Element-wise formulas over batches that broadcast against one another."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from stoker._core.arrays import Array, repeated
from stoker._core.batch import Batch, Value
from stoker._core.errors import require
from stoker._kernels import tables
from stoker._plans import tiny
from stoker._plans.formula import Instruction, Scalar, Term, instructions
from stoker._plans.plan import Allocate, Plan, Step, Window
from stoker._plans.promotion import result_type
from stoker._plans.provenance import joint_sources
from stoker._plans.transfer import on_gpu


class Expression(Plan):
    """A window of the last of `terms`. The inputs are distinct, and on one device."""

    window: Window | None = None  # None: all of it

    def __init__(
        self, inputs: Sequence[Value], terms: Sequence[Term], shapes: Array, layout: str
    ) -> None:
        self.inputs, self.terms = tuple(inputs), tuple(terms)
        self.dtype, self.shapes, self.layout = terms[-1].dtype, shapes, layout
        self.device = inputs[0].device
        self.sources = joint_sources(inputs)

    @property
    def code(self) -> tuple[Instruction, ...]:
        return instructions(tuple(value.dtype for value in self.inputs), self.terms)

    def cropped(self, window: Window) -> "Expression":
        start = window.start if self.window is None else window.start + self.window.start
        return self.replace(window=Window(start, window.extent), shapes=window.extent)

    def footprints(self) -> tuple[Window | None, ...]:
        return tuple(map(self._footprint, self.inputs))

    def _footprint(self, source: Value) -> Window | None:
        if self.window is None:
            return None
        start, extent = (part[:, self.ndim - source.ndim :] for part in self.window)
        is_repeated = source.shapes == 1
        return Window(np.where(is_repeated, 0, start), np.where(is_repeated, 1, extent))

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        columns = [repeated(_assembled(self.code, self.ndim), len(self)), self.shapes]
        for source, in_memory in zip(self.inputs, stored, strict=True):
            read = self._footprint(source)
            if read is None and in_memory is None:
                extent, first = source.shapes, np.zeros((len(self), 1), np.int64)
            else:
                start, extent = in_memory or Window.whole(source.shapes)
                skipped = (0 if read is None else read.start) - start
                first = np.vecdot(skipped, tiny.strides_of(extent))[:, None]
            columns += first, tiny.broadcast_strides(extent, self.ndim)
        return Step("evaluate", tiny.table_of(columns))


def elementwise(inputs: Sequence[Value], *terms: Term) -> Value:
    """A formula: computed at once if it is tiny, and otherwise planned."""
    shapes = _broadcast_shapes(inputs)
    plan = Expression(inputs, terms, shapes, _common_layout(inputs, shapes.shape[1]))
    batches = [value for value in inputs if tiny.is_tiny(value)]
    if len(batches) == len(inputs) and (len(inputs) == 1 or tiny.are_tiny(shapes)):
        return _computed(plan, batches)
    return plan


def apply(operation: str, *operands: Value | Array | np.generic) -> Value:
    """One of `promotion.ARITIES`, on values and typed numbers. On the GPU, if any is there."""
    values = list(dict.fromkeys(value for value in operands if isinstance(value, Value)))
    places = tuple(
        values.index(value) if isinstance(value, Value) else Scalar.of(np.asarray(value))
        for value in operands
    )
    dtype = result_type(operation, *(value.dtype for value in operands))
    if any(value.device == "gpu" for value in values):
        values = list(map(on_gpu, values))
    return elementwise(values, Term(operation, places, dtype))


def _computed(plan: Expression, batches: Sequence[Batch]) -> Batch:
    if not all(batch.is_uniform for batch in batches):
        strides = [tiny.broadcast_strides(batch.shapes, plan.ndim) for batch in batches]
        flat = [tiny.gather(b, plan.shapes, 0, s) for b, s in zip(batches, strides, strict=True)]
        return tiny.ragged(tiny.evaluate(plan.code, flat), plan.shapes, plan.layout, plan.sources)
    aligned = [tiny.stacked(b)[:, *[None] * (plan.ndim - b.ndim)] for b in batches]
    rows = tiny.evaluate(plan.code, aligned)
    if len(rows) != len(plan):
        rows = rows.repeat(len(plan), axis=0)
    return Batch.of_array(rows, plan.layout, plan.sources)


def _broadcast_shapes(inputs: Sequence[Value]) -> Array:
    if len(inputs) == 1 or len({(v.ndim, v.shapes.tobytes()) for v in inputs}) == 1:
        return inputs[0].shapes
    ndim = max(value.ndim for value in inputs)
    each = np.ones((len(inputs[0]), len(inputs), ndim), np.int64)
    for place, value in enumerate(inputs):
        each[:, place, ndim - value.ndim :] = value.shapes
    shapes = each.max(axis=1) * each.all(axis=1)
    require(
        (each == shapes[:, None]) | (each == 1),
        lambda i: (
            f"shapes {' and '.join(str(value.shapes[i].tolist()) for value in inputs)} do not "
            "broadcast; counting from the last axis, extents must be equal or 1"
        ),
    )
    return shapes


def _common_layout(inputs: Sequence[Value], ndim: int) -> str:
    longest = max((value.layout for value in inputs), key=len)
    for value in inputs:
        if not longest.endswith(value.layout):
            raise ValueError(
                f"layouts {longest} and {value.layout} do not match; one must end with the other"
            )
    return longest if len(longest) == ndim else ""


@lru_cache(maxsize=1024)
def _assembled(code: tuple[Instruction, ...], ndim: int) -> Array:
    """The words that begin each row: a `tables.EXPRESSION` and the instructions."""
    last_reader = {operand: place for place, item in enumerate(code) for operand in item.operands}
    records = np.zeros(len(code), tables.INSTRUCTION)
    registers: list[int] = []
    free: list[int] = []
    count = 0
    for place, (operation, dtype, operands, argument) in enumerate(code):
        if operands and free:
            registers.append(free.pop())
        else:
            registers.append(count)
            count += 1
        left, right = (operands[0], operands[-1]) if operands else (place, place)
        types = tables.TYPE_CODES[dtype], tables.TYPE_CODES[code[left].dtype]
        records[place] = (
            argument,
            operation,
            *types,
            *(registers[i] for i in (place, left, right)),
        )
        free += [registers[i] for i in {*operands} if last_reader[i] == place and code[i].operands]
    assert count <= tables.MAX_REGISTERS
    head = [ndim, len(code), count, tables.TYPE_CODES[code[-1].dtype]]
    return np.concatenate([head, records.view(np.int64)])
