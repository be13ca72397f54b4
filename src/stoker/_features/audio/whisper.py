"""The log-mel spectra that Whisper's encoder takes."""

import numpy as np

from stoker._compute.compose.plan import COMPOSE_KERNEL, Piece, composed
from stoker._compute.copy.plan import COPY_KERNEL, Copy
from stoker._compute.expression.plan import EVALUATE_KERNEL, apply
from stoker._compute.reduce.plan import GREATEST, REDUCE_KERNEL, reduced
from stoker._core import argtypes
from stoker._core.batch import Value
from stoker._core.plan import Window
from stoker._core.schema import option
from stoker._features.audio.kernels import PROJECT_KERNEL, TRANSFORM_FRAMES_KERNEL
from stoker._features.audio.plans import FLOAT32, projected, spectra
from stoker._features.audio.spectra import mel_triangles
from stoker._features.audio.speech import SpeechFeatures, at_least

_RATE, _SIZE, _STEP, _FRAMES = 16000, 400, 160, 3000
_HANN = (np.sin(np.pi * np.arange(_SIZE) / _SIZE) ** 2).astype(np.float32)
_LEAST_POWER, _RANGE = np.float32(1e-10), np.float32(1e-8)


def _levels(powers: Value) -> Value:
    """Returns `(log10(powers) + 4) / 4`."""
    quarters = apply("*", apply("log", powers), np.float32(0.25 / np.log(10)))
    return apply("+", quarters, np.float32(1))


class WhisperFeatures(SpeechFeatures, name="whisper_features"):
    """Gives Whisper's input, (n_mels, 3000), for sound at 16 kHz that it pads or cuts to 30 s."""

    n_mels = option(argtypes.between(1, 201), 80, "128 for large-v3 and turbo, and otherwise 80.")

    kernels = (
        *(COPY_KERNEL, TRANSFORM_FRAMES_KERNEL, PROJECT_KERNEL),
        *(REDUCE_KERNEL, EVALUATE_KERNEL, COMPOSE_KERNEL),
    )

    def plan(self, audio: Value) -> Value:
        powers = self._mel_powers(self.mono(audio, _RATE))
        most = reduced(powers, range(2), GREATEST, FLOAT32)
        floor = apply("max", apply("*", most, _RANGE), _LEAST_POWER)
        shapes = np.full_like(powers.shapes, (self.n_mels, _FRAMES))
        levels, silent = _levels(at_least(powers, floor)), powers.shapes * (0, 1)
        if (powers.shapes == shapes).all():
            return levels
        pieces = [
            Piece(levels, Window.whole(powers.shapes)),
            Piece(_levels(floor), Window(silent, shapes - silent)),
        ]
        return composed(pieces, shapes, "ft")

    def _mel_powers(self, signals: Value) -> Value:
        """Returns only the frames that hear the signal, since all later ones are alike."""
        heard = (signals.shapes + _SIZE // 2) // _STEP + 1
        frames = np.minimum(-(-heard // 8) * 8, _FRAMES)  # the CPU transforms eight at a time
        lengths = np.minimum(frames * _STEP + _SIZE // 2, _FRAMES * _STEP)
        if (lengths != signals.shapes).any():
            signals = Copy(signals, window=Window.whole(lengths), fill=np.zeros(1))
        settings = {"window_step": _STEP, "lead": _SIZE // 2, "reflects": 1, "is_squared": 1}
        powers = spectra(signals, _SIZE, _HANN, frames[:, 0], "ft", **settings)
        filters = mel_triangles(_SIZE // 2 + 1, _RATE, "slaney", 0, _RATE / 2, self.n_mels, True)
        return projected(powers, 0, *filters)
