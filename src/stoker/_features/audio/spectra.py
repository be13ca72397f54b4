"""Fourier transforms, decibels, the mel scale and cepstral coefficients."""

from functools import lru_cache

import numpy as np

from stoker._compute.calls.plan import ByLibrary
from stoker._compute.expression.plan import apply
from stoker._compute.reduce.plan import GREATEST, reduced
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option
from stoker._features.audio.plans import FLOAT32, banded, projected, radices, spectra
from stoker._operators.checks import require_type
from stoker._operators.tensors.axes import one_axis

_LARGEST_SIZE = 1 << 20
_LARGEST_RADIX = 4099  # a pass costs that many times the transform's size

_MOST_WEIGHTS = 1 << 26
# Slaney's scale is linear up to 1 kHz, which is 15 mels, and then has 27 for each factor of 6.4.
_KNEE_HERTZ, _KNEE_MELS, _LOG_STEP = 1000, 15, np.log(6.4) / 27


def check_transform(size: int, subject: str) -> None:
    if size > _LARGEST_SIZE or max(radices(size), default=0) > _LARGEST_RADIX:
        raise ValueError(
            f"{subject} must have no prime factor above {_LARGEST_RADIX}, and be at most "
            f"{_LARGEST_SIZE}, got {size}"
        )


class _Spectral(Operator):
    power = option(argtypes.INT, 2, "1 gives magnitudes, and 2 their squares.")

    def validate(self) -> None:
        if self.power not in (1, 2):
            raise ValueError(f"`power` must be 1 or 2, got {self.power}")


class Spectrogram(_Spectral, name="spectrogram"):
    """Gives the spectrum of each window of a signal: `nfft // 2 + 1` frequencies."""

    inputs = (Input("input", "FLOAT signals with one channel."),)

    nfft = option(argtypes.at_least(1), None, "The transform's size; by default, `window_length`.")
    window_length = option(argtypes.at_least(1), 512, "The samples in a window.")
    window_step = option(argtypes.at_least(1), 256, "The samples from one window to the next.")
    window_fn = option(
        argtypes.FLOATS, None, "The window's weights; by default Hann's, offset by half a sample."
    )
    center_windows = option(
        argtypes.BOOL,
        True,
        "Centre windows on multiples of the step. Otherwise they all lie inside.",
    )
    reflect_padding = option(argtypes.BOOL, True, "Mirror the signal beyond its ends, not zeros.")
    layout = option(argtypes.one_of("ft", "tf"), "ft", "The order of frequency and time.")

    def validate(self) -> None:
        super().validate()
        length, size = self.window_length, self.nfft or self.window_length
        if not length <= size <= _LARGEST_SIZE or self.window_step > 2**31:
            raise ValueError(f"`nfft` must be from `window_length` to {_LARGEST_SIZE}, got {size}")
        check_transform(size, "`nfft`")
        hann = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
        self._window = np.array(self.window_fn or hann, np.float32)
        if len(self._window) != length:
            raise ValueError(f"`window_fn` has {len(self._window)} values for a window of {length}")

    def plan(self, signals: Value) -> Value:
        require_type(signals, "float32")
        shapes, lengths = signals.shapes, signals.shapes.prod(axis=1)
        require(
            (shapes > 1).sum(axis=1) <= 1,
            lambda i: f"a signal must have one channel, but its shape is {shapes[i].tolist()}",
        )
        least = 1 if self.center_windows else self.window_length
        require(lengths >= least, lambda i: f"it needs {least} samples, but has {lengths[i]}")
        frames = (lengths - (0 if self.center_windows else least)) // self.window_step + 1
        return spectra(
            signals,
            self.nfft or self.window_length,
            self._window,
            frames,
            self.layout,
            window_step=self.window_step,
            lead=self.window_length // 2 * self.center_windows,
            reflects=self.reflect_padding,
            is_squared=self.power == 2,
        )


class PowerSpectrum(_Spectral, name="power_spectrum"):
    """Gives the spectrum along a whole axis: `nfft // 2 + 1` frequencies."""

    inputs = (Input("input", "FLOAT tensors.", needs=Needs.DATA),)
    devices = ("cpu",)

    axis = option(argtypes.INT, -1, "The axis; -1 is the last.")
    nfft = option(
        argtypes.at_least(1), None, "The axis is cut, or padded with zeros, to this size."
    )

    def plan(self, signals: HostBatch) -> Value:
        require_type(signals, "float32")
        axis, shapes = one_axis(self.axis, signals.ndim), signals.shapes.copy()
        require(shapes[:, axis] > 0, lambda _: "an empty signal has no spectrum")
        shapes[:, axis] = (self.nfft or shapes[:, axis]) // 2 + 1
        size, exponent = self.nfft, self.power

        def fill(sample: int, output: Array) -> None:
            np.abs(np.fft.rfft(signals.sample(sample), size, axis), out=output)
            output **= exponent

        return ByLibrary(fill, FLOAT32, shapes, signals.layout, signals.sources)


