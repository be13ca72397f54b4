"""Ogg, which holds sound and video alike."""

import re
import zlib
from typing import IO, NamedTuple

_MARK = b"OggS\0"
_FIRST, _LAST = 2, 4  # a page's flags
_CHECKSUM = slice(22, 26)
_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_TAG = re.compile(rb"TAG|ID3|APETAGEX")
_LONGEST_PAGE = 27 + 255 + 255 * 255


def has_last_page(file: IO[bytes], size: int) -> bool:
    """Whether a whole page that ends its stream lies near the end of the file."""
    file.seek(max(size - 2 * _LONGEST_PAGE, 0))
    tail = file.read()
    place = len(tail)
    while (place := tail.rfind(_MARK, 0, place)) >= 0:
        page = tail[place:]
        is_last = len(page) > 27 and page[5] & _LAST
        if is_last and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]]):
            return True
    return False


class Link(NamedTuple):
    """One of the files in a chain."""

    start: int
    end: int
    unflagged: int | None = None  # where its last page begins, if that lacks the end flag


def links(file: IO[bytes], size: int) -> list[Link]:
    """Raises ValueError if one ends within a packet. Some programs never flag the last page."""
    found: list[Link] = []
    place, was_first, is_closed = 0, False, True
    while place < size:
        file.seek(place)
        page = file.read(27 + 255)
        if not page.startswith(_MARK):
            if not found or not (found[-1].unflagged is None or _TAG.match(page)):
                raise ValueError("the file is damaged or cut short: it has no last page")
            rest = page + file.read()
            place += at if (at := rest.find(_MARK + b"\2")) > 0 else len(rest)
            continue
        lacing = page[27 : 27 + page[26]] if len(page) > 26 else b""
        if len(page) < 27 or (end := place + 27 + page[26] + sum(lacing)) > size:
            raise _cut()
        is_first, is_flagged = bool(page[5] & _FIRST), bool(page[5] & _LAST)
        if not found or (is_first and not was_first):  # each track has a first page
            if not is_closed:
                raise _cut()
            found.append(Link(place, end))
        found[-1] = Link(found[-1].start, end, None if is_flagged else place)
        place, was_first, is_closed = end, is_first, is_flagged or lacing[-1:] != b"\xff"
    if not is_closed:
        raise _cut()
    return found


def read_link(file: IO[bytes], link: Link) -> bytes:
    """Returns a link with its last page flagged, without which libsndfile refuses Opus."""
    file.seek(link.start)
    contents = file.read(link.end - link.start)
    if link.unflagged is None:
        return contents
    page = bytearray(contents[link.unflagged - link.start :])
    if page[_CHECKSUM] != _checksum(page):
        raise _cut()
    page[5] |= _LAST
    page[_CHECKSUM] = _checksum(page)
    return contents[: -len(page)] + page


def _checksum(page: bytearray) -> bytes:
    """Ogg's CRC is zlib's with the bits in the other order, and neither end inverted."""
    blanked = page[: _CHECKSUM.start] + bytes(4) + page[_CHECKSUM.stop :]
    reflected = zlib.crc32(blanked.translate(_REVERSED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return reflected.to_bytes(4).translate(_REVERSED)


def _cut() -> ValueError:
    return ValueError("the file is cut short: it has no last page")
