"""Opening, reading and listing local files and remote objects alike."""

import glob
import io
import os
import re
import stat
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any
from urllib.parse import quote

import numpy as np

from stoker._core.arrays import Array
from stoker._io.storage import remote
from stoker._io.storage.clients import NoRangesError, ResponsePart
from stoker._io.storage.locations import WEB_SCHEMES, Status, Url, is_url, join
from stoker._util.redaction import redacted

_REMOTE_BUFFER = 4 << 20

_CHOICE = r"(?:[^{},]|\{[^{}]*\})*"  # which may have braces of its own
_BRACES = re.compile(rf"\{{(?:(\d+)\.\.(\d+)|({_CHOICE}(?:,{_CHOICE})+))\}}")
_MOST_NAMES = 10_000_000


class RangedFile(io.RawIOBase):
    """A seekable file whose bytes come from `read_range`, which gets an offset and a size.

    Unless the size is zero, they lie within the file. It may give fewer bytes, but at least one.
    """

    def __init__(self, read_range: Callable[[int, int], Array], size: int, name: str = "") -> None:
        self.name, self._read_range, self._size, self._offset = name, read_range, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._offset = offset + (0, self._offset, self._size)[whence]
        return self._offset

    def readinto(self, buffer: Any, /) -> int:
        size = max(min(len(buffer), self._size - self._offset), 0)
        contents = self._read_range(self._offset, size)
        buffer[: len(contents)] = contents.data
        self._offset += len(contents)
        return len(contents)

    def readall(self) -> bytes:
        contents = bytearray(max(self._size - self._offset, 0))
        rest = memoryview(contents)
        while rest and (count := self.readinto(rest)):
            rest = rest[count:]
        return bytes(contents)


def status(location: str) -> Status:
    if is_url(location):
        return remote.status(location)
    facts = os.stat(location)
    if not stat.S_ISREG(facts.st_mode):
        raise OSError(f"{location} is not a regular file")
    # Copying tools keep a file's mtime, but cannot keep its ctime.
    return Status(facts.st_size, f"{facts.st_mtime_ns} {facts.st_ctime_ns}", facts.st_mtime_ns)


def require_unchanged(location: str, expected: Status) -> None:
    """Raises OSError if a local file's size or time has changed.

    A new owner, mode or link is no change. Each read of a remote object checks for itself.
    """
    if is_url(location):
        return
    if (now := status(location)).size != expected.size:
        raise OSError(
            f"{location} had {expected.size} bytes when it was opened, and now has {now.size}"
        )
    if now.modified != expected.modified:
        raise remote.changed(location)


def is_file(location: str) -> bool:
    if not is_url(location):
        return os.path.isfile(location)
    try:
        remote.status(location)
    except FileNotFoundError:
        return False
    return True


def list_files(folder: str) -> list[str]:
    """Returns the files at any depth below a folder, sorted, as relative names with slashes."""
    if is_url(folder):
        return remote.list_files(folder)

    def refuse(error: OSError) -> None:
        raise error

    return sorted(
        os.path.relpath(os.path.join(parent, name), folder).replace(os.sep, "/")
        for parent, _, names in os.walk(folder, onerror=refuse)
        for name in names
    )


def read(location: str) -> bytes:
    if is_url(location):
        return remote.read(location).tobytes()
    with open(location, "rb") as file:
        return file.read()


def read_range(location: str, start: int, size: int, expected: Status) -> Array:
    """Returns exactly that range of the file that `expected` describes."""
    if not 0 <= start <= start + size <= expected.size:
        raise OSError(
            f"{redacted(location)} is cut short: it ends at byte {expected.size} of {start + size}"
        )
    if is_url(location):
        return remote.read_range(location, start, size, expected)
    require_unchanged(location, expected)
    contents = np.empty(size, np.uint8)
    with open(location, "rb") as file:
        file.seek(start)
        if file.readinto(contents.data) != size:
            raise remote.changed(location)
    require_unchanged(location, expected)
    return contents


def open_file(
    location: str, expected: Status | None = None, buffer_size: int = _REMOTE_BUFFER
) -> io.BufferedReader:
    """Opens a file for reading and seeking.

    A remote one is fetched `buffer_size` bytes at a time.
    """
    if not is_url(location):
        return open(location, "rb")
    return open_rest(
        location, ResponsePart(expected or status(location), np.empty(0, np.uint8)), buffer_size
    )


def open_rest(
    url: str, start: ResponsePart, buffer_size: int = _REMOTE_BUFFER
) -> io.BufferedReader:
    """Opens a remote object whose first bytes, or all of them, have been fetched."""
    source = _RemoteRanges(url, start)
    return io.BufferedReader(RangedFile(source.read, start.status.size, url), buffer_size)


