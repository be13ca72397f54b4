"""Decoding sound, for the decoder and the reader alike."""

import io
from collections.abc import Callable, Sequence

import numpy as np

from stoker._compute.calls.plan import call_on_pool
from stoker._compute.copy.plan import Copy, Scaling
from stoker._compute.provenance import SoundSources
from stoker._compute.tabled import converted
from stoker._compute.views import take_samples
from stoker._core import argtypes
from stoker._core.arrays import Array, DType, address_of
from stoker._core.batch import HostBatch, Sources, Value
from stoker._core.enums import DALIDataType
from stoker._core.errors import SampleError
from stoker._core.kernel import fill, table_of
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._core.schema import Input, Needs, option, per_sample
from stoker._features.audio.formats.decoding import Excerpt, Sound, decode
from stoker._features.audio.kernels import (
    DECODE_SOUND_KERNEL,
    EXCERPT,
    MP3,
    NO_CODEC,
    READ_HEADER_KERNEL,
    REALS,
    SOUND,
)
from stoker._features.audio.plans import FLOAT32
from stoker._features.audio.signals import RateChanging, in_units_of
from stoker._features.video.formats.libav import decoder_named, libav
from stoker._io import limits
from stoker._jit.records import TYPE_CODES
from stoker._operators.checks import require_encoded, require_rule


def _unit(signal: Array) -> float:
    return 2.0 ** (1 - 8 * signal.itemsize) if signal.dtype.kind == "i" else 1


def _as_reals(signal: Array) -> Array:
    return signal if signal.dtype == FLOAT32 else np.multiply(signal, _unit(signal), dtype=FLOAT32)


def _batch_of_reals(signals: list[Array], sources: Sources | None = None) -> Value:
    """Returns the signals as a float32 batch. A kernel converts them if they have one dtype."""
    if signals[0].dtype == FLOAT32 or len({signal.dtype for signal in signals}) > 1:
        return HostBatch.of_samples(list(map(_as_reals, signals)), "", sources)
    scaling = Scaling(*np.array([[[_unit(signals[0])]], [[0]]], np.float32))
    return Copy(HostBatch.of_samples(signals, "", sources), scaling=scaling, dtype=FLOAT32)


