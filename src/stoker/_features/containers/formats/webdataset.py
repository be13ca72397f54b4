"""WebDataset: a tar archive in which the files with one stem form a sample.

The index has an entry for each component: its `starts`, `sizes`, `codes` (an index into the
`extensions`) and whether it `opens` a sample. Each sample has one of the `stems`.
"""

import itertools
import os
import re
import reprlib
import zlib
from array import array
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._features.containers.formats import tar
from stoker._features.containers.formats.archives import Format, bad_line, numbered_lines, outside
from stoker._io.index_cache import Arrays, Report, compact

_STEMS_IN_A_BLOCK = 256
_LONGEST_PLAIN_NAME = 100
_GAPS_SEARCHED = 3
_HEADING = re.compile(r"v1\.([12])\s+(\d+)")
# By the index's minor version. A name may have spaces in it.
_COMPONENT = {
    "1": re.compile(r"\s*(\S+)\s+(\d{1,18})\s+(\d{1,18})()(?:\s+|$)"),
    "2": re.compile(r"(\S*)\s(\d{1,18})\s(\d{1,18})\s(.+?)(?:\s(?=\S*\s\d+\s\d+\s)|$)"),
}


class _Component(NamedTuple):
    extension: str
    start: int
    size: int
    name: str  # empty in an index of version 1.1

    @property
    def stem(self) -> str:
        return self.name[: -len(self.extension) - 1]

    @property
    def key(self) -> str:
        return self.stem.removeprefix("./")

    @property
    def is_data(self) -> bool:
        """Whether it belongs to a sample, unlike hidden files and those without an extension."""
        return not self.name or self.name.rpartition("/")[2].find(".") > 0


def _runs(members: Iterable[tar.Member]) -> Iterator[list[_Component]]:
    """Yields the neighbours with one stem. A file without an extension has its name as one."""
    components = (
        _Component(leaf.split(".", 1)[-1], start, size, name)
        for name, start, size, _ in members
        if not (leaf := name.rpartition("/")[2]).startswith(".")
    )
    groups = itertools.groupby(components, lambda item: item.key)
    return (list(group) for _, group in groups)


def _arrays(runs: Iterable[list[_Component]]) -> Arrays:
    """Returns the index. Runs with one stem are joined, since an archive need not be sorted."""
    columns, stems = array("q"), list[str]()
    codes: dict[str, int] = {}
    samples: dict[str, int] = {}
    for run in runs:
        if data := [item for item in run if item.is_data]:
            sample = samples.setdefault(data[0].key, len(stems)) if data[0].name else len(stems)
            if sample == len(stems):
                stems.append(data[0].stem)
            for extension, start, size, _ in data:
                columns.extend((start, size, codes.setdefault(extension, len(codes)), sample))
    rows = np.frombuffer(columns, np.int64).reshape(-1, 4)
    starts, sizes, numbers, owners = rows[rows[:, 3].argsort(kind="stable")].T
    # Names are wanted only now and then, and would take more room than all the rest.
    blocks = [
        zlib.compress(_joined(stems[first : first + _STEMS_IN_A_BLOCK]))
        for first in range(0, len(stems), _STEMS_IN_A_BLOCK)
    ]
    return {
        "starts": compact(starts),
        "sizes": compact(sizes),
        "codes": compact(numbers),
        "opens": np.diff(owners, prepend=-1) > 0,
        "extensions": np.frombuffer(_joined(codes), np.uint8),
        "stems": np.frombuffer(b"".join(blocks), np.uint8),
        "stem_edges": np.cumsum([0, *map(len, blocks)]),
    }


def _joined(texts: Iterable[str]) -> bytes:
    return os.fsencode("\0".join(texts))


class MemberNames:
    """The names in one archive's index. It keeps none of the index's other memory alive."""

    def __init__(self, arrays: Arrays) -> None:
        self.extensions = os.fsdecode(arrays["extensions"].tobytes()).split("\0")
        self._stems = arrays["stems"].tobytes()
        self._edges: Array = arrays["stem_edges"].copy()

    def stem(self, sample: int) -> str:
        block, index = divmod(sample, _STEMS_IN_A_BLOCK)
        text = zlib.decompress(self._stems[self._edges[block] : self._edges[block + 1]])
        return os.fsdecode(text.split(b"\0")[index])


def _scan(file: BinaryIO, size: int, report: Report) -> Arrays:
    return _arrays(_runs(tar.members(file, size, report)))


