"""A video file, on storage or in memory, and PyAV's container for it."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import IO, Any, NamedTuple

from stoker._core.arrays import Array
from stoker._formats import storage
from stoker._formats.extras import import_extra
from stoker._formats.ffmpeg import open_container
from stoker._formats.ranged_file import RangedFile
from stoker._formats.video.lengths import is_joined_at, least_size

_REMOTE_BUFFER_SIZE = 1 << 20


@cache
def pyav() -> Any:
    return import_extra("av", "video", "decoding video")


class File(NamedTuple):
    location: str
    status: storage.Status  # when it was listed

    @property
    def size(self) -> int:
        return self.status.size

    def require_unchanged(self) -> None:
        storage.require_unchanged(self.location, self.status)

    def open(self) -> IO[bytes]:
        self.require_unchanged()
        return storage.open_file(self.location, self.status, _REMOTE_BUFFER_SIZE)


class Contents:
    """A file that is in memory."""

    def __init__(self, data: Array) -> None:
        self._data, self.size = data, len(data)

    def require_unchanged(self) -> None:
        pass

    def open(self) -> IO[bytes]:
        """`io.BytesIO` would copy it."""
        return io.BufferedReader(RangedFile(lambda at, size: self._data[at : at + size], self.size))


Media = File | Contents


@contextmanager
def opened(media: Media) -> Iterator[Any]:
    """PyAV's container. FFmpeg's errors in the block come out as ValueError."""
    av = pyav()
    with ExitStack() as stack:
        file = stack.enter_context(media.open())
        if media.size == 0:
            raise ValueError("the file is empty")
        if (least := least_size(file, media.size)) > media.size:
            raise ValueError(
                f"the file is cut short: it has {media.size} of at least {least} bytes"
            )
        is_joined = 0 < least < media.size and is_joined_at(file, least)
        try:
            container = open_container(av, file, media.size)
        except av.FFmpegError as error:
            raise ValueError(f"it is damaged, or of no known format: {error.strerror}") from None
        stack.callback(container.close)
        if is_joined and container.format.name.startswith(("mov", "asf")):  # others read on
            raise ValueError(
                f"it is several files joined, and the first ends at byte {least}; part them, or "
                "join them with FFmpeg's `concat`"
            )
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
