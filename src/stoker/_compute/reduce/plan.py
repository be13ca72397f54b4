"""Sums, means and extremes along some axes."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import groupby

import numpy as np

from stoker._compute.copy.plan import fits_32_bits
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.kernel import Block, declare, fill, record_type
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._jit.records import TYPE_CODES

# Reducing. A row is a REDUCE and its GROUPs; `kernels.py` explains them.

SUM, SUM_OF_SQUARES, LEAST, GREATEST = range(4)

REDUCE = record_type(
    "group_count",
    "length",
    "width",
    "operation",
    "source_type",
    "working_type",  # FLOAT64, INT64 or, for the extremes of bytes, UINT8
    "target_type",
    "divisor",  # -1: none
    "takes_root",
)
GROUP = record_type("kept", "reduced")
REDUCE_KERNEL = declare(
    __package__, "reduce", REDUCE, reference="kernels.reduce_elements", cpu="kernels.reduce"
)

GPU_BLOCK = Block(threads=64, elements=1, resident=12)  # small, so that a sample spreads over many
_GPU_KERNELS = {
    np.dtype(name): declare(
        __package__,
        f"reduce_{name}",
        REDUCE,
        blocks="gpu.reduce_lanes",
        block=GPU_BLOCK,
        constants=(TYPE_CODES[np.dtype(name)],),
    )
    for name in ("uint8", "float32", "float64")
}

_WIDEST = 1024
_FEWEST_PASSES = 32  # for each lane; with fewer, combining the lanes would be much of the work
_UINT8, _INT64, _UINT64, _FLOAT64 = map(np.dtype, ("uint8", "int64", "uint64", "float64"))


@cache
def _row_type(group_count: int) -> DType:
    return record_type(head=REDUCE, groups=(GROUP, (group_count,)))


class Reduce(Plan):
    """One call of the kernel. `extents` holds each sample's groups, length and width."""

    divisor: Array | int = -1
    takes_root = False

    def __init__(self, source: Value, operation: int, extents: Array, working: DType) -> None:
        self.inputs, self.operation, self.extents = (source,), operation, extents
        self.sources, self.device, self.layout = source.sources, source.device, ""
        self.dtype = self.working = working
        self.shapes = extents[:, :-2:2].prod(axis=1, keepdims=True) * extents[:, -1:]

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        group_count = self.extents.shape[1] // 2 - 1
        table = np.empty(len(self), _row_type(group_count))
        fill(table["groups"], kept=self.extents[:, 0:-2:2], reduced=self.extents[:, 1:-2:2])
        head = fill(table["head"], group_count=group_count)
        head["length"], head["width"] = self.extents[:, -2:].T
        head["operation"], head["source_type"] = self.operation, TYPE_CODES[self.inputs[0].dtype]
        head["working_type"], head["target_type"] = TYPE_CODES[self.working], TYPE_CODES[self.dtype]
        head["divisor"], head["takes_root"] = self.divisor, self.takes_root
        if self.device == "gpu" and fits_32_bits(*self.inputs, self):
            return KernelStep(_GPU_KERNELS.get(self.inputs[0].dtype, REDUCE_KERNEL), table)
        return KernelStep(REDUCE_KERNEL, table)


def reduced(
    source: Value,
    axes: Collection[int],
    operation: int,
    dtype: DType,
    *,
    keep_dims: bool = True,
    divisor: Array | int = -1,
    takes_root: bool = False,
) -> Reduce:
    *outer, long, inner = _alternating(source.shapes, axes)
    one, working = np.ones_like(long), _working_type(source.dtype, operation, dtype, divisor)
    lanes = np.minimum(long // _FEWEST_PASSES, _WIDEST // inner.clip(1)).clip(1)
    lanes = np.where(lanes < 8, 1, lanes & -8)
    extents = np.column_stack([*outer, one, long * inner, lanes * inner])
    result = Reduce(source, operation, extents, working)
    if (lanes > 1).any():
        if working == _INT64 and source.dtype.kind == "u":
            result.dtype = _UINT64
        extents = np.column_stack([np.prod(outer[::2], axis=0), one, lanes * inner, inner])
        operation = SUM if operation == SUM_OF_SQUARES else operation
        result = Reduce(result, operation, extents, working)
    result.dtype, result.divisor, result.takes_root = dtype, divisor, takes_root
    result.shapes, result.layout = source.shapes.copy(), source.layout
    result.shapes[:, list(axes)] = 1
    if not keep_dims:
        result.shapes = np.delete(result.shapes, list(axes), axis=1)
        result.layout = "".join(name for axis, name in enumerate(source.layout) if axis not in axes)
    return result


def _alternating(shapes: Array, axes: Collection[int]) -> list[Array]:
    """Returns the merged extents as kept, reduced, kept and so on; at least three."""
    extents: list[Array] = []
    one = np.ones(len(shapes), np.int64)
    for is_reduced, run in groupby(range(shapes.shape[1]), axes.__contains__):
        extents += [one] * (is_reduced and not extents) + [shapes[:, list(run)].prod(axis=1)]
    if len(extents) < 2:
        return [one, one, *(extents or [one])]
    return extents + [one] * (len(extents) % 2 == 0)


def _working_type(source: DType, operation: int, target: DType, divisor: Array | int) -> DType:
    is_extreme = operation in (LEAST, GREATEST)
    if is_extreme and source == _UINT8:
        return _UINT8
    is_whole = source.kind != "f" and target.kind != "f" and isinstance(divisor, int)
    # float64 holds every sum of narrow integers, and is quicker to vectorise.
    return _INT64 if is_whole and source.itemsize > (4 if is_extreme else 2) else _FLOAT64
