"""Reads what a sound file says of its own extent, and finds the streams in it.

The decoders give what there is of a cut file, and only the first of several that were joined,
without a word. So a cut is refused here, and each stream is handed to them as a file of its own.
"""

import io
import re
import struct
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import IO, NamedTuple

import numpy as np

from stoker._features.audio.formats import mp3
from stoker._features.video.formats.lengths import (
    is_joined_at,
    least_size,
    ogg_links,
    read_ogg_link,
)
from stoker._io.storage.files import RangedFile

_HEAD_SIZE = 1024
_UNKNOWN_LONG_SIZE = 1 << 62
_MOST_CHUNKS = 10_000
_MOST_STRAY_BYTES = 1024  # after the sound; less than a tenth of a second of speech
_MOST_TAIL_BYTES = 1 << 20  # that are searched for tags
_MPEG_IN_WAV = (0x50, 0x55)
_CHUNK_NAME = re.compile(rb"[A-Za-z_][ -~]{3}")
_TAG = re.compile(rb"\0*(TAG|ID3[\2-\4]\0|APETAGEX|LYRICSBEGIN)")
_LATE_CHUNK = re.compile(rb"LIST|id3 |ID3 |cue |smpl|iXML|bext|_PMX|ANNO|COMT|MARK")
_FLAC_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")


class SoundStream(NamedTuple):
    file: IO[bytes]
    is_mp3: bool = False


class _Chunk(NamedTuple):
    name: bytes
    start: int  # of its body
    size: int


def streams(file: IO[bytes], size: int, seconds: float) -> list[SoundStream]:
    """Returns the streams that hold the first `seconds`. Raises ValueError for a cut file."""
    head = _read(file, 0, _HEAD_SIZE)
    if head.startswith((b"RIFF", b"RIFX", b"FORM")) and head[8:12] != b"AVI ":
        return _in_chunks(file, size)
    if head.startswith(b"OggS"):
        links = ogg_links(file, size)
        if len(links) == 1 and links[0].unflagged is None:
            return [SoundStream(file)]
        return [SoundStream(io.BytesIO(read_ogg_link(file, link))) for link in links]
    if head.startswith(b"fLaC"):
        return _of_flac(file, size, head, seconds)
    if mp3.may_begin(head):
        data = _read(file, 0, size)
        if data.startswith((b"RIFF", b"FORM", b"OggS", b"fLaC"), start := mp3.past_tags(data)):
            return streams(io.BytesIO(data[start:]), size - start, seconds)  # a tagger's mistake
        if found := _of_mp3(data):
            return found
    if head.startswith(b"RF64") and head[12:16] == b"ds64" and not any(head[20:36]):
        return [_with_long_sizes(file, size)]
    return _by_stated_sizes(file, size, head)


