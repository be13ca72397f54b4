"""Text files, which are read alike whatever the locale, and the file names in them."""

import io
import json
import os
import sys
from collections.abc import Iterator

from stoker._formats import storage

_BLOCK_SIZE = 1 << 17
_NAMES_ARE_UTF_8 = sys.getfilesystemencoding() == "utf-8"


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
    """What Python calls the file whose name is that text in UTF-8."""
    return text if _NAMES_ARE_UTF_8 else os.fsdecode(as_bytes(text))


def of_file_name(name: str) -> str:
    """The reverse."""
    return name if _NAMES_ARE_UTF_8 else os.fsencode(name).decode(errors="surrogateescape")


def is_file_name(value: object) -> bool:
    """JSON can spell much that no file is called."""
    try:
        return isinstance(value, str) and value != "" and b"\0" not in as_bytes(value)
    except UnicodeError:
        return False
