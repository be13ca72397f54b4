"""Decodes FLAC a frame at a time. Both checksums of each frame are verified."""

import numpy as np

from stoker._features.audio.kernels import FLAC
from stoker._jit import simd
from stoker._jit.bits import leading_zeros, number
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import (
    Record,
    Span,
    constant_table,
    load_big_endian,
    part,
    rarely,
    shift_left,
    shift_right_unsigned,
    stack_bytes,
    view,
)
from stoker._jit.simd.gathers import mask_bits
from stoker._jit.simd.lanes import if_less

HISTORY = (
    32  # words before each channel's samples, which a predictor may read with a weight of zero
)

_SIGNATURE, _INFO_SIZE, _SHORTEST = int.from_bytes(b"fLaC"), 34, 54
_LEFT_SIDE, _SIDE_RIGHT, _MID_SIDE = 8, 9, 10
_NEAR = 16 << 10  # bytes

# A frame's first sample, its length, how its channels are coded, and where its header ends.
Frame = tuple[int, int, int, int]


def _remainder(byte: int, polynomial: int, bits: int, zeros: int = 0) -> int:
    value = byte << bits - 8
    for _ in range(8 + zeros):
        value = value << 1 ^ (polynomial if value >> bits - 1 else 0)
    return value


_crc_8 = constant_table([_remainder(byte, 0x107, 8) for byte in range(256)], np.uint8)
_crc_16 = constant_table(  # of a byte that 0 to 7 others follow
    [_remainder(byte, 0x18005, 16, 8 * after) for after in range(8) for byte in range(256)],
    np.uint16,
)
_depths = constant_table([0, 8, 12, 1, 16, 20, 24, 32], np.uint8)
_rates = constant_table(
    [0, 88200, 176400, 192000, 8000, 16000, 22050, 24000, 32000, 44100, 48000, 96000], np.int32
)
_fixed_weights = constant_table(
    [[0] * 4, [1, 0, 0, 0], [2, -1, 0, 0], [3, -3, 1, 0], [4, -6, 4, -1]], np.int8
)


@routine
def parse(data: Span, sound: Record) -> bool:
    """Whether this is a FLAC file that states its length. If so, fills a SOUND."""
    if data.size < _SHORTEST or not _begins_stream(data, 0):
        return False
    facts = load_big_endian(data, 18)
    sound.codec, sound.rate, sound.frames = FLAC, facts >> 44 & 0xFFFFF, facts & (1 << 36) - 1
    sound.channels, sound.bits = 1 + (facts >> 41 & 7), 1 + (facts >> 36 & 31)
    sound.block, at, head = number(data, 10, 2, True), 4, 0
    while 0 <= head < 1 << 31:
        head = number(data, at, 4, True)
        at += 4 + (head & 0xFFFFFF)
    sound.start = at
    is_usual = sound.bits in (8, 16, 24) and sound.block >= 16
    return is_usual and head >= 0 and at < data.size and min(sound.rate, sound.frames) > 0


@inline
def _begins_stream(data: Span, at: int) -> bool:
    return load_big_endian(data, at) & ~(1 << 31) == _SIGNATURE << 32 | _INFO_SIZE


@inline
def is_joined(data: Span) -> bool:
    """Whether another file follows within this one."""
    at = 1
    while at + 8 <= data.size:
        if at + 34 <= data.size:
            differences = (simd.load(data, at, 32) ^ 0x66) | (simd.load(data, at + 1, 32) ^ 0x4C)
            if not rarely(mask_bits(if_less(differences, 1, 0xFF, 0)) != 0):
                at += 32
                continue
            at = min(at + simd.find(differences, 0), data.size - 8)
        if _begins_stream(data, at):
            return True
        at += 1
    return False


