"""From a resize's arguments to the sizes, regions and filters that are resampled."""

from collections.abc import Callable

import numpy as np

from stoker._compute.copy.plan import Copy
from stoker._compute.fixed_resample import plan as fixed
from stoker._compute.provenance import holds_ids
from stoker._compute.resample.plan import (
    AREA,
    CUBIC,
    FINE_CUBIC,
    FINE_LANCZOS,
    LANCZOS,
    LANCZOS_4,
    LINEAR,
    NEAREST,
    RESAMPLE_KERNEL,
    SHARP_CUBIC,
    TRIANGULAR,
    AxisSampling,
    Resample,
    spatial_axes,
    spatial_sizes,
)
from stoker._compute.take.plan import Take
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.enums import DALIInterpType
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator
from stoker._core.plan import Window
from stoker._core.schema import no_effect, option, per_sample

_LINEAR = DALIInterpType.INTERP_LINEAR
# Filter radii in source pixels, by DALIInterpType. The Gaussian ends abruptly, so its last bit
# decides whether a pixel right at its edge counts.
_RADII = np.array([0.5, 1, 2, 3, 1, 1 - 2**-23], np.float32)
_ONE = np.array(1, np.float32)
_NEAREST = np.array([[DALIInterpType.INTERP_NN.value]])

LARGEST_SIZE = 2**24  # float32 positions cannot tell pixels apart beyond this
_FARTHEST_REGION = 1000  # in sizes of the input; filters grow with the region
_ORIGIN = np.zeros((1, 1), np.float32)
_SMALLEST_SIZE = np.float32(1 / _FARTHEST_REGION)  # rounding it up to a pixel widens the region
_SMALLEST_REGION = np.float32(1e-3)

_TENT = LINEAR, 1.0
# By library and DALIInterpType: the kernel's filter and its radius.
_FILTERS = {
    "pillow": {
        LINEAR: _TENT,
        TRIANGULAR: _TENT,
        CUBIC: (FINE_CUBIC, 2.0),
        LANCZOS: (FINE_LANCZOS, 3.0),
    },
    "opencv": {
        LINEAR: _TENT,
        CUBIC: (SHARP_CUBIC, 2.0),
        LANCZOS: (LANCZOS_4, 4.0),
    },
}
_FILTERS["pillow-12"] = _FILTERS["pillow"]
PILLOWS = ("pillow", "pillow-12")
_FIXED_FILTERS = {
    LINEAR: fixed.BILINEAR,
    TRIANGULAR: fixed.BILINEAR,
    CUBIC: fixed.BICUBIC,
    LANCZOS: fixed.LANCZOS,
}


class Resampling(Operator):
    """The base of operators that resample, with their filter arguments."""

    interp_type = per_sample(
        argtypes.INTERP_TYPE, _LINEAR, "The filter. For a mask, the default is INTERP_NN."
    )
    min_filter = per_sample(argtypes.INTERP_TYPE, None, "The filter for axes that shrink.")
    mag_filter = per_sample(argtypes.INTERP_TYPE, None, "The filter for axes that do not shrink.")
    antialias = option(
        argtypes.BOOL, True, "Widen the filter when shrinking. Nearest never widens."
    )
    dtype = option(argtypes.ELEMENT_TYPE, None, "The output's type: the input's, or FLOAT.")
    minibatch_size = no_effect(argtypes.INT, 32)
    temp_buffer_hint = no_effect(argtypes.INT, 0)

    kernels = (RESAMPLE_KERNEL,)

    def output_type(self, images: Value) -> DType:
        """Returns the output's dtype, after checking that the images can be resampled."""
        dtype = images.dtype if self.dtype is None else self.dtype
        if images.dtype.kind == "f" and images.dtype != _ONE.dtype:
            raise ValueError(f"the input's type must be an integer or float32, not {images.dtype}")
        if dtype not in (images.dtype, _ONE.dtype):
            raise ValueError(f"`dtype` must be FLOAT or the input's {images.dtype}, not {dtype}")
        shapes = images.shapes
        if np.count_nonzero(shapes) < shapes.size:
            is_empty_anyway = (shapes == 0)[:, [name not in "DHW" for name in images.layout]]
            require(
                (images.sizes > 0) | is_empty_anyway.any(axis=1),
                lambda i: f"cannot resize a sample without pixels, of shape {shapes[i].tolist()}",
            )
        return dtype

    def resample(
        self, images: Value, start: Array, span: Array, sizes: Array, is_whole_input: bool
    ) -> Resample:
        """Maps the region from `start` to `start + span` onto `sizes`. All are float32."""
        dtype = self.output_type(images)
        step = span / sizes
        shrinkage = np.abs(step)
        filters = self._chosen_filters(shrinkage, self.interp_type[:, None])
        for_ids = None if "interp_type" in self.given else self._chosen_filters(shrinkage, _NEAREST)
        radius = _RADII.take(filters)
        if self.antialias:
            radius = radius * np.maximum(shrinkage, _ONE)
        sampling = AxisSampling(start, step, filters, radius, is_whole_input, for_ids)
        return Resample(images, sizes, sampling, dtype)

    def check_imitation(self, library: str) -> None:
        self.forbid_together("like", "roi_start min_filter mag_filter subpixel_scale")
        if not self.is_constant("interp_type"):
            raise TypeError("with `like`, `interp_type` must be a constant")
        self.antialias = self.antialias if "antialias" in self.given else library != "opencv"
        check_filter(library, int(self.interp_type[0]), self.antialias)

    def imitate(self, library: str, images: Value, sizes: Array) -> Value:
        dtype = self.output_type(images)
        code = int(self.interp_type[0]) if "interp_type" in self.given else None
        result = resized_like(library, images, sizes, code, self.antialias)
        return result if dtype == result.dtype else Copy(result, dtype=dtype)

    def _chosen_filters(self, shrinkage: Array, default: Array) -> Array:
        filters = self._named_filters("interp_type", default)
        if self.min_filter is None and self.mag_filter is None:
            return filters
        shrinking, growing = (self._named_filters(n, filters) for n in ("min_filter", "mag_filter"))
        return np.where(shrinkage > 1, shrinking, growing)

    def _named_filters(self, name: str, default: Array) -> Array:
        if name not in self.given:
            return default
        codes = getattr(self, name)
        require(
            (codes >= 0) & (codes < len(_RADII)),
            lambda i: f"`{name}` is {of_sample(codes, i)}, which is no DALIInterpType",
        )
        return codes[:, None]


