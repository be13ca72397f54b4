"""Walks a PNG's chunks, and checks their sums. The library gets anything unusual."""

import numpy as np

from stoker._core.kernel import record_type
from stoker._features.images.kernels.exif import exif_orientation
from stoker._jit import simd
from stoker._jit.bits import HAS_CARRYLESS_PRODUCT, folded, load_little_endian, number
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, constant_table, part, stack_bytes, view
from stoker._jit.system import copy_bytes

# `channels` counts a palette's index as one. `palette` is the offset of that chunk, or zero.
PICTURE = record_type(
    *("height", "width", "bits", "channels", "is_indexed", "is_plain", "orientation"),
    *("palette", "stream_size"),
)
PICTURE_BYTES = PICTURE.itemsize

_SIGNATURE = int.from_bytes(b"\x89PNG\r\n\x1a\n", signed=True)
_IHDR, _PLTE, _IDAT, _EXIF, _IEND = map(
    int.from_bytes, (b"IHDR", b"PLTE", b"IDAT", b"eXIf", b"IEND")
)
_FIRST_CHUNK, _SECOND_CHUNK, _FRAMING = 8, 33, 12  # a length, a name and a checksum frame a body

# By colour type: the channels, and the sum of the depths that it may have.
_channels = constant_table([1, 0, 3, 1, 2, 0, 4], np.uint8)
_depths = constant_table([31, 0, 24, 15, 24, 0, 24], np.uint8)


def _times_x(remainder: int, count: int) -> int:
    """Returns a CRC-32 remainder after `count` more zero bits."""
    for _ in range(count):
        remainder = remainder >> 1 ^ (0xEDB88320 if remainder & 1 else 0)
    return remainder


def _tables() -> np.ndarray:
    tables = [np.array([_times_x(byte, 8) for byte in range(256)])]
    while len(tables) < 8:
        tables.append(tables[-1] >> 8 ^ tables[0][tables[-1] & 0xFF])
    return np.array(tables)


_remainders = constant_table(_tables(), np.uint32)  # of a byte that 0 to 7 others follow
# These carry each half of 16 bytes forward by 64 bytes.
_EVEN_FACTOR, _ODD_FACTOR = (_times_x(1 << 31, 512 + shift) << 1 for shift in (32, -32))


@routine
def parse(data: Span, picture: Record) -> bool:
    """Whether this is a PNG with a valid header and all its chunks. If so, fills `picture`."""
    is_png = data.size >= _SECOND_CHUNK and number(data, 0, 8, True) == _SIGNATURE
    if not is_png or number(data, 8, 8, True) != 13 << 32 | _IHDR:
        return False
    bits, colour_type = data[24], data[25]
    if colour_type > 6 or bits & bits - 1 or not bits & _depths()[colour_type]:
        return False
    picture.width, picture.height = number(data, 16, 4, True), number(data, 20, 4, True)
    picture.bits, picture.channels = bits, _channels()[colour_type]
    picture.is_indexed, picture.is_plain = colour_type == 3, number(data, 26, 3, True) == 0
    picture.orientation = picture.palette = picture.stream_size = 0
    at, name = _SECOND_CHUNK, _IHDR
    while name != _IEND:
        size, name = number(data, at, 4, True), number(data, at + 4, 4, True)
        is_repeated = (name == _PLTE and picture.palette > 0) or (
            name == _EXIF and picture.orientation > 0
        )
        if size < 0 or at + _FRAMING + size > data.size or name == _IHDR or is_repeated:
            return False
        if name == _IDAT:
            picture.stream_size += size
        elif name == _PLTE:
            picture.palette = at
        elif name == _EXIF:
            picture.orientation = exif_orientation(body_of(data, at))
        at += _FRAMING + size
    picture.orientation = max(picture.orientation, 1)
    is_sized = min(picture.height, picture.width) > 0 and not (picture.height | picture.width) >> 31
    return is_sized and is_sound(data, _FIRST_CHUNK)


@inline
def body_of(data: Span, chunk: int) -> Span:
    return part(data, chunk + 8, number(data, chunk, 4, True))


@inline
def join_stream(stream: Span, data: Span) -> bool:
    """Copies a parsed file's compressed data. Returns whether all its checksums are right."""
    at, filled = _SECOND_CHUNK, 0
    while number(data, at + 4, 4, True) != _IEND:
        body = body_of(data, at)
        if number(data, at + 4, 4, True) == _IDAT:
            if not is_sound(data, at):
                return False
            copy_bytes(part(stream, filled, body.size), body, body.size)
            filled += body.size
        at += _FRAMING + body.size
    return True


@routine
def is_sound(data: Span, chunk: int) -> bool:
    """Whether the checksum of the chunk at that offset is right."""
    size = 4 + number(data, chunk, 4, True)
    return crc32(part(data, chunk + 4, size)) == number(data, chunk + 4 + size, 4, True)


@routine
def crc32(covered: Span) -> int:
    size, remainder, done = covered.size, 0xFFFFFFFF, 0
    if HAS_CARRYLESS_PRODUCT and size >= 128:
        words, rest = view(covered, np.int64), view(stack_bytes(64), np.int64)
        simd.store(rest, 0, simd.load(words, 0, 8))
        rest[0] ^= remainder
        total, done = simd.load(rest, 0, 8), size & -64
        for index in range(8, done >> 3, 8):
            total = folded(total, _EVEN_FACTOR, _ODD_FACTOR) ^ simd.load(words, index, 8)
        simd.store(rest, 0, total)
        remainder = _continued(0, view(rest, np.uint8))
    remainder = _continued(remainder, part(covered, done, size - done))
    return remainder ^ 0xFFFFFFFF


@routine
def _continued(remainder: int, data: Span) -> int:
    tables = _remainders()
    for index in range(0, data.size - 7, 8):
        word, remainder = load_little_endian(data, index) ^ remainder, 0
        for byte in range(8):
            remainder ^= tables[256 * (7 - byte) + (word >> 8 * byte & 0xFF)]
    for index in range(data.size & -8, data.size):
        remainder = remainder >> 8 ^ tables[(remainder ^ data[index]) & 0xFF]
    return remainder
