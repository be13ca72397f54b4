"""Opens a media file with PyAV, in such a way that FFmpeg can read nothing else.

FFmpeg never learns the file's name. It gets a Python file, no protocols, and only demuxers that
hold their own data. So a name that looks like a protocol, or a playlist, leads nowhere.
"""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import IO, Any, NamedTuple

from stoker._core.arrays import Array
from stoker._features.video.formats.lengths import is_joined_at, least_size
from stoker._io import limits, storage
from stoker._io.storage.files import RangedFile
from stoker._util.lazy import import_extra

_DEMUXERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,ivf,h264,hevc,m4v,gif,yuv4mpegpipe,"
_DEMUXERS += "mp3,aac,ac3,wav,flac,caf,amr"
_OPTIONS = {"protocol_whitelist": "none", "format_whitelist": _DEMUXERS}
_BUFFER_SIZE = 1 << 16
_REMOTE_BUFFER_SIZE = 1 << 20


def codec_options() -> dict[str, str]:
    return {"max_pixels": str(min(limits.FRAME_PIXELS.value(), 2**31 - 1)), "threads": "1"}


def open_container(av: Any, file: IO[bytes], size: int, demuxer: str | None = None) -> Any:
    """Opens a PyAV container from the file's start. The caller closes it."""
    file.seek(0)
    # From version 19 on, PyAV accepts tags that are not UTF-8 without being asked.
    is_strict = int(av.__version__.partition(".")[0]) < 19
    return av.open(
        _Nameless(file, size),
        "r",
        demuxer,
        options=codec_options(),
        container_options=_OPTIONS,
        buffer_size=_BUFFER_SIZE,
        **{"metadata_errors": "replace"} if is_strict else {},
    )


class _Nameless:
    """All that PyAV sees of a file."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self.read, self.tell, self._file, self._size = file.read, file.tell, file, size

    def seek(self, offset: int, whence: int) -> int:
        position = offset + (0, self.tell(), self._size)[whence]
        # A damaged file may ask for any offset, and PyAV would print an exception.
        return self._file.seek(position) if 0 <= position <= self._size else -1


@cache
def pyav() -> Any:
    return import_extra("av", "video", "decoding video")


class VideoFile(NamedTuple):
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
        """Returns a file over the data, without the copy that `io.BytesIO` would make."""
        return io.BufferedReader(RangedFile(lambda at, size: self._data[at : at + size], self.size))


Media = VideoFile | Contents


@contextmanager
def opened(media: Media) -> Iterator[Any]:
    """Yields PyAV's container. FFmpeg's errors in the block come out as ValueError."""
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
    """Yields a stream's packets from the container's current position."""
    for packet in container.demux(stream):
        if packet.is_corrupt:
            raise ValueError("the file is cut short or damaged")
        if packet.size:
            yield packet