def nearest_whole(sizes: Array) -> Array:
    return np.floor(sizes + np.float32(0.5))


def for_each_axis(name: str, values: Array, count: int) -> Array:
    if values.shape[-1] not in (1, count):
        raise ValueError(f"`{name}` has {values.shape[-1]} values for {count} spatial axes")
    return values


class Sizing(Resampling):
    """The base of operators that fit a region of the input to a requested size."""

    mode = option(
        argtypes.one_of("default", "stretch", "not_larger", "not_smaller"),
        "default",
        "'default' scales an axis without a size by the mean factor of the others, and 'stretch' "
        "leaves it alone. The other two keep the proportions, and treat the sizes as bounds.",
    )
    max_size = option(
        argtypes.FLOATS, None, "A limit on the output: one for all axes, or one each."
    )
    subpixel_scale = option(
        argtypes.BOOL,
        True,
        "When a size is rounded, keep the exact factor and adjust the region around its centre.",
    )
    roi_start = per_sample(
        argtypes.FLOATS, None, "Where the region begins, on each axis that is resized."
    )
    roi_end = per_sample(argtypes.FLOATS, None, "Where it ends. An end before the start flips.")
    roi_relative = option(
        argtypes.BOOL, False, "The region is in fractions of the size, not pixels."
    )

    def validate(self) -> None:
        super().validate()
        self.require_together("roi_start", "roi_end")
        if self.max_size is not None and not min(self.max_size, default=0) > 0:
            raise ValueError(f"`max_size` must be positive, got {self.max_size}")

    def for_each_axis(self, name: str, values: Array, others: Array) -> Array:
        """Returns an argument for all axes. `others` has the values for those that it omits."""
        return for_each_axis(name, values, others.shape[1])

    def region(self, sizes: Array) -> tuple[Array, Array]:
        """The region's start and its signed length."""
        if self.roi_start is None or self.roi_end is None:
            return _ORIGIN, sizes
        unit = sizes if self.roi_relative else np.ones_like(sizes)
        whole = np.ones_like(sizes) if self.roi_relative else sizes
        start = self.for_each_axis("roi_start", self.roi_start, np.zeros_like(sizes)) * unit
        end = self.for_each_axis("roi_end", self.roi_end, whole) * unit
        require(
            np.maximum(np.abs(start), np.abs(end)) <= _FARTHEST_REGION * np.maximum(sizes, 1),
            lambda i: f"the region from {start[i]} to {end[i]} is far outside the sample",
        )
        span = end - start
        widened = np.copysign(np.maximum(np.abs(span), _SMALLEST_REGION), span)
        return start + (span - widened) / 2, widened

    def mapping(
        self,
        start: Array,
        span: Array,
        wanted: Array,
        mode: str,
        rounding: Callable[[Array], Array] = nearest_whole,
        alignment: Array | float = 0.5,
    ) -> tuple[Array, Array, Array]:
        """Returns the region's start and span after flips and rounding, and the output's size."""
        exact = self._fitted(np.abs(wanted), np.abs(span), mode)
        require(exact <= LARGEST_SIZE, lambda i: f"cannot resize to {of_sample(exact, i)}")
        whole = np.maximum(rounding(exact), 1)
        if (is_flipped := wanted < 0).any():
            start = np.where(is_flipped, start + span, start)
            span = np.where(is_flipped, -span, span)
        if self.subpixel_scale:
            unrounded = np.where(exact > 0, np.maximum(exact, _SMALLEST_SIZE), whole)
            adjusted = span * (whole / unrounded.astype(np.float64))
            start = (start + (span - adjusted) * alignment).astype(np.float32)
            span = adjusted.astype(np.float32)
        return start, span, whole

    def _fitted(self, wanted: Array, region: Array, mode: str) -> Array:
        """The output's size before rounding."""
        limit = None
        if self.max_size is not None:
            limits = np.array([self.max_size], np.float32)
            limit = self.for_each_axis("max_size", limits, np.full_like(region, np.inf))
        if mode in ("default", "stretch") and wanted.all():
            return wanted if limit is None else np.minimum(wanted, limit)

        region = np.maximum(region, _SMALLEST_REGION, dtype=np.float64)
        factors = wanted / region
        is_given = factors != 0
        if mode == "not_smaller":
            factor = factors.max(axis=1, keepdims=True)
        elif mode == "not_larger":
            factor = factors.min(axis=1, keepdims=True, where=is_given, initial=np.inf)
        elif mode == "default":
            given_count = np.maximum(is_given.sum(axis=1, keepdims=True), 1)
            factor = factors.prod(axis=1, keepdims=True, where=is_given) ** (1 / given_count)
        else:
            factor = np.ones((1, 1))
        if not is_given.all():
            factor = np.where(is_given.any(axis=1, keepdims=True), factor, 1)
        if mode in ("default", "stretch"):
            exact = np.where(is_given, wanted, factor * region)
            return (exact if limit is None else np.minimum(exact, limit)).astype(np.float32)
        if limit is not None:
            factor = np.minimum(factor, (limit / region).min(axis=1, keepdims=True))
        return (factor * region).astype(np.float32)


