"""Effects that move pixels about within an image."""

import math

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.operator import Operator, Seeded
from stoker._core.schema import Input, option, per_sample
from stoker._kernels import borders
from stoker._kernels.warp import tables
from stoker._operators.warps.sampling import FILTERS, NN, filter_among
from stoker._plans.resample import spatial_sizes
from stoker._plans.warp import Mapping, Sampler, Warp


class _Distortion(Operator):
    inputs = (Input("input", "Images.", ("HWC",)),)

    mask = per_sample(kinds.BOOL, True, "Where this is false, the image is left as it is.")
    interp_type = option(filter_among(FILTERS), NN, "INTERP_NN or INTERP_LINEAR.")
    fill_value = option(kinds.FLOAT, 0.0, "The value outside the input.")

    def distort(self, images: Value, kind: int, maps: Array, keys: Array | None = None) -> Value:
        sampler = Sampler(FILTERS[self.interp_type], borders.CONSTANT, [self.fill_value])
        mapping = Mapping(kind, maps, keys, is_applied=self.mask)
        return Warp(images, spatial_sizes(images), mapping, sampler)


class Water(_Distortion, name="water"):
    """Ripples images: each row slides along a sine wave, and each column along a cosine wave."""

    ampl_x = option(kinds.FLOAT, 10.0, "How far rows slide, in pixels.")
    ampl_y = option(kinds.FLOAT, 10.0, "How far columns slide, in pixels.")
    freq_x = option(kinds.FLOAT, 2 * math.pi / 128, "Radians from one row to the next.")
    freq_y = option(kinds.FLOAT, 2 * math.pi / 128, "Radians from one column to the next.")
    phase_x = option(kinds.FLOAT, 0.0, "Radians at the first row.")
    phase_y = option(kinds.FLOAT, 0.0, "Radians at the first column.")

    def validate(self) -> None:
        for name in ("ampl_x", "ampl_y", "freq_x", "freq_y", "phase_x", "phase_y"):
            if not math.isfinite(getattr(self, name)):
                raise ValueError(f"`{name}` must be finite, got {getattr(self, name)}")

    def plan(self, images: Value) -> Value:
        maps = np.zeros((1, 3, 4))
        maps[0, 0, :3] = self.ampl_x, self.freq_x, self.phase_x
        maps[0, 1, :3] = self.ampl_y, self.freq_y, self.phase_y
        return self.distort(images, tables.WAVES, maps)


class Sphere(_Distortion, name="sphere"):
    """Magnifies the middle of images, as if they were stretched over a ball."""

    def plan(self, images: Value) -> Value:
        sizes, maps = spatial_sizes(images), np.zeros((len(images), 3, 4))
        maps[:, 0, :2] = (sizes[:, ::-1] - 1) / 2
        maps[:, 0, 2] = 1 / (sizes.max(axis=1, initial=2) // 2)
        return self.distort(images, tables.SPHERE, maps)


class Jitter(_Distortion, Seeded, name="jitter"):
    """Takes each pixel from a random point near it."""

    nDegree = option(
        kinds.at_least(0), 2, "Points are uniform within half this many pixels along each axis."
    )

    def plan(self, images: Value) -> Value:
        maps = np.full((1, 3, 4), float(self.nDegree))
        return self.distort(images, tables.JITTER, maps, self.streams().keys)
