"""Decodes an excerpt of a PCM WAV or a FLAC file, or has libavcodec decode one of an MP3 file.

The values are exactly those of libsndfile and of PyAV.
Only a file that is plainly one whole stream is taken. The library gets the rest, and any fault.
"""

import numpy as np

from stoker._features.audio.kernels import (
    EXCERPT,
    FLAC,
    MP3,
    NO_CODEC,
    PCM,
    REALS,
    SOUND,
    flac,
    mp3,
)
from stoker._features.audio.kernels.flac import HISTORY
from stoker._features.video.kernels import DECODER, LIBAV, libav
from stoker._jit.bits import number
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, part, record, stack_bytes, view
from stoker._jit.records import DECLINED, DONE, FLOAT32, INT16, OUT_OF_MEMORY
from stoker._jit.system import fill_bytes, operand, operand_bytes, reserve

_RIFF, _WAVE, _FORMAT, _DATA = map(int.from_bytes, (b"RIFF", b"WAVE", b"fmt ", b"data"))
_INTEGERS, _FLOATS, _EXTENSIBLE = 1, 3, 0xFFFE
_GUID_END = int.from_bytes(bytes.fromhex("00aa00389b71"))
_MOST_CHANNELS, _LONGEST_TAIL, _WAV_BLOCK = 8, 1024, 1024
_SOUND_BYTES, _DECODER_BYTES, _UNIT = SOUND.itemsize, DECODER.itemsize, np.float32(2.0**-31)


def read_sound_header(row: int, operands: int, workspace: int) -> int:
    sound, data = record(operand(operands, 0).address, SOUND), operand_bytes(operands, 1)
    if not _parse(data, sound) or (sound.codec == FLAC and flac.is_joined(data)):
        sound.codec = NO_CODEC
    return DONE


@inline
def _parse(data: Span, sound: Record) -> bool:
    return _parse_wav(data, sound) or flac.parse(data, sound) or mp3.parse(data, sound)


@routine
def _parse_wav(data: Span, sound: Record) -> bool:
    is_wav = number(data, 0, 4, True) == _RIFF and number(data, 8, 4, True) == _WAVE
    if not is_wav or 8 + number(data, 4, 4, False) != data.size:
        return False
    at, layout = 12, 0
    while number(data, at, 4, True) != _DATA:
        name, size = number(data, at, 4, True), number(data, at + 4, 4, False)
        if size < 0 or (name == _FORMAT and (layout or size < 16)):
            return False
        at, layout = at + 8 + size + (size & 1), at + 8 if name == _FORMAT else layout
    kind, size = number(data, layout, 2, False), number(data, at + 4, 4, False)
    channels, bits = number(data, layout + 2, 2, False), number(data, layout + 14, 2, False)
    if (
        kind == _EXTENSIBLE
        and layout + 40 <= at
        and number(data, layout + 34, 6, True) == _GUID_END
    ):
        kind = number(data, layout + 24, 4, False)
    is_known = bits in (8, 16, 24, 32) if kind == _INTEGERS else kind == _FLOATS and bits == 32
    frame_size = number(data, layout + 12, 2, False)
    if not (
        layout and is_known and 0 < channels <= _MOST_CHANNELS and 8 * frame_size == channels * bits
    ):
        return False
    sound.codec, sound.rate = (
        PCM if kind == _INTEGERS else REALS,
        number(data, layout + 4, 4, False),
    )
    sound.channels, sound.bits, sound.block = channels, bits, _WAV_BLOCK
    sound.frames, sound.start = size // frame_size, at + 8
    is_whole = 0 <= data.size - sound.start - size <= _LONGEST_TAIL
    return is_whole and sound.frames > 0 and 0 < sound.rate < 1 << 24


