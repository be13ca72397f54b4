"""Affine matrices for `warp_affine` and `coord_transform`, and applying them to points."""

from functools import reduce

import numpy as np

from stoker._compute.pointwise.plan import TRANSFORM_POINTS_KERNEL, points_row
from stoker._compute.tabled import Tabled
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIDataType
from stoker._core.errors import of_sample, require
from stoker._core.kernel import fill
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Argument, Input, Needs, option, per_frame, per_sample
from stoker._jit.records import TYPE_CODES

NESTED_FLOATS = argtypes.ArgType(
    "float, list or matrix", argtypes.array_of(argtypes.FLOAT).parse, np.float32
)

_MOST_DIMENSIONS = 6

SINGLE = np.dtype(np.float32)


class _Matrix(Argument[Array | None]):
    per_frame = True

    def from_batch(self, batch: HostBatch) -> Array:
        return batch.array().astype(np.float32, copy=False)


def matrix_argument(doc: str) -> Argument[Array | None]:
    """An optional per-frame argument that keeps its shape."""
    return _Matrix(NESTED_FLOATS, None, doc, True)


def as_matrices(values: Array, rows: int, columns: int, name: str) -> Array:
    """Returns float64 matrices from matrices, or from their rows one after another."""
    if values.shape[1:] not in ((rows, columns), (rows * columns,)):
        raise ValueError(
            f"`{name}` must be a {rows} by {columns} matrix, got shape {list(values.shape[1:])}"
        )
    return values.reshape(-1, rows, columns).astype(np.float64)


def apply(linear: Array, points: Array) -> Array:
    """Returns each sample's point multiplied by its matrix."""
    return (linear * points[:, None]).sum(axis=2)


def affine(linear: Array, offset: Array) -> Array:
    _, rows, columns = linear.shape
    matrices = np.empty((max(len(linear), len(offset)), rows, columns + 1))
    matrices[..., :-1], matrices[..., -1] = linear, offset
    return matrices


def mapping_point(linear: Array, start: Array, end: Array) -> Array:
    """Returns the transforms with these linear parts that take the point `start` to `end`."""
    return affine(linear, end - apply(linear, start))


def diagonal(factors: Array) -> Array:
    return np.where(np.eye(factors.shape[1], dtype=bool), factors[:, None], np.float64(0))


def chained(first: Array, second: Array) -> Array:
    """Returns the transforms that apply `first` and then `second`."""
    matrices = second[..., :-1] @ first
    matrices[..., -1] += second[..., -1]
    return matrices


def inverse_of_square(matrices: Array) -> Array:
    determinants = np.linalg.det(matrices)
    require(determinants != 0, lambda i: f"the matrix {matrices[i].tolist()} has no inverse")
    return np.linalg.inv(matrices)


def inverse(matrices: Array) -> Array:
    linear = inverse_of_square(matrices[..., :-1])
    return affine(linear, -apply(linear, matrices[..., -1]))


def rotation_matrices(radians: Array, axis: Array | None = None) -> Array:
    """Returns the linear parts of rotations. In the plane, a positive angle turns x towards y."""
    # Rounded, so that a right angle moves pixels exactly onto pixels.
    cos, sin = (function(radians)[:, None, None].round(14) for function in (np.cos, np.sin))
    if axis is None:
        return cos * np.eye(2) + sin * np.array([[0, -1], [1, 0]])
    if axis.shape[1] != 3:
        raise ValueError(f"`axis` must have 3 values, got {axis.shape[1]}")
    length = np.linalg.norm(axis.astype(np.float64), axis=1, keepdims=True)
    require(
        (length > 0) & (length < np.inf),
        lambda i: f"`axis` must be finite and not zero, got {of_sample(axis, i)}",
    )
    unit = axis / length
    across = np.cross(np.eye(3), unit[:, None])
    return cos * np.eye(3) + sin * across + (1 - cos) * unit[:, :, None] * unit[:, None]


def to_radians(degrees: Array) -> Array:
    return np.radians(degrees.astype(np.float64) % 360)


def _matrix_input(name: str, doc: str, **flags: bool) -> Input:
    return Input(name, doc, (), Needs.DATA, per_frame=True, **flags)