def check_filter(library: str, code: int, antialias: bool) -> None:
    if code != NEAREST and code not in _FILTERS[library]:
        raise ValueError(f"{library} has no filter like {DALIInterpType(code).name}")
    if library in PILLOWS and not antialias and code != NEAREST:
        raise ValueError("Pillow always antialiases; for resizing without, use `like='opencv'`")
    if library == "opencv" and antialias and code != LINEAR:
        raise ValueError("OpenCV antialiases only as INTER_AREA, which is INTERP_LINEAR here")


def shorter_side_sizes(sizes: Array, shorter: Array, limit: float | None) -> Array:
    """Returns the sizes whose shorter side is `shorter`, truncated as torchvision does."""
    least = sizes.min(axis=1, keepdims=True).clip(1)
    output = np.floor(shorter.astype(np.float64)[:, None] * sizes / least)
    if limit is not None:
        most = output.max(axis=1, keepdims=True).clip(1)
        output = np.where(most > limit, np.floor(limit * output / most), output)
    return output


def resized_like(
    library: str, images: Value, output: Array, code: int | None, antialias: bool
) -> Value:
    """Returns the images resized as `library` would resize them.

    `output` has each image's (H, W). `code` is the filter, if the user has named one.
    """
    for_ids = np.array([[NEAREST]]) if code is None else None
    if code is None:
        code = NEAREST if holds_ids(images) else LINEAR
    axes, sizes = spatial_axes(images.layout), spatial_sizes(images)
    if code == NEAREST:
        window = Window.whole(images.shapes.copy())
        window.extent[:, axes] = output
        lists = [_nearest(library, *pair) for pair in zip(sizes.T, output.T, strict=True)]
        return Take(images, window, lists=dict(zip(axes, lists, strict=True)))
    if library in PILLOWS and fixed.is_resizable(images):
        plan = fixed.FixedResample(images, output, np.array([_FIXED_FILTERS[code]]), library)
        return plan.replace(picks_ids=for_ids is not None)
    step, origin = (sizes / output).astype(np.float32), np.zeros((1, 1), np.float32)
    kind, radius = _FILTERS[library][code]
    if library == "opencv":
        kinds = np.array([[AREA if antialias else kind]])
        radii = (step + 1) / 2 if antialias else np.full((1, 1), radius)
        sampling = AxisSampling(origin, step, kinds, radii, True, for_ids)
        return Resample(images, output, sampling, images.dtype)
    # Pillow rounds and clamps between its passes, which shows wherever a filter overshoots.
    # Since version 13 it takes the height first, if that loses over twice as many pixels.
    lost = sizes - output
    is_height_first = (lost[:, :1] > 2 * lost[:, 1:].clip(0)) & (library == "pillow")
    first = is_height_first == np.array([True, False])
    for is_moved in (first, ~first):
        sizes = np.where(is_moved, output, sizes)
        sampling = AxisSampling(
            origin,
            np.where(is_moved, step, 1),
            np.where(is_moved, kind, LINEAR),
            np.where(is_moved, radius * np.maximum(step, 1), 1),
            True,
        )
        images = Resample(images, sizes, sampling, images.dtype, stops_at_edges=True)
    return images


def _nearest(library: str, sizes: Array, output: Array) -> Array:
    """Returns the nearest source index of each output pixel.

    It uses each library's own arithmetic, since that decides between two equally near pixels.
    """
    count = int(output.max(initial=0))
    if library == "opencv":
        positions = np.arange(count) * (1 / (output / sizes.clip(1)))[:, None]
    else:
        steps = np.repeat((sizes / output)[:, None], count, axis=1)
        steps[:, :1] /= 2
        positions = steps.cumsum(axis=1)
    return np.minimum(positions.astype(np.int64), sizes[:, None] - 1)
