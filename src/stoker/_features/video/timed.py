"""The reader of the frames that are on display at given times."""

import hashlib
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.errors import SampleError
from stoker._core.schema import REQUIRED, option
from stoker._features.video.clips import DecodesVideo, report_faults
from stoker._features.video.direct import DirectDecoders
from stoker._features.video.formats.catalogue import catalogue
from stoker._features.video.formats.decoding import DecoderPool
from stoker._features.video.formats.probe import SLACK, FrameIndex
from stoker._features.video.plans import Decoding
from stoker._io import storage
from stoker._io.packed import PathTable, Ragged
from stoker._operators.readers.base import NAMES, TracedReader, check_location

_FLOAT32_ERROR = 2.0**-23  # of a time that has been rounded twice, as a share of that time


def _seconds(value: Any) -> Array:
    try:
        seconds = np.asarray(value)
    except ValueError:  # its lists are of different lengths
        raise TypeError from None
    if seconds.dtype.kind not in "iuf":
        raise TypeError
    if seconds.dtype == np.float16:
        raise ValueError("must not be float16, which is too coarse to tell frames apart")
    return seconds.astype(np.float64)


def _timestamps(value: Any) -> Ragged:
    if isinstance(value, set | frozenset | dict) or not isinstance(value, Iterable):
        raise TypeError
    if hasattr(value, "__array__") and (table := np.asarray(value)).dtype != object:
        if table.ndim not in (1, 2):
            raise ValueError(f"must have one axis or two, got the shape {table.shape}")
        counts = np.full(len(table), table[:1].size)
        return Ragged.of_counts(_seconds(table).reshape(-1), counts)
    rows = [np.atleast_1d(_seconds(row)) for row in value]
    if any(row.ndim > 1 for row in rows):
        raise TypeError
    return Ragged.of_counts(np.concatenate([np.empty(0), *rows]), list(map(len, rows)))


def _as_lists(times: Ragged) -> list[list[float]]:
    return [row.tolist() for row in np.split(times.items, times.bounds[1:-1])]


TIMESTAMPS = argtypes.ArgType("list of lists of float", _timestamps, unparse=_as_lists)


def frames_at(frame_index: FrameIndex, seconds: Array) -> Array:
    """Returns the frame on display at each time; -1 before the first, `len` after the last.

    A time just before a frame counts as that frame's, unless the one before is nearer.
    """
    times = frame_index.times
    coming = times.searchsorted(seconds, "right")
    early = times.take(coming, mode="clip") - seconds
    late = np.abs(seconds - times.take(coming - 1, mode="clip"))
    is_rounded = (early > 0) & (early <= np.minimum(SLACK + seconds * _FLOAT32_ERROR, late))
    return coming - 1 + is_rounded


class TimedSamples:
    """The reader's index: a probed video and some times for each record."""

    def __init__(self, root: str, names: PathTable, times: Ragged) -> None:
        self.root, self.names, self.times = root, names, times
        row_of: dict[str, int] = {}
        rows = (row_of.setdefault(names[record], len(row_of)) for record in range(len(names)))
        self.rows = np.fromiter(rows, np.int32, len(names))  # of each record, in `probed`
        locations = [storage.join(root, name) for name in row_of]
        self.probed = list(map(catalogue(locations).__getitem__, locations))
        report_faults(list(row_of), self.probed, "each of their samples will be bad")

    def __len__(self) -> int:
        return len(self.names)

    def digest(self) -> str:
        digest = hashlib.sha256(self.names.digest)
        digest.update(np.ascontiguousarray(self.times.bounds, "<i8").data)
        digest.update(np.ascontiguousarray(self.times.items, "<f8").data)
        return digest.hexdigest()[:16]


class VideoFrames(TracedReader[TimedSamples], DecodesVideo, name="readers.video_frames"):
    """Reads the frames that are on display at given times, as upright uint8 FHWC in RGB.

    Each sample has a file and its own times. DALI lacks this operator.
    """

    devices = ("cpu", "gpu")

    files = option(NAMES, REQUIRED, "Each sample's video. Many samples may name the same one.")
    timestamps = option(
        TIMESTAMPS,
        REQUIRED,
        "For each sample a time, or any number of times in any order, in seconds from the video's "
        "first frame. A time up to 0.6 ms before a frame gives that frame.",
    )
    file_root = option(argtypes.TEXT, None, "The folder in which to find `files`.")

    @property
    def output_count(self) -> int:
        return 1 + self.trace_count

    def validate(self) -> None:
        super().validate()
        check_location("file_root", self.file_root)
        if len(self.files) == 0:
            raise ValueError("`files` is empty")
        if len(self.timestamps) != len(self.files):
            raise ValueError(
                f"`timestamps` must have an entry for each of the {len(self.files)} `files`, "
                f"got {len(self.timestamps)}"
            )

    def prepare(self, max_batch_size: int) -> None:
        # The program may move to another folder while it reads.
        self._root = storage.join(os.getcwd(), self.file_root or "")
        super().prepare(max_batch_size)
        is_shuffled = bool(self.random_shuffle or self.shuffle_after_epoch or self.sampler)
        decoding = Decoding(DecoderPool(), direct=DirectDecoders(), is_scattered=is_shuffled)
        self.open_decoders(decoding)

    def list_records(self) -> TimedSamples:
        return TimedSamples(self._root, self.files, self.timestamps)

    def read(self, index: TimedSamples, records: Array) -> tuple[Value, ...]:
        sources, times = index.names.select(records, index.root), index.times
        videos, numbers = [], []
        for sample, record in enumerate(records.tolist()):
            probed = index.probed[index.rows[record]]
            if probed.fault:
                raise SampleError(sample, probed.fault, sources[sample])
            videos.append(video := probed.video())
            seconds = times.items[times.bounds[record] : times.bounds[record + 1]]
            numbers.append(frames := frames_at(video.frame_index, seconds))
            is_shown = (frames >= 0) & (frames < probed.frames)  # NaN is sorted after the end
            if not is_shown.all():
                complaint = (
                    f"`timestamps[{record}]` has {seconds[is_shown.argmin()]:.7g}, but a time must "
                    f"be from 0 to before the video's end, at {probed.seconds:.7g} s"
                )
                raise SampleError(sample, complaint, sources[sample])
        return self.clips(videos, numbers, sources), *self.traces(sources, records)
