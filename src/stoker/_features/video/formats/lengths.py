"""What a container says of its own length. FFmpeg would take a cut file for a shorter one."""

import re
import zlib
from typing import IO, NamedTuple

_OGG_CAPTURE = b"OggS\0"
_FIRST, _LAST = 2, 4  # a page's flags
_CHECKSUM = slice(22, 26)
_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_TAG = re.compile(rb"TAG|ID3|APETAGEX")
_LONGEST_PAGE = 27 + 255 + 255 * 255

_MOST_BOXES = 100_000
_FIRST_BOXES = b"ftyp", b"moov", b"mdat", b"wide", b"free"
_ASF = bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c")
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
# MPEG-TS is a series of packets of one size, each with a sync byte at this offset.
_TRANSPORT_PACKETS, _SYNC_BYTE = ((188, 0), (192, 4), (204, 0)), b"G"
# The planes besides luma, and the pixels across and down that share each of their samples.
_Y4M_CHROMA = {
    b"mono": (0, 1, 1),
    b"411": (2, 4, 1),
    b"420": (2, 2, 2),
    b"422": (2, 2, 1),
    b"444alpha": (3, 1, 1),
    b"444": (2, 1, 1),
}
_Y4M_COLOURS = re.compile(rb"(%b)p?(\d+)?" % b"|".join(_Y4M_CHROMA))  # and bits, if over 8


def has_last_page(file: IO[bytes], size: int) -> bool:
    """Whether a whole page that ends its stream lies near the end of the file."""
    file.seek(max(size - 2 * _LONGEST_PAGE, 0))
    tail = file.read()
    offset = len(tail)
    while (offset := tail.rfind(_OGG_CAPTURE, 0, offset)) >= 0:
        page = tail[offset:]
        is_last = len(page) > 27 and page[5] & _LAST
        if is_last and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]]):
            return True
    return False


class Link(NamedTuple):
    """One of the Ogg files in a chain."""

    start: int
    end: int
    unflagged: int | None = None  # where its last page begins, if that lacks the end flag


def ogg_links(file: IO[bytes], size: int) -> list[Link]:
    """Returns the links of an Ogg file. Raises ValueError if one ends within a packet.

    Some programs never flag the last page, so a missing flag alone is no fault.
    """
    found: list[Link] = []
    offset, was_first, is_closed = 0, False, True
    while offset < size:
        file.seek(offset)
        page = file.read(27 + 255)
        if not page.startswith(_OGG_CAPTURE):
            if not found or not (found[-1].unflagged is None or _TAG.match(page)):
                raise ValueError("the file is damaged or cut short: it has no last page")
            rest = page + file.read()
            offset += at if (at := rest.find(_OGG_CAPTURE + b"\2")) > 0 else len(rest)
            continue
        lacing = page[27 : 27 + page[26]] if len(page) > 26 else b""
        if len(page) < 27 or (end := offset + 27 + page[26] + sum(lacing)) > size:
            raise _cut()
        is_first, is_flagged = bool(page[5] & _FIRST), bool(page[5] & _LAST)
        if not found or (is_first and not was_first):  # each track has a first page
            if not is_closed:
                raise _cut()
            found.append(Link(offset, end))
        found[-1] = Link(found[-1].start, end, None if is_flagged else offset)
        offset, was_first, is_closed = end, is_first, is_flagged or lacing[-1:] != b"\xff"
    if not is_closed:
        raise _cut()
    return found


