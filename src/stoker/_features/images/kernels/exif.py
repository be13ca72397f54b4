"""Reads EXIF's orientation from bytes that cannot be trusted."""

from stoker._jit.bits import number
from stoker._jit.compiling import routine
from stoker._jit.dialect import Span, part

EXIF_PREFIX = int.from_bytes(b"Exif\0\0")
_INTEL, _MOTOROLA = int.from_bytes(b"II*\0"), int.from_bytes(b"MM\0*")
_ORIENTATION_TAG, _SHORT, _LONG = 0x0112, 3, 4


@routine
def exif_orientation(tiff: Span) -> int:
    """EXIF's orientation, or 1 if it is absent or malformed."""
    while number(tiff, 0, 6, True) == EXIF_PREFIX:  # some editors write it twice
        tiff = part(tiff, 6, tiff.size - 6)
    magic = number(tiff, 0, 4, True)
    is_big_endian = magic == _MOTOROLA
    directory = number(tiff, 4, 4, is_big_endian)
    if magic not in (_INTEL, _MOTOROLA) or directory < 0:
        return 1
    for index in range(number(tiff, directory, 2, is_big_endian)):
        entry = directory + 2 + 12 * index
        if entry + 12 <= tiff.size and number(tiff, entry, 2, is_big_endian) == _ORIENTATION_TAG:
            kind = number(tiff, entry + 2, 2, is_big_endian)
            value = number(tiff, entry + 8, 2 if kind == _SHORT else 4, is_big_endian)
            return value if kind in (_SHORT, _LONG) and 1 <= value <= 8 else 1
    return 1
