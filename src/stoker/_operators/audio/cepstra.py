"""The mel scale, and cepstral coefficients."""

from functools import lru_cache

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import Input, option
from stoker._operators.checks import require_type
from stoker._operators.tensors.axes import one_axis
from stoker._plans import audio

_MOST_WEIGHTS = 1 << 26
# Slaney's scale is linear up to 1 kHz, which is 15 mels, and then has 27 for each factor of 6.4.
_KNEE_HERTZ, _KNEE_MELS, _LOG_STEP = 1000, 15, np.log(6.4) / 27


def _common_extent(tensors: Value, axis: int, least: int, outputs: int) -> int:
    require_type(tensors, "float32")
    extents = tensors.shapes[:, axis]
    require(
        (extents == extents[:1]) & (extents >= least) & (extents <= _MOST_WEIGHTS // outputs),
        lambda i: (
            f"axis {axis} must have one extent in all samples, from {least} to "
            f"{_MOST_WEIGHTS // outputs}, got {extents[i]} after {extents[0]}"
        ),
    )
    return int(extents.max(initial=least))


def _edges(formula: str, low: float, high: float, count: int) -> Array:
    """In hertz, evenly spaced in mels."""
    ends = np.array([low, high])
    if formula == "htk":
        return 700 * np.expm1(np.linspace(np.log1p(low / 700), np.log1p(high / 700), count))
    above = _KNEE_MELS + np.log(ends.clip(_KNEE_HERTZ) / _KNEE_HERTZ) / _LOG_STEP
    first, last = np.where(ends < _KNEE_HERTZ, ends * _KNEE_MELS / _KNEE_HERTZ, above)
    mels = np.linspace(first, last, count)
    beyond = _KNEE_HERTZ * np.exp((mels - _KNEE_MELS) * _LOG_STEP)
    return np.where(mels < _KNEE_MELS, mels * _KNEE_HERTZ / _KNEE_MELS, beyond)


@lru_cache(maxsize=32)
def _triangles(
    bins: int, rate: float, formula: str, low: float, high: float, count: int, has_unit_area: bool
) -> tuple[Array, Array]:
    edges, hertz = _edges(formula, low, high, count + 2)[:, None], np.linspace(0, rate / 2, bins)
    left, peak, right = edges[:-2], edges[1:-1], edges[2:]
    weights = np.minimum((hertz - left) / (peak - left), (right - hertz) / (right - peak)).clip(0)
    return audio.banded(weights * 2 / (right - left) if has_unit_area else weights)


class MelFilterBank(Operator, name="mel_filter_bank"):
    """Sums a spectrum's frequencies with triangular filters that are evenly spaced in mels."""

    inputs = (Input("input", "Spectra, whose axis is f or, without a layout, the last but one."),)

    nfilter = option(kinds.at_least(1), 128, "The number of filters.")
    sample_rate = option(kinds.FLOAT, 44100.0, "The signal's rate, in hertz.")
    freq_low = option(kinds.FLOAT, 0.0, "Where the first filter starts.")
    freq_high = option(kinds.FLOAT, 0.0, "Where the last one ends. Zero means half the rate.")
    mel_formula = option(kinds.one_of("slaney", "htk"), "slaney", "Which mel scale.")
    normalize = option(kinds.BOOL, True, "Give each filter an area of one, not a peak of one.")

    def validate(self) -> None:
        self._high = self.freq_high if self.freq_high > 0 else self.sample_rate / 2
        if not 0 <= self.freq_low < self._high <= self.sample_rate / 2 < np.inf:
            raise ValueError(
                f"the frequencies must rise from 0 to half of `sample_rate`, {self.sample_rate:g}; "
                f"got {self.freq_low:g} to {self._high:g}"
            )

    def plan(self, spectra: Value) -> Value:
        axis = spectra.layout.find("f") if spectra.layout else max(spectra.ndim - 2, 0)
        if not 0 <= axis < spectra.ndim:
            raise ValueError(f"the input needs an axis f, but its layout is {spectra.layout!r}")
        bins = _common_extent(spectra, axis, 2, self.nfilter)
        scale = self.sample_rate, self.mel_formula, self.freq_low, self._high
        return audio.projected(
            spectra, axis, *_triangles(bins, *scale, self.nfilter, self.normalize)
        )


@lru_cache(maxsize=32)
def _cosines(
    size: int, count: int, kind: int, is_orthonormal: bool, lifter: float
) -> tuple[Array, Array]:
    outputs, inputs = np.ogrid[: min(count, size), :size]
    turns = (outputs + 0.5 * (kind >= 3)) * (inputs + 0.5 * (kind in (2, 4)))
    weights = np.cos(np.pi * turns / (size - (kind == 1)))
    if kind == 1:
        weights[:, [0, -1]] /= 2
    elif kind == 3:
        weights[:, 0] /= np.sqrt(2) if is_orthonormal else 2
    elif kind == 2 and is_orthonormal:
        weights[0] /= np.sqrt(2)
    if is_orthonormal:
        weights *= np.sqrt(2 / size)
    if lifter:
        weights *= 1 + lifter / 2 * np.sin(np.pi * (outputs + 1) / lifter)
    return audio.banded(weights)


class Mfcc(Operator, name="mfcc"):
    """Gives the first coefficients of a cosine transform, usually of a mel spectrum in decibels."""

    inputs = (Input("input", "FLOAT tensors."),)

    n_mfcc = option(kinds.at_least(1), 20, "How many, if the axis has that many elements.")
    axis = option(kinds.INT, 0, "The axis to transform; -1 is the last.")
    dct_type = option(kinds.INT, 2, "From 1 to 4. Unnormalised, each is half of SciPy's.")
    normalize = option(kinds.BOOL, False, "Make the transform orthonormal; not for type 1.")
    lifter = option(
        kinds.FLOAT, 0.0, "Unless zero, L scales coefficient i by `1 + L/2 * sin(pi * (i+1) / L)`."
    )

    def validate(self) -> None:
        if self.dct_type not in (1, 2, 3, 4)[self.normalize :]:
            raise ValueError(f"`dct_type` must be {1 + self.normalize} to 4, got {self.dct_type}")

    def plan(self, spectra: Value) -> Value:
        axis = one_axis(self.axis, spectra.ndim)
        size = _common_extent(spectra, axis, 1 + (self.dct_type == 1), min(self.n_mfcc, 1 << 13))
        matrix = _cosines(size, self.n_mfcc, self.dct_type, self.normalize, self.lifter)
        return audio.projected(spectra, axis, *matrix)
