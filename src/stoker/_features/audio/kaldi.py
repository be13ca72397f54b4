"""Kaldi's log-mel filter bank."""

import numpy as np

from stoker._compute.compose.plan import Piece, composed
from stoker._compute.copy.plan import COPY_KERNEL, Copy
from stoker._compute.expression.plan import EVALUATE_KERNEL, apply
from stoker._compute.reduce.plan import SUM_OF_SQUARES, reduced
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.plan import Window
from stoker._core.schema import option
from stoker._features.audio.kernels import (
    CUT_FRAMES_KERNEL,
    PROJECT_KERNEL,
    TRANSFORM_FRAMES_KERNEL,
)
from stoker._features.audio.plans import FLOAT32, banded, kaldi_frames, projected, spectra
from stoker._features.audio.spectra import check_transform
from stoker._features.audio.speech import SpeechFeatures, at_least

_EPSILON = np.finfo(np.float32).eps
_LONGEST_FRAME = 1 << 16  # samples


def _mels(hertz: Array) -> Array:
    return 1127 * np.log1p(hertz / 700)


def _logarithms(values: Value, least: float = 0) -> Value:
    return apply("log", at_least(values, np.float32(max(least, float(_EPSILON)))))


class KaldiFbank(SpeechFeatures, name="kaldi_fbank"):
    """Gives Kaldi's log-mel features, (frames, bins), with its defaults but without dither.

    Reals must run from -1 to 1, as decoders give them. The operator scales them as Kaldi expects.
    """

    num_mel_bins = option(argtypes.between(3, 1024), 23, "The filters; most models take 80.")
    sample_frequency = option(argtypes.FLOAT, 16000.0, "The rate that the sound must have.")
    sample_scale = option(
        argtypes.FLOAT,
        32768.0,
        "What a sample of 1 counts as. Kaldi reads 16-bit integers; some models were trained on 1.",
    )
    frame_length = option(argtypes.FLOAT, 25.0, "In milliseconds.")
    frame_shift = option(argtypes.FLOAT, 10.0, "In milliseconds.")
    snip_edges = option(
        argtypes.BOOL, True, "All frames lie inside the signal. Otherwise its ends are mirrored."
    )
    remove_dc_offset = option(argtypes.BOOL, True, "Subtract each frame's mean.")
    preemphasis_coefficient = option(
        argtypes.SHARE, 0.97, "The share of the sample before that each sample loses."
    )
    window_type = option(
        argtypes.one_of("povey", "hanning", "hamming", "blackman", "sine", "rectangular"),
        "povey",
        "The window's shape.",
    )
    blackman_coeff = option(argtypes.FLOAT, 0.42, "The constant term of Blackman's window.")
    round_to_power_of_two = option(argtypes.BOOL, True, "Pad frames with zeros to such a size.")
    low_freq = option(argtypes.FLOAT, 20.0, "Where the first filter starts, in hertz.")
    high_freq = option(
        argtypes.FLOAT, 0.0, "Where the last one ends. Unless positive, it adds to half the rate."
    )
    use_power = option(argtypes.BOOL, True, "Filter powers, not magnitudes.")
    use_log_fbank = option(argtypes.BOOL, True, "Take the natural logarithm of the filters' sums.")
    use_energy = option(argtypes.BOOL, False, "Add a first column: each frame's log energy.")
    raw_energy = option(argtypes.BOOL, True, "Measure that before pre-emphasis and the window.")
    energy_floor = option(argtypes.FLOAT, 0.0, "The least energy, before its logarithm.")
    htk_compat = option(argtypes.BOOL, False, "Put the energy last instead.")

    kernels = (
        *(COPY_KERNEL, CUT_FRAMES_KERNEL, TRANSFORM_FRAMES_KERNEL),
        *(PROJECT_KERNEL, EVALUATE_KERNEL),
    )

    def validate(self) -> None:
        super().validate()
        for name in ("sample_frequency", "sample_scale"):
            if not 0 < getattr(self, name) < 1e12:
                raise ValueError(f"`{name}` must be positive and finite, got {getattr(self, name)}")
        length, self._step = self._samples_in("frame_length", 2), self._samples_in("frame_shift", 1)
        self._size = 1 << (length - 1).bit_length() if self.round_to_power_of_two else length
        check_transform(self._size, "the number of samples in a frame")
        self._window, self._filters = self._weights(length), self._triangles()

    def _samples_in(self, name: str, least: int) -> int:
        # Kaldi multiplies in float32 and then truncates, which sometimes loses a sample.
        milliseconds = np.float32(np.clip(getattr(self, name), -1e9, 1e9))
        count = np.float32(self.sample_frequency) * np.float32(0.001) * milliseconds
        if not least <= count <= _LONGEST_FRAME:
            raise ValueError(
                f"`{name}` is in milliseconds, and must span {least} to {_LONGEST_FRAME} samples; "
                f"got {milliseconds:g}, which spans {count:g}"
            )
        return int(count)

    def _weights(self, length: int) -> Array:
        angles, constant = np.linspace(0, 2 * np.pi, length), self.blackman_coeff
        hann = 0.5 - 0.5 * np.cos(angles)
        return {
            "povey": hann**0.85,
            "hanning": hann,
            "hamming": 0.08 + 0.92 * hann,
            "blackman": hann + (0.5 - constant) * (np.cos(2 * angles) - 1),
            "sine": np.sin(angles / 2),
            "rectangular": np.ones(length),
        }[self.window_type]

    def _triangles(self) -> tuple[Array, Array]:
        """Returns filters whose sides are straight in mels; `mel_filter_bank`'s are so in hertz."""
        half = self.sample_frequency / 2
        low, high = self.low_freq, self.high_freq + (half if self.high_freq <= 0 else 0)
        if not 0 <= low < high <= half:
            raise ValueError(
                f"`low_freq` and `high_freq` must rise from 0 to {half:g}, got {low:g} to {high:g}"
            )
        first, last = _mels(np.array([low, high]))
        edges, width = np.linspace(first, last, self.num_mel_bins + 2, retstep=True)
        mels = _mels(np.arange(self._size // 2 + 1) * self.sample_frequency / self._size)
        weights = (1 - abs(mels - edges[1:-1, None]) / width).clip(0)
        weights[:, -1] = 0  # Kaldi leaves out the highest frequency
        return banded(weights)

    def plan(self, audio: Value) -> Value:
        signals, length = self.mono(audio, self.sample_frequency), len(self._window)
        frames = self._frames(signals, self._window, self.preemphasis_coefficient)
        settings = {"window_step": length, "is_squared": self.use_power}
        ones = np.ones(length, np.float32)
        powers = spectra(frames, self._size, ones, frames.shapes[:, 0], "ft", **settings)
        sums = projected(powers, 0, *self._filters)
        features = Copy(_logarithms(sums) if self.use_log_fbank else sums, layout="tf")
        if not self.use_energy:
            return features
        frames = self._frames(signals, ones, 0) if self.raw_energy else frames
        energies = _logarithms(reduced(frames, [1], SUM_OF_SQUARES, FLOAT32), self.energy_floor)
        left, right = (features, energies) if self.htk_compat else (energies, features)
        after = Window(left.shapes * (0, 1), right.shapes)
        pieces = [Piece(left, Window.whole(left.shapes)), Piece(right, after)]
        return composed(pieces, after.start + after.extent, "tf")

    def _frames(self, signals: Value, window: Array, preemphasis: float) -> Value:
        lengths, step = signals.shapes[:, 0], self._step
        least = len(window) if self.snip_edges else step - step // 2
        require(lengths >= least, lambda i: f"a frame needs {least} samples, got {lengths[i]}")
        return kaldi_frames(
            signals,
            window * self.sample_scale,
            (lengths - least) // step + 1,
            step=step,
            lead=0 if self.snip_edges else len(window) // 2 - step // 2,
            removes_mean=self.remove_dc_offset,
            preemphasis=preemphasis,
        )
