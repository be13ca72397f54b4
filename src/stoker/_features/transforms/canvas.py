"""A batch of images on its way through a transform, with the operations that rules use."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker._compute.copy.plan import Copy, Scaling
from stoker._compute.fixed_resample import plan as fixed
from stoker._compute.imitate.plan import box_blurred, erased, projected, sharpened
from stoker._compute.resample import plan as resample
from stoker._compute.take.plan import Take
from stoker._compute.tone.plan import LEVELS, NOTHING, TABLE, TonePass
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.plan import Window
from stoker._features.transforms.table import TV_IMAGE as TV_IMAGE
from stoker._features.transforms.table import Untranslatable
from stoker._operators.draws import Draws
from stoker._operators.filters import gaussian_blurred
from stoker._operators.geometry.sizing import resized_like

Numbers = Array | float | Sequence[float]

# What the library would hold: a Pillow image, a tensor, a `tv_tensors.Image`, or a NumPy array.
PILLOW, TENSOR = "Pillow image", "tensor"
HWC_ARRAY, HW_ARRAY, CHW_ARRAY = "HWC array", "HW array", "CHW array"
TENSORS, ARRAYS = (TENSOR, TV_IMAGE), (HWC_ARRAY, HW_ARRAY)
RAMP = np.arange(LEVELS)

_BYTE, _FLOAT = np.dtype(np.uint8), np.dtype(np.float32)
_FLOAT_FILTERS = {  # by antialiasing and filter
    (True, fixed.BILINEAR): (resample.LINEAR, 1),
    (True, fixed.BICUBIC): (resample.FINE_CUBIC, 2),
    (True, fixed.LANCZOS): (resample.FINE_LANCZOS, 3),
    (False, fixed.BILINEAR): (resample.LINEAR, 1),
    (False, fixed.BICUBIC): (resample.SHARP_CUBIC, 2),
}


class Form(NamedTuple):
    """All that is known of an image but its size."""

    kind: str
    channels: int
    dtype: str = "uint8"


class Canvas:
    """Each operation changes only the samples that are active. Nothing is computed yet.

    Colour steps, a scaling and erased boxes wait in that order, so that each takes one pass.
    """

    def __init__(self, pixels: Value, form: Form, draws: Draws, is_trial: bool = False) -> None:
        """`pixels` are HWC. A trial takes every branch, to find what cannot be translated."""
        self._pixels, self.form, self.draws, self._is_trial = pixels, form, draws, is_trial
        self._is_branch = False
        self._tones: TonePass | None = None
        self._scaling: tuple[Array, Array] | None = None
        self._erasure: tuple[Array, Array, Array | None] | None = None

    def __len__(self) -> int:
        return len(self._pixels)

    @property
    def active(self) -> Array:
        return self.draws.active

    @property
    def sizes(self) -> Array:
        """Each image's (H, W)."""
        return self._pixels.shapes[:, :2]

    @property
    def is_pillow(self) -> bool:
        return self.form.kind == PILLOW

    @property
    def is_float(self) -> bool:
        return self.form.dtype != "uint8"

    def when(self, chosen: Array, action: Callable[..., None], *given: Any, **named: Any) -> None:
        """Calls `action(self, ...)` for the chosen samples, if there are any."""
        if self._is_trial:
            chosen = self.active
        elif not (chosen & self.active).any():
            return
        was_branch = self._is_branch
        self._is_branch |= self._is_trial or not chosen.all()
        with self.draws.only(chosen):
            action(self, *given, **named)
        self._is_branch = was_branch

    def expect(self, *kinds: str, needs_bytes: bool = False) -> None:
        if self.form.kind not in kinds or (needs_bytes and self.is_float):
            raise Untranslatable(f"it is given a {self.form.kind} of {self.form.dtype}")

    def require(self, is_valid: Array, complaint: str) -> None:
        """Fails for an active image whose row is not true throughout."""
        is_valid = is_valid.reshape(len(self), -1).all(axis=1) | ~self.active
        require(is_valid, lambda i: f"{complaint}; it has {self.sizes[i].tolist()} pixels")

    def become(self, **changes: Any) -> None:
        """Changes the form. Bytes become floats with the same values."""
        form = self.form._replace(**changes)
        if form == self.form:
            return
        if self._is_branch:
            raise Untranslatable("it changes the type or the channels of only some images")
        if form.dtype not in ("uint8", "float32", "float16") or self.is_float > (
            form.dtype != "uint8"
        ):
            raise Untranslatable(f"it turns {self.form.dtype} into {form.dtype}")
        if form.channels != self.form.channels:
            tones = self._tones or TonePass(self.pixels, self.is_pillow)
            self._pixels, self._tones = tones.result(form.channels), None
        self._finish_tones()
        self.form = form

    # Pending work

    def _finish_tones(self) -> Value:
        if self._tones is not None:
            self._pixels, self._tones = self._tones.result(self.form.channels), None
        return self._pixels

    @property
    def _open_tones(self) -> TonePass | None:
        """The pending colour steps, unless something waits to follow them."""
        return self._tones if self._scaling is None and self._erasure is None else None

    def _written(self, dtype: str, layout: str) -> Value:
        pixels, scaling, target = self._finish_tones(), None, np.dtype(dtype)
        if self._scaling is not None:
            scaling = Scaling(*(it.astype(np.float32) for it in self._scaling))
        if self._erasure is not None:
            return erased(pixels, *self._erasure, scaling, target, layout)
        if scaling is None and (pixels.dtype, layout) == (target, "HWC"):
            return pixels
        return Copy(pixels, scaling=scaling, dtype=target, layout=layout)

    @property
    def pixels(self) -> Value:
        """The images as they now are: HWC, of bytes or of float32."""
        self.pixels = self._written("float32" if self.is_float else "uint8", "HWC")
        return self._pixels

    @pixels.setter
    def pixels(self, pixels: Value) -> None:
        self._pixels, self._tones, self._scaling, self._erasure = pixels, None, None, None

    @property
    def _unscaled(self) -> Value:
        """The images before any scaling, for work that a scaling can follow just as well."""
        return self._finish_tones() if self._erasure is None else self.pixels

    def result(self) -> Value:
        return self._written(
            self.form.dtype, "HWC" if self.form.kind in (PILLOW, *ARRAYS) else "CHW"
        )

    def fork(self, draws: Draws) -> "Canvas":
        """Returns a canvas that goes on from here, and shares the work so far."""
        self._finish_tones()
        other = copy.copy(self)
        other.draws = draws
        return other

    def _for_active(self, values: Numbers, otherwise: Numbers) -> Array:
        return np.where(self.active[:, None], values, otherwise)

    # Geometry

    def crop(self, start: Numbers, extent: Numbers, border: str = "", fill: Numbers = 0) -> None:
        """Cuts a window, given as (y, x). Outside the image it has `fill`, or one of `BORDERS`."""
        window = Window.whole(self._pixels.shapes.copy())
        window.start[:, :2] = self._for_active(start, 0)
        window.extent[:, :2] = self._for_active(extent, self.sizes)
        self.require(window.extent > 0, "nothing would be left of the image")
        fills = self.by_channel(fill)
        if (window.start >= 0).all() and (
            window.start + window.extent <= self._pixels.shapes
        ).all():
            if not np.array_equal(window.extent, self._pixels.shapes):
                self._pixels = Copy(self._unscaled, window=window)
        elif border:
            self._pixels = Take(self._unscaled, window, border)
        else:
            self._pixels = Copy(self.pixels, window=window, fill=fills)

    def by_channel(self, values: Numbers) -> Array:
        """Returns a constant as a row, with one value for all channels or one for each."""
        row = np.atleast_2d(np.asarray(values, np.float64))
        if row.shape[-1] not in (1, self.form.channels):
            raise Untranslatable(f"it has {row.shape[-1]} values for {self.form.channels} channels")
        if not self.is_float and not ((row >= 0) & (row <= 255)).all():
            raise Untranslatable("it has a value that no byte holds")
        return row if self.is_float else np.trunc(row)

    def flip(self, axis: str, chosen: Array | bool = True) -> None:
        self._pixels = Copy(self._unscaled, flips={axis: self.active & chosen})

    def resize(
        self, sizes: Numbers, filters: Array | int, antialias: bool = True, in_floats: bool = False
    ) -> None:
        """Resizes as Pillow or PyTorch does. `filters` are those of `FixedResample`."""
        sizes = self._for_active(sizes, self.sizes).astype(np.int64)
        self.require(sizes > 0, "it would be resized to nothing")
        pixels, filters = self._unscaled, np.atleast_1d(filters)
        is_nearest = filters[0] in (fixed.NEAREST, fixed.NEAREST_EXACT)
        if self.is_pillow:
            filters = np.where(filters == fixed.NEAREST_EXACT, fixed.NEAREST, filters)
            self._pixels = fixed.FixedResample(pixels, sizes, filters, _installed_pillow())
        elif not is_nearest and (antialias, int(filters[0])) not in _FLOAT_FILTERS:
            raise Untranslatable("PyTorch has no such filter")
        elif fixed.is_resizable(pixels) and (is_nearest or not (self.is_float or in_floats)):
            self._pixels = fixed.FixedResample(pixels, sizes, filters, "torch", antialias)
        elif is_nearest:
            library = "opencv" if filters[0] == fixed.NEAREST else "pillow"
            self._pixels = resized_like(library, pixels, sizes, resample.NEAREST, False)
        else:
            kind, radius = _FLOAT_FILTERS[antialias, int(filters[0])]
            step, origin = (self.sizes / sizes).astype(np.float32), np.zeros((1, 1), np.float32)
            radii = radius * np.maximum(step * antialias, 1)
            sampling = resample.AxisSampling(origin, step, np.array([[kind]]), radii, True)
            dtype = _FLOAT if self.is_float else _BYTE
            self._pixels = resample.Resample(pixels, sizes, sampling, dtype, antialias)

    def project(
        self, maps: Array, filters: Array | int, fill: Numbers | None, sizes: Array | None = None
    ) -> None:
        """Warps by Pillow's coefficients, six or eight for each image, from output to input."""
        filters = np.broadcast_to(filters, len(self))
        offered = fixed.NEAREST, fixed.BILINEAR, *[fixed.BICUBIC] * self.is_pillow
        if not set(filters[self.active].tolist()) <= set(offered):
            raise Untranslatable(f"a {self.form.kind} cannot be warped with that filter")
        whole = np.zeros((len(self), 8))
        whole[:, : maps.shape[1]] = maps
        like = "pillow" if self.is_pillow else "torch-nofill" if fill is None else "torch"
        fills, sizes = (
            self.by_channel(0 if fill is None else fill),
            self.sizes if sizes is None else sizes,
        )
        self._pixels = projected(self.pixels, sizes, whole, filters, fills, self.active, like)

    # Values

    def adjust(self, kind: int, amounts: Array | float = 0.0, measure: int = NOTHING) -> None:
        """Adds a step of `_compute/tone`."""
        if kind == TABLE and self.is_float:
            raise Untranslatable("it is translated only for bytes, and is given floats")
        if self.form.channels not in (1, 3):
            raise Untranslatable(f"it is given {self.form.channels} channels")
        if not (self._open_tones and self._open_tones.has_room(self.active, kind, measure)):
            self._tones = TonePass(self.pixels, self.is_pillow)
        assert self._tones is not None
        self._tones.add(self.active, kind, amounts, measure)

    def adjust_in_order(self, taken: Array, kinds: Array, amounts: Array) -> None:
        """Adds the steps that are taken, of those in each image's row. None may need a summary."""
        if not (taken := taken & self.active[:, None]).any():
            return
        if not (self._open_tones and self._open_tones.extend(taken, kinds, amounts)):
            self._tones = TonePass(self.pixels, self.is_pillow)
            self._tones.extend(taken, kinds, amounts)

    def look_up(self, tables: Array, measure: int = NOTHING) -> None:
        """`tables` are (samples or 1, LEVELS), or (samples or 1, channels, LEVELS)."""
        tables = np.atleast_2d(tables)
        self.adjust(TABLE, tables.reshape(len(tables), -1, LEVELS), measure)

    def sharpen(self, factors: Array) -> None:
        like = "pillow" if self.is_pillow else "torch"
        self._pixels = sharpened(self.pixels, factors, self.active, like)

    def blur(self, sigmas: Numbers, radii: Numbers) -> None:
        """Convolves with a Gaussian, given for (y, x), and reflects the image at its edges."""
        sigmas = np.broadcast_to(self._for_active(sigmas, 1.0), (len(self), 2))
        radii = np.broadcast_to(self._for_active(radii, 0), (len(self), 2))
        pixels = self.pixels
        self._pixels = gaussian_blurred(pixels, range(2), sigmas, radii, pixels.dtype)

    def box_blur(self, radii: Array) -> None:
        """Blurs as Pillow's `GaussianBlur` does."""
        self._pixels = box_blurred(self.pixels, radii, self.active)

    def scale(self, factors: Numbers, shifts: Numbers = 0.0) -> None:
        """Multiplies floats, and then adds. Both are for all channels, or for each."""
        factors, shifts = self.by_channel(factors), self.by_channel(shifts)
        if self._is_branch:
            factors, shifts = self._for_active(factors, 1.0), self._for_active(shifts, 0.0)
        self._pixels = self._unscaled
        scale, shift = self._scaling or (1.0, 0.0)
        self._scaling = scale * factors, shift * factors + shifts

    def erase(self, boxes: Array, values: Array, keys: Array | None = None) -> None:
        """Paints boxes, which are (samples, count, 4): top, left, height and width.

        `values` are (samples or 1, count or 1, channels or 1). With `keys`, they are normal noise.
        """
        if keys is not None and not self.is_float:
            raise Untranslatable("random values are translated only for floats")
        self._pixels = self._unscaled
        self._erasure = boxes * self.active[:, None, None], values, keys


def _installed_pillow() -> str:
    import PIL

    return "pillow" if int(PIL.__version__.partition(".")[0]) >= 13 else "pillow-12"