def _read(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


def _require(size: int, stated: int) -> None:
    if size < stated:
        raise ValueError(f"the file is cut short: it has {size} of {stated} bytes")


def _of_flac(file: IO[bytes], size: int, head: bytes, seconds: float) -> list[SoundStream]:
    """Returns the streams of a FLAC file, which may be several files joined.

    Only a search of every byte finds a join, so it is skipped if the first stream has `seconds`.
    """
    facts = int.from_bytes(head[18:26])
    if seconds * (facts >> 44) <= facts & (1 << 36) - 1:
        return [SoundStream(file)]
    data = _read(file, 0, size)
    bounds = [0, *(found.start() for found in _FLAC_START.finditer(data, 1)), size]
    return [SoundStream(io.BytesIO(data[start:end])) for start, end in pairwise(bounds)]


def _of_mp3(data: bytes) -> list[SoundStream]:
    return [SoundStream(io.BytesIO(data[part]), is_mp3=True) for part in mp3.streams(data)]


def _chunks(
    file: IO[bytes],
    offset: int,
    size: int,
    head_format: str,
    alignment: int,
    counts_head: bool = False,
) -> Iterator[_Chunk]:
    """Yields the chunks from `offset` on. `head_format` unpacks a chunk's name and size."""
    head = struct.Struct(head_format)
    for _ in range(_MOST_CHUNKS):
        if offset + head.size > size:
            return
        name, length = head.unpack(_read(file, offset, head.size))
        length = max(length - head.size * counts_head, 0)
        yield _Chunk(name, offset + head.size, length)
        offset += head.size + length + -length % alignment


def _in_chunks(file: IO[bytes], size: int) -> list[SoundStream]:
    """Returns the streams of a WAV or AIFF file, of which `cat` may have joined several."""
    found: list[SoundStream] = []
    start = 0
    while start < size:
        end, more = _first_in_chunks(file, start, size)
        found, start = found + more, end
    return found


def _first_in_chunks(file: IO[bytes], start: int, size: int) -> tuple[int, list[SoundStream]]:
    """Returns where the next file begins, and the streams of the one at `start`."""
    head = _read(file, start, 12).ljust(12)
    order, codec, data = "<" if head.startswith(b"RIFF") else ">", 0, None
    for chunk in _chunks(file, start + 12, size, f"{order}4sI", 2):
        if chunk.name == b"fmt ":
            codec = int.from_bytes(_read(file, chunk.start, 2), "little" if order == "<" else "big")
        elif chunk.name in (b"data", b"SSND", b"BODY"):
            data = chunk
            break
    if data is None:
        if start:
            raise ValueError("the file is cut short: the last of those joined in it has no sound")
        return size, [SoundStream(file)]
    end = start + 8 + struct.unpack_from(f"{order}I", head, 4)[0]
    following = _read(file, end, 12) if data.start < end < size else b""
    is_joined = (following[:4], following[8:]) == (head[:4], head[8:])
    last = end if is_joined else size
    length = _true_length(file, data, last, end, order)
    if codec in _MPEG_IN_WAV and (found := _of_mp3(_read(file, data.start, length))):
        return last, found
    if (start, last) == (0, size) and (length == data.size or _is_left_open(data.size)):
        return last, [SoundStream(file)]
    mended = bytearray(_read(file, start, last - start))
    for at, value in (4, len(mended) - 8), (data.start - start - 4, length):
        struct.pack_into(f"{order}I", mended, at, min(value, 0xFFFFFFFF))
    return last, [SoundStream(io.BytesIO(mended))]


def _true_length(file: IO[bytes], data: _Chunk, end: int, outer_end: int, order: str) -> int:
    """Returns the sound's size in bytes. The file ends at `end`; its header says `outer_end`."""
    room, is_whole = end - data.start, outer_end in (end, end + 8)
    if data.size > room:  # some programs count the header
        if not (_is_left_open(data.size) or (is_whole and data.size <= end)):
            _require(end, data.start + data.size)
        return room
    if data.size == 0:  # some never go back to it, but a file may also have only tags
        after = next(_chunks(file, data.start, end, f"{order}4sI", 2), None)
        is_empty = after and _CHUNK_NAME.match(after.name) and after.start + after.size <= end
        return 0 if is_empty else _sound_end(file, data.start, end, order) - data.start
    stated = data.start + data.size
    if _is_tail(file, stated, end) or _is_chunk(file, stated, max(end, outer_end), order):
        return data.size
    if not is_whole:
        raise _surplus(end - stated)
    return _sound_end(file, stated, end, order) - data.start


def _is_chunk(file: IO[bytes], offset: int, end: int, order: str) -> bool:
    """Whether a chunk begins at `offset` or, since programs pad differently, a few bytes on."""
    ahead = _read(file, offset, 16)
    return bool(_LATE_CHUNK.search(ahead, 0, 7)) or any(
        _CHUNK_NAME.match(ahead, at)
        and offset + at + 8 + struct.unpack_from(f"{order}I", ahead, at + 4)[0] <= end + 1
        for at in range(min(len(ahead) - 7, 4))
    )


def _is_tail(file: IO[bytes], start: int, end: int) -> bool:
    """Whether the bytes are tags, padding, or too few to matter."""
    if end - start <= _MOST_STRAY_BYTES:
        return True
    rest = _read(file, start, min(end - start, _MOST_TAIL_BYTES))
    return bool(_TAG.match(rest)) or len(rest.strip(rest[-1:])) <= _MOST_STRAY_BYTES


def _sound_end(file: IO[bytes], start: int, end: int, order: str) -> int:
    """Returns where the chunks that close the file begin, after sound of an unknown length."""
    start = max(start, end - _MOST_TAIL_BYTES)
    rest = _read(file, start, end - start)
    for found in reversed([*_LATE_CHUNK.finditer(rest, 0, len(rest) - 4)]):
        offset = start + found.start()
        if 0 <= end - offset - 8 - struct.unpack_from(f"{order}I", rest, found.end())[0] <= 1:
            end = offset
    return end


def _surplus(count: int) -> ValueError:
    return ValueError(
        f"{count} bytes that may be sound follow the end that its header states; mend the "
        "header's sizes, or remove those bytes"
    )


def _with_long_sizes(file: IO[bytes], size: int) -> SoundStream:
    """Fills in the sizes of an RF64 that was written to a pipe, which would pass for empty."""
    data, mended = _named(b"data", _chunks(file, 12, size, "<4sI", 2)), _read(file, 0, size)
    sizes = struct.pack("<2Q", size - 8, size - data.start)
    return SoundStream(io.BytesIO(mended[:20] + sizes + mended[36:]))


def _is_left_open(size: int) -> bool:
    """Whether it is one of the sizes that programs write when they cannot go back to a header."""
    return size >> 16 in (0x7F00, 0x7FFF, 0xFFFF) or size >> 8 == 0x800000


def _by_stated_sizes(file: IO[bytes], size: int, head: bytes) -> list[SoundStream]:
    """Returns the streams of any other kind of file, of which `cat` may have joined several."""
    if (end := _first_end(file, size, head)) == size:
        return [SoundStream(file)]
    data = np.frombuffer(_read(file, 0, size), np.uint8)
    bounds = [0, end]
    while (start := bounds[-1]) < size:
        rest = io.BufferedReader(
            RangedFile(lambda at, count: data[start + at :][:count], size - start, "")
        )
        bounds.append(start + _first_end(rest, size - start, rest.read(_HEAD_SIZE)))
    return [SoundStream(io.BytesIO(data[start:end].data)) for start, end in pairwise(bounds)]


def _first_end(file: IO[bytes], size: int, head: bytes) -> int:
    """Returns where the next of several joined files begins, or else the size."""
    _require(size, end := _stated_end(file, size, head))
    if head.startswith((b"RF64", b"BW64")):  # here and in Wave64, chunks may follow the sound
        end = 8 + int.from_bytes(head[20:28], "little")
    elif head.startswith(b"riff"):
        end = int.from_bytes(head[16:24], "little")
    if not 0 < end < size:
        return size
    if is_joined_at(file, end):
        return end
    if head.startswith((b"RF64", b".snd", b"dns.")) and not _is_tail(file, end, size):
        raise _surplus(size - end)
    return size


def _stated_end(file: IO[bytes], size: int, head: bytes) -> int:
    """Returns the size that any other kind of file must have; zero where it does not say."""
    if head.startswith((b"RF64", b"BW64")) and head[12:16] == b"ds64":
        data = _named(b"data", _chunks(file, 12, size, "<4sI", 2))
        return _end(data._replace(size=int.from_bytes(head[28:36], "little")))
    if head.startswith(b"riff"):  # Wave64, whose names have 16 bytes
        return _end(_named(b"data", _chunks(file, 40, size, "<4s12xQ", 8, counts_head=True)))
    if head.startswith(b"caff"):  # a table of packets may follow the sound
        own = takewhile(lambda chunk: chunk.name != b"caff", _chunks(file, 8, size, ">4sQ", 1))
        return max(map(_end, own), default=0)
    if head.startswith((b".snd", b"dns.")) and len(head) >= 12:
        start, length = struct.unpack_from(">2I" if head.startswith(b".") else "<2I", head, 4)
        return 0 if length == 0xFFFFFFFF else start + length
    if head.startswith(b"NIST"):
        return _end_of_sphere(head)
    file.seek(0)
    return least_size(file, size)


def _named(name: bytes, chunks: Iterator[_Chunk]) -> _Chunk:
    return next((chunk for chunk in chunks if chunk.name == name), _Chunk(name, 0, 0))


def _end(chunk: _Chunk) -> int:
    return chunk.start + chunk.size if chunk.size < _UNKNOWN_LONG_SIZE else 0


def _end_of_sphere(head: bytes) -> int:
    if b"embedded-" in head:
        raise ValueError("it is a compressed NIST file; unpack it with sph2pipe")
    numbers = {name: int(value) for name, value in re.findall(rb"(\w+) -(?:i|s\d+) (\d+)\n", head)}
    samples = numbers.get(b"sample_count", 0) * numbers.get(b"channel_count", 1)
    start = int(found[1]) if (found := re.match(rb"NIST_1A\n *(\d+)\n", head)) else 0
    return start + samples * numbers.get(b"sample_n_bytes", 1)
