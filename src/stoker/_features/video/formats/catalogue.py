"""A data set's videos: their list, and their cached indexes of frames."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from stoker._features.video.formats.container import Media, VideoFile, pyav
from stoker._features.video.formats.probe import FrameIndex, probe, unpacked
from stoker._io import index_cache, storage
from stoker._io.index_cache import Report
from stoker._io.tables.file_list import LABEL, Names, whole_labels
from stoker._io.tables.labels import THOUSANDS
from stoker._io.tables.layout import NAME_TITLES, NUMBER, Column
from stoker._io.tables.reading import Table

# Files that share an entry of the cache: a change to one costs the probing of these again.
_GROUP = 256
_KIND = "video timelines 3"

_COLUMNS = (
    Column("name", re.compile(rf"{NAME_TITLES}|(video|clip)( ?(path|name|id))?")),
    LABEL,
    Column("start", re.compile(r"(\w+ )?(start|begin)( ?\w+)?|from"), NUMBER, is_optional=True),
    Column("end", re.compile(r"(\w+ )?(end|stop)( ?\w+)?|to"), NUMBER, is_optional=True),
)
_ADVICE = ". A line must have a name, a label, and perhaps a start and an end"


class ProbedVideo(NamedTuple):
    """A video's file or bytes, and its index of frames."""

    media: Media
    frame_index: FrameIndex


class Probed(NamedTuple):
    """The result of probing a file. If `fault` is not empty, it has no frames."""

    file: VideoFile
    frames: int = 0
    seconds: float = 0
    packed: bytes = b""
    fault: str = ""

    def video(self) -> ProbedVideo:
        return ProbedVideo(self.file, unpacked(self.packed))


def catalogue(locations: Sequence[str]) -> dict[str, Probed]:
    version = pyav().library_versions["libavformat"][0]
    unique = list(dict.fromkeys(locations))
    is_remote = any(map(storage.is_url, unique))
    found = (storage.map_concurrently if is_remote else map)(_status, unique)
    probed, statuses = {}, []
    for location, status in zip(unique, found, strict=True):
        if isinstance(status, str):
            probed[location] = Probed(VideoFile(location, storage.Status(0, "")), fault=status)
        else:
            statuses.append((location, status))
    groups = [statuses[first : first + _GROUP] for first in range(0, len(statuses), _GROUP)]
    files = [[VideoFile(location, status) for location, status in group] for group in groups]
    kind = f"{_KIND}, FFmpeg {version}"
    entries = [
        index_cache.CacheEntry(kind, dict(group), partial(_arrays, members), len(members))
        for group, members in zip(groups, files, strict=True)
    ]
    for members, arrays in zip(files, index_cache.load(entries), strict=True):
        probed |= {item.file.location: item for item in _from_arrays(members, arrays)}
    # A fault is never taken from the cache, since it may have been the disk's or the network's.
    doubtful = [item.file for item in probed.values() if not (item.frames or item.fault)]
    return probed | {item.file.location: item for item in _probe_all(doubtful, lambda _: None)}


def _status(location: str) -> storage.Status | str:
    try:
        return storage.status(location)
    except OSError as error:
        return error.strerror or str(error)


def _probe_all(files: Sequence[VideoFile], report: Report) -> list[Probed]:
    waiting, probed = list(reversed(files)), dict[VideoFile, Probed]()

    def work(_: int) -> None:
        while True:
            report(len(probed) / len(files))
            try:
                file = waiting.pop()
            except IndexError:
                return
            probed[file] = _probed(file)

    threads = min(len(files), 2 * (os.cpu_count() or 1))
    storage.map_concurrently(work, range(threads))
    return [probed[file] for file in files]


def _probed(file: VideoFile) -> Probed:
    try:
        frame_index = probe(file)
    except (OSError, ValueError, LookupError, ArithmeticError) as error:  # PyAV raises all these
        return Probed(file, fault=str(error) or type(error).__name__)
    return Probed(file, len(frame_index), float(frame_index.times[-1]), frame_index.packed())


def _arrays(files: Sequence[VideoFile], report: Report) -> index_cache.Arrays:
    probed = _probe_all(files, report)
    return {
        "frames": np.array([item.frames for item in probed], np.int64),
        "seconds": np.array([item.seconds for item in probed], np.float64),
        "ends": np.cumsum([len(item.packed) for item in probed]),
        "timelines": np.frombuffer(b"".join(item.packed for item in probed), np.uint8),
    }


def _from_arrays(files: Sequence[VideoFile], arrays: index_cache.Arrays) -> Iterator[Probed]:
    all_packed, ends = arrays["timelines"].tobytes(), arrays["ends"].tolist()
    packed = (all_packed[start:end] for start, end in zip([0, *ends], ends, strict=False))
    return map(Probed, files, arrays["frames"].tolist(), arrays["seconds"].tolist(), packed)


class Listed(NamedTuple):
    """One entry of a list of videos: a name, a label, and perhaps a range."""

    name: str
    label: int
    start: float | None = None
    end: float | None = None
    line: int = 0


def read_clip_list(path: str, roots: Sequence[str], suffix: str = "") -> tuple[str, list[Listed]]:
    """Returns the one of `roots` that has the videos, and the list."""
    table = Table(path, _COLUMNS, _ADVICE)
    _check_header(table)
    names, listed = Names(table, suffix), []
    for rows in table:
        files = os.fsdecode(names.block(rows)).split("\0")[:-1]
        cells = zip(files, whole_labels(table, rows).tolist(), *rows.columns[2:], strict=True)
        for line, (name, label, start, end) in zip(rows.lines, cells, strict=True):
            if end and not start:
                raise table.error(line, "it has an end but no start")
            ends = (_time(table, line, start), _time(table, line, end))
            listed.append(Listed(name, label, *ends, line))
    root = _root(path, roots, listed[0].name)
    names.check_ids(root)
    return root, listed


def _check_header(table: Table) -> None:
    """Refuses a column that may hold the ranges, since without them whole videos would be read."""
    assert table.layout is not None
    (_, _, start, end), unused = table.layout.places, table.layout.unused_titles
    doubtful = [it for it in unused if start is None or re.search("(?i)duration|length", it)]
    if doubtful and end is None:
        raise ValueError(
            f"{table.path} has the column {doubtful[0]!r}, which may be part of a range; give the "
            "ranges under the titles 'start' and 'end', or delete it"
        )


def _time(table: Table, line: int, cell: str) -> float | None:
    if not cell:
        return None
    assert table.layout is not None
    may_be_thousands = THOUSANDS.fullmatch(cell) and ("," in cell or table.layout.separator == ";")
    if may_be_thousands or not NUMBER.fullmatch(cell):
        raise table.error(line, f"{cell[:80]!r} is not a number without marks for thousands")
    return float(cell.replace(",", "."))


def _root(path: str, roots: Sequence[str], name: str) -> str:
    root_of = {storage.join(root, name): root for root in reversed(roots)}
    if len(root_of) == 1:
        return roots[0]
    found = [location for location in reversed(root_of) if storage.is_file(location)]
    if len(found) > 1 and not any(map(storage.is_url, found)) and not os.path.samefile(*found):
        raise ValueError(f"{path} may mean {' or '.join(found)}; say which with `file_root`")
    return root_of[found[0]] if found else roots[-1]
