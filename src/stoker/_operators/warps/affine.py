"""Affine warps of images and volumes."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, option, per_frame, per_sample
from stoker._kernels import borders
from stoker._operators.checks import require_finite
from stoker._operators.transforms import matrices
from stoker._operators.warps.sampling import (
    FILTERS,
    FOR_MASKS,
    LINEAR,
    MATRIX_INPUT,
    filter_among,
    filter_for,
    is_given,
    whole_sizes,
)
from stoker._plans.resample import spatial_sizes
from stoker._plans.warp import Mapping, Sampler, Warp

_IMAGES = Input("input", "Images, frames or volumes.", ("HWC", "FHWC", "DHWC", "FDHWC"))


class _Affine(Operator):
    size = per_sample(kinds.FLOATS, None, "The output's (H, W) or (D, H, W), rounded.")
    dtype = option(kinds.ELEMENT_TYPE, None, "The output's type; by default the input's.")
    interp_type = option(filter_among(FILTERS), LINEAR, f"INTERP_NN or INTERP_LINEAR. {FOR_MASKS}")
    fill_value = option(
        kinds.FLOAT, None, "The value outside the input. Without one, edge pixels are repeated."
    )

    def warp(self, images: Value, sizes: Array, to_source: Array) -> Warp:
        sampler = Sampler(FILTERS[filter_for(images, self)])
        if self.fill_value is not None:
            sampler = Sampler(sampler.filter, borders.CONSTANT, [self.fill_value])
        return Warp(images, sizes, Mapping.affine(to_source), sampler, self.dtype)


class GivenMatrix(Operator):
    """A warp whose matrix is an argument or the second input."""

    matrix = matrices.matrix_argument("The matrix, or its rows one after another.")
    inverse_map = option(
        kinds.BOOL,
        True,
        "The matrix maps the output to the input. If False, it maps the other way.",
    )

    def validate(self) -> None:
        is_passed = "matrix" in self.given
        is_passed = is_passed and (not self.is_constant("matrix") or is_given(self.matrix))
        if is_passed == (self.input_count == 2):
            raise TypeError("the matrix must be given once: as `matrix`, or as the second input")

    def given_matrices(self, as_input: Batch | None, rows: int, columns: int) -> Array:
        values = self.matrix if as_input is None else as_input.array()
        assert values is not None
        require_finite(matrix=values)
        return matrices.as_matrices(values, rows, columns, "matrix")


class WarpAffine(_Affine, GivenMatrix, name="warp_affine"):
    """Applies an affine transform to images, frames or volumes.

    The matrix is 2 by 3 for (x, y), or 3 by 4 for (x, y, z). Coordinates are in pixels, from the
    outer corner of the first one.
    """

    inputs = (_IMAGES, MATRIX_INPUT)

    def plan(self, images: Value, matrix: Batch | None = None) -> Value:
        sizes = spatial_sizes(images)
        count = sizes.shape[1]
        given = self.given_matrices(matrix, count, count + 1)
        if is_given(self.size):
            sizes = whole_sizes(self.size, count)
        return self.warp(images, sizes, given if self.inverse_map else matrices.inverse(given))


def rotated_canvas(
    sizes: Array, degrees: Array, axis: Array | None = None, sequence_of: Array | None = None
) -> Array:
    """The sizes that hold what is turned, outermost axis first. A sequence's frames share theirs.

    Each has the parity of the input's axis that lies nearest to it, so that a small turn does not
    blur the middle by half a pixel.
    """
    # As float32, whose rounding decides in DALI which axis is the nearest at 45 degrees.
    radians = (degrees * np.float32(np.pi / 180)).astype(np.float64)
    reach = np.abs(matrices.rotation(radians, axis))[:, ::-1, ::-1]
    canvas = np.ceil(matrices.apply(reach, sizes) - 0.01).astype(np.int64)
    is_odd = np.take_along_axis(sizes, reach.argmax(axis=2), axis=1) % 2
    if sequence_of is not None:
        _, firsts, counts = np.unique(sequence_of, return_index=True, return_counts=True)
        canvas = np.maximum.reduceat(canvas, firsts)[sequence_of]
        is_odd = (2 * np.add.reduceat(is_odd, firsts) > counts[:, None])[sequence_of]
    return canvas + (canvas + is_odd) % 2


class Rotate(_Affine, name="rotate"):
    """Turns images, frames or volumes about their centres.

    By default the output is just large enough to hold the result.
    """

    inputs = (_IMAGES,)

    angle = per_frame(
        kinds.FLOAT,
        REQUIRED,
        "In degrees: anticlockwise for images, and by the right-hand rule for volumes.",
    )
    axis = per_frame(kinds.FLOATS, None, "For volumes only: the (x, y, z) direction to turn about.")
    keep_size = option(kinds.BOOL, False, "Keep the input's size, unless `size` is given.")

    def plan(self, images: Value) -> Value:
        sizes = canvas = spatial_sizes(images)
        is_volume = sizes.shape[1] == 3
        if is_volume and self.axis is None:
            raise ValueError("`axis` is required for volumes")
        require_finite(angle=self.angle)
        axis = self.axis if is_volume else None
        if is_given(self.size):
            canvas = whole_sizes(self.size, sizes.shape[1])
        elif not self.keep_size:
            canvas = rotated_canvas(sizes, self.angle, axis, self.iteration.sequence_of)
        back = matrices.rotation(matrices.radians(-self.angle if is_volume else self.angle), axis)
        to_source = matrices.taking(back, canvas[:, ::-1] / 2, sizes[:, ::-1] / 2)
        return self.warp(images, canvas, to_source)