class _ReadHeaders(Plan):
    """A SOUND for each file."""

    dtype, layout = np.dtype(np.int64), ""

    def __init__(self, files: Value) -> None:
        self.inputs, self.sources = (files,), files.sources
        self.shapes = np.full((len(files), 1), SOUND.itemsize // 8)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        return KernelStep(READ_HEADER_KERNEL)


class _DecodeSound(Plan):
    """The EXCERPT of each file in `table`. `by_library` decodes one that the kernel finds odd."""

    layout = ""

    def __init__(
        self, files: Value, table: Array, dtype: DType, by_library: Callable[[int, Array], Array]
    ) -> None:
        self.inputs, self.sources, self.dtype = (files,), files.sources, dtype
        self._table, self._by_library = table, by_library
        axes = ["frames"] if table["downmixes"][0] else ["frames", "channels"]
        self.shapes = np.column_stack([table[name] for name in axes])

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        return KernelStep(DECODE_SOUND_KERNEL, self._table, self._decode)

    def _decode(self, sample: int, operands: Sequence[Array]) -> None:
        signal = self._by_library(sample, operands[1])
        if list(signal.shape) != self.shapes[sample].tolist():
            raise ValueError("the decoded sound does not have the length that its header states")
        operands[0].view(self.dtype)[:] = (
            _as_reals(signal) if self.dtype == FLOAT32 else signal
        ).ravel()

    def why_declined(self, sample: int, operands: Sequence[Array]) -> str:
        return "the file is unusual FLAC or MP3"


def _downmixed(samples: Array) -> Array:
    return _as_reals(samples).mean(axis=1) if samples.shape[1] > 1 else samples[:, 0]


def _with_rates(signals: Value, found: Array, wanted: Array) -> tuple[Value, Array]:
    """Returns newly decoded signals, which from now on carry their rates, and those rates."""
    rates = np.where(wanted > 0, wanted, found)
    signals.sources = SoundSources(signals.sources, rates.astype(np.float64))
    return signals, rates


class SoundDecoding(RateChanging):
    """Base of the operators that decode sound files."""

    downmix = option(argtypes.BOOL, False, "Average the channels, and give (time,) instead.")
    dtype = option(
        argtypes.ELEMENT_TYPE, DALIDataType.FLOAT, "INT16, INT32, or FLOAT from -1 to 1."
    )
    max_samples = option(
        argtypes.at_least(1),
        None,
        "Refuse a file with more, in all its channels. The default is the environment variable "
        f"{limits.AUDIO_SAMPLES.variable}, or else 2**30.",
    )

    kernels = READ_HEADER_KERNEL, DECODE_SOUND_KERNEL
    decodes = True

    def validate(self) -> None:
        super().validate()
        if self.dtype.name not in ("int16", "int32", "float32"):
            raise ValueError(f"`dtype` must be INT16, INT32 or FLOAT, got {self.dtype}")

    def decoder_settings(self) -> tuple[DType | None, int]:
        """Returns the last two arguments of `decode`."""
        integers = None if self.dtype == FLOAT32 else self.dtype
        return integers, limits.AUDIO_SAMPLES.value(self.max_samples)

    def decoded_natively(
        self, files: Value, offsets: Array, durations: Array, wanted: Array
    ) -> tuple[Value, Array] | None:
        """Returns what `decoded` would, or None if some file or excerpt needs the libraries."""
        sounds = self.iteration.compute(_ReadHeaders(files)).array().view(SOUND)[:, 0]
        library = libav() if (sounds["codec"] == MP3).any() else None
        if (sounds["codec"] == NO_CODEC).any() or (library is None and MP3 in sounds["codec"]):
            return None
        offsets, durations, wanted, rates = np.broadcast_arrays(
            offsets, durations, wanted, sounds["rate"]
        )
        firsts, most = (np.rint(times.astype(np.float64) * rates) for times in (offsets, durations))
        rest, channels = sounds["frames"] - firsts, sounds["channels"]
        frames = np.where(durations > 0, np.minimum(most, rest), rest)
        settings, downmixes = self.decoder_settings(), self.downmix
        # NumPy adds eight channels in another order.
        if ((frames <= 0) | (frames * channels > settings[1]) | (channels * downmixes > 7)).any():
            return None
        is_moved = (wanted > 0) & (wanted != rates)
        is_real = is_moved | (channels * downmixes > 1) | (sounds["codec"] >= REALS)
        if self.dtype != FLOAT32 and is_real.any() and not is_real.all():
            return None

        def by_library(sample: int, file: Array) -> Array:
            excerpt = Excerpt(float(offsets[sample]), float(durations[sample]))
            samples = decode(io.BytesIO(file.data), excerpt, *settings).samples
            return _downmixed(samples) if downmixes else samples

        dtype = FLOAT32 if is_real.any() else self.dtype
        table = table_of(EXCERPT, len(files), first=firsts, frames=frames, channels=channels)
        fill(table, downmixes=downmixes, type=TYPE_CODES[dtype], lost=32 - 8 * self.dtype.itemsize)
        if library is not None:
            fill(table, libav=address_of(library), mp3_codec=decoder_named("mp3float"))
        signals: Value = _DecodeSound(files, table, dtype, by_library)
        rates = rates.astype(np.float32)
        if is_real.any():
            signals = in_units_of(self.dtype, signals)
        if is_moved.any():
            signals = self.resampled(signals, rates, np.where(is_moved, wanted, rates), ~is_moved)
        return _with_rates(converted(signals, self.dtype), rates, wanted)

    def decoded(
        self, sound_of: Callable[[int], Sound], wanted: Array, sources: Sources | None
    ) -> tuple[Value, Array]:
        """Returns the signals, at the `wanted` rates where those are positive, and their rates."""
        if self.iteration.is_group:
            raise ValueError("libraries decode while planning, which would hold a group's sound")
        count, downmixes = self.iteration.size, self.downmix

        def decode_one(sample: int) -> tuple[Array, float]:
            samples, rate = sound_of(sample)
            return _downmixed(samples) if downmixes else samples, rate

        wanted = np.broadcast_to(wanted, count)
        try:
            signals, found = zip(*call_on_pool(decode_one, count, self.iteration), strict=True)
        except SampleError as error:
            if not isinstance(cause := error.__cause__, ValueError | OSError):
                # Such as a missing library, which is no file's fault.
                raise (cause or error) from None
            source = "" if sources is None else sources[error.sample]
            raise SampleError(error.sample, str(cause), source) from None
        rates = np.array(found, np.float32)
        return _with_rates(self._converted(signals, rates, wanted, sources), rates, wanted)

    def _converted(
        self, signals: tuple[Array, ...], rates: Array, wanted: Array, sources: Sources | None
    ) -> Value:
        """Returns the signals at the wanted rates and dtype. Unchanged ones keep every bit."""
        is_moved = (wanted > 0) & (wanted != rates)
        is_right = ~is_moved & [self.dtype in (signal.dtype, FLOAT32) for signal in signals]
        parts: list[Value] = []
        if is_right.any():
            kept = [signals[row] for row in np.flatnonzero(is_right)]
            parts.append(
                _batch_of_reals(kept) if self.dtype == FLOAT32 else HostBatch.of_samples(kept)
            )
        if not is_right.all():
            rows = np.flatnonzero(~is_right)
            rest = in_units_of(self.dtype, _batch_of_reals([signals[row] for row in rows], sources))
            if is_moved.any():
                try:
                    rest = self.resampled(
                        rest, rates[rows], np.where(is_moved, wanted, rates)[rows]
                    )
                except SampleError as error:
                    error.sample = int(rows[error.sample])
                    raise
            parts.append(converted(rest, self.dtype))
        if len(parts) == 2:
            order = (~is_right).argsort(kind="stable").argsort()
            parts = [take_samples(self.iteration.store(parts), order)]
        parts[0].sources = sources
        return parts[0]


class Audio(SoundDecoding, name="decoders.audio"):
    """Decodes WAV, FLAC, Ogg, Opus, AIFF, MP3, M4A, or a video's first sound track.

    Returns signals of shape (time, channels), and their rates.
    """

    inputs = (Input("input", "The bytes of a file for each sample.", needs=Needs.NOTHING),)
    devices = ("cpu",)

    sample_rate = per_sample(argtypes.FLOAT, 0.0, "The rate to resample to; zero keeps the file's.")
    offset = per_sample(argtypes.FLOAT, 0.0, "The seconds to leave out at the start.")
    duration = per_sample(argtypes.FLOAT, 0.0, "The most seconds to decode; zero means all.")

    @property
    def output_count(self) -> int:
        return 2

    def plan(self, files: Value) -> tuple[Value, HostBatch]:
        require_encoded(files)
        for name in ("sample_rate", "offset", "duration"):
            values = getattr(self, name)
            require_rule(name, values, (values >= 0) & (values < 1e12), "finite and at least 0")
        native = self.decoded_natively(files, self.offset, self.duration, self.sample_rate)
        signals, rates = native or self._decoded_by_libraries(self.iteration.compute(files))
        return signals, HostBatch.of_array(rates)

    def _decoded_by_libraries(self, files: HostBatch) -> tuple[Value, Array]:
        times = np.broadcast_arrays(self.offset, self.duration, files.sizes)
        settings = self.decoder_settings()

        def sound_of(sample: int) -> Sound:
            excerpt = Excerpt(float(times[0][sample]), float(times[1][sample]))
            return decode(io.BytesIO(files.sample(sample).data), excerpt, *settings)

        return self.decoded(sound_of, self.sample_rate, files.sources)
