"""MP3, AAC, and the sound in a video, through PyAV."""

import re
from collections.abc import Callable, Iterable
from typing import IO, Any

import numpy as np

from stoker._core.arrays import Array
from stoker._formats.extras import import_extra
from stoker._formats.ffmpeg import open_container

_PACKED = {"u8": "s16", "s16": "s16", "s32": "s32"}  # any other format becomes float32
_SLACK = 0.1  # seconds; codecs pad, and containers round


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
    """Zero where FFmpeg would only guess."""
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
    parts, count, form, packer = [], 0, None, None
    for frame in decoded:
        packer = packer or av.AudioResampler(_PACKED.get(frame.format.packed.name, "flt"))
        rate, channels = now = frame.sample_rate, frame.layout.nb_channels
        if now != (form := form or now):
            raise ValueError("its rate or its channels change on the way")
        parts += [part.to_ndarray().reshape(-1, channels) for part in packer.resample(frame)]
        count += frame.samples
        require_few(count * channels, limit)
        if (end := frames(rate)[1]) is not None and count >= end:
            break
    if form is None or not parts:
        raise ValueError("it has no sound that can be decoded")
    return parts, form[0]
