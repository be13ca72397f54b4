"""JPEG of every kind that libjpeg-turbo reads."""

import hashlib
import re

import numpy as np

from stoker._core.arrays import Array
from stoker._formats.images import colour, libraries
from stoker._formats.images.jpeg_markers import (
    END_MARKER,
    FIRST_RESTART,
    RESTART_MARKER,
    Frame,
    Preamble,
    Scans,
    read_preamble,
    read_scans,
)
from stoker._formats.images.model import CutShortError, DamageError, Header, Luma, Raster, Request

SIGNATURE = re.compile(rb"\xff\xd8\xff")

_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
_CMYK_LUMA = Luma((19595, 38470, 7471), 0, 16)
_LOOKAHEAD = 8  # the most bytes that libjpeg reads beyond those that it needs
_MOST_STRAY_BYTES = 64  # before the end marker, besides zeros
_PADDED_RESTART = re.compile(rb"(?<!\xff)\xff++[\xd0-\xd7]")
_BLANK_SECTOR = re.compile(b"\0" * 512 + b"+")
_ZERO_PADDING = bytes(64)
# Continuations that differ from their first bits on. None holds a marker.
_NOISE = hashlib.shake_128(b"noise").digest(256).replace(b"\xff", b"")
_FILLERS = (
    b"\xff\x00" * 16,
    *(bytes([first]) + _NOISE[first:] for first in (0x2D, 0x5B, 0x76, 0x9A, 0xB5, 0xDB)),
)


def read_header(file: bytes) -> Header:
    preamble = read_preamble(file)
    frame = preamble.frame
    return Header(frame.height, frame.width, frame.components, preamble.orientation)


def decode(file: bytes, request: Request) -> Raster:
    preamble = read_preamble(file)
    frame, scans = preamble.frame, read_scans(file, preamble)
    if frame.components not in _MODES:
        raise ValueError(f"it has {frame.components} components, which is no known colour space")
    data = file[: scans.end].rstrip(b"\xff")
    if not scans.is_terminated and not _has_every_pixel(data, frame, scans):
        raise CutShortError
    takes_luma = request.is_grey and frame.components == 3 and not frame.is_lossless
    mode = "L" if takes_luma else _MODES[frame.components]
    samples = _decompress(data, frame, mode)
    if not request.accepts_damage and (sign := _damage(data, preamble, scans, samples, mode)):
        raise DamageError(sign)
    peak = colour.peak_of_bits(frame.bits)
    if frame.components == 4:
        inks = peak - samples if preamble.is_adobe else samples
        return Raster(colour.from_inks(inks, peak), peak, _CMYK_LUMA, is_lossy=True)
    return Raster(samples, peak, is_lossy=not frame.is_lossless)


def _decompress(data: bytes, frame: Frame, mode: str) -> Array:
    stream = data + END_MARKER
    if frame.bits == 8:
        return libraries.decode_whole(stream, mode, frame.height, frame.width, "jpeg", mode, "")
    codecs = libraries.require_imagecodecs(f"{frame.bits}-bit JPEG")
    space = "GRAYSCALE" if mode == "L" else mode
    return np.atleast_3d(codecs.jpeg8_decode(stream, outcolorspace=space))


def _has_every_pixel(data: bytes, frame: Frame, scans: Scans) -> bool:
    """For data with no end marker: it is whole if no continuation of it changes a pixel.

    libjpeg makes up for missing data, and neither library passes on its warning that it did.
    Arithmetic coding leaves out final zeros, so there even whole data may fail this test.
    """
    if not scans.is_complete:
        return False
    if data.endswith(_ZERO_PADDING):  # as an interrupted download leaves it
        data = data.rstrip(b"\0") + bytes(1)
    restarts = len(RESTART_MARKER.findall(data, scans.last_start))
    next_restart = bytes([0xFF, FIRST_RESTART + restarts % 8])
    mode = _MODES[frame.components]
    alone = _decompress(data, frame, mode)
    return all(
        np.array_equal(alone, _decompress(data + filler + next_restart + filler, frame, mode))
        for filler in _FILLERS
    )


def _damage(data: bytes, preamble: Preamble, scans: Scans, samples: Array, mode: str) -> str | None:
    """Damage usually puts the decoder out of step, so that pixels and data do not end together.

    Data that is left over can be seen cheaply only where libjpeg delivers rows as it arrives.
    """
    frame = preamble.frame
    if not scans.is_complete:
        return "some of its scans are missing"
    restarts = [[found[1] for found in RESTART_MARKER.findall(data, *span)] for span in scans.spans]
    if any(code != FIRST_RESTART + n % 8 for codes in restarts for n, code in enumerate(codes)):
        return "some of its restart markers are missing"
    if frame.is_arithmetic:  # which leaves out final zeros, so its data may end anywhere
        return None
    is_streamed = preamble.is_single_scan and frame.bits == 8 and not frame.is_lossless
    if is_streamed and not preamble.has_restarts:
        if scans.is_terminated and not _suffices(data + bytes(_LOOKAHEAD), frame):
            return "it ends before the last pixel"
    elif not np.array_equal(samples, _decompress(_continued(data, scans), frame, mode)):
        return "it ends before the last pixel"
    if is_streamed and _suffices(data.rstrip(b"\0")[:-_MOST_STRAY_BYTES], frame):
        return "it goes on after the last pixel"

    def is_read(at: int) -> bool:
        changed = data[:at] + _NOISE[:_LOOKAHEAD] + data[at + _LOOKAHEAD :]
        return not np.array_equal(samples, _decompress(changed, frame, mode))

    # Zeros are valid codes. Those of a flat area are read, and so is all that follows them.
    for start, end in scans.spans:
        refines_dc = data[start - 3] == 0 and data[start - 1] >> 4  # which may show in no pixel
        if not refines_dc and (blank := _BLANK_SECTOR.search(data, start, end)):
            restart = RESTART_MARKER.search(data, blank.end(), end)
            last = (restart.start() if restart else end) - _MOST_STRAY_BYTES
            if is_read(blank.start() + _LOOKAHEAD) and not is_read(last):
                return "a part of it is zeroed"
    return None


def _continued(data: bytes, scans: Scans) -> bytes:
    """The data with noise after each scan and restart interval, which whole data never reaches."""
    filler, pieces, done = _NOISE[:32], [], 0
    for start, end in scans.spans:
        scan = data[start:end].rstrip(b"\xff")
        scan, count = _PADDED_RESTART.subn(lambda found: filler + found[0], scan)
        pieces += [data[done:start], scan, filler, bytes([0xFF, FIRST_RESTART + count % 8]), filler]
        done = end
    return b"".join([*pieces, data[done:]])


def _suffices(data: bytes, frame: Frame) -> bool:
    """Decodes at an eighth of the size, which costs little more than reading the data."""
    mode = "CMYK" if frame.components == 4 else "L"
    height, width = -(-frame.height // 8), -(-frame.width // 8)
    try:
        libraries.decode_whole(data, mode, height, width, "jpeg", mode, "", 8, 0)
    except libraries.MissingPixelsError:
        return False
    return True
