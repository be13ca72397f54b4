"""Fourier transforms, and decibels."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option
from stoker._kernels.tensors.tables import GREATEST
from stoker._operators.checks import require_type
from stoker._operators.tensors.axes import one_axis
from stoker._plans import audio
from stoker._plans.by_library import ByLibrary
from stoker._plans.expression import apply
from stoker._plans.reduce import reduced

_LARGEST_SIZE = 1 << 20
_LARGEST_RADIX = 4099  # a pass costs that many times the transform's size


class _Spectral(Operator):
    power = option(kinds.INT, 2, "1 gives magnitudes, and 2 their squares.")

    def validate(self) -> None:
        if self.power not in (1, 2):
            raise ValueError(f"`power` must be 1 or 2, got {self.power}")


class Spectrogram(_Spectral, name="spectrogram"):
    """Gives the spectrum of each window of a signal: `nfft // 2 + 1` frequencies."""

    inputs = (Input("input", "FLOAT signals with one channel."),)

    nfft = option(kinds.at_least(1), None, "The transform's size; by default, `window_length`.")
    window_length = option(kinds.at_least(1), 512, "The samples in a window.")
    window_step = option(kinds.at_least(1), 256, "The samples from one window to the next.")
    window_fn = option(
        kinds.FLOATS, None, "The window's weights; by default Hann's, offset by half a sample."
    )
    center_windows = option(
        kinds.BOOL, True, "Centre windows on multiples of the step. Otherwise they all lie inside."
    )
    reflect_padding = option(kinds.BOOL, True, "Mirror the signal beyond its ends, not zeros.")
    layout = option(kinds.one_of("ft", "tf"), "ft", "The order of frequency and time.")

    def validate(self) -> None:
        super().validate()
        length, size = self.window_length, self.nfft or self.window_length
        if not length <= size <= _LARGEST_SIZE or self.window_step > 2**31:
            raise ValueError(f"`nfft` must be from `window_length` to {_LARGEST_SIZE}, got {size}")
        if max(audio.radices(size), default=0) > _LARGEST_RADIX:
            raise ValueError(f"`nfft` must have no prime factor above {_LARGEST_RADIX}, got {size}")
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
        return audio.spectra(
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

    axis = option(kinds.INT, -1, "The axis; -1 is the last.")
    nfft = option(kinds.at_least(1), None, "The axis is cut, or padded with zeros, to this size.")

    def plan(self, signals: Batch) -> Value:
        require_type(signals, "float32")
        axis, shapes = one_axis(self.axis, signals.ndim), signals.shapes.copy()
        require(shapes[:, axis] > 0, lambda _: "an empty signal has no spectrum")
        shapes[:, axis] = (self.nfft or shapes[:, axis]) // 2 + 1
        size, exponent = self.nfft, self.power

        def fill(sample: int, output: Array) -> None:
            np.abs(np.fft.rfft(signals.sample(sample), size, axis), out=output)
            output **= exponent

        return ByLibrary(fill, audio.FLOAT32, shapes, signals.layout, signals.sources)


class ToDecibels(Operator, name="to_decibels"):
    """Computes `multiplier * log10(input / reference)`, but no less than `cutoff_db`."""

    inputs = (Input("input", "FLOAT tensors."),)

    multiplier = option(kinds.FLOAT, 10.0, "10 for powers, and 20 for magnitudes.")
    reference = option(kinds.FLOAT, None, "By default, each sample's greatest element.")
    cutoff_db = option(kinds.FLOAT, -200.0, "The least result.")

    def validate(self) -> None:
        if self.reference == 0 or self.multiplier == 0:
            raise ValueError("`reference` and `multiplier` must not be zero")

    def plan(self, powers: Value) -> Value:
        require_type(powers, "float32")
        if self.reference is None:
            most = reduced(powers, range(powers.ndim), GREATEST, audio.FLOAT32)
            ratios = apply("/", powers, apply("+", most, apply("==", most, np.float32(0))))
        else:
            reference = np.float32(self.reference)
            ratios = powers if reference == 1 else apply("/", powers, reference)
        least = np.float32(10 ** np.clip(self.cutoff_db / self.multiplier, -37, 38))
        logarithms = apply("log", apply("max", ratios, least))
        return apply("*", logarithms, np.float32(self.multiplier / np.log(10)))
