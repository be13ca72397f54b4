"""Opens a media file with PyAV, in such a way that FFmpeg can read nothing else.

FFmpeg never learns the file's name. It gets a Python file, no protocols, and only demuxers that
hold their own data. So a name that looks like a protocol, or a playlist, leads nowhere.
"""

from typing import IO, Any

from stoker._formats import limits

_DEMUXERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,ivf,h264,hevc,m4v,gif,yuv4mpegpipe,"
_DEMUXERS += "mp3,aac,ac3,wav,flac,caf,amr"
_OPTIONS = {"protocol_whitelist": "none", "format_whitelist": _DEMUXERS}
_BUFFER_SIZE = 1 << 16


def codec_options() -> dict[str, str]:
    return {"max_pixels": str(min(limits.FRAME_PIXELS.value(), 2**31 - 1)), "threads": "1"}


def open_container(av: Any, file: IO[bytes], size: int, demuxer: str | None = None) -> Any:
    """From the file's start. The caller closes it."""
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
        place = offset + (0, self.tell(), self._size)[whence]
        # A damaged file may ask for any place, and PyAV would print an exception.
        return self._file.seek(place) if 0 <= place <= self._size else -1
