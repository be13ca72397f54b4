"""Text and JSON from files, which are read alike whatever the locale."""

import io
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from stoker._io import limits, storage

_BLOCK_SIZE = 1 << 17
_NAMES_ARE_UTF_8 = sys.getfilesystemencoding() == "utf-8"

_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


def blocks_of_lines(path: str) -> Iterator[str]:
    with storage.open_file(path) as file:
        encoding = json.detect_encoding(file.peek(4))
        try:
            # Names need not be valid text, any more than they need be on disk.
            with io.TextIOWrapper(file, encoding, "surrogateescape") as lines:
                while text := lines.read(_BLOCK_SIZE) + lines.readline():
                    # Lists that were joined together have byte-order marks in the middle too.
                    yield text.replace("\ufeff", "").removesuffix("\n") + "\n"
        except UnicodeError as error:
            raise ValueError(f"{path} is cut short or damaged: {error}") from None


def lines_of(path: str) -> Iterator[str]:
    return (line for block in blocks_of_lines(path) for line in block[:-1].split("\n"))


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def as_file_name(text: str) -> str:
    """Returns Python's name for the file whose name is that text in UTF-8."""
    return text if _NAMES_ARE_UTF_8 else os.fsdecode(as_bytes(text))


def of_file_name(name: str) -> str:
    """Returns a file's name as UTF-8 text: the inverse of `as_file_name`."""
    return name if _NAMES_ARE_UTF_8 else os.fsencode(name).decode(errors="surrogateescape")


def is_file_name(value: object) -> bool:
    """Whether a value can be a file's name. JSON can spell much that cannot."""
    try:
        return isinstance(value, str) and value != "" and b"\0" not in as_bytes(value)
    except UnicodeError:
        return False


def parse_json(text: str | bytes, **options: Any) -> Any:
    if isinstance(text, bytes | bytearray):
        text = text.decode(json.detect_encoding(text), "surrogatepass")
    check_nesting(text)  # Python's parser overflows its stack under a raised recursion limit
    try:
        return json.loads(text, **options)
    except RecursionError:
        raise ValueError("it is nested more deeply than Python allows") from None


def check_nesting(text: str) -> None:
    if len(text) < 1 << 16 and str.count(text, "[") + text.count("{") <= limits.NESTING.value():
        return
    plain = text.encode("ascii", "ignore").replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(plain.translate(None, _ALL_BUT_STRUCTURE).replace(b'""', b""), np.uint8)
    is_quoted = np.logical_xor.accumulate(marks == ord('"'))
    depths = _STEPS[marks[~is_quoted]].cumsum(dtype=np.int32)
    limits.NESTING.check(int(depths.max(initial=0)), "it is nested {} deep")


def require_version(
    subject: str, found: object, latest: int, error: type[Exception] = RuntimeError
) -> None:
    if found != latest:
        raise error(
            f"{subject} has format version {found}, and this version of stoker reads only up to "
            f"{latest}; upgrade stoker"
        )
