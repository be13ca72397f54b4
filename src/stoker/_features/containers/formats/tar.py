"""Lists the files in a tar archive: V7, ustar, GNU or pax.

Python's `tarfile` takes many times as long, and takes a damaged header for the archive's end.
"""

import os
import tarfile
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple, cast

from stoker._features.containers.formats.archives import Scattered, read_at, reporting
from stoker._io.index_cache import Report
from stoker._util.threads import check_wanted

BLOCK = 512
_ZEROS = bytes(BLOCK)
_LONGEST_EXTENSION = 16 << 20
_FILES, _HARD_LINK, _SPARSE = b"0\x007S", ord("1"), ord("S")
_WITHOUT_DATA = b"123456"  # links, devices, folders and pipes, whatever size they state
_GNU_FIELDS = {ord("L"): b"path", ord("K"): b"linkpath"}
_PAX = b"xX"
_CHUNK = 1 << 20


class Member(NamedTuple):
    name: str
    start: int
    size: int
    sparse_header: int = -1  # if it is stored without its holes: where its first header is


def _number(field: bytes) -> int:
    if field[0] == 0x80:  # too large for octal digits
        return int.from_bytes(field[1:])
    return int(field.partition(b"\0")[0].strip() or b"0", 8)


def _text(field: bytes) -> bytes:
    return field.partition(b"\0")[0]


def is_header(block: bytes) -> bool:
    try:
        stated = _number(block[148:156]) - 8 * ord(" ") if len(block) == BLOCK else -1
    except ValueError:
        return False
    rest = block[:148] + block[156:]
    # Adler-32 begins with 1 + the sum of the bytes, modulo a prime, and is far faster than `sum`.
    if stated > 0 and (stated + 1) % 65521 == zlib.adler32(rest) & 0xFFFF:
        return True
    return stated > 0 and stated == sum(memoryview(rest).cast("b"))  # as some old tools add up


def is_header_for(block: bytes, size: int) -> bool:
    # A size of 8 GiB or more may be in an extension instead.
    return is_header(block) and (size >> 33 > 0 or _number(block[124:136]) == size)


def has_member(file: BinaryIO, start: int, size: int) -> bool:
    """Whether a header for that many bytes comes right before `start`."""
    return is_header_for(read_at(file, start - BLOCK, BLOCK), size)


def is_long_name(file: BinaryIO, start: int) -> bool:
    """Whether the bytes at `start` are GNU's extension with the next member's name."""
    header = read_at(file, start - BLOCK, BLOCK)
    return is_header(header) and _GNU_FIELDS.get(header[156]) == b"path"


def members(file: BinaryIO, archive_size: int, report: Report) -> Iterator[Member]:
    """Yields regular files, and hard links to them. Archives that were joined are read through."""
    for member in _stored_members(file, archive_size, report):
        if member.sparse_header >= 0:
            raise Scattered(f"{member.name} is stored sparse, which an index file cannot describe")
        yield member


def members_between(file: BinaryIO, archive_size: int, start: int, end: int) -> Iterator[Member]:
    """Yields the members whose headers lie in a range, which must begin with one."""
    return _stored_members(file, archive_size, lambda _: check_wanted(), start, end)


def without_holes(file: BinaryIO, archive_size: int, report: Report) -> Iterator[bytes]:
    """Yields the bytes of an archive with the same members, each in one piece."""
    for name, start, size, sparse_header in _stored_members(file, archive_size, report):
        header, source = tarfile.TarInfo(name), file
        try:
            file.seek(start if sparse_header < 0 else sparse_header)
            if sparse_header >= 0:  # GNU has four ways to describe holes, and `tarfile` knows all
                archive = tarfile.TarFile(fileobj=file)
                if (stored := archive.next()) is None:
                    raise ValueError("its header is damaged")
                _check_pieces(stored, start + size)
                source, size = cast(BinaryIO, archive.extractfile(stored)), stored.size
            header.size = size
            yield header.tobuf(tarfile.GNU_FORMAT)
            for done in range(0, size, _CHUNK):
                yield source.read(min(size - done, _CHUNK))
                report(start / archive_size)
        except (tarfile.TarError, ValueError, LookupError, OverflowError) as error:
            raise ValueError(f"the holes of {name} are described wrongly: {error}") from None
        yield bytes(-size % BLOCK)
    yield _ZEROS


