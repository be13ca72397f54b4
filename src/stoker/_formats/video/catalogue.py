"""The timelines of a data set's videos, probed in parallel and kept in the index cache."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from stoker._formats import index_cache, storage
from stoker._formats.progress import Report
from stoker._formats.video.container import File, Media, pyav
from stoker._formats.video.probe import probe
from stoker._formats.video.timeline import Timeline, unpacked

# Files that share an entry of the cache: a change to one costs the probing of these again.
_GROUP = 256
_KIND = "video timelines 2"


class Video(NamedTuple):
    media: Media
    timeline: Timeline


class Probed(NamedTuple):
    """A file whose `fault` is not empty has no frames."""

    file: File
    frames: int = 0
    seconds: float = 0
    packed: bytes = b""
    fault: str = ""

    def video(self) -> Video:
        return Video(self.file, unpacked(self.packed))


def catalogue(locations: Sequence[str]) -> dict[str, Probed]:
    version = pyav().library_versions["libavformat"][0]
    unique = list(dict.fromkeys(locations))
    is_remote = any(map(storage.is_url, unique))
    found = (storage.map_concurrently if is_remote else map)(_status, unique)
    probed, statuses = {}, []
    for location, status in zip(unique, found, strict=True):
        if isinstance(status, str):
            probed[location] = Probed(File(location, storage.Status(0, "")), fault=status)
        else:
            statuses.append((location, status))
    groups = [statuses[first : first + _GROUP] for first in range(0, len(statuses), _GROUP)]
    files = [[File(location, status) for location, status in group] for group in groups]
    kind = f"{_KIND}, FFmpeg {version}"
    entries = [
        index_cache.Entry(kind, dict(group), partial(_arrays, members), len(members))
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


def _probe_all(files: Sequence[File], report: Report) -> list[Probed]:
    waiting, probed = list(reversed(files)), dict[File, Probed]()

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


def _probed(file: File) -> Probed:
    try:
        timeline = probe(file)
    except (OSError, ValueError, LookupError, ArithmeticError) as error:  # PyAV raises all these
        return Probed(file, fault=str(error) or type(error).__name__)
    return Probed(file, len(timeline), float(timeline.times[-1]), timeline.packed())


def _arrays(files: Sequence[File], report: Report) -> index_cache.Arrays:
    probed = _probe_all(files, report)
    return {
        "frames": np.array([item.frames for item in probed], np.int64),
        "seconds": np.array([item.seconds for item in probed], np.float64),
        "ends": np.cumsum([len(item.packed) for item in probed]),
        "timelines": np.frombuffer(b"".join(item.packed for item in probed), np.uint8),
    }


def _from_arrays(files: Sequence[File], arrays: index_cache.Arrays) -> Iterator[Probed]:
    timelines, ends = arrays["timelines"].tobytes(), arrays["ends"].tolist()
    packed = (timelines[start:end] for start, end in zip([0, *ends], ends, strict=False))
    return map(Probed, files, arrays["frames"].tolist(), arrays["seconds"].tolist(), packed)