def read_index(file: BinaryIO, size: int, location: str) -> Arrays:
    arrays = _arrays(_past_long_names(file, _listed(location, size)))
    starts, sizes = arrays["starts"], arrays["sizes"]
    # Each member is checked as it is read, but another archive's index is best refused at once.
    for index in sorted({*np.linspace(0, len(starts) - 1, min(len(starts), 4), dtype=int)}):
        if not tar.has_member(file, int(starts[index]), int(sizes[index])):
            raise ValueError(
                f"its index {location} was made for another archive: there is no member of "
                f"{sizes[index]} bytes at byte {starts[index]}"
            )
    _refuse_unlisted(file, size, location, starts.astype(np.int64), sizes.astype(np.int64))
    return arrays


def _refuse_unlisted(file: BinaryIO, size: int, location: str, starts: Array, sizes: Array) -> None:
    """Refuses an index that leaves out a member.

    It looks only after the last member and in the widest gaps, since a scan would fetch everything.
    """
    starts, indices = np.unique(starts, return_index=True)
    ends = np.r_[0, starts + sizes[indices] + -sizes[indices] % tar.BLOCK]
    headers = np.r_[starts - tar.BLOCK, size]
    gaps = (headers - ends)[:-1]
    usual = gaps.min() if len(gaps) > 1 else 0  # pax puts a header of its own before each
    widest = [gap for gap in np.argsort(gaps)[-_GAPS_SEARCHED:] if gaps[gap] > usual]
    for gap in (*widest, -1):
        for run in _runs(tar.members_between(file, size, int(ends[gap]), int(headers[gap]))):
            for item in run:
                if item.is_data:
                    raise ValueError(
                        f"its index {location} leaves out {item.name}; make it again with "
                        "`stoker index`, or give no `index_paths`"
                    )


def _past_long_names(
    file: BinaryIO, samples: Iterable[list[_Component]]
) -> Iterator[list[_Component]]:
    """Corrects the offsets of members with GNU long names, where `wds2idx` gives the name's."""
    is_affected = None
    for sample in samples:
        for index, item in enumerate(sample):
            if (length := len(os.fsencode(item.name))) > _LONGEST_PLAIN_NAME:
                if is_affected is None:
                    is_affected = tar.is_long_name(file, item.start)
                if is_affected:
                    blocks = length // tar.BLOCK + 2  # the name with its NUL, and the header
                    sample[index] = item._replace(start=item.start + blocks * tar.BLOCK)
        yield sample


def _listed(location: str, archive_size: int) -> Iterator[list[_Component]]:
    lines = numbered_lines(location)
    number, line = next(lines, (1, ""))
    heading = _HEADING.fullmatch(line.strip())
    if heading is None:
        complaint = f"{reprlib.repr(line)} must be v1.1 or v1.2, and the number of samples"
        raise bad_line(location, number, complaint)
    pattern, wanted, count = _COMPONENT[heading[1]], int(heading[2]), 0
    for number, line in itertools.islice(lines, min(wanted, archive_size)):
        sample, at, line = [], 0, line.rstrip()
        while at < len(line):
            if (found := pattern.match(line, at)) is None:
                complaint = f"{reprlib.repr(line)} must list extensions, offsets and sizes"
                raise bad_line(location, number, complaint)
            item, at = _Component(found[1], int(found[2]), int(found[3]), found[4]), found.end()
            if item.start % tar.BLOCK or not tar.BLOCK <= item.start <= archive_size - item.size:
                raise outside(location, number)
            sample.append(item)
        count += 1
        yield sample
    if (extra := next(lines, None)) and extra[1].strip("\x1a"):
        raise bad_line(location, extra[0], f"the heading states only {wanted} samples")
    if count < wanted:
        raise ValueError(f"its index {location} is cut short: it has {count} of {wanted} samples")


def index_lines(file: BinaryIO, size: int, report: Report) -> list[str]:
    samples = _runs(tar.members(file, size, report))
    lines = [" ".join(" ".join(map(str, item)) for item in sample) for sample in samples]
    if any("\n" in line or "\r" in line for line in lines):
        raise ValueError("a member's name has a line break, which an index file cannot hold")
    return [f"v1.2 {len(lines)}", *lines]


def _is_tar(head: bytes) -> bool:
    return tar.is_header(head) or head == bytes(tar.BLOCK)


FORMAT = Format("webdataset 2", "a tar archive", _is_tar, _scan, tar.without_holes)
