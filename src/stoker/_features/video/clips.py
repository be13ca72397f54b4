"""What video operators share: their decoders, padding, and which frames make each clip."""

import hashlib
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stoker._compute.copy.plan import Upload
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Sources, Value
from stoker._core.operator import Operator
from stoker._device.driver import NoGpuError
from stoker._device.gpu import Gpu
from stoker._features.video.formats.catalogue import Listed, Probed, ProbedVideo, catalogue
from stoker._features.video.formats.container import pyav
from stoker._features.video.formats.probe import SLACK, FrameIndex
from stoker._features.video.plans import PADDING, DecodeClips, Decoding, Hardware
from stoker._io import limits, storage
from stoker._io.class_numbers import Numbering
from stoker._io.packed import PathTable
from stoker._operators.readers.base import require_within
from stoker._util.lazy import lazy
from stoker._util.redaction import redacted

LONGEST_CLIP = 1 << 20
LAST_FRAME = (1 << 31) - 1

PAD_MODE = argtypes.one_of(
    "none", "constant", "edge", "repeat", "reflect", "reflect_101", "symmetric", "reflect_1001"
)
PAD_MODES = (
    "'constant' gives frames of `fill_value`, and 'edge' or 'repeat' the last frame. 'reflect' or "
    "'reflect_101' goes back from the last frame; 'symmetric' or 'reflect_1001' repeats it first."
)

SAMPLERS = ("all", "random", "center", "segments", "random_segments")
UNIFORM = "uniform"


