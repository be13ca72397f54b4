"""Which clips a stretch of video has, and which frames make each."""

from dataclasses import dataclass

import numpy as np

from stoker._core.arrays import Array
from stoker._formats.video.timeline import SLACK, Timeline
from stoker._operators.video.decoding import padded
from stoker._plans.video import PADDING

SAMPLERS = ("all", "random", "center", "segments", "random_segments")
UNIFORM = "uniform"


@dataclass(frozen=True)
class ClipSampler:
    """Everything counts places: a stretch's frames or, with a `rate`, moments at that rate."""

    kind: str
    length: int
    stride: int
    step: int
    rate: float | None
    pad_mode: str
    reach: int  # the places that a clip needs in order to count as whole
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
        """The random numbers that a clip takes."""
        return {"random": 1, "random_segments": self.length}.get(self.kind, 0)

    def places(self, frames: Array, seconds: Array) -> Array:
        if self.rate is None:
            return frames
        moments = np.ceil((seconds - SLACK) * self.rate).clip(1, 2**40).astype(np.int64)
        return moments * (frames > 0)

    def counts(self, places: Array) -> Array:
        """The clips in each stretch."""
        if self.kind != "all":
            return np.minimum(places, 1)
        whole = np.maximum((places - self.reach) // self.step + 1, 0)
        begun = -(-places // self.step)
        return begun if self.most_padded is None else np.minimum(begun, whole + self.most_padded)

    def clip(self, number: int, places: int, shares: Array) -> Array:
        """The places of one of a stretch's clips. `shares` are its random numbers."""
        order = np.arange(self.length)
        if self.kind == UNIFORM:
            return np.floor(np.linspace(0, places - 1, self.length) + 0.5).astype(np.int64)
        if self.is_spread:
            within = shares if self.kind == "random_segments" else 0.5
            return np.minimum((order + within) * places / self.length, places - 1).astype(np.int64)
        room = max(places - self.span, 0)
        if self.kind == "random":
            start = int(shares[0] * (room + 1))
        else:
            start = room // 2 if self.kind == "center" else number * self.step
        return padded(start + order * self.stride, places, self.pad_mode)

    def frames(self, clip: Array, timeline: Timeline, first: int, end: int) -> Array:
        """The frames at those places of the stretch from `first` to `end`."""
        if self.rate is None:
            frames = first + clip
        else:
            moments = timeline.times[first] + clip / self.rate
            frames = timeline.showing_at(moments).clip(first, end - 1)
        return np.where(clip == PADDING, PADDING, frames)

    def seconds(self, start: int, timeline: Timeline, end: int) -> float:
        """How long a clip from frame `start` lasts, padding included, in a stretch up to `end`."""
        places = self.length * self.stride
        if self.rate is not None:
            return places / self.rate
        if timeline.period:
            return places * timeline.period
        last = min(start + places, end)
        return float(timeline.times[last] - timeline.times[start]) * places / (last - start)
