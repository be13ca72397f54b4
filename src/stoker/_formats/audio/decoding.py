"""Decodes sound: by libsndfile where it can, and otherwise, or where that is quicker, by FFmpeg.

Both libraries decode what there is of a file that is cut short, without a word. So each kind is
checked against what it says of its own length.
"""

import io
import struct
from typing import IO, NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._formats import ogg, storage
from stoker._formats.audio.flac import decode_flac
from stoker._formats.audio.tracks import decode_track
from stoker._formats.extras import import_extra

_FLOAT32 = np.dtype(np.float32)
_SNDFILE_MARKS = (b"RIFF", b"RIFX", b"RF64", b"riff", b"fLaC", b"OggS", b"FORM", b"NIST", b".snd")
_HEADER_BYTES, _REQUEST_BYTES = 64 << 10, 2 << 20
_LARGEST_QUICK_FLAC = 4 << 20
_UNKNOWN_SIZE = 0x7FFF0000  # and above: what programs write that cannot go back to their header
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
    start = file.read(12)
    size = file.seek(0, io.SEEK_END)
    if size == 0:
        raise ValueError("the file is empty")
    if start.startswith(b"OggS") and not ogg.has_last_page(file, size):
        raise ValueError("the file is cut short: it has no last page")
    if start.startswith((b"RIFF", b"RIFX", b"FORM")):
        _check_chunks(file, size, "<" if start.startswith(b"RIFF") else ">")
    file.seek(0)
    if start.startswith(b"fLaC") and not any(excerpt) and size <= _LARGEST_QUICK_FLAC:
        if (found := decode_flac(file.read(), limit)) is not None:
            return Sound(found[0] if integers is None else _stretched(found[0], integers), found[1])
        file.seek(0)
    if start.startswith(_SNDFILE_MARKS) and start[8:] != b"AVI ":
        sound = _by_libsndfile(file, excerpt, integers, limit)
        if sound is not None:
            return sound
        file.seek(0)
    return Sound(*decode_track(file, size, excerpt.frames, limit))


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
        if first > 0 and first >= opened.frames:
            seconds = opened.frames / opened.samplerate
            raise ValueError(f"it lasts {seconds:g} s, so nothing starts at {excerpt.offset:g} s")
        count = min(end or opened.frames, opened.frames) - first if end != 0 else 0
        if count * opened.channels > limit:
            raise ValueError(f"it has more than {limit:,} samples; see `max_samples`")
        if integers is None and opened.subtype == "PCM_16":
            integers = np.dtype(np.int16)
        is_whole = integers is not None and opened.subtype.startswith(("PCM", "ULAW", "ALAW"))
        try:
            if first:
                opened.seek(first)
            samples = opened.read(count, integers if is_whole else _FLOAT32, always_2d=True)
        except soundfile.LibsndfileError as error:
            raise ValueError(f"the file is damaged or cut short: {error.error_string}") from None
        if len(samples) < count:
            raise ValueError(f"the file is cut short: it has {len(samples)} of {count} samples")
        return Sound(samples, opened.samplerate)


def _check_chunks(file: IO[bytes], size: int, order: str) -> None:
    """Of WAV and AIFF."""
    place = 12
    while place + 8 <= size:
        file.seek(place)
        name, length = struct.unpack(f"{order}4sI", file.read(8))
        if name in (b"data", b"SSND"):
            if size - place - 8 < length < _UNKNOWN_SIZE:
                raise ValueError(
                    f"the file is cut short: it has {size} of {place + 8 + length} bytes"
                )
            return
        place += 8 + length + length % 2
