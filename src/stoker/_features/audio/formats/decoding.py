"""Decodes sound: by libsndfile where it can, and otherwise by FFmpeg."""

import io
import re
from collections.abc import Callable, Iterable
from typing import IO, Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._features.audio.formats.framing import SoundStream, streams
from stoker._features.video.formats.container import open_container
from stoker._io import storage
from stoker._util.lazy import import_extra

_PACKED = {"u8": "s16", "s16": "s16", "s32": "s32"}  # any other format becomes float32
_SLACK = 0.1  # seconds; codecs pad, and containers round

_FLOAT32 = np.dtype(np.float32)
_SNDFILE_SIGNATURES = tuple(b"RIFF RIFX RF64 riff fLaC OggS FORM NIST .snd dns. caff".split())
_HEADER_BYTES, _REQUEST_BYTES = 64 << 10, 2 << 20
_REAL_SUBTYPES = "FLOAT", "DOUBLE", "VORBIS", "OPUS", "MPEG"
_SKIPPED_AT_ONCE = 1 << 16
_UNKNOWN_FRAMES = 2**62


def decode_track(
    file: IO[bytes],
    size: int,
    frames: Callable[[float], tuple[int, int | None]],
    limit: int,
    is_mp3: bool,
) -> tuple[Array, float]:
    """The first sound track as (time, channels), and its rate. Integers stay integers.

    `frames` gives, for that rate, the first sample that is wanted and the end.
    """
    av = import_extra("av", "video", "decoding anything but WAV, FLAC, Ogg and AIFF")
    start = file.read(1 << 20)
    try:
        with open_container(av, file, size, "mp3" if is_mp3 else None) as container:
            if not container.streams.audio:
                raise ValueError("it has no sound track")
            stream = container.streams.audio[0]
            stated = _stated_seconds(container.format.name, stream, start)
            parts, rate = _decoded(av, container.decode(stream), frames, limit)
            is_padded = container.format.name.startswith("mov")
    except av.FFmpegError as error:
        raise ValueError(f"it is no sound file, or a damaged one: {error.strerror}") from None
    samples, (first, end) = np.concatenate(parts), frames(rate)
    if (end is None or len(samples) < end) and len(samples) < (stated - _SLACK) * rate:
        raise ValueError(f"the file is cut short: it has {len(samples) / rate:g} of {stated:g} s")
    if is_padded and stated:  # its last packet is filled up
        samples = samples[: round(stated * rate)]
    require_start(first, len(samples), rate)
    return samples[first:end], rate


def require_start(first: int, length: int, rate: float) -> None:
    if first > 0 and first >= length:
        raise ValueError(f"it lasts {length / rate:g} s, so nothing starts at {first / rate:g} s")


def require_few(samples: int, limit: int) -> None:
    if samples > limit:
        raise ValueError(f"it has more than {limit:,} samples; see `max_samples`")


def _stated_seconds(container: str, stream: Any, start: bytes) -> float:
    """Returns the duration that the container states; zero where FFmpeg would only guess."""
    if match := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        hours, minutes, seconds = map(float, match.groups())
        begins = float((stream.start_time or 0) * stream.time_base)
        return 3600 * hours + 60 * minutes + seconds - begins
    is_counted = container == "mp3" and re.search(rb"\0(Xing|Info)\0\0\0", start)
    if container.startswith(("mov", "flac")) or is_counted:
        return float((stream.duration or 0) * stream.time_base)
    return 0


def _decoded(
    av: Any, decoded: Iterable[Any], frames: Callable[[float], tuple[int, int | None]], limit: int
) -> tuple[list[Array], float]:
    parts, count, first_format, packer = [], 0, None, None
    for frame in decoded:
        packer = packer or av.AudioResampler(_PACKED.get(frame.format.packed.name, "flt"))
        rate, channels = now = frame.sample_rate, frame.layout.nb_channels
        if now != (first_format := first_format or now):
            raise ValueError("its rate or its channels change on the way")
        parts += [part.to_ndarray().reshape(-1, channels) for part in packer.resample(frame)]
        count += frame.samples
        require_few(count * channels, limit)
        if (end := frames(rate)[1]) is not None and count >= end:
            break
    if first_format is None or not parts:
        raise ValueError("it has no sound that can be decoded")
    return parts, first_format[0]


class Excerpt(NamedTuple):
    """A part of a sound, in seconds. A duration of zero lasts to the end."""

    offset: float = 0.0
    duration: float = 0.0

    def frames(self, rate: float) -> tuple[int, int | None]:
        first = round(self.offset * rate)
        return first, first + round(self.duration * rate) if self.duration else None


