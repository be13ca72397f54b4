"""Walks the frames of an MP3 file that states its length, and has libavcodec decode them."""

import numpy as np

from stoker._features.audio.kernels import MP3
from stoker._features.video.kernels import libav
from stoker._features.video.kernels.libav import FRAME
from stoker._jit.bits import number
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, constant_table, part, record, span, view
from stoker._jit.system import copy_bytes

_ID3, _TAG, _XING, _INFO = map(int.from_bytes, (b"ID3", b"TAG", b"Xing", b"Info"))
_LAME, _LAVF, _LAVC = map(int.from_bytes, (b"LAME", b"Lavf", b"Lavc"))
_LAYER_3, _CONSTANT_BITS, _MONO = 0xFFE20000, 0xFFFE0C00, 0xC0
_DECODER_DELAY, _PLANAR_FLOATS = 529, 8

_rates = constant_table([44100, 48000, 32000, 0], np.int32)
_kilobits = constant_table(  # of MPEG-2, and of MPEG-1
    [
        [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0],
        [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0],
    ],
    np.int16,
)


@routine
def parse(data: Span, sound: Record) -> bool:
    """Whether this is one whole stream of layer 3 that states its padding. If so, fills a SOUND."""
    at = 0
    if data.size > 10 and number(data, 0, 3, True) == _ID3:
        for index in range(6, 10):
            at = at << 7 | data[index] & 0x7F
        at += 10
    first = number(data, at, 4, True)
    version, is_mono = first >> 19 & 3, first & _MONO == _MONO
    sound.rate = _rates()[first >> 10 & 3] >> (0 if version == 3 else 1 if version == 2 else 2)
    if first & 0xFFE60000 != _LAYER_3 or version == 1 or sound.rate == 0:
        return False
    sound.codec, sound.channels, sound.bits = MP3, 1 if is_mono else 2, 32
    sound.block, sound.start = 1152 if version == 3 else 576, at
    summary = at + 4 + ((17 if is_mono else 32) if version == 3 else 9 if is_mono else 17)
    sound.start += _size_at(data, at, first, sound)
    has_summary = _is_summary(data, summary) and number(data, summary + 4, 4, True) == 15
    if not has_summary or summary + 144 > sound.start:
        return False
    if number(data, summary + 120, 4, True) not in (_LAME, _LAVF, _LAVC):
        return False
    count, end = 0, sound.start
    while _size_at(data, end, first, sound) > 0 and not _is_summary(data, end + summary - at):
        count, end = count + 1, end + _size_at(data, end, first, sound)
    paddings = number(data, summary + 141, 3, True)
    sound.delay = (paddings >> 12) + _DECODER_DELAY
    sound.frames = count * sound.block - sound.delay - max((paddings & 0xFFF) - _DECODER_DELAY, 0)
    is_ended = end == data.size or (end + 128 == data.size and number(data, end, 3, True) == _TAG)
    return (
        is_ended and count == number(data, summary + 8, 4, True) and count > 2 and sound.frames > 0
    )


@inline
def _is_summary(data: Span, at: int) -> bool:
    return number(data, at, 4, True) in (_XING, _INFO)


@inline
def _size_at(data: Span, at: int, first: int, sound: Record) -> int:
    """Returns the size of the frame there, or zero unless it is whole, and like the first."""
    head = number(data, at, 4, True)
    bits = 1000 * _kilobits()[16 * (sound.block == 1152) + (head >> 12 & 15)]
    size = sound.block // 8 * bits // sound.rate + (head >> 9 & 1)
    is_alike = not (head ^ first) & _CONSTANT_BITS and (head & _MONO == _MONO) == (
        sound.channels == 1
    )
    return size if is_alike and bits > 0 and at + size <= data.size else 0


@inline
def decode_frame(
    planes: Span, pitch: int, data: Span, at: int, sound: Record, library: Record, decoder: Record
) -> int:
    """Fills each channel's plane with float32. Returns the next frame's offset, or -1."""
    size = _size_at(data, at, number(data, at, 4, True), sound)
    is_sent = size > 0 and libav.send(library, decoder, part(data, at, size), 0)
    if not is_sent or libav.receive(library, decoder) != 0:
        return -1
    frame = record(decoder.frame, FRAME)
    if frame.format != _PLANAR_FLOATS or frame.samples != sound.block:
        return -1
    for channel in range(sound.channels):
        plane = view(part(planes, channel * pitch, sound.block), np.uint8)
        copy_bytes(
            plane, span(libav.plane_of(decoder, channel)[0], plane.size, np.uint8), plane.size
        )
    return at + size
