"""The operations that local files and remote objects share."""

import io
import os
import stat
import tempfile
import weakref
from typing import IO

import numpy as np

from stoker._core.arrays import Array
from stoker._core.redaction import redacted
from stoker._formats.ranged_file import RangedFile
from stoker._formats.storage import remote
from stoker._formats.storage.clients import NoRangesError, Part
from stoker._formats.storage.locations import Status, is_url

_REMOTE_BUFFER = 4 << 20


def status(location: str) -> Status:
    if is_url(location):
        return remote.status(location)
    facts = os.stat(location)
    if not stat.S_ISREG(facts.st_mode):
        raise OSError(f"{location} is not a regular file")
    # Copying tools keep the time of the last change to the contents, but cannot keep the other.
    return Status(facts.st_size, f"{facts.st_mtime_ns} {facts.st_ctime_ns}", facts.st_mtime_ns)


def require_unchanged(location: str, expected: Status) -> None:
    """A new owner, mode or link is no change. Each read of a remote object checks for itself."""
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
    """The files at any depth below a folder, sorted, by their relative names with slashes."""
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
    """Exactly those bytes of the file that `expected` describes."""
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
    """For reading and seeking. A remote object is fetched `buffer_size` bytes at a time."""
    if not is_url(location):
        return open(location, "rb")
    return open_rest(
        location, Part(expected or status(location), np.empty(0, np.uint8)), buffer_size
    )


def open_rest(url: str, start: Part, buffer_size: int = _REMOTE_BUFFER) -> io.BufferedReader:
    """As `open_file`, for an object whose first bytes, or all of them, have been fetched."""
    source = _RemoteRanges(url, start)
    return io.BufferedReader(RangedFile(source.read, start.status.size, url), buffer_size)


class _RemoteRanges:
    """If the server gives no ranges, the object is downloaded once, to a file without a name."""

    def __init__(self, url: str, start: Part) -> None:
        self._url, (self._status, self._start) = url, start
        self._copy: IO[bytes] | None = None

    def read(self, start: int, size: int) -> Array:
        """A read that begins within the bytes at hand stops at their end."""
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