def read_ogg_link(file: IO[bytes], link: Link) -> bytes:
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
    """Returns a page's CRC, which is zlib's with the bits reversed and neither end inverted."""
    blanked = page[: _CHECKSUM.start] + bytes(4) + page[_CHECKSUM.stop :]
    reflected = zlib.crc32(blanked.translate(_REVERSED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return reflected.to_bytes(4).translate(_REVERSED)


def _cut() -> ValueError:
    return ValueError("the file is cut short: it has no last page")


def least_size(file: IO[bytes], size: int) -> int:
    """The bytes that a file of this size must have, going by its framing; zero if it has none."""
    head = file.read(1024)
    if head[:4] == b"RIFF" and head[8:12] == b"AVI ":
        length = int.from_bytes(head[4:8], "little")
        return 0 if length == 0xFFFFFFFF else 8 + length
    if head[:4] == b"\x1a\x45\xdf\xa3":
        segment = _matroska_end(head, 4)
        is_segment = head[segment : segment + 4] == b"\x18\x53\x80\x67"
        return _matroska_end(head, segment + 4) if is_segment else 0
    if head[4:8] in _FIRST_BOXES:
        return _end_of_boxes(file, size)
    if head.startswith(_ASF) and (at := head.find(_ASF_PROPERTIES)) >= 0:
        is_broadcast = any(byte & 1 for byte in head[at + 88 : at + 89])
        return 0 if is_broadcast else int.from_bytes(head[at + 40 : at + 48], "little")
    if head.startswith((b"GIF87a", b"GIF89a")):
        return _end_of_gif(file, size)
    if head.startswith(b"YUV4MPEG2 "):
        return _end_of_y4m(file, head, size)
    if head.startswith(b"OggS"):
        return 0 if has_last_page(file, size) else size + 1
    for packet, first in _TRANSPORT_PACKETS:
        if head[first::packet][:4] == _SYNC_BYTE * 4:
            return size + -size % packet
    return 0


def is_joined_at(file: IO[bytes], end: int) -> bool:
    """Whether another file of the same kind begins at `end`, as `cat` leaves it."""
    file.seek(0)
    first = file.read(12)
    file.seek(end)
    later = file.read(12)
    if first[4:8] in _FIRST_BOXES:
        return later[4:8] == b"ftyp"
    return later[:4] == first[:4] and (first[:4] != b"RIFF" or later[8:] == first[8:])


def _matroska_end(head: bytes, at: int) -> int:
    """Returns the end of the element whose length is written at `at`; zero if it is left open."""
    width = 9 - int.from_bytes(head[at : at + 1]).bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[at : at + width]) & unknown
    return 0 if length == unknown else at + width + length


def _end_of_gif(file: IO[bytes], size: int) -> int:
    """Returns the size that a GIF needs. It may lack its trailer, as some writers leave it."""

    def palette_size(flags_at: int) -> int:
        file.seek(flags_at)
        flags = int.from_bytes(file.read(1))
        return 6 << (flags & 7) if flags & 0x80 else 0

    at = 13 + palette_size(10)
    while at < size:
        file.seek(at)
        if (kind := file.read(1)) not in (b"!", b","):
            return 0
        at += 2 if kind == b"!" else 11 + palette_size(at + 9)
        file.seek(at)
        while length := int.from_bytes(file.read(1)):
            at += 1 + length
            file.read(length)
        at += 1
    return at


def _end_of_y4m(file: IO[bytes], head: bytes, size: int) -> int:
    """Returns the size that a Y4M file needs for whole frames.

    Each frame is a line of text and then planes, whose size the file's first line gives.
    """
    line = head.partition(b"\n")[0]
    fields = {field[:1]: field[1:] for field in line.split()[1:]}
    kind = _Y4M_COLOURS.match(fields.get(b"C", b"420"))
    if not (kind and fields.get(b"W", b"").isdigit() and fields.get(b"H", b"").isdigit()):
        return 0
    width, height = int(fields[b"W"]), int(fields[b"H"])
    planes, across, down = _Y4M_CHROMA[kind[1]]
    samples = width * height + planes * -(-width // across) * -(-height // down)
    at = len(line) + 1
    file.seek(at)
    frame = len(file.readline(256)) + samples * (2 if kind[2] else 1)
    return size + -(size - at) % max(frame, 1)


def _end_of_boxes(file: IO[bytes], size: int) -> int:
    """Returns where the first of joined MP4s ends, or where a cut box should; otherwise zero."""
    start, seen = 0, set[bytes]()
    for _ in range(_MOST_BOXES):
        file.seek(start)
        head = file.read(16)
        length = int.from_bytes(head[8:] if head[:4] == b"\0\0\0\1" else head[:4])
        if len(head) < 8 or length < 8:
            break
        if head[4:8] == b"ftyp" and seen >= {b"moov", b"mdat"}:
            return start
        seen.add(head[4:8])
        if start + length > size:  # phones append data of their own, which is no box
            return start + length if head[4:8] in (b"mdat", b"moov", b"moof") else 0
        start += length
    return 0
