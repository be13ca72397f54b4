"""A compressed archive can be read only in order, so it is unpacked once, into the cache."""

import bz2
import hashlib
import lzma
import os
import secrets
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from stoker._formats import index_cache, storage

_CHUNK = 1 << 20
_ZSTANDARD = b"\x28\xb5\x2f\xfd"


def _decompressor(head: bytes) -> Callable[[], Any] | None:
    is_zlib = len(head) > 1 and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0
    if is_zlib or head.startswith(b"\x1f\x8b"):
        return lambda: zlib.decompressobj(32 + zlib.MAX_WBITS)  # either header
    if head.startswith(b"BZh"):
        return bz2.BZ2Decompressor
    if head.startswith(b"\xfd7zXZ\0"):
        return lzma.LZMADecompressor
    if head.startswith(_ZSTANDARD):
        raise ValueError(
            "it is compressed with Zstandard, which cannot be read; run `unzstd` on it"
        )
    return None


def is_compressed(head: bytes) -> bool:
    return _decompressor(head) is not None


def unpacked(location: str, status: storage.Status, report: index_cache.Report) -> str:
    """The path of a plain copy. Those of the archive's earlier versions are removed."""
    folder = index_cache.cache_folder()
    if folder is None:
        raise OSError(f"{location} is compressed; set STOKER_INDEX_DIR to a folder to unpack it in")
    name, version = (hashlib.sha256(repr(x).encode()).hexdigest()[:24] for x in (location, status))
    path = folder / f"{name}.{version}.data"
    if path.exists():
        return str(path)
    temporary = folder / f"{name}.{version}.{secrets.token_hex(4)}.part"
    try:
        with storage.open_file(location, status) as source, temporary.open("xb") as target:
            for chunk in _chunks(source):
                target.write(chunk)
                report(source.tell() / status.size)
            target.flush()
            os.fsync(target.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    for other in folder.glob(f"{name}.*"):
        if not other.name.startswith(f"{name}.{version}."):
            other.unlink(missing_ok=True)
    return str(path)


def _chunks(source: BinaryIO) -> Iterator[bytes]:
    """Of bounded size, from all streams: parallel compressors write one after another."""
    data = source.read(_CHUNK)
    begin = _decompressor(data)
    assert begin is not None
    while data:
        stream = begin()
        while not stream.eof:
            try:
                chunk = stream.decompress(data, _CHUNK)
            except (zlib.error, lzma.LZMAError, OSError) as error:
                raise ValueError(f"its compressed data is damaged: {error}") from None
            yield chunk
            data = getattr(stream, "unconsumed_tail", b"")  # the others keep it themselves
            if not (chunk or data or stream.eof or (data := source.read(_CHUNK))):
                raise ValueError("its compressed data is cut short")
        data = stream.unused_data.lstrip(b"\0")  # padding
        while not data and (more := source.read(_CHUNK)):
            data = more.lstrip(b"\0")
