"""Reading a scan's bits.

The scan is first copied without its stuffed zeros and restart markers, so that reading needs no
checks. A reader keeps its bits at the top of one register, and tops it up without a branch. The
position is checked once for each MCU, and the copy is padded by more than an MCU can consume.
"""

from stoker._kernels import simd
from stoker._kernels.compiling import inline, routine
from stoker._kernels.jpeg.header import MOST_BLOCKS_IN_MCU
from stoker._kernels.native import Span, load_big_endian, shift_left, shift_right_unsigned

PADDING = MOST_BLOCKS_IN_MCU * 64 * 4 + 64
NO_MARKER = -1
_FIRST_RESTART = 0xD0

Bits = tuple[int, int, int]  # the register, how many of its bits count, and the next byte to load


@routine
def unstuff(stream: Span, segments: Span, data: Span, start: int) -> tuple[int, int, int]:
    """Copies a scan, and notes where each run of MCUs between restart markers begins and ends.

    Returns the number of those segments, the marker that ends the scan, and where that marker is.
    """
    size = count = segments[0] = 0
    marker = NO_MARKER
    while start < data.size:
        if start + 32 <= data.size:
            chunk = simd.load(data, start, 32)
            simd.store(stream, size, chunk)
            clean = simd.find(chunk, 0xFF)
            if clean == 32:  # as a branch, so that the next load does not wait for the search
                start, size = start + 32, size + 32
                continue
            start, size = start + clean, size + clean
        byte = stream[size] = data[start]
        start += 1
        if byte != 0xFF:
            size += 1
            continue
        while start < data.size and data[start] == 0xFF:
            start += 1
        if start == data.size:
            break
        code = data[start]
        start += 1
        if code == 0:
            size += 1
        elif code == _FIRST_RESTART + (count & 7) and count + 2 < segments.size:
            count += 1
            segments[count] = size
        else:
            marker = code
            break
    segments[count + 1] = size
    for index in range(size, size + PADDING):
        stream[index] = 0
    return count + 1, marker, start - 2


@inline
def opened(stream: Span, bit: int) -> Bits:
    byte, used = bit >> 3, bit & 7
    return shift_left(load_big_endian(stream, byte), used), 56 - used, byte + 7


@inline
def position(state: Bits) -> int:
    return 8 * state[2] - state[1]


@inline
def refilled(stream: Span, state: Bits) -> Bits:
    """Afterwards 56 bits may be consumed, and all 64 may be looked at."""
    bits, count, byte = state
    bits |= shift_right_unsigned(load_big_endian(stream, byte), count)
    return bits, count | 56, byte + ((count ^ 63) >> 3)


@inline
def consumed(state: Bits, count: int) -> Bits:
    return shift_left(state[0], count), state[1] - count, state[2]


@inline
def leading(bits: int, count: int) -> int:
    """The top `count` bits, which may be none."""
    return shift_right_unsigned(shift_right_unsigned(bits, 1), 63 - count)
