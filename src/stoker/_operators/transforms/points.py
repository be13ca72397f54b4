"""Affine maps of points."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.enums import DALIDataType
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import Input, option, per_sample
from stoker._kernels.boxes.tables import points_row
from stoker._kernels.tables import TYPE_CODES
from stoker._operators.transforms.matrices import affine, diagonal, matrix_argument
from stoker._plans.tabled import Tabled

SINGLE = np.dtype(np.float32)


def transformed(points: Value, matrices: Array, shapes: Array, dtype: DType = SINGLE) -> Value:
    """Applies (samples or 1, m, n + 1) matrices to each n consecutive elements."""
    _, given, taken = matrices.shape
    table = np.zeros(len(points), points_row(taken - 1, given))
    table["head"] = TYPE_CODES[points.dtype], TYPE_CODES[dtype], taken - 1, given
    table["matrix"] = matrices
    return Tabled("transform_points", table, [points], dtype, shapes, points.layout)


def coordinate_count(points: Value) -> int:
    """The length of the last axis, on which all samples that have points must agree."""
    if points.ndim == 0:
        raise ValueError("the input's last axis must hold coordinates, but it is a scalar")
    lengths = points.shapes[:, -1]
    count = int(lengths[points.sizes.argmax()] if points.sizes.any() else lengths.max())
    require(
        (lengths == count) | (points.shapes[:, :-1] == 0).any(axis=1),
        lambda i: f"all points must have {count} coordinates, got {lengths[i]}",
    )
    return count


class CoordTransform(Operator, name="coord_transform"):
    """Computes `M @ point + T` for the points, or the colours, along the last axis."""

    inputs = (Input("input", "Tensors whose last axis holds each point's n coordinates."),)
    repeats_for_frames = True

    M = matrix_argument("An m by n matrix, its rows one after another, or one factor for all.")
    T = matrix_argument("The m values to add, or one for all.")
    MT = matrix_argument("`M` with `T` as one more column, such as `transforms.*` make.")
    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.FLOAT, "The output's type.")

    def validate(self) -> None:
        self.forbid_together("MT", "M T")

    def plan(self, points: Value) -> Value:
        count = coordinate_count(points)
        if self.MT is not None and self.MT[0].size != 1:
            matrices = _with_columns(self.MT, count + 1, "MT")
        else:
            matrices = self._joined(self.M if self.MT is None else self.MT, count)
        shapes = points.shapes.copy()
        shapes[:, -1] = matrices.shape[1]
        return transformed(points, matrices, shapes, self.dtype)

    def _joined(self, linear: Array | None, count: int) -> Array:
        if linear is None or linear[0].size == 1:
            factors = np.ones((1, 1)) if linear is None else linear.reshape(-1, 1)
            linear = diagonal(factors.repeat(count, axis=1))
        linear = _with_columns(linear, count, "M")
        offset = np.zeros((1, 1)) if self.T is None else self.T.reshape(len(self.T), -1)
        if offset.shape[1] not in (1, rows := linear.shape[1]):
            raise ValueError(f"`T` must have 1 or {rows} values, got {offset.shape[1]}")
        return affine(linear, offset)


def _with_columns(values: Array, columns: int, name: str) -> Array:
    shape = values.shape[1:]
    is_flat = len(shape) == 1 and columns > 0 and shape[0] % columns == 0
    if not values.size or not (is_flat or shape[1:] == (columns,)):
        raise ValueError(
            f"`{name}` must be a matrix with {columns} columns, got shape {list(shape)}"
        )
    return values.reshape(len(values), -1, columns)


class CoordFlip(Operator, name="coord_flip"):
    """Reflects points about a centre. The output is FLOAT."""

    inputs = (Input("input", "Tensors whose last axis holds one to three coordinates."),)

    layout = option(kinds.TEXT, "", "The coordinates' order; by default 'x', 'xy' or 'xyz'.")
    flip_x = per_sample(kinds.BOOL, True, "Reflect x.")
    flip_y = per_sample(kinds.BOOL, False, "Reflect y.")
    flip_z = per_sample(kinds.BOOL, False, "Reflect z.")
    center_x = per_sample(kinds.FLOAT, 0.5, "The x that stays where it is.")
    center_y = per_sample(kinds.FLOAT, 0.5, "The y that stays where it is.")
    center_z = per_sample(kinds.FLOAT, 0.5, "The z that stays where it is.")

    def validate(self) -> None:
        if len(set(self.layout) & set("xyz")) != len(self.layout):
            raise ValueError(f"`layout` must name each of x, y and z at most once: {self.layout!r}")

    def plan(self, points: Value) -> Value:
        count, names = coordinate_count(points), self.layout or "xyz"
        if not 1 <= count <= len(names):
            raise ValueError(f"a point must have 1 to {len(names)} coordinates, got {count}")
        matrices = np.zeros((len(points), count, count + 1), SINGLE)
        for axis, name in enumerate(names[:count]):
            flip, center = getattr(self, f"flip_{name}"), getattr(self, f"center_{name}")
            matrices[:, axis, axis] = np.where(flip, -1, 1)
            matrices[:, axis, count] = np.where(flip, 2 * center, 0)
        return transformed(points, matrices, points.shapes)