@routine
def frame_at(data: Span, at: int, sound: Record) -> Frame:
    """Parses a frame's header. Its length is zero if it is invalid, or not like the stream's."""
    head, nothing = number(data, at, 5, True), (0, 0, 0, 0)
    size_code, rate_code, coding = head >> 20 & 15, head >> 16 & 15, head >> 12 & 15
    ones = leading_zeros(~(head << 56))  # the number is coded as UTF-8 is
    if head >> 25 != 0x7FFC or head & 0x100 or size_code == 0 or rate_code == 15 or ones in (1, 8):
        return nothing
    first, end = head & 0x7F >> ones, at + 5
    for _ in range(ones - 1):
        first, end = first << 6 | number(data, end, 1, True) & 0x3F, end + 1
    length = 192 if size_code == 1 else 144 << size_code if size_code < 6 else 1 << size_code
    if size_code in (6, 7):
        length, end = 1 + number(data, end, size_code - 5, True), end + size_code - 5
    rate = _rates()[min(rate_code, 11)]
    if rate_code >= 12:
        size, unit = 1 if rate_code == 12 else 2, 1000 if rate_code == 12 else 9 * rate_code - 116
        rate, end = number(data, end, size, True) * unit, end + size
    remainder = 0
    for index in range(at, min(end + 1, data.size)):
        remainder = _crc_8()[remainder ^ data[index]]
    channels, depth = 1 + coding if coding < _LEFT_SIDE else 2, _depths()[head >> 9 & 7]
    is_alike = channels == sound.channels and depth in (0, sound.bits) and rate in (0, sound.rate)
    if end >= data.size or remainder or coding > _MID_SIDE or length > sound.block or not is_alike:
        return nothing
    return first if head >> 24 & 1 else first * sound.block, length, coding, end + 1


@inline
def frame_before(data: Span, sound: Record, wanted: int) -> int:
    """Returns the offset of a frame that begins at the sample `wanted`, or a little before it."""
    low, high = sound.start, data.size
    while wanted > 0 and high - low > _NEAR:
        middle = at = (low + high) >> 1
        while at < high and (data[at] != 0xFF or frame_at(data, at, sound)[1] == 0):
            at += 1
        if at < high and frame_at(data, at, sound)[0] <= wanted:
            low = at
        else:
            high = middle
    return low


@routine
def decode_frame(planes: Span, data: Span, at: int, frame: Frame, sound: Record) -> int:
    """Fills each channel's plane. Returns the offset of the next frame, or -1 for any fault."""
    _, length, coding, start = frame
    bit, pitch = 8 * start, HISTORY + sound.block
    for channel in range(sound.channels):
        is_side = coding >= _LEFT_SIDE and channel == (coding != _SIDE_RIGHT)
        plane = part(planes, channel * pitch, HISTORY + length)
        bit = _read_subframe(plane, data, bit, sound.bits + is_side)
        if bit < 0:
            return -1
    end = (bit + 7 >> 3) + 2
    if end > data.size or _checksum(part(data, at, end - at)):
        return -1
    if coding >= _LEFT_SIDE:
        left, right = part(planes, HISTORY, length), part(planes, pitch + HISTORY, length)
        for index in range(length):
            one, other = left[index], right[index]
            if coding == _MID_SIDE:
                one += other + 1 >> 1
            left[index] = one + other if coding == _SIDE_RIGHT else one
            right[index] = other if coding == _SIDE_RIGHT else one - other
    excess = 0
    for channel in range(sound.channels):
        for index in range(channel * pitch + HISTORY, channel * pitch + HISTORY + length):
            excess |= planes[index] + (1 << sound.bits - 1)
    return -1 if excess >> sound.bits else end


@inline
def _checksum(data: Span) -> int:
    tables, remainder = _crc_16(), 0
    for index in range(0, data.size - 7, 8):
        word, remainder = load_big_endian(data, index) ^ remainder << 48, 0
        for byte in range(8):
            remainder ^= tables[256 * byte + (word >> 8 * byte & 0xFF)]
    for index in range(data.size & -8, data.size):
        remainder = remainder << 8 & 0xFFFF ^ tables[remainder >> 8 ^ data[index]]
    return remainder


@inline
def _peek(data: Span, bit: int) -> int:
    """Returns at least 57 bits, at the top. Beyond the data they are zeros."""
    if rarely(bit >> 3 > data.size - 8):
        skipped = bit - 8 * (data.size - 8)
        return shift_left(load_big_endian(data, data.size - 8), skipped) if skipped < 64 else 0
    return shift_left(load_big_endian(data, bit >> 3), bit & 7)


@inline
def _signed(data: Span, bit: int, count: int) -> int:
    return _peek(data, bit) >> 64 - count if count else 0