class Sound(NamedTuple):
    samples: Array  # (time, channels)
    rate: float

    @property
    def nbytes(self) -> int:
        return self.samples.nbytes


def decode_location(location: str, excerpt: Excerpt, integers: DType | None, limit: int) -> Sound:
    """Decodes the file at a path or URL, as `decode` does.

    A short remote file takes one request, and a long one is read only in part.
    """
    if storage.is_url(location):
        start = storage.read_start(location, _HEADER_BYTES if excerpt.offset else _REQUEST_BYTES)
        file = storage.open_rest(location, start, _REQUEST_BYTES)
    elif storage.is_file(location):
        file = storage.open_file(location)
    else:
        raise OSError("there is no such file")
    with file:
        return decode(file, excerpt, integers, limit)


def decode(file: IO[bytes], excerpt: Excerpt, integers: DType | None, limit: int) -> Sound:
    """Decodes an excerpt to float32 from -1 to 1, or to integers that span their type's range.

    If the file holds integers, they have the type `integers`; without one, whichever is cheapest.
    `limit` is the most samples that are allowed, in all channels together.
    """
    size = file.seek(0, io.SEEK_END)
    if size == 0:
        raise ValueError("the file is empty")
    first, *others = streams(file, size, excerpt.offset + (excerpt.duration or np.inf))
    if not others:
        return _decode_stream(first, excerpt, integers, limit)
    sounds = [_decode_stream(first, Excerpt(), integers, limit)]
    (start, end), count = excerpt.frames(sounds[0].rate), len(sounds[0].samples)
    for stream in others:
        if end is not None and count >= end:
            break
        sounds.append(sound := _decode_stream(stream, Excerpt(), integers, limit))
        if _format_of(sound) != _format_of(sounds[0]):
            raise ValueError("its rate, its channels or its type change on the way")
        count += len(sound.samples)
        require_few(count * sound.samples.shape[1], limit)
    require_start(start, count, sounds[0].rate)
    return Sound(np.concatenate([sound.samples for sound in sounds])[start:end], sounds[0].rate)


def _format_of(sound: Sound) -> tuple[object, ...]:
    return sound.rate, sound.samples.shape[1], sound.samples.dtype


def _decode_stream(
    stream: SoundStream, excerpt: Excerpt, integers: DType | None, limit: int
) -> Sound:
    file = stream.file
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start = file.read(12)
    file.seek(0)
    if start.startswith(_SNDFILE_SIGNATURES) and start[8:] != b"AVI ":
        if (sound := _by_libsndfile(file, excerpt, integers, limit)) is not None:
            return sound
        file.seek(0)
    samples, rate = decode_track(file, size, excerpt.frames, limit, stream.is_mp3)
    is_kept = integers is None or samples.dtype == _FLOAT32
    return Sound(samples if is_kept else _stretched(samples, np.dtype(integers)), rate)


def _stretched(samples: Array, dtype: DType) -> Array:
    """Returns integers scaled to another type's range, exactly as libsndfile converts them."""
    bits = 8 * (dtype.itemsize - samples.itemsize)
    return samples.astype(dtype) << bits if bits > 0 else (samples >> -bits).astype(dtype)


def _by_libsndfile(
    file: IO[bytes], excerpt: Excerpt, integers: DType | None, limit: int
) -> Sound | None:
    """Decodes with libsndfile. Returns None if it lacks the codec, or the length is unknown."""
    soundfile = import_extra("soundfile", "audio", "decoding sound")
    try:
        opened = soundfile.SoundFile(file)
    except soundfile.LibsndfileError:
        return None
    with opened:
        if opened.frames >= _UNKNOWN_FRAMES:
            return None
        first, end = excerpt.frames(opened.samplerate)
        require_start(first, opened.frames, opened.samplerate)
        count = min(end or opened.frames, opened.frames) - first if end != 0 else 0
        require_few(count * opened.channels, limit)
        if integers is None and opened.subtype == "PCM_16":
            integers = np.dtype(np.int16)
        is_whole = integers is not None and not opened.subtype.startswith(_REAL_SUBTYPES)
        try:
            if first and opened.seekable():
                opened.seek(first)
            else:  # in GSM and some kinds of ADPCM, each sample depends on all before it
                for done in range(0, first, _SKIPPED_AT_ONCE):
                    opened.read(min(_SKIPPED_AT_ONCE, first - done), "int16")
            samples = opened.read(count, integers if is_whole else _FLOAT32, always_2d=True)
        except soundfile.LibsndfileError as error:
            raise ValueError(f"the file is damaged or cut short: {error.error_string}") from None
        if len(samples) < count:
            raise ValueError(f"the file is cut short: it has {len(samples)} of {count} samples")
        return Sound(samples, opened.samplerate)