def decode_sound(row_address: int, operands: int, workspace: int) -> int:
    row, sound = record(row_address, EXCERPT), record(address_of(stack_bytes(_SOUND_BYTES)), SOUND)
    target, data = operand_bytes(operands, 0), operand_bytes(operands, 1)
    done, end = row.first, row.first + row.frames
    if not _parse(data, sound) or sound.channels != row.channels or end > sound.frames:
        return DECLINED
    planes = view(reserve(workspace, 4 * sound.channels * (HISTORY + sound.block)), np.int32)
    if planes.size == 0:
        return OUT_OF_MEMORY
    if sound.codec == MP3:
        return DONE if row.mp3_codec and _decode_mp3(target, data, planes, sound, row) else DECLINED
    at = flac.frame_before(data, sound, done) if sound.codec == FLAC else 0
    while done < end:
        first, length = done, min(sound.block, end - done)
        if sound.codec == FLAC:
            frame = flac.frame_at(data, at, sound)
            first, length = frame[0], frame[1]
            is_next = length > 0 and (first == done or first < done == row.first)
            at = flac.decode_frame(planes, data, at, frame, sound) if is_next else -1
            if at < 0:
                return DECLINED
        else:
            _unpack(planes, data, first, length, sound)
        count = min(first + length, end) - done
        if count > 0:
            skipped = HISTORY + done - first
            own = part(planes, skipped, planes.size - skipped)
            _write(target, done - row.first, own, count, sound, row)
            done += count
    return DONE


@inline
def _decode_mp3(target: Span, data: Span, planes: Span, sound: Record, row: Record) -> bool:
    """Decodes from the start, since each frame depends on those before it."""
    memory, library = stack_bytes(_DECODER_BYTES), record(row.libav, LIBAV)
    fill_bytes(memory, 0)
    decoder, own = record(address_of(memory), DECODER), part(planes, HISTORY, planes.size - HISTORY)
    is_open = libav.allocate(library, decoder, row.mp3_codec, 0, part(data, 0, 0))
    at = sound.start if is_open and libav.open_codec(library, decoder) else -1
    first = -sound.delay - row.first  # of the next frame, within the excerpt
    while at >= 0 and first < row.frames:
        at = mp3.decode_frame(own, HISTORY + sound.block, data, at, sound, library, decoder)
        begin, end = max(first, 0), min(first + sound.block, row.frames)
        if at >= 0 and end > begin:
            _write(
                target,
                begin,
                part(own, begin - first, own.size - begin + first),
                end - begin,
                sound,
                row,
            )
        first += sound.block
    libav.close(library, decoder)
    return at >= 0


@inline
def _unpack(planes: Span, data: Span, first: int, length: int, sound: Record) -> None:
    channels, size = sound.channels, sound.bits >> 3
    frames = part(data, sound.start + first * channels * size, length * channels * size)
    for channel in range(channels):
        plane = part(planes, channel * (HISTORY + sound.block) + HISTORY, length)
        if size == 2:
            for index in range(length):
                plane[index] = view(frames, np.int16)[index * channels + channel]
        elif size == 4:
            for index in range(length):
                plane[index] = view(frames, np.int32)[index * channels + channel]
        else:
            for index in range(length):
                value = number(frames, (index * channels + channel) * size, size, False)
                plane[index] = value - 128 if size == 1 else value << 40 >> 40


@routine
def _write(target: Span, place: int, planes: Span, count: int, sound: Record, row: Record) -> None:
    """Writes `count` frames from `place`. Integers first move to the top of 32 bits."""
    step, shift, mask = 1 if row.downmixes else sound.channels, 32 - sound.bits, -1 << row.lost
    reals, is_real = view(target, np.float32), sound.codec >= REALS
    for channel in range(sound.channels):
        plane = part(planes, channel * (HISTORY + sound.block), count)
        start = place * step + (0 if row.downmixes else channel)
        if row.type == FLOAT32:
            is_added = row.downmixes != 0 and channel > 0
            for index in range(count):
                value = np.float32(np.int32(plane[index] << shift & mask)) * _UNIT
                value = view(plane, np.float32)[index] if is_real else value
                at = start + index * step
                reals[at] = reals[at] + value if is_added else value
        elif row.type == INT16:
            for index in range(count):
                view(target, np.int16)[start + index * step] = plane[index] << shift >> 16
        else:
            for index in range(count):
                view(target, np.int32)[start + index * step] = plane[index] << shift
    for index in range(place, place + count if row.downmixes and sound.channels > 1 else place):
        reals[index] /= np.float32(sound.channels)