class _RemoteRanges:
    """Reads ranges of a remote object.

    If the server gives no ranges, the object is downloaded once, to a file without a name.
    """

    def __init__(self, url: str, start: ResponsePart) -> None:
        self._url, (self._status, self._start) = url, start
        self._copy: IO[bytes] | None = None

    def read(self, start: int, size: int) -> Array:
        """Returns a range. One that begins within the bytes already fetched stops at their end."""
        if start < len(self._start):
            return self._start[start : start + size]
        if self._copy is None:
            try:
                return remote.read_range(self._url, start, size, self._status)
            except NoRangesError:
                copy = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, copy.close)
                remote.download(self._url, copy, self._status)
                self._copy = copy
        self._copy.seek(start)
        return np.frombuffer(self._copy.read(size), np.uint8)


def expand(location: str, root: str = "") -> list[str]:
    """Returns the names that a location stands for, which is itself if such a file exists.

    Relative ones are in `root`. Braces keep their order, and the matches of a star are sorted.
    """
    address, query = _split(location)
    is_pattern = "*" in address or _BRACES.search(address)
    if not is_pattern or _exists(join(root, location)):
        return [_expand_home(location, root)]
    names = [_expand_home(name, root) + query for name in _without_braces(address)]
    return [found for name in names for found in _matches(name, root)]


def _expand_home(name: str, root: str) -> str:
    is_moved = name.startswith("~") and not is_url(root) and not join(root, name).endswith(name)
    return join(root, name) if is_moved else name


def _split(location: str) -> tuple[str, str]:
    """Returns a location's address and its query, which is no part of a pattern."""
    query = Url.parse(location).query if is_url(location) else ""
    return location.removesuffix(query), query


def _exists(location: str) -> bool:
    if not is_url(location):
        return os.path.lexists(location)
    with suppress(PermissionError):  # what a bucket says of a missing key to one who may not list
        return is_file(location)
    return False


def _without_braces(pattern: str) -> list[str]:
    done, pending = [], [pattern]
    while pending:
        if (found := _BRACES.search(text := pending.pop())) is None:
            done.append(text)
            continue
        if found[3] is not None:
            choices = re.findall(f"({_CHOICE}),", found[3] + ",")
        else:
            first, last = int(found[1]), int(found[2])
            if len(done) + abs(last - first) > _MOST_NAMES:
                raise ValueError(f"stands for more than {_MOST_NAMES:,} names")
            is_padded = any(len(end) > 1 and end[0] == "0" for end in found.group(1, 2))
            width, step = is_padded * max(map(len, found.group(1, 2))), 1 - 2 * (last < first)
            choices = [str(number).zfill(width) for number in range(first, last + step, step)]
        pending += [text[: found.start()] + it + text[found.end() :] for it in reversed(choices)]
    return done


def _matches(pattern: str, root: str) -> list[str]:
    if "*" not in _split(pattern)[0]:
        return [pattern]
    if is_url(pattern) or (is_url(root) and not os.path.isabs(pattern)):
        found = _remote_matches(pattern, root)
    else:
        only_stars = "*".join(map(glob.escape, pattern.split("*")))
        found = glob.glob(only_stars, root_dir=root or None, recursive=True)
    if not found:
        where = redacted(pattern) + (
            f" in {redacted(root)}" if root and not is_url(pattern) else ""
        )
        raise ValueError(f"matches no file: {where}")
    return sorted(found)


def _remote_matches(pattern: str, root: str) -> list[str]:
    address, query = _split(pattern)
    folder = address[: address.rfind("/", 0, address.index("*")) + 1]
    if folder.endswith("://"):
        raise ValueError(f"has a star in the name of its bucket or host: {redacted(pattern)}")
    segments = [
        r"(?:[^./][^/]*/)*" if it == "**/" else _segment(it)
        for it in re.findall(r"[^/]*/|[^/]+", address[len(folder) :])
    ]
    names = list_files(join(root, folder + query))
    if is_url(pattern) and Url.parse(pattern).scheme in WEB_SCHEMES:
        names = list(map(quote, names))
    matches = re.compile("".join(segments)).fullmatch
    # As on a disk, a doubled slash counts as one. The key keeps it.
    return [
        folder + (name.removeprefix("./") if folder else name) + query
        for name in names
        if matches(re.sub("//+", "/", name).removeprefix("./"))
    ]


def _segment(pattern: str) -> str:
    """Returns a segment as a regex. As on a disk, a star matches no slash and no leading dot."""
    return r"(?!\.)" * pattern.startswith("*") + "[^/]*".join(map(re.escape, pattern.split("*")))
