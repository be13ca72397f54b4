"""Opens a media file with PyAV, in such a way that FFmpeg can read nothing else.

FFmpeg never learns the file's name. It gets a Python file, no protocols, and only demuxers that
hold their own data. So a name that looks like a protocol, or a playlist, leads nowhere.
"""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import IO, Any, NamedTuple

from stoker._core.batch import Array
from stoker._formats import storage
from stoker._formats.extras import import_extra, lenient_tags

MOST_PIXELS = 1 << 26  # in a frame; twice those of 8K

_DEMUXERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,ivf,h264,hevc,m4v,mp3,aac,wav,flac"
_OPTIONS = {"protocol_whitelist": "none", "format_whitelist": _DEMUXERS}
_BUFFER_SIZE, _REMOTE_BUFFER_SIZE = 1 << 16, 1 << 20
_MOST_BOXES = 100_000


@cache
def pyav() -> Any:
    return import_extra("av", "video", "decoding video")


class File(NamedTuple):
    location: str
    size: int  # when it was listed

    def open(self) -> IO[bytes]:
        if (status := storage.status(self.location)).size != self.size:
            raise OSError(f"it had {self.size} bytes when it was listed, and now has {status.size}")
        return storage.open_file(self.location, status, _REMOTE_BUFFER_SIZE)


class Contents:
    """A file that is in memory."""

    def __init__(self, data: Array) -> None:
        self._data, self.size = data, len(data)

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_Memory(self._data))


Media = File | Contents


class _Memory(io.RawIOBase):
    """`io.BytesIO` without the copy."""

    def __init__(self, data: Array) -> None:
        self._data, self._place = data.data, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._place = offset + (0, self._place, len(self._data))[whence]
        return self._place

    def readinto(self, buffer: Any, /) -> int:
        part = self._data[self._place : self._place + len(buffer)]
        buffer[: len(part)] = part
        self._place += len(part)
        return len(part)


class _Nameless:
    """All that PyAV sees of a file."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self.read, self.tell, self._file, self._size = file.read, file.tell, file, size

    def seek(self, offset: int, whence: int) -> int:
        place = offset + (0, self.tell(), self._size)[whence]
        # A damaged file may ask for any place, and PyAV would print an exception.
        return self._file.seek(place) if 0 <= place <= self._size else -1


@contextmanager
def opened(media: Media) -> Iterator[Any]:
    """PyAV's container. FFmpeg's errors in the block come out as ValueError."""
    av = pyav()
    with ExitStack() as stack:
        file = stack.enter_context(media.open())
        if media.size == 0:
            raise ValueError("the file is empty")
        if (declared := _declared_size(file, media.size)) > media.size:
            raise ValueError(f"the file is cut short: it has {media.size} of {declared} bytes")
        file.seek(0)
        try:
            container = av.open(
                _Nameless(file, media.size),
                "r",
                options={"max_pixels": str(MOST_PIXELS), "threads": "1"},
                container_options=_OPTIONS,
                buffer_size=_BUFFER_SIZE,
                **lenient_tags(av),
            )
        except av.FFmpegError as error:
            raise ValueError(f"it is damaged, or of no known format: {error.strerror}") from None
        stack.callback(container.close)
        try:
            yield container
        except av.FFmpegError as error:
            raise ValueError(f"the file is damaged: {error.strerror}") from None


def packets_of(container: Any, stream: Any) -> Iterator[Any]:
    """From the container's current place."""
    for packet in container.demux(stream):
        if packet.is_corrupt:
            raise ValueError("the file is cut short or damaged")
        if packet.size:
            yield packet


def _declared_size(file: IO[bytes], size: int) -> int:
    """By the container's outermost headers. FFmpeg would take a cut file for a shorter one."""
    head = file.read(256)
    if head[:4] == b"RIFF" and head[8:12] == b"AVI ":
        length = int.from_bytes(head[4:8], "little")
        return 0 if length == 0xFFFFFFFF else 8 + length
    if head[:4] == b"\x1a\x45\xdf\xa3":
        segment = _matroska_end(head, 4)
        is_segment = head[segment : segment + 4] == b"\x18\x53\x80\x67"
        return _matroska_end(head, segment + 4) if is_segment else 0
    if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
        return _end_of_boxes(file, size)
    return 0


def _matroska_end(head: bytes, at: int) -> int:
    """Of the element whose length is written at `at`; zero if that is left open."""
    width = 9 - int.from_bytes(head[at : at + 1]).bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[at : at + width]) & unknown
    return 0 if length == unknown else at + width + length


def _end_of_boxes(file: IO[bytes], size: int) -> int:
    start = 0
    for _ in range(_MOST_BOXES):
        file.seek(start)
        head = file.read(16)
        length = int.from_bytes(head[8:] if head[:4] == b"\0\0\0\1" else head[:4])
        if len(head) < 8 or length < 8:
            break
        if start + length > size:  # phones append data of their own, which is no box
            return start + length if head[4:8] in (b"mdat", b"moov", b"moof") else 0
        start += length
    return 0