class ToDecibels(Operator, name="to_decibels"):
    """Computes `multiplier * log10(input / reference)`, but no less than `cutoff_db`."""

    inputs = (Input("input", "FLOAT tensors."),)

    multiplier = option(argtypes.FLOAT, 10.0, "10 for powers, and 20 for magnitudes.")
    reference = option(argtypes.FLOAT, None, "By default, each sample's greatest element.")
    cutoff_db = option(argtypes.FLOAT, -200.0, "The least result.")

    def validate(self) -> None:
        if self.reference == 0 or self.multiplier == 0:
            raise ValueError("`reference` and `multiplier` must not be zero")

    def plan(self, powers: Value) -> Value:
        require_type(powers, "float32")
        if self.reference is None:
            most = reduced(powers, range(powers.ndim), GREATEST, FLOAT32)
            ratios = apply("/", powers, apply("+", most, apply("==", most, np.float32(0))))
        else:
            reference = np.float32(self.reference)
            ratios = powers if reference == 1 else apply("/", powers, reference)
        least = np.float32(10 ** np.clip(self.cutoff_db / self.multiplier, -37, 38))
        logarithms = apply("log", apply("max", ratios, least))
        return apply("*", logarithms, np.float32(self.multiplier / np.log(10)))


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
    """Returns `count` frequencies in hertz that are evenly spaced in mels."""
    ends = np.array([low, high])
    if formula == "htk":
        return 700 * np.expm1(np.linspace(np.log1p(low / 700), np.log1p(high / 700), count))
    above = _KNEE_MELS + np.log(ends.clip(_KNEE_HERTZ) / _KNEE_HERTZ) / _LOG_STEP
    first, last = np.where(ends < _KNEE_HERTZ, ends * _KNEE_MELS / _KNEE_HERTZ, above)
    mels = np.linspace(first, last, count)
    beyond = _KNEE_HERTZ * np.exp((mels - _KNEE_MELS) * _LOG_STEP)
    return np.where(mels < _KNEE_MELS, mels * _KNEE_HERTZ / _KNEE_MELS, beyond)


@lru_cache(maxsize=32)
def mel_triangles(
    bins: int, rate: float, formula: str, low: float, high: float, count: int, has_unit_area: bool
) -> tuple[Array, Array]:
    edges, hertz = _edges(formula, low, high, count + 2)[:, None], np.linspace(0, rate / 2, bins)
    left, peak, right = edges[:-2], edges[1:-1], edges[2:]
    weights = np.minimum((hertz - left) / (peak - left), (right - hertz) / (right - peak)).clip(0)
    return banded(weights * 2 / (right - left) if has_unit_area else weights)


class MelFilterBank(Operator, name="mel_filter_bank"):
    """Sums a spectrum's frequencies with triangular filters that are evenly spaced in mels."""

    inputs = (Input("input", "Spectra, whose axis is f or, without a layout, the last but one."),)

    nfilter = option(argtypes.at_least(1), 128, "The number of filters.")
    sample_rate = option(argtypes.FLOAT, 44100.0, "The signal's rate, in hertz.")
    freq_low = option(argtypes.FLOAT, 0.0, "Where the first filter starts.")
    freq_high = option(argtypes.FLOAT, 0.0, "Where the last one ends. Zero means half the rate.")
    mel_formula = option(argtypes.one_of("slaney", "htk"), "slaney", "Which mel scale.")
    normalize = option(argtypes.BOOL, True, "Give each filter an area of one, not a peak of one.")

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
        return projected(spectra, axis, *mel_triangles(bins, *scale, self.nfilter, self.normalize))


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
    return banded(weights)


class Mfcc(Operator, name="mfcc"):
    """Gives the first coefficients of a cosine transform, usually of a mel spectrum in decibels."""

    inputs = (Input("input", "FLOAT tensors."),)

    n_mfcc = option(argtypes.at_least(1), 20, "How many, if the axis has that many elements.")
    axis = option(argtypes.INT, 0, "The axis to transform; -1 is the last.")
    dct_type = option(argtypes.INT, 2, "From 1 to 4. Unnormalised, each is half of SciPy's.")
    normalize = option(argtypes.BOOL, False, "Make the transform orthonormal; not for type 1.")
    lifter = option(
        argtypes.FLOAT,
        0.0,
        "Unless zero, L scales coefficient i by `1 + L/2 * sin(pi * (i+1) / L)`.",
    )

    def validate(self) -> None:
        if self.dct_type not in (1, 2, 3, 4)[self.normalize :]:
            raise ValueError(f"`dct_type` must be {1 + self.normalize} to 4, got {self.dct_type}")

    def plan(self, spectra: Value) -> Value:
        axis = one_axis(self.axis, spectra.ndim)
        size = _common_extent(spectra, axis, 1 + (self.dct_type == 1), min(self.n_mfcc, 1 << 13))
        matrix = _cosines(size, self.n_mfcc, self.dct_type, self.normalize, self.lifter)
        return projected(spectra, axis, *matrix)