class _Chaining(Operator):
    """The base of `transforms.*`, which chain affine matrices on the host."""

    devices = ("cpu",)

    reverse_order = option(argtypes.BOOL, False, "Apply the transforms from last to first.")

    def read(self, batch: HostBatch) -> Array:
        values = batch.array()
        if values.ndim != 3 or values.shape[2] != values.shape[1] + 1:
            raise ValueError(
                f"a transform must be an n by n + 1 matrix, got shape {list(values.shape[1:])}"
            )
        return values.astype(np.float64)

    def chain(self, transforms: list[Array]) -> HostBatch:
        if len(counts := {transform.shape[1] for transform in transforms}) > 1:
            raise ValueError(f"the transforms must have one dimension, got {sorted(counts)}")
        with np.errstate(all="ignore"):
            total = reduce(chained, transforms[:: -1 if self.reverse_order else 1])
            result = np.empty((self.iteration.size, *total.shape[1:]), np.float32)
            result[...] = total
        return HostBatch.of_array(result, "**")


class Combine(_Chaining, name="transforms.combine"):
    """Makes one affine transform that applies several, from first to last."""

    inputs = (
        _matrix_input("first", "Matrices of shape (n, n + 1)."),
        _matrix_input("others", "One or more further matrices.", repeats=True),
    )

    def plan(self, *transforms: HostBatch) -> HostBatch:
        return self.chain(list(map(self.read, transforms)))


