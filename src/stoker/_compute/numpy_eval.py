"""Element-wise work and indexing in NumPy, for batches too small to be worth a kernel."""

from collections.abc import Callable, Sequence
from math import prod
from typing import TypeGuard

import numpy as np

from stoker._compute.expression.formula import (
    ADD,
    AND,
    AT_MOST,
    ATAN2,
    CEIL,
    CONSTANT,
    CONVERT,
    DIVIDE,
    EQUAL,
    FLOOR,
    FUNCTIONS,
    LESS,
    LOAD,
    MAGNITUDE,
    MAXIMUM,
    MINIMUM,
    MULTIPLY,
    NEGATE,
    OR,
    POWER,
    REMAINDER,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SQRT,
    SUBTRACT,
    TRUNCATE,
    UNEQUAL,
    XOR,
    Instruction,
)
from stoker._core.arrays import Array, aligned_empty
from stoker._core.batch import BatchForm, HostBatch, Sources, Value
from stoker._core.scalars import saturate

_MOST_ELEMENTS = 256  # in a sample


def are_tiny(shapes: Array) -> bool:
    if len(shapes) == 1:  # a reduction would be a tenth of a call in dynamic mode
        return bool(prod(shapes.tolist()[0]) <= _MOST_ELEMENTS)
    if len(shapes) and prod(shapes[0].tolist()) > _MOST_ELEMENTS:
        return False
    return bool(np.multiply.reduce(shapes, 1, np.float64).max(initial=0) <= _MOST_ELEMENTS)


def is_tiny(value: Value) -> TypeGuard[HostBatch]:
    """Whether the value is already computed on the host, and its samples have few elements."""
    return isinstance(value, HostBatch) and are_tiny(value.shapes)


def strides_of(shapes: Array) -> Array:
    """Returns the strides, in elements, of samples in C order."""
    strides = np.empty(shapes.shape, np.int64)
    strides[:, -1:] = 1
    if shapes.shape[1] > 1:
        np.multiply.accumulate(shapes[:, :0:-1], 1, out=strides[:, -2::-1])
    return strides


def broadcast_strides(shapes: Array, ndim: int) -> Array:
    """Returns `ndim` strides that are zero along missing axes and those of extent one."""
    strides = np.zeros((len(shapes), ndim), np.int64)
    if shapes.shape[1]:
        np.copyto(strides[:, ndim - shapes.shape[1] :], strides_of(shapes), where=shapes != 1)
    return strides


def padded(batch: HostBatch) -> tuple[Array, Array]:
    """Each sample's elements as a row that is padded with zeros, and how many each has."""
    counts = batch.sizes // batch.dtype.itemsize
    if batch.is_uniform:
        return batch.array().reshape(len(batch), sum(counts[:1].tolist())), counts
    rows = np.zeros((len(batch), counts.max()), batch.dtype)
    rows[np.arange(rows.shape[1]) < counts[:, None]] = _flattened(batch)[0]
    return rows, counts


def stacked(batch: HostBatch) -> Array:
    """A uniform batch as an array with a row for each sample, or one row if it is a constant."""
    return batch.sample(0)[None] if _is_constant(batch) else batch.array()


def _is_constant(batch: HostBatch) -> bool:
    return len(batch) > 1 and batch.is_uniform and (batch.addresses == batch.addresses[0]).all()


def _flattened(batch: HostBatch) -> tuple[Array, Array]:
    """The elements as one vector, and where each sample starts in it."""
    counts = batch.sizes // batch.dtype.itemsize
    if _is_constant(batch):
        return batch.sample(0).ravel(), np.zeros_like(counts)
    return batch.elements(), np.cumsum(counts) - counts


def gather(batch: HostBatch, shapes: Array, first: Array | int, strides: Array) -> Array:
    """The elements of a strided view of each sample, one sample after another."""
    elements, starts = _flattened(batch)
    counts = shapes.prod(axis=1)
    sample = np.repeat(np.arange(len(shapes)), counts)
    rest = np.arange(len(sample)) - (np.cumsum(counts) - counts)[sample]
    index: Array = (starts + first)[sample]
    for axis in reversed(range(shapes.shape[1])):
        rest, position = np.divmod(rest, shapes[sample, axis])
        index += position * strides[sample, axis]
    return elements[index]


def ragged(elements: Array, shapes: Array, layout: str, sources: Sources | None) -> HostBatch:
    """A batch from a flat array of samples that lie back to back."""
    if len(shapes) and shapes.tobytes() == shapes[:1].tobytes() * len(shapes):
        return HostBatch.of_array(elements.reshape(len(shapes), *shapes[0]), layout, sources)
    batch = HostBatch.packed(BatchForm(elements.dtype, shapes, layout, sources), aligned_empty)
    batch.owners[:] = elements.view(np.uint8)
    return batch


def _minimum(left: Array, right: Array) -> Array:
    return np.where(left < right, left, right)


def _maximum(left: Array, right: Array) -> Array:
    return np.where(left > right, left, right)


def _divide(dividend: Array, divisor: Array) -> Array:
    if dividend.dtype.kind == "f":
        return dividend / divisor
    return (dividend - np.fmod(dividend, divisor)) // divisor


def _power(base: Array, exponent: Array) -> Array:
    if base.dtype.kind == "f":
        return np.power(base, exponent)
    return np.power(base, np.maximum(exponent, 0)) * (exponent >= 0)


_OPERATIONS: dict[int, Callable[..., Array]] = {
    EQUAL: np.equal,
    UNEQUAL: np.not_equal,
    LESS: np.less,
    AT_MOST: np.less_equal,
    ADD: np.add,
    SUBTRACT: np.subtract,
    MULTIPLY: np.multiply,
    DIVIDE: _divide,
    MINIMUM: _minimum,
    MAXIMUM: _maximum,
    NEGATE: np.negative,
    MAGNITUDE: np.abs,
    AND: np.bitwise_and,
    OR: np.bitwise_or,
    XOR: np.bitwise_xor,
    SHIFT_LEFT: np.left_shift,
    SHIFT_RIGHT: np.right_shift,
    SQRT: np.sqrt,
    FLOOR: np.floor,
    CEIL: np.ceil,
    REMAINDER: np.fmod,
    POWER: _power,
    **{ATAN2 + number: getattr(np, name) for number, name in enumerate(FUNCTIONS)},
}


def evaluate(code: Sequence[Instruction], inputs: Sequence[Array]) -> Array:
    values: list[Array] = []
    with np.errstate(all="ignore"):
        for operation, dtype, operands, argument in code:
            if operation == LOAD:
                value = inputs[argument]
            elif operation == CONSTANT:
                value = np.array([argument], f"i{dtype.itemsize}").view(dtype)
            elif operation == CONVERT:
                value = saturate(values[operands[0]], dtype)
            elif operation == TRUNCATE:
                value = values[operands[0]].astype(dtype)
            else:
                value = _OPERATIONS[operation](*(values[place] for place in operands))
            values.append(value)
    return values[-1]
