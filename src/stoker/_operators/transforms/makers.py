"""`transforms.*`: affine matrices for `warp_affine` and `coord_transform`."""

from functools import reduce

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, Needs, option, per_frame
from stoker._operators.transforms import matrices
from stoker._operators.transforms.matrices import affine, diagonal, matrix_argument, taking

_MOST_DIMENSIONS = 6


def _matrix_input(name: str, doc: str, **flags: bool) -> Input:
    return Input(name, doc, (), Needs.DATA, per_frame=True, **flags)


class _Chaining(Operator):
    devices = ("cpu",)

    reverse_order = option(kinds.BOOL, False, "Apply the transforms from last to first.")

    def read(self, batch: Batch) -> Array:
        values = batch.array()
        if values.ndim != 3 or values.shape[2] != values.shape[1] + 1:
            raise ValueError(
                f"a transform must be an n by n + 1 matrix, got shape {list(values.shape[1:])}"
            )
        return values.astype(np.float64)

    def chain(self, transforms: list[Array]) -> Batch:
        if len(counts := {transform.shape[1] for transform in transforms}) > 1:
            raise ValueError(f"the transforms must have one dimension, got {sorted(counts)}")
        with np.errstate(all="ignore"):
            total = reduce(matrices.chained, transforms[:: -1 if self.reverse_order else 1])
            result = np.empty((self.iteration.size, *total.shape[1:]), np.float32)
            result[...] = total
        return Batch.of_array(result, "**")


class Combine(_Chaining, name="transforms.combine"):
    """Makes one affine transform that applies several, from first to last."""

    inputs = (
        _matrix_input("first", "Matrices of shape (n, n + 1)."),
        _matrix_input("others", "One or more further matrices.", repeats=True),
    )

    def plan(self, *transforms: Batch) -> Batch:
        return self.chain(list(map(self.read, transforms)))


class _Maker(_Chaining):
    inputs = (_matrix_input("input", "A transform to apply before this one.", optional=True),)

    def plan(self, *earlier: Batch) -> Batch:
        transforms = list(map(self.read, earlier))
        with np.errstate(all="ignore"):
            made = self.make(transforms[0].shape[1] if transforms else None)
        return self.chain([*transforms, made])

    def make(self, input_dimensions: int | None) -> Array:
        raise NotImplementedError

    def vectors(self, count: int | None, *names: str) -> list[Array]:
        """Arguments of one length. A single value serves every axis."""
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

    offset = per_frame(kinds.FLOATS, REQUIRED, "What to add to (x, y, ...).")

    def make(self, input_dimensions: int | None) -> Array:
        (offset,) = self.vectors(input_dimensions, "offset")
        return affine(np.eye(offset.shape[1])[None], offset)


class _Centred(_Maker):
    center = per_frame(kinds.FLOATS, [0.0], "The point that stays where it is.")

    def about_center(self, linear: Array) -> Array:
        (center,) = self.vectors(linear.shape[1], "center")
        return taking(linear, center, center)


class Rotation(_Centred, name="transforms.rotation"):
    """Makes the affine transform that turns points in the plane or, with `axis`, in space."""

    angle = per_frame(kinds.FLOAT, REQUIRED, "In degrees. A positive angle turns x towards y.")
    axis = per_frame(kinds.FLOATS, None, "The (x, y, z) direction to turn about.")

    def make(self, input_dimensions: int | None) -> Array:
        return self.about_center(matrices.rotation(matrices.radians(self.angle), self.axis))


class Scale(_Centred, name="transforms.scale"):
    """Makes the affine transform that stretches each axis."""

    scale = per_frame(kinds.FLOATS, REQUIRED, "The factor for (x, y, ...), or one for all.")
    ndim = option(kinds.INT, None, "The number of axes, if `scale` is a single factor.")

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

    from_start = per_frame(kinds.FLOATS, [0.0], "The corner that goes to `to_start`.")
    from_end = per_frame(kinds.FLOATS, [1.0], "The corner that goes to `to_end`.")
    to_start = per_frame(kinds.FLOATS, [0.0], "Where `from_start` goes.")
    to_end = per_frame(kinds.FLOATS, [1.0], "Where `from_end` goes.")
    absolute = option(kinds.BOOL, False, "Put each start before its end, so that nothing flips.")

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
        return taking(diagonal((to_end - to_start) / (end - start)), start, to_start)