class _Maker(_Chaining):
    """The base of operators that make one transform, and chain it to an optional input."""

    inputs = (_matrix_input("input", "A transform to apply before this one.", optional=True),)

    def plan(self, *earlier: HostBatch) -> HostBatch:
        transforms = list(map(self.read, earlier))
        with np.errstate(all="ignore"):
            made = self.make(transforms[0].shape[1] if transforms else None)
        return self.chain([*transforms, made])

    def make(self, input_dimensions: int | None) -> Array:
        raise NotImplementedError

    def vectors(self, count: int | None, *names: str) -> list[Array]:
        """Returns the named arguments with one length. A single value serves every axis."""
        values = [getattr(self, name).astype(np.float64) for name in names]
        longest = max(value.shape[1] for value in values)
        count = longest if count is None else count
        if not 1 <= count <= _MOST_DIMENSIONS:
            raise ValueError(f"a transform has 1 to {_MOST_DIMENSIONS} dimensions, not {count}")
        for name, value in zip(names, values, strict=True):
            if value.shape[1] not in (1, count):
                raise ValueError(f"`{name}` has {value.shape[1]} values, for {count} dimensions")
        return [value.repeat(count // value.shape[1], axis=1) for value in values]


class Translation(_Maker, name="transforms.translation"):
    """Makes the affine transform that moves points."""

    offset = per_frame(argtypes.FLOATS, REQUIRED, "What to add to (x, y, ...).")

    def make(self, input_dimensions: int | None) -> Array:
        (offset,) = self.vectors(input_dimensions, "offset")
        return affine(np.eye(offset.shape[1])[None], offset)


class _Centred(_Maker):
    center = per_frame(argtypes.FLOATS, [0.0], "The point that stays where it is.")

    def about_center(self, linear: Array) -> Array:
        (center,) = self.vectors(linear.shape[1], "center")
        return mapping_point(linear, center, center)


class Rotation(_Centred, name="transforms.rotation"):
    """Makes the affine transform that turns points in the plane or, with `axis`, in space."""

    angle = per_frame(argtypes.FLOAT, REQUIRED, "In degrees. A positive angle turns x towards y.")
    axis = per_frame(argtypes.FLOATS, None, "The (x, y, z) direction to turn about.")

    def make(self, input_dimensions: int | None) -> Array:
        return self.about_center(rotation_matrices(to_radians(self.angle), self.axis))


class Scale(_Centred, name="transforms.scale"):
    """Makes the affine transform that stretches each axis."""

    scale = per_frame(argtypes.FLOATS, REQUIRED, "The factor for (x, y, ...), or one for all.")
    ndim = option(argtypes.INT, None, "The number of axes, if `scale` is a single factor.")

    def make(self, input_dimensions: int | None) -> Array:
        count = input_dimensions or self.ndim
        (factors,) = self.vectors(count if self.scale.shape[1] == 1 else None, "scale")
        return self.about_center(diagonal(factors))


class Shear(_Centred, name="transforms.shear"):
    """Makes the affine transform that moves each coordinate in proportion to the others."""

    shear = matrix_argument(
        "The matrix's rows without its diagonal: (xy, yx), or (xy, xz, yx, yz, zx, zy)."
    )
    angles = matrix_argument("The same as angles, from -90 to 90 degrees.")

    def validate(self) -> None:
        self.forbid_together("shear", "angles")
        if not self.given & {"shear", "angles"}:
            raise TypeError("`shear` or `angles` is required")

    def make(self, input_dimensions: int | None) -> Array:
        factors, angles = self.shear, self.angles
        if angles is not None:
            require(
                np.abs(angles) <= 90,
                lambda i: f"`angles` must be from -90 to 90, got {of_sample(angles, i)}",
            )
            factors = np.tan(np.radians(angles.astype(np.float64)))
        assert factors is not None
        factors = factors.reshape(len(factors), -1)
        counts = {count * (count - 1): count for count in range(2, _MOST_DIMENSIONS + 1)}
        if (count := counts.get(factors.shape[1])) is None:
            raise ValueError(
                f"a shear in n dimensions has n * (n - 1) values, got {factors.shape[1]}"
            )
        linear = np.ones((len(factors), count, count))
        linear[:, ~np.eye(count, dtype=bool)] = factors
        return self.about_center(linear)


class Crop(_Maker, name="transforms.crop"):
    """Makes the affine transform that maps one box onto another."""

    from_start = per_frame(argtypes.FLOATS, [0.0], "The corner that goes to `to_start`.")
    from_end = per_frame(argtypes.FLOATS, [1.0], "The corner that goes to `to_end`.")
    to_start = per_frame(argtypes.FLOATS, [0.0], "Where `from_start` goes.")
    to_end = per_frame(argtypes.FLOATS, [1.0], "Where `from_end` goes.")
    absolute = option(argtypes.BOOL, False, "Put each start before its end, so that nothing flips.")

    def make(self, input_dimensions: int | None) -> Array:
        start, end, to_start, to_end = self.vectors(
            input_dimensions, "from_start", "from_end", "to_start", "to_end"
        )
        require(
            start != end,
            lambda i: (
                f"`from_start` and `from_end` must differ on each axis, got "
                f"{of_sample(start, i)} and {of_sample(end, i)}"
            ),
        )
        if self.absolute:
            start, end = np.minimum(start, end), np.maximum(start, end)
            to_start, to_end = np.minimum(to_start, to_end), np.maximum(to_start, to_end)
        return mapping_point(diagonal((to_end - to_start) / (end - start)), start, to_start)


def transformed(points: Value, matrices: Array, shapes: Array, dtype: DType = SINGLE) -> Value:
    """Applies (samples or 1, m, n + 1) matrices to each n consecutive elements."""
    _, given, taken = matrices.shape
    table = np.zeros(len(points), points_row(taken - 1, given))
    head = fill(table["head"], source_size=taken - 1, target_size=given)
    fill(head, source_type=TYPE_CODES[points.dtype], target_type=TYPE_CODES[dtype])
    table["matrix"] = matrices
    return Tabled(TRANSFORM_POINTS_KERNEL, table, [points], dtype, shapes, points.layout)


def coordinate_count(points: Value) -> int:
    """Returns the length of the last axis, on which all samples that have points must agree."""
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
    dtype = option(argtypes.ELEMENT_TYPE, DALIDataType.FLOAT, "The output's type.")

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

    layout = option(argtypes.TEXT, "", "The coordinates' order; by default 'x', 'xy' or 'xyz'.")
    flip_x = per_sample(argtypes.BOOL, True, "Reflect x.")
    flip_y = per_sample(argtypes.BOOL, False, "Reflect y.")
    flip_z = per_sample(argtypes.BOOL, False, "Reflect z.")
    center_x = per_sample(argtypes.FLOAT, 0.5, "The x that stays where it is.")
    center_y = per_sample(argtypes.FLOAT, 0.5, "The y that stays where it is.")
    center_z = per_sample(argtypes.FLOAT, 0.5, "The z that stays where it is.")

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
