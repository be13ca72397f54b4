"""The structure of a JPEG file: its segments, its frame and its scans."""

import re
import struct
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from stoker._formats.images.model import CutShortError
from stoker._formats.images.tags import EXIF_PREFIX, exif_orientation

END_MARKER = b"\xff\xd9"
FIRST_RESTART = 0xD0
RESTART_MARKER = re.compile(rb"\xff[\xd0-\xd7]")

_END, _SCAN, _RESTART_INTERVAL, _EXIF, _ADOBE = 0xD9, 0xDA, 0xDD, 0xE1, 0xEE
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_ANY_MARKER = re.compile(rb"\xff[^\x00\xff]")
_SEGMENT_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")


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
            for place in product(body[1:-3:2], range(first, last + 1)):
                is_in_turn &= lacking.get(place, 0) == approximation >> 4
                lacking[place] = approximation & 0x0F
    is_complete = is_in_turn and [*lacking.values()].count(0) >= 64 * frame.components
    return Scans(spans[-1][0], stop_at, is_terminated, is_complete, tuple(spans))
