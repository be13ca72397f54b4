"""Whole FLAC files by FFmpeg's decoder, which takes a quarter less time than libsndfile's.

FLAC is lossless, so the two agree. All frames go to the decoder as one packet, since finding their
boundaries first would cost more than is gained. At the first doubt the file is left to libsndfile,
which then also says what is wrong with it.
"""

import importlib
from functools import cache
from typing import Any

import numpy as np

from stoker._core.arrays import Array, DType

_INFO = slice(8, 42)  # the body of the first block of metadata
_LONGEST_BLOCK = slice(10, 12)  # the decoder refuses a frame that is longer
_MOST_CHANNELS, _MOST_UNPACKED = 8, 1 << 29
_STRICT = {"err_detect": "crccheck+explode"}
_TYPES: dict[str, DType] = {"s16": np.dtype(np.int16), "s32": np.dtype(np.int32)}  # bits on top


@cache
def _pyav() -> Any:
    try:
        return importlib.import_module("av")
    except ImportError:
        return None


@cache
def _codec() -> Any:
    """Finding it by name takes a search through all of FFmpeg's."""
    return _pyav().Codec("flac", "r")


def decode_flac(file: bytes, limit: int) -> tuple[Array, int] | None:
    """Integers that span their type's range, as (time, channels), and their rate."""
    if (av := _pyav()) is None or file[4:8] not in (b"\0\0\0\x22", b"\x80\0\0\x22"):
        return None
    facts = int.from_bytes(file[18:26])
    rate, channels, bits = facts >> 44, 1 + (facts >> 41 & 7), 1 + (facts >> 36 & 31)
    length, start = facts & (1 << 36) - 1, _first_frame(file)
    if not (rate and bits in (16, 24) and 0 < length * channels <= limit and start < len(file)):
        return None
    if _most_samples(file) > _MOST_UNPACKED:
        return None
    codec = av.CodecContext.create(_codec())
    codec.extradata, codec.options, codec.thread_count = file[_INFO], dict(_STRICT), 1
    try:
        frames = codec.decode(av.Packet(memoryview(file)[start:]))
    except av.FFmpegError:
        return None
    dtype = _TYPES.get(codec.format.name)
    if dtype is None or (codec.sample_rate, codec.channels) != (rate, channels):
        return None
    width = channels * dtype.itemsize
    parts = [memoryview(frame.planes[0])[: frame.samples * width] for frame in frames]
    if len(samples := bytearray().join(parts)) != length * width:
        return None
    return np.ndarray((length, channels), dtype, samples), rate


def _most_samples(file: bytes) -> int:
    """Whatever it states, since the decoder cannot be stopped. Each frame begins with a 255."""
    frames = int(np.count_nonzero(np.frombuffer(file, np.uint8) == 255))
    return frames * _MOST_CHANNELS * max(int.from_bytes(file[_LONGEST_BLOCK]), 1024)


def _first_frame(file: bytes) -> int:
    place, is_last = 4, False
    while not is_last and place < len(file):
        is_last = file[place] >= 0x80
        place += 4 + int.from_bytes(file[place + 1 : place + 4])
    return place
