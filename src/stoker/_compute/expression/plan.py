"""Element-wise formulas over batches that broadcast against one another."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.copy.plan import on_gpu
from stoker._compute.expression.formula import (
    MAX_REGISTERS,
    TRUNCATE,
    Instruction,
    Scalar,
    Term,
    instructions,
    result_type,
)
from stoker._compute.provenance import joint_sources
from stoker._core.arrays import Array, repeated
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import require
from stoker._core.kernel import declare, fill, record_type
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._jit.loading import load
from stoker._jit.records import TYPE_CODES

# A row is an EXPRESSION, the INSTRUCTIONs, the output's shape, and then for each input
# the index of its first element and its stride along each of the output's axes.

EXPRESSION = record_type(
    *("ndim", "instruction_count", "register_count", "target_type"),
    "wide",  # on the CPU, the address of `execute_wide` if an instruction needs it
)
INSTRUCTION = record_type(
    "argument",  # the input that is loaded, a constant's bits, or 1 if float32's precision will do
    "code",
    "type",
    "operand_type",
    # Registers. Each LOAD and CONSTANT has its own, and no target is also an operand.
    "target",
    "left",
    "right",
)
EVALUATE_KERNEL = declare(
    __package__, "evaluate", EXPRESSION, reference="reference.evaluate_elements", cpu="cpu.evaluate"
)
# Operations on 64 bits, which most programs never need to compile.
EXECUTE_WIDE_KERNEL = declare(__package__, "execute_wide", None, cpu="cpu.execute_wide")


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

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        table = repeated(_blank_row(self.code, self.ndim, len(self.inputs)), len(self))
        table["shape"], inputs = self.shapes, table["inputs"]
        code = self.code
        is_wide = any(
            it.code > TRUNCATE and code[it.operands[0]].dtype.itemsize == 8 for it in code
        )
        if is_wide and self.device == "cpu":
            table["head"]["wide"] = load(EXECUTE_WIDE_KERNEL).address
        firsts, strides = inputs["first"], inputs["strides"]
        for number, (source, in_memory) in enumerate(zip(self.inputs, stored, strict=True)):
            read, extent = self._footprint(source), source.shapes
            if read is not None or in_memory is not None:
                start, extent = in_memory or Window.whole(source.shapes)
                skipped = (0 if read is None else read.start) - start
                firsts[:, number] = np.vecdot(skipped, numpy_eval.strides_of(extent))
            strides[:, number] = numpy_eval.broadcast_strides(extent, self.ndim)
        return KernelStep(EVALUATE_KERNEL, table)


def elementwise(inputs: Sequence[Value], *terms: Term) -> Value:
    """Returns a formula's result: computed at once if it is tiny, and otherwise as a plan."""
    shapes = _broadcast_shapes(inputs)
    plan = Expression(inputs, terms, shapes, _common_layout(inputs, shapes.shape[1]))
    batches = [value for value in inputs if numpy_eval.is_tiny(value)]
    if len(batches) == len(inputs) and (len(inputs) == 1 or numpy_eval.are_tiny(shapes)):
        return _computed(plan, batches)
    return plan


def apply(operation: str, *operands: Value | Array | np.generic) -> Value:
    """Applies an operation of `ARITIES` to values and typed numbers; on the GPU if any is there."""
    values = list(dict.fromkeys(value for value in operands if isinstance(value, Value)))
    places = tuple(
        values.index(value) if isinstance(value, Value) else Scalar.of(np.asarray(value))
        for value in operands
    )
    dtype = result_type(operation, *(value.dtype for value in operands))
    if any(value.device == "gpu" for value in values):
        values = list(map(on_gpu, values))
    return elementwise(values, Term(operation, places, dtype))


def _computed(plan: Expression, batches: Sequence[HostBatch]) -> HostBatch:
    if not all(batch.is_uniform for batch in batches):
        strides = [numpy_eval.broadcast_strides(batch.shapes, plan.ndim) for batch in batches]
        flat = [
            numpy_eval.gather(b, plan.shapes, 0, s) for b, s in zip(batches, strides, strict=True)
        ]
        return numpy_eval.ragged(
            numpy_eval.evaluate(plan.code, flat), plan.shapes, plan.layout, plan.sources
        )
    aligned = [numpy_eval.stacked(b)[:, *[None] * (plan.ndim - b.ndim)] for b in batches]
    rows = numpy_eval.evaluate(plan.code, aligned)
    if len(rows) != len(plan):
        rows = rows.repeat(len(plan), axis=0)
    return HostBatch.of_array(rows, plan.layout, plan.sources)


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
def _blank_row(code: tuple[Instruction, ...], ndim: int, input_count: int) -> Array:
    """Returns a row with its head and instructions filled in, and the registers assigned."""
    extents = np.int64, (ndim,)
    row_type = record_type(
        head=EXPRESSION,
        instructions=(INSTRUCTION, (len(code),)),
        shape=extents,
        inputs=(record_type("first", strides=extents), (input_count,)),
    )
    row = np.zeros((), row_type)
    last_reader = {operand: place for place, item in enumerate(code) for operand in item.operands}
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
        fill(
            row["instructions"][place],
            argument=argument,
            code=operation,
            type=TYPE_CODES[dtype],
            operand_type=TYPE_CODES[code[left].dtype],
            target=registers[place],
            left=registers[left],
            right=registers[right],
        )
        free += [registers[i] for i in {*operands} if last_reader[i] == place and code[i].operands]
    assert count <= MAX_REGISTERS
    fill(row["head"], ndim=ndim, instruction_count=len(code), register_count=count)
    fill(row["head"], target_type=TYPE_CODES[code[-1].dtype])
    return row