def _check_pieces(stored: tarfile.TarInfo, end: int) -> None:
    """Refuses a sparse member whose pieces do not fit, since `tarfile` would read past it."""
    pieces = [piece for piece in cast(Any, stored.sparse) or () if piece[1]]
    edges = [0, *(edge for at, size in pieces for edge in (at, at + size)), stored.size]
    stated_end = stored.offset_data + sum(size for _, size in pieces)
    if stored.sparse is None or not stored.isreg() or edges != sorted(edges) or stated_end != end:
        raise ValueError("its pieces do not fit")


def _stored_members(
    file: BinaryIO, archive_size: int, report: Report, at: int = 0, end: int | None = None
) -> Iterator[Member]:
    note, is_ended = reporting(report, archive_size), False
    extended: dict[bytes, bytes] = {}
    extents: dict[bytes, tuple[int, int, int]] = {}
    first_header = 0
    while at < archive_size:
        if end is not None and at >= end:
            return
        note(at)
        header, start = read_at(file, at, BLOCK), at + BLOCK
        if header == _ZEROS:
            at, is_ended = start, True
            continue
        if not is_header(header):
            if is_ended and not header.strip(b"\0"):
                break
            fault = "cut short" if len(header) < BLOCK else "damaged"
            raise ValueError(f"the header at byte {at} is {fault}")
        kind, is_ended, first_header = header[156], False, first_header if extended else at
        name = extended.get(b"GNU.sparse.name") or extended.get(b"path") or _name(header)
        size = 0 if kind in _WITHOUT_DATA else _number(header[124:136])
        if kind in _FILES and b"size" in extended:
            size = int(extended[b"size"])
        has_more_holes = kind == _SPARSE and header[482] != 0
        while has_more_holes:
            has_more_holes, start = any(file.read(BLOCK)[504:505]), start + BLOCK
        if not 0 <= size <= archive_size - start:
            raise ValueError(f"it is cut short in {os.fsdecode(name)}, at byte {start}")
        at = start + size + -size % BLOCK
        if kind in _GNU_FIELDS or kind in _PAX:
            text = file.read(min(size, _LONGEST_EXTENSION))
            extended |= _pax(text, start) if kind in _PAX else {_GNU_FIELDS[kind]: _text(text)}
            continue
        extent = None
        if kind in _FILES and not name.endswith(b"/"):
            is_sparse = kind == _SPARSE or any(key.startswith(b"GNU.sparse") for key in extended)
            extent = start, size, first_header if is_sparse else -1
        elif kind == _HARD_LINK:
            extent = extents.get(extended.get(b"linkpath") or _text(header[157:257]))
        if extent is not None:
            extents[name] = extent
            yield Member(os.fsdecode(name), *extent)
        extended = {}
    if not is_ended:
        raise ValueError(f"it is cut short: there is no end marker at byte {at}")


def _name(header: bytes) -> bytes:
    name = _text(header[:100])
    has_prefix = header[345] != 0 and header[257:263] == b"ustar\0"
    return _text(header[345:500]) + b"/" + name if has_prefix else name


def _pax(text: bytes, start: int) -> dict[bytes, bytes]:
    """Parses a pax header. A field is "length key=value" and a newline; the length counts all."""
    fields, at = {}, 0
    while at < len(text) and text[at] != 0:
        digits = text[at : at + 20].partition(b" ")[0]
        end = at + int(digits) if digits.isdigit() else at
        if end <= at + len(digits) or text[end - 1 : end] != b"\n":
            raise ValueError(f"the extended header at byte {start} is damaged")
        key, _, fields[key] = text[at + len(digits) + 1 : end - 1].partition(b"=")
        at = end
    return fields
