"""Finds the values in an LMDB database of format 0.9 or 1.0, by walking its tree.

The lmdb library maps the file, so that a truncated one ends the process with a bus error, and it
can reach neither a URL nor our workers. Each value lies in one piece, and is read as any range is.
"""

import struct
from array import array
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from stoker._features.containers.formats.archives import Format, read_at
from stoker._io.index_cache import Arrays, Report, compact

_MAGIC = (0xBEEFC0DE).to_bytes(4, "little")
_PAGE_HEADS = {1: 16, 3: 24}  # by the version that the file states
# Version, page size, then the main database's entries and root page, and the transaction.
_META = struct.Struct("<4xI16xI44x32xQQ8xQ")
_NODE = struct.Struct("<IHH")  # the value's size, flags, the key's size
_BRANCH, _LEAF = 1, 2
_OVERFLOWS = 1  # the only flag of a plain value
_DEEPEST = 64


class _Tree(NamedTuple):
    version: int
    page_size: int
    entries: int
    root: int
    transaction: int


def _is_lmdb(head: bytes) -> bool:
    return any(head[at : at + 4] == _MAGIC for at in _PAGE_HEADS.values())


def _newest_tree(file: BinaryIO) -> _Tree:
    """Returns the newer of the two versions of the tree, which the first two pages describe."""
    at = read_at(file, 0, 32).index(_MAGIC)
    first = _Tree(*_META.unpack(read_at(file, at, _META.size)))
    if _PAGE_HEADS.get(first.version) != at:
        raise ValueError(f"it has LMDB's data version {first.version}, which cannot be read")
    second = read_at(file, first.page_size + at, _META.size)
    if not second.startswith(_MAGIC) or first.page_size > 1 << 16:
        raise ValueError("its second page is damaged or missing")
    other = _Tree(*_META.unpack(second))._replace(version=first.version, page_size=first.page_size)
    return other if other.transaction > first.transaction else first


def _entries(
    file: BinaryIO, size: int, tree: _Tree, number: int, depth: int
) -> Iterator[tuple[int, int, int, int]]:
    """The start and size of each key and value below a page, in the order of the keys."""
    head, first = _PAGE_HEADS[tree.version], number * tree.page_size
    if first + tree.page_size > size:
        raise ValueError(f"it is cut short before page {number}")
    page, is_old = read_at(file, first, tree.page_size), tree.version == 1
    kind, lower = struct.unpack_from("<HH", page, head - 6)
    base = 0 if is_old else head  # what offsets in a page are counted from
    count = (base + lower - head) // 2
    is_itself = int.from_bytes(page[:8], "little") == number
    if not is_itself or kind & 7 not in (_BRANCH, _LEAF) or count < 1 or depth > _DEEPEST:
        raise ValueError(f"page {number} is damaged")
    for offset in struct.unpack_from(f"<{count}H", page, head):
        length, flags, key_size = _NODE.unpack_from(page, base + offset)
        if kind & _BRANCH:
            yield from _entries(file, size, tree, length | flags << 32, depth + 1)
            continue
        if flags > _OVERFLOWS:
            raise ValueError("it has named databases or repeated keys, which cannot be read")
        key = base + offset + _NODE.size
        value = key + key_size + (0 if is_old else key_size % 2)
        start = first + value
        if flags == _OVERFLOWS:
            start = struct.unpack_from("<Q", page, value)[0] * tree.page_size + head
        elif value + length > len(page):
            raise ValueError(f"page {number} is damaged")
        if start + length > size:
            raise ValueError(f"it is cut short in the value of key {page[key : key + key_size]!r}")
        yield first + key, key_size, start, length


def _scan(file: BinaryIO, size: int, report: Report) -> Arrays:
    columns, count = array("q"), 0
    try:
        tree = _newest_tree(file)
        for entry in _entries(file, size, tree, tree.root, 0) if tree.entries else ():
            columns.extend(entry)
            if (count := count + 1) > min(tree.entries, size):
                break
            if count % 1024 == 0:
                report(count / tree.entries)
    except struct.error:
        raise ValueError(f"it is damaged or cut short, after {count} records") from None
    if count != tree.entries:
        raise ValueError(f"it is damaged: it states {tree.entries} records, and has {count}")
    rows = np.array(columns, np.int64).reshape(-1, 4).T
    return dict(
        zip(("key_starts", "key_sizes", "starts", "sizes"), map(compact, rows), strict=True)
    )


FORMAT = Format("lmdb 1", "an LMDB database", _is_lmdb, _scan)
