"""What the features of speech models ask of their input: one channel, at the right rate."""

import numpy as np

from stoker._compute.copy.selection import reshaped
from stoker._compute.expression.plan import apply
from stoker._compute.provenance import MIXED_RATES, RATE_ROUNDING, sound_rates
from stoker._compute.reduce.plan import SUM, reduced
from stoker._compute.tabled import converted
from stoker._core import argtypes
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import Input, option
from stoker._features.audio.plans import FLOAT32
from stoker._operators.checks import require_type

_MOST_CHANNELS = 64  # with more, the axes are surely the other way round


class SpeechFeatures(Operator):
    """Base of the operators that turn sound into a model's input."""

    inputs = (
        Input(
            "audio",
            "Signals of shape (time,) or (time, channels), as decoders give them: reals from -1 "
            "to 1, or INT16 or INT32 over their whole range. Channels are averaged.",
        ),
    )

    rate_tolerance = option(
        argtypes.FLOAT,
        RATE_ROUNDING,
        "A sound is refused if its rate is off by more than this share. 0.1 allows a deliberate "
        "change of speed from 0.9 to 1.1, and infinity allows anything.",
    )

    def validate(self) -> None:
        if not self.rate_tolerance >= 0:
            raise ValueError(f"`rate_tolerance` must be at least 0, got {self.rate_tolerance}")

    def mono(self, audio: Value, rate: float) -> Value:
        """Returns float32 vectors from -1 to 1. Sound that is known to have another rate fails."""
        require_type(audio, "float32", "float64", "int16", "int32", subject="`audio`")
        shapes = audio.shapes
        if audio.ndim not in (1, 2):
            raise ValueError(f"`audio` must be (time,) or (time, channels), got {audio.ndim} axes")
        channels = shapes[:, 1:].prod(axis=1)
        require(
            (channels >= 1) & (channels <= _MOST_CHANNELS),
            lambda i: (
                f"`audio` must be (time, channels), with 1 to {_MOST_CHANNELS} channels, but its "
                f"shape is {shapes[i].tolist()}; see `transpose`"
            ),
        )
        if self.rate_tolerance < np.inf:
            self._require_rate(audio, rate)
        if (channels > 1).any():
            signals: Value = reduced(audio, [1], SUM, FLOAT32, keep_dims=False, divisor=channels)
        else:
            signals = reshaped(converted(audio, FLOAT32), shapes[:, :1], "")
        if audio.dtype.kind == "i":
            signals = apply("*", signals, np.float32(2.0 ** (1 - 8 * audio.dtype.itemsize)))
        return signals

    def _require_rate(self, audio: Value, rate: float) -> None:
        rates, remedy = sound_rates(audio), f"pass `sample_rate={rate:g}` to the decoder"
        require(
            rates != MIXED_RATES,
            lambda _: f"the sound was made of several with different rates; {remedy} of each",
        )
        # A rate is a float32, and a speed of 0.9 is a rate of 1 / 0.9 as well as one of 0.9.
        errors = np.minimum(abs(rates / rate - 1), abs(rate / rates.clip(1e-9) - 1)) - 1e-6
        require(
            (rates == 0) | (errors <= self.rate_tolerance),
            lambda i: (
                f"the sound's rate is {rates[i]:g} Hz, but these features need {rate:g} Hz; "
                f"{remedy} (`audio_sample_rate` to a video reader) or, for a deliberate change of "
                "speed, raise `rate_tolerance`"
            ),
        )


def at_least(values: Value, floor: Value | np.float32) -> Value:
    """Returns the greater of the two, but NaN for a value that is not finite, which "max" hides."""
    return apply("+", apply("max", values, floor), apply("*", values, np.float32(0)))
