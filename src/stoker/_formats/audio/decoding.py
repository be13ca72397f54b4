"""Decodes sound: by libsndfile where it can, and otherwise, or where that is quicker, by FFmpeg."""

import io
from typing import IO, NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._formats import storage
from stoker._formats.audio.flac import decode_flac
from stoker._formats.audio.framing import Stream, streams
from stoker._formats.audio.tracks import decode_track, require_few, require_start
from stoker._formats.extras import import_extra

_FLOAT32 = np.dtype(np.float32)
_SNDFILE_MARKS = tuple(b"RIFF RIFX RF64 riff fLaC OggS FORM NIST .snd dns. caff".split())
_HEADER_BYTES, _REQUEST_BYTES = 64 << 10, 2 << 20
_LARGEST_QUICK_FLAC = 4 << 20
_REAL_SUBTYPES = "FLOAT", "DOUBLE", "VORBIS", "OPUS", "MPEG"
_SKIPPED_AT_ONCE = 1 << 16
_UNKNOWN_FRAMES = 2**62


class Excerpt(NamedTuple):
    """In seconds. A duration of zero lasts to the end."""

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
    """As `decode`. A short remote file takes one request, and a long one is read only in part."""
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
    """Float32 from -1 to 1, or integers that span their type's range. `limit` counts all channels.

    If the file holds integers, they have the type `integers`; without one, whichever is cheapest.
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
        if _form(sound) != _form(sounds[0]):
            raise ValueError("its rate, its channels or its type change on the way")
        count += len(sound.samples)
        require_few(count * sound.samples.shape[1], limit)
    require_start(start, count, sounds[0].rate)
    return Sound(np.concatenate([sound.samples for sound in sounds])[start:end], sounds[0].rate)


def _form(sound: Sound) -> tuple[object, ...]:
    return sound.rate, sound.samples.shape[1], sound.samples.dtype


def _decode_stream(stream: Stream, excerpt: Excerpt, integers: DType | None, limit: int) -> Sound:
    file = stream.file
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start, found = file.read(12), None
    file.seek(0)
    if start.startswith(b"fLaC") and not any(excerpt) and size <= _LARGEST_QUICK_FLAC:
        found = decode_flac(file.read(), limit)
        file.seek(0)
    if found is None and start.startswith(_SNDFILE_MARKS) and start[8:] != b"AVI ":
        if (sound := _by_libsndfile(file, excerpt, integers, limit)) is not None:
            return sound
        file.seek(0)
    samples, rate = found or decode_track(file, size, excerpt.frames, limit, stream.is_mp3)
    is_kept = integers is None or samples.dtype == _FLOAT32
    return Sound(samples if is_kept else _stretched(samples, np.dtype(integers)), rate)


def _stretched(samples: Array, dtype: DType) -> Array:
    """Integers over another type's range, exactly as libsndfile converts them."""
    bits = 8 * (dtype.itemsize - samples.itemsize)
    return samples.astype(dtype) << bits if bits > 0 else (samples >> -bits).astype(dtype)


def _by_libsndfile(
    file: IO[bytes], excerpt: Excerpt, integers: DType | None, limit: int
) -> Sound | None:
    """None for a codec that it lacks, and for a stream that does not tell its length."""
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
