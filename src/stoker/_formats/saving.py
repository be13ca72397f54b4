"""Writes files whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A hidden file, which takes the place of `path` once the block has ended well."""
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with temporary.open("xb") as file:
            yield file
            settle(file)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def settle(file: BinaryIO) -> None:
    """A full disk may show only now."""
    file.flush()
    os.fsync(file.fileno())


def write_atomically(path: Path, contents: bytes) -> None:
    with replacing(path) as file:
        file.write(contents)
