"""Compressed archives, which are unpacked once into the cache."""

import bz2
import hashlib
import lzma
import os
import re
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from stoker._io import index_cache, limits, storage
from stoker._io.index_cache import Report
from stoker._util.files import entry_lock, make_private, replacing
from stoker._util.lazy import import_extra
from stoker._util.redaction import redacted, unsigned
from stoker._util.threads import check_wanted

_CHUNK = 1 << 20
_WINDOW_BITS = 31  # a header may ask for this much memory, as that of `zstd --long=31` does
_ZSTANDARD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # or a frame to be skipped
_ZSTANDARD_MODULE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"

# Gives the plain contents of an open archive of that size, in chunks.
Unpack = Callable[[BinaryIO, int, Report], Iterator[bytes]]

_HARMLESS = 256 << 20  # bytes; up to here, neither the ratio nor the disk's room is minded
_SPARED_ROOM = 1 << 30
_ABANDONED_SECONDS = 600

_origins: dict[str, tuple[str, storage.Status, Unpack]] = {}  # of the copies in use, by path


def _codec(head: bytes) -> tuple[Callable[[], Any], type[Exception]] | None:
    """Returns a factory of decompressors and the error that they raise; None if not compressed."""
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
    """Yields chunks of bounded size from every stream, since parallel compressors write several."""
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


def plain_copy(
    location: str, status: storage.Status, unpack: Unpack, report: Report
) -> tuple[str, storage.Status]:
    """Returns the path and status of an unpacked copy. Copies of earlier versions are removed."""
    folder = index_cache.cache_folder()
    if folder is None:
        raise OSError(
            f"{redacted(location)} must be unpacked; set STOKER_INDEX_DIR to a folder for that"
        )
    facts = unsigned(location), status
    name, version = (hashlib.sha256(repr(fact).encode()).hexdigest()[:24] for fact in facts)
    path = folder / f"{name}.{version}.data"
    _origins[str(path)] = location, status, unpack
    with entry_lock(folder / name):
        if not path.exists():
            _remove_leftovers(path, name)
            _unpack(path, report)
        return str(path), storage.status(str(path))


def restore(location: str) -> None:
    """Unpacks a copy again if it has been removed. Does nothing for any other location."""
    if location not in _origins or (path := Path(location)).exists():
        return
    source, status, _ = _origins[location]
    restore(source)
    storage.require_unchanged(source, status)
    with entry_lock(make_private(path.parent) / path.name.partition(".")[0]):
        if not path.exists():  # the other copies stay, or two readers would take turns for ever
            _unpack(path, lambda _: check_wanted())


def _unpack(path: Path, report: Report) -> None:
    (location, status, unpack), folder = _origins[str(path)], path.parent
    with storage.open_file(location, status) as source, replacing(path) as target:
        try:
            _write(unpack(source, status.size, report), target, status.size, folder)
        except OSError as error:
            raise OSError(f"{redacted(location)} cannot be unpacked in {folder}: {error}") from None
        # To those who read it, a copy that is made again must be no change.
        os.utime(target.name, ns=(time.time_ns(), status.modified))


def _write(chunks: Iterator[bytes], target: BinaryIO, packed_size: int, folder: Path) -> None:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        limits.UNPACKED_BYTES.check(size, "it unpacks to at least {}")
        if size > _HARMLESS:
            limits.UNPACKED_RATIO.check(size // packed_size, "it unpacks to at least {}")
            if shutil.disk_usage(folder).free < _SPARED_ROOM:  # checkpoints may need it
                raise OSError("the disk is nearly full; set STOKER_INDEX_DIR to another")
        target.write(chunk)
    target.flush()


def _remove_leftovers(copy: Path, name: str) -> None:
    """Removes older copies, and the partial ones that killed processes have left."""
    for path in set(copy.parent.glob(f"{name}.*.data")) - {copy}:
        path.unlink(missing_ok=True)
    for path in copy.parent.glob(".*.data.*"):
        with suppress(OSError):
            if time.time() - path.stat().st_ctime > _ABANDONED_SECONDS:
                path.unlink()