@inline
def _read_subframe(plane: Span, data: Span, bit: int, bits: int) -> int:
    """Returns the bit after the subframe, or -1."""
    samples, head = part(plane, HISTORY, plane.size - HISTORY), _peek(data, bit)
    kind, wasted = head >> 57, (head >> 56 & 1) * (1 + leading_zeros(head << 8))
    bit, bits = bit + 8 + wasted, bits - wasted
    order = samples.size if kind == 1 else 1 if kind == 0 else kind - (31 if kind >= 32 else 8)
    if bits <= 0 or not (kind in (0, 1) or 8 <= kind <= 12 or kind >= 32) or order > samples.size:
        return -1
    for index in range(order):
        samples[index], bit = _signed(data, bit, bits), bit + bits
    if kind == 0:
        for index in range(samples.size):
            samples[index] = samples[0]
    elif kind > 1:
        weights, shift = view(stack_bytes(8 * 32), np.int64), 0
        for index in range(32):
            weights[index] = _fixed_weights()[4 * order + index] if kind < 32 and index < 4 else 0
        if kind >= 32:
            precision, shift = 1 + (_peek(data, bit) >> 60 & 15), _signed(data, bit + 4, 5)
            for index in range(order):
                weights[index] = _signed(data, bit + 9 + index * precision, precision)
            bit += 9 + order * precision
            if precision == 16 or shift < 0:
                return -1
        bit = _read_residuals(samples, data, bit, order)
        if bit < 0:
            return -1
        _restore(plane, weights, order, shift)
    for index in range(samples.size if wasted else 0):
        samples[index] <<= wasted
    return bit


@inline
def _rice(bits: int, parameter: int) -> tuple[int, int]:
    """Returns the value of the code at the top of `bits`, and its length, if it is all there."""
    length = leading_zeros(bits) + 1 + parameter
    # The code's own one is above the remainder, and so stands for a quotient of one.
    folded = shift_right_unsigned(bits, -length) + shift_left(length - 2 - parameter, parameter)
    return folded >> 1 ^ -(folded & 1), length


@routine
def _read_residuals(samples: Span, data: Span, bit: int, order: int) -> int:
    head = _peek(data, bit)
    width, halvings, at = 4 + (head >> 62), head >> 58 & 15, order
    size, bit = samples.size >> halvings, bit + 6
    if width < 4 or size << halvings != samples.size or size < order:
        return -1
    for partition in range(1 << halvings):
        end = (partition + 1) * size
        parameter, bit = shift_right_unsigned(_peek(data, bit), -width), bit + width
        if parameter == (1 << width) - 1:
            count, bit = shift_right_unsigned(_peek(data, bit), -5), bit + 5
            for index in range(at, end):
                samples[index], bit = _signed(data, bit, count), bit + count
            at = end
        while at < end:
            # Three codes usually lie in one load, which is the slow link of the chain.
            while at + 3 <= end:
                bits = _peek(data, bit)
                first, one = _rice(bits, parameter)
                bits = shift_left(bits, one)
                second, two = _rice(bits, parameter)
                third, three = _rice(shift_left(bits, two), parameter)
                if rarely(one + two + three > 57):
                    break
                samples[at], samples[at + 1], samples[at + 2] = first, second, third
                at, bit = at + 3, bit + one + two + three
            if at < end:
                start = bit
                while leading_zeros(_peek(data, bit)) > 56 and bit < 8 * data.size:
                    bit += 56
                bit += leading_zeros(_peek(data, bit)) + 1
                remainder = shift_right_unsigned(_peek(data, bit), 1) >> 63 - parameter
                folded = (bit - 1 - start) << parameter | remainder
                if folded >> 32 or bit > 8 * data.size:
                    return -1
                samples[at], at, bit = folded >> 1 ^ -(folded & 1), at + 1, bit + parameter
    return bit


@routine
def _restore(plane: Span, weights: Span, order: int, shift: int) -> None:
    """Adds its prediction to each residual. Each branch gets a loop with a constant order."""
    if order <= 4:
        _predict(plane, weights, order, 4, shift)
    elif order <= 8:
        _predict(plane, weights, order, 8, shift)
    elif order <= 12:
        _predict(plane, weights, order, 12, shift)
    else:
        _predict(plane, weights, order, order, shift)


@inline
def _predict(plane: Span, weights: Span, order: int, taps: int, shift: int) -> None:
    """Each sample adds its share to the sums of those to come, so the next waits for one term."""
    sums, first = view(stack_bytes(8 * 33), np.int64), HISTORY + order
    for ahead in range(taps + 1):
        total = 0
        for tap in range(ahead, taps):
            total += weights[tap] * plane[first - 1 - tap + ahead]
        sums[ahead] = total
    for index in range(first, plane.size):
        plane[index] = sample = plane[index] + (sums[0] >> (shift & 31))
        for tap in range(taps):
            sums[tap] = sums[tap + 1] + weights[tap] * sample