def _colour(value: Any) -> tuple[int, ...]:
    levels = argtypes.list_of(argtypes.between(0, 255)).parse(value)
    if len(levels) not in (1, 3):
        raise ValueError(f"must have one value or three, got {len(levels)}")
    return tuple(levels * (3 // len(levels)))


COLOUR = argtypes.ArgType(argtypes.INTS.label, _colour, unparse=list)


def padded(numbers: Array, count: int, mode: str) -> Array:
    """Brings frame numbers within a video of `count` frames. 'none' leaves out those beyond it."""
    is_inside = (numbers >= 0) & (numbers < count)
    if mode == "none":
        return numbers[is_inside]
    if mode == "constant":
        return np.where(is_inside, numbers, PADDING)
    if mode in ("edge", "repeat") or count == 1:
        return numbers.clip(0, count - 1)
    repeats_ends = mode in ("symmetric", "reflect_1001")
    period = 2 * count if repeats_ends else 2 * count - 2
    numbers = numbers % period
    return np.where(numbers < count, numbers, period - repeats_ends - numbers)


class DecodesVideo(Operator):
    """Base of the operators that decode video."""

    gpu: Gpu | None = None  # set by the engine, if the operator is placed there

    is_samplewise = False  # decoded frames are kept for all the clips of a batch that share them

    def open_decoders(self, decoding: Decoding) -> None:
        """Sets up decoding. It must end `prepare`: a GPU with no decoder raises NoGpuError."""
        av, self._decoding = pyav(), decoding
        if self.gpu is not None:
            try:
                engine = self.gpu.driver.video_engine(av)
            except NoGpuError as problem:
                self._decoding = decoding._replace(why_no_hardware=str(problem))
                raise
            decoders = decoding.decoders.through(engine.open)
            self._decoding = decoding._replace(hardware=Hardware(engine, decoders, {}))

    def clips(
        self, videos: Sequence[ProbedVideo], numbers: Sequence[Array], sources: Sources | None
    ) -> Value:
        lengths = np.array(list(map(len, numbers)))
        require_within(limits.CLIP_FRAMES, lengths, sources, "the clip has {}")
        plan = DecodeClips(videos, numbers, self._decoding, sources)
        return plan if self.gpu is None else Upload(plan)


@dataclass(frozen=True)
class ClipSampler:
    """The rules for choosing the frames of each clip in a stretch of video.

    Everything counts positions: a stretch's frames or, with a `rate`, moments at that rate.
    """

    kind: str
    length: int
    stride: int
    step: int
    rate: float | None
    pad_mode: str
    reach: int  # the positions that a clip needs in order to count as whole
    most_padded: int | None  # of the clips that are not whole, how many are kept; None for all

    @property
    def span(self) -> int:
        return (self.length - 1) * self.stride + 1

    @property
    def is_spread(self) -> bool:
        """Whether a clip covers its whole stretch."""
        return self.kind in (UNIFORM, "segments", "random_segments")

    @property
    def draws(self) -> int:
        """How many random numbers a clip takes."""
        return {"random": 1, "random_segments": self.length}.get(self.kind, 0)

    def position_counts(self, frames: Array, seconds: Array) -> Array:
        if self.rate is None:
            return frames
        moments = np.ceil((seconds - SLACK) * self.rate).clip(1, 2**40).astype(np.int64)
        return moments * (frames > 0)

    def counts(self, position_counts: Array) -> Array:
        """Returns the number of clips in each stretch."""
        if self.kind != "all":
            return np.minimum(position_counts, 1)
        whole = np.maximum((position_counts - self.reach) // self.step + 1, 0)
        begun = -(-position_counts // self.step)
        return begun if self.most_padded is None else np.minimum(begun, whole + self.most_padded)

    def clip(self, number: int, position_count: int, shares: Array) -> Array:
        """The positions of one of a stretch's clips. `shares` are its random numbers."""
        order = np.arange(self.length)
        if self.kind == UNIFORM:
            return np.floor(np.linspace(0, position_count - 1, self.length) + 0.5).astype(np.int64)
        if self.is_spread:
            within = shares if self.kind == "random_segments" else 0.5
            return np.minimum(
                (order + within) * position_count / self.length, position_count - 1
            ).astype(np.int64)
        room = max(position_count - self.span, 0)
        if self.kind == "random":
            start = int(shares[0] * (room + 1))
        else:
            start = room // 2 if self.kind == "center" else number * self.step
        return padded(start + order * self.stride, position_count, self.pad_mode)

    def frames(self, clip: Array, frame_index: FrameIndex, first: int, end: int) -> Array:
        """The frames at those positions of the stretch from `first` to `end`."""
        if self.rate is None:
            frames = first + clip
        else:
            moments = frame_index.times[first] + clip / self.rate
            frames = frame_index.showing_at(moments).clip(first, end - 1)
        return np.where(clip == PADDING, PADDING, frames)

    def seconds(self, start: int, frame_index: FrameIndex, end: int) -> float:
        """How long a clip from frame `start` lasts, padding included, in a stretch up to `end`."""
        position_count = self.length * self.stride
        if self.rate is not None:
            return position_count / self.rate
        if frame_index.period:
            return position_count * frame_index.period
        last = min(start + position_count, end)
        return (
            float(frame_index.times[last] - frame_index.times[start])
            * position_count
            / (last - start)
        )


class ClipRanges(NamedTuple):
    """How a list's starts and ends become frames."""

    path: str
    in_frames: bool
    start_up: bool
    end_up: bool
    allows_overrun: bool = True

    def frames(self, item: Listed, probed: Probed) -> tuple[int, int]:
        """The first frame, and the one after the last."""
        total = probed.frames if self.in_frames else probed.seconds
        start, end = item.start or 0, total if item.end is None else item.end
        start, end = (max(at + total, 0) if at < 0 else at for at in (start, end))
        if item.end is not None and end < start:
            raise self._refusal(item, "ends before it starts")
        if end > total + (not self.in_frames) * probed.seconds / probed.frames:
            if not self.allows_overrun:
                raise self._refusal(item, f"ends beyond the video, which ends at {total:g}")
            end = total
        if start >= end:
            return 0, 0
        first = self._frame(start, self.start_up, probed)
        return first, max(first, self._frame(end, self.end_up, probed))

    def _frame(self, at: float, rounds_up: bool, probed: Probed) -> int:
        if self.in_frames:
            return math.ceil(at) if rounds_up else math.floor(at)
        frame_index = probed.video().frame_index
        frame = frame_index.first_from(at) if rounds_up else frame_index.showing_at(at)
        return min(int(frame), probed.frames)

    def _refusal(self, item: Listed, fault: str) -> ValueError:
        return ValueError(f"{self.path}, line {item.line}: the range of {item.name} {fault}")


def report_faults(names: Sequence[str], probed: Sequence[Probed], outcome: str) -> None:
    """Warns of the videos that could not be probed, or raises if that is all of them."""
    if bad := [row for row, item in enumerate(probed) if item.fault]:
        example = f"{redacted(names[bad[0]])}: {probed[bad[0]].fault}"
        if len(bad) == len(probed):
            raise ValueError(f"no video can be read; {example}")
        warnings.warn(
            f"{len(bad)} of {len(probed)} videos cannot be read, and {outcome}; {example}",
            stacklevel=1,
        )


class Stretches:
    """A video reader's index: stretches of videos, each with a label and a number of clips.

    A file that cannot be probed has one record, which fails when it is read.
    """

    sole_class: Numbering | None = None  # for a mix: the folder, if it has no class folders

    def __init__(
        self,
        root: str,
        listed: Sequence[Listed],
        ranges: ClipRanges,
        sampler: ClipSampler,
        class_names: Sequence[str] | None = None,
        needs_all: bool = False,
    ) -> None:
        """`needs_all` refuses a class whose videos are all too short for a clip."""
        self.class_names = class_names
        self.names = [item.name for item in listed]
        locations = [storage.join(root, name) for name in self.names]
        self.probed = list(map(catalogue(locations).__getitem__, locations))
        self.stretch_labels = np.array([item.label for item in listed], np.int32)
        self.bounds = np.array([(0, probed.frames) for probed in self.probed], np.int64)
        seconds = np.array([probed.seconds for probed in self.probed], np.float64)
        for row, (item, probed) in enumerate(zip(listed, self.probed, strict=True)):
            if item.start is not None and not probed.fault:
                first, end = self.bounds[row] = ranges.frames(item, probed)
                times = probed.video().frame_index.times
                seconds[row] = times[end] - times[first]
        self.position_counts = sampler.position_counts(
            self.bounds[:, 1] - self.bounds[:, 0], seconds
        )
        is_bad = np.array([bool(probed.fault) for probed in self.probed])
        self._counts = sampler.counts(self.position_counts) + is_bad
        self._ends = self._counts.cumsum()
        self._sampler = sampler
        if needs_all and class_names and len(self):
            self._require_clips(root, class_names)
        self._report()

    def __len__(self) -> int:
        return int(self._ends[-1])

    @lazy
    def labels(self) -> Array:
        """Each record's label, for the samplers that balance classes."""
        return self.stretch_labels.repeat(self._counts)

    @property
    def aspect_ratios(self) -> Array:
        """Each record's width over height, as shown; 1 for a file that cannot be probed."""
        forms = [None if it.fault else it.video().frame_index.frame_format for it in self.probed]
        ratios = [(it.width / it.height) ** (1 - 2 * it.is_transposed) if it else 1 for it in forms]
        return np.repeat(ratios, self._counts)

    def locate(self, records: Array) -> tuple[Array, Array]:
        """Each record's stretch, and its index among that stretch's clips."""
        rows = self._ends.searchsorted(records, "right")
        return rows, records - self._ends[rows] + self._counts[rows]

    def digest(self) -> str:
        digest = hashlib.sha256(PathTable.of_names(self.names).digest)
        for numbers in (self.stretch_labels, self.bounds, self._counts):
            digest.update(numbers.astype("<i8").tobytes())
        sampler = self._sampler
        facts = sampler.kind, sampler.length, sampler.stride, sampler.step, sampler.rate
        digest.update(repr(facts).encode())
        return digest.hexdigest()[:16]

    def _require_clips(self, root: str, class_names: Sequence[str]) -> None:
        for label in np.setdiff1d(self.stretch_labels, self.stretch_labels[self._counts > 0]):
            longest = self.position_counts[self.stretch_labels == label].max()
            raise ValueError(
                f"the class {class_names[label]!r} in {root} has no clip, since its longest video "
                f"has {longest} frames; lower `sequence_length`, pad the clips, or say with "
                "`dir_filters` which classes to keep, if only '*'"
            )

    def _report(self) -> None:
        report_faults(self.names, self.probed, "each will be a bad sample")
        if len(short := np.flatnonzero(self._counts == 0)):
            name = redacted(self.names[short[0]])
            example = f"{name} has {self.position_counts[short[0]]} frames to choose from"
            if len(self) == 0:
                raise ValueError(f"no video is long enough for a clip; {example}")
            warnings.warn(
                f"{len(short)} of {len(self.names)} videos are too short for a clip, and are left "
                f"out; {example}",
                stacklevel=1,
            )
