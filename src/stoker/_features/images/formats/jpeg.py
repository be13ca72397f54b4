"""JPEG of every kind that libjpeg-turbo reads: its segments, and decoding it."""

import hashlib
import re
import struct
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._features.images.formats import colour
from stoker._features.images.formats.model import (
    CutShortError,
    DamageError,
    Header,
    Luma,
    MissingPixelsError,
    PixelRequest,
    Raster,
    decode_whole,
    require_imagecodecs,
)
from stoker._features.images.formats.tags import EXIF_PREFIX, exif_orientation

END_MARKER = b"\xff\xd9"
FIRST_RESTART = 0xD0
RESTART_MARKER = re.compile(rb"\xff[\xd0-\xd7]")

_END, _SCAN, _RESTART_INTERVAL, _EXIF, _ADOBE = 0xD9, 0xDA, 0xDD, 0xE1, 0xEE
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_ANY_MARKER = re.compile(rb"\xff[^\x00\xff]")
_SEGMENT_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")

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


class Frame(NamedTuple):
    marker: int
    bits: int
    height: int
    width: int
    components: int

    @property
    def is_progressive(self) -> bool:
        return self.marker & 3 == 2

    @property
    def is_lossless(self) -> bool:
        return self.marker & 3 == 3

    @property
    def is_arithmetic(self) -> bool:
        return bool(self.marker & 8)


class Preamble(NamedTuple):
    """What a file says before its first scan."""

    frame: Frame
    orientation: int
    is_adobe: bool
    has_restarts: bool
    is_single_scan: bool
    end: int  # where the first scan's data starts


class Scans(NamedTuple):
    last_start: int  # of the last scan's data
    end: int  # of the image's data, without the end marker
    is_terminated: bool
    is_complete: bool  # whether the scans' headers promise every bit of every coefficient, in turn
    spans: tuple[tuple[int, int], ...]  # where each scan's data starts and ends


def _segments(file: bytes) -> Iterator[tuple[int, bytes, int]]:
    """Yields each segment's marker, body and end. Like libjpeg, skips whatever lies between."""
    end = 2
    while found := _SEGMENT_MARKER.search(file, end):
        marker, start = file[found.end() - 1], found.end()
        if marker == _END:
            yield marker, b"", start
            return
        end = start + max(struct.unpack_from(">H", file, start)[0], 2)
        if end > len(file):
            raise CutShortError
        yield marker, file[start + 2 : end], end


def read_preamble(file: bytes) -> Preamble:
    frame = orientation = None
    is_adobe = has_restarts = False
    for marker, body, end in _segments(file):
        if marker in _FRAMES and frame is None:
            frame = Frame(marker, *struct.unpack_from(">BHHB", body))
        elif marker == _EXIF and orientation is None and body.startswith(EXIF_PREFIX):
            orientation = exif_orientation(body)
        elif marker == _ADOBE and body.startswith(b"Adobe"):
            is_adobe = True
        elif marker == _RESTART_INTERVAL:
            has_restarts = any(body)
        elif marker in (_SCAN, _END):
            if frame is None or not body:
                raise ValueError("it holds no image")
            is_single_scan = body[0] == frame.components and not frame.is_progressive
            return Preamble(frame, orientation or 1, is_adobe, has_restarts, is_single_scan, end)
    raise CutShortError


def read_scans(file: bytes, preamble: Preamble) -> Scans:
    start = preamble.end
    if preamble.is_single_scan:
        # Damage can forge a marker. It ends the data, and what follows is not to be parsed.
        stop = (_SEGMENT_MARKER if preamble.has_restarts else _ANY_MARKER).search(file, start)
        if stop is None:
            return Scans(start, len(file), False, True, ((start, len(file)),))
        end = stop.start()
        return Scans(start, end, file.find(END_MARKER, end) >= 0, True, ((start, end),))

    frame, spans, is_in_turn, is_terminated, stop_at = preamble.frame, [], True, False, len(file)
    lacking: dict[tuple[int, int], int] = {}  # the low bits that each coefficient has yet to get
    for marker, body, end in _segments(file):
        if marker == _END:
            is_terminated, stop_at = True, end - len(END_MARKER)
        elif marker == _SCAN:
            stop = _SEGMENT_MARKER.search(file, end)
            spans.append((end, stop.start() if stop else len(file)))
            first, last, approximation = body[-3:] if frame.is_progressive else (0, 63, 0)
            for coefficient in product(body[1:-3:2], range(first, last + 1)):
                is_in_turn &= lacking.get(coefficient, 0) == approximation >> 4
                lacking[coefficient] = approximation & 0x0F
    is_complete = is_in_turn and [*lacking.values()].count(0) >= 64 * frame.components
    return Scans(spans[-1][0], stop_at, is_terminated, is_complete, tuple(spans))


def read_header(file: bytes) -> Header:
    preamble = read_preamble(file)
    frame = preamble.frame
    return Header(frame.height, frame.width, frame.components, preamble.orientation)


def decode(file: bytes, request: PixelRequest) -> Raster:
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
        return decode_whole(stream, mode, frame.height, frame.width, "jpeg", mode, "")
    codecs = require_imagecodecs(f"{frame.bits}-bit JPEG")
    space = "GRAYSCALE" if mode == "L" else mode
    return np.atleast_3d(codecs.jpeg8_decode(stream, outcolorspace=space))


def _has_every_pixel(data: bytes, frame: Frame, scans: Scans) -> bool:
    """Whether data with no end marker is whole, which it is if no continuation changes a pixel.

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
    """Returns a sign that the data is damaged, or None.

    Damage usually puts the decoder out of step, so that pixels and data do not end together. Data
    that is left over can be seen cheaply only where libjpeg delivers rows as it arrives.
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
    """Whether the data reaches the last pixel. For speed, it decodes at an eighth of the size."""
    mode = "CMYK" if frame.components == 4 else "L"
    height, width = -(-frame.height // 8), -(-frame.width // 8)
    try:
        decode_whole(data, mode, height, width, "jpeg", mode, "", 8, 0)
    except MissingPixelsError:
        return False
    return True
