"""Signs of damage in a scan's data, other than a code that does not exist.

JPEG has no checksum. Damage puts the decoder out of step, so that blocks and data no longer end
together. But writers also leave stray bytes before a marker, and those harm no pixel.
"""

from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Span, load_big_endian

HARMLESS, DOUBTFUL, HARMFUL = range(3)

_FLUSHED_BITS = 72  # what an encoder in a camera may write out with its last word
_SECTOR = 504  # bytes of a disk's, less any that unstuffing takes
# A sector holds a pair of probes. With a spacing that is no power of two, LLVM may count the loop's
# turns by a 128-bit division, whose routine the process lacks.
_PAIR_SPACING, _PROBE_GAP = 256, 128


@routine
def surplus(stream: Span, bit: int, end_bit: int) -> int:
    """Judges the data that is left between a segment's last block and its end."""
    if end_bit - bit < _FLUSHED_BITS:
        return HARMLESS
    padding, first = (1 << (-bit & 7)) - 1, (bit + 7) >> 3
    if stream[bit >> 3] & padding != padding:  # an encoder fills its last byte with ones
        return HARMFUL
    if first >= 8 and load_big_endian(stream, first - 8) == 0:  # the last blocks came from zeros
        return HARMFUL
    for index in range(first, end_bit >> 3):
        if stream[index]:
            return DOUBTFUL
    return HARMLESS


@inline
def has_blank_run(stream: Span) -> bool:
    """Whether there may be a zeroed sector. Zeros are valid codes, so decoding meets no fault."""
    found = False
    for index in range(0, stream.size - _PROBE_GAP - 7, _PAIR_SPACING):
        words = load_big_endian(stream, index) | load_big_endian(stream, index + _PROBE_GAP)
        found |= words == 0
    return found


@routine
def is_blanked(stream: Span) -> bool:
    """Whether there is a sector of zeros for certain. This reads every byte."""
    zeros = index = 0
    while index < stream.size and zeros < _SECTOR:
        zeros, index = 0 if stream[index] else zeros + 1, index + 1
    return zeros == _SECTOR
