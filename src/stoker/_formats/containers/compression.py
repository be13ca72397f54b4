"""Streams of gzip, zlib, bzip2, xz and Zstandard."""

import bz2
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from stoker._formats.extras import import_extra
from stoker._formats.progress import Report

_CHUNK = 1 << 20
_WINDOW_BITS = 31  # a header may ask for this much memory, as that of `zstd --long=31` does
_ZSTANDARD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # or a frame to be skipped
_ZSTANDARD_MODULE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"


def _codec(head: bytes) -> tuple[Callable[[], Any], type[Exception]] | None:
    """What makes a decompressor, and what that raises."""
    is_zlib = len(head) > 1 and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0
    if _ZSTANDARD.match(head):
        zstd = import_extra(_ZSTANDARD_MODULE, "zstd", "reading Zstandard")
        options = {zstd.DecompressionParameter.window_log_max: _WINDOW_BITS}
        return lambda: zstd.ZstdDecompressor(options=options), zstd.ZstdError
    if is_zlib or head.startswith(b"\x1f\x8b"):
        return lambda: zlib.decompressobj(32 + zlib.MAX_WBITS), zlib.error  # either header
    if head.startswith(b"BZh"):
        return bz2.BZ2Decompressor, OSError
    if head.startswith(b"\xfd7zXZ\0"):
        return lambda: lzma.LZMADecompressor(memlimit=1 << _WINDOW_BITS), lzma.LZMAError
    return None


def is_compressed(head: bytes) -> bool:
    return _codec(head) is not None


def decompressed(source: BinaryIO, size: int, report: Report) -> Iterator[bytes]:
    """Chunks of bounded size, from all streams: parallel compressors write one after another."""
    data = source.read(_CHUNK)
    if (codec := _codec(data)) is None:
        raise ValueError("it has changed since it was opened")
    begin, failure = codec
    while data:
        stream = begin()
        while not stream.eof:
            try:
                chunk = stream.decompress(data, _CHUNK)
            except failure as error:
                raise ValueError(f"its compressed data is damaged: {error}") from None
            yield chunk
            report(source.tell() / size)
            data = getattr(stream, "unconsumed_tail", b"")  # the others keep it themselves
            if not (chunk or data or stream.eof or (data := source.read(_CHUNK))):
                raise ValueError("its compressed data is cut short")
        data = stream.unused_data.lstrip(b"\0")  # padding
        while not data and (more := source.read(_CHUNK)):
            data = more.lstrip(b"\0")
