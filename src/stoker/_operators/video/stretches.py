"""A video reader's index: stretches of videos, each with a label and a number of clips."""

import hashlib
import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._core.class_numbers import Numbering
from stoker._core.lazy import lazy
from stoker._core.redaction import redacted
from stoker._formats import storage
from stoker._formats.path_table import PathTable
from stoker._formats.video.catalogue import Probed, catalogue
from stoker._formats.video.clip_list import Listed
from stoker._operators.video.sampling import ClipSampler


class Ranges(NamedTuple):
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
        timeline = probed.video().timeline
        frame = timeline.first_from(at) if rounds_up else timeline.showing_at(at)
        return min(int(frame), probed.frames)

    def _refusal(self, item: Listed, fault: str) -> ValueError:
        return ValueError(f"{self.path}, line {item.line}: the range of {item.name} {fault}")


class Stretches:
    """A file that cannot be probed has one record, which fails when it is read."""

    sole_class: Numbering | None = None  # for a mix: the folder, if it has no class folders

    def __init__(
        self,
        root: str,
        listed: Sequence[Listed],
        ranges: Ranges,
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
                times = probed.video().timeline.times
                seconds[row] = times[end] - times[first]
        self.places = sampler.places(self.bounds[:, 1] - self.bounds[:, 0], seconds)
        is_bad = np.array([bool(probed.fault) for probed in self.probed])
        self._counts = sampler.counts(self.places) + is_bad
        self._ends = self._counts.cumsum()
        self._sampler = sampler
        if needs_all and class_names and len(self):
            self._require_clips(root, class_names)
        self._report(is_bad)

    def __len__(self) -> int:
        return int(self._ends[-1])

    @lazy
    def labels(self) -> Array:
        """Of each record, for the samplers that balance classes."""
        return self.stretch_labels.repeat(self._counts)

    @property
    def aspect_ratios(self) -> Array:
        """Of each record as it is shown; 1 for a file that cannot be probed."""
        forms = [None if it.fault else it.video().timeline.form for it in self.probed]
        ratios = [(it.width / it.height) ** (1 - 2 * it.is_transposed) if it else 1 for it in forms]
        return np.repeat(ratios, self._counts)

    def locate(self, records: Array) -> tuple[Array, Array]:
        """Each record's stretch, and its number among that stretch's clips."""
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
            longest = self.places[self.stretch_labels == label].max()
            raise ValueError(
                f"the class {class_names[label]!r} in {root} has no clip, since its longest video "
                f"has {longest} frames; lower `sequence_length`, pad the clips, or say with "
                "`dir_filters` which classes to keep, if only '*'"
            )

    def _report(self, is_bad: Array) -> None:
        if is_bad.any():
            row = int(is_bad.argmax())
            example = f"{redacted(self.names[row])}: {self.probed[row].fault}"
            if is_bad.all():
                raise ValueError(f"no video can be read; {example}")
            warnings.warn(
                f"{is_bad.sum()} of {len(is_bad)} videos cannot be read, and each will be a bad "
                f"sample; {example}",
                stacklevel=1,
            )
        if len(short := np.flatnonzero(self._counts == 0)):
            name = redacted(self.names[short[0]])
            example = f"{name} has {self.places[short[0]]} frames to choose from"
            if len(self) == 0:
                raise ValueError(f"no video is long enough for a clip; {example}")
            warnings.warn(
                f"{len(short)} of {len(is_bad)} videos are too short for a clip, and are left out; "
                f"{example}",
                stacklevel=1,
            )
