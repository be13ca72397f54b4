"""What is known of a video once it has been probed: its frames, and where decoding can start."""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._core.lazy import lazy

HIDDEN = -1  # the number of a packet that shows no frame
SLACK = 6e-4  # seconds; Matroska rounds its timestamps to milliseconds


class Form(NamedTuple):
    """A frame's stored size, and how it is turned for display: first transposed, then flipped."""

    height: int
    width: int
    is_sited_left: int  # its chroma
    is_transposed: int
    flips_y: int
    flips_x: int

    @property
    def shape(self) -> tuple[int, int]:
        return (self.width, self.height) if self.is_transposed else (self.height, self.width)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Frames are numbered in the order of display, and packets in the order of decoding."""

    form: Form
    tick: float  # in seconds
    period: float  # of a frame, in seconds; zero if it varies
    stamps: Array  # in ticks: when each frame begins, and when the last one ends
    numbers: Array  # of each packet's frame
    keys: Array  # the packets at which decoding can start; the first is 0
    key_places: Array  # in the file; -1 if a packet cannot be recognised by its place
    key_stamps: Array

    def __len__(self) -> int:
        return len(self.stamps) - 1

    @lazy
    def times(self) -> Array:
        """`stamps`, in seconds from the first frame."""
        return (self.stamps - self.stamps[0]) * self.tick

    @lazy
    def key_frames(self) -> Array:
        """The first frame that comes out right when decoding starts at each key."""
        return np.append(0, self.numbers[self.keys[1:]])

    def key_before(self, frame: int) -> int:
        return int(self.key_frames.searchsorted(frame, "right")) - 1

    def showing_at(self, times: Any) -> Any:
        """The frame on display at each time."""
        return self.times.searchsorted(times + SLACK, "right") - 1

    def first_from(self, times: Any) -> Any:
        """The first frame that begins no earlier than each time."""
        return self.times.searchsorted(times - SLACK, "left")

    def packed(self) -> bytes:
        """About 150 bytes at a constant rate, so that a data set's timelines fit in memory."""
        lists = self.stamps, self.numbers, self.keys, self.key_places, self.key_stamps
        reals = np.array([self.tick, self.period], "<f8").view("<i8")
        steps = [np.diff(values, prepend=0) for values in lists]
        words = np.concatenate([self.form, reals, list(map(len, lists)), *steps])
        return zlib.compress(words.astype("<i8").tobytes())


@lru_cache(maxsize=64)
def unpacked(packed: bytes) -> Timeline:
    words = np.frombuffer(zlib.decompress(packed), "<i8")
    form, reals, lengths, steps = np.split(words, [6, 8, 13])
    tick, period = reals.view("<f8").tolist()
    lists = map(np.cumsum, np.split(steps, lengths.cumsum()[:-1]))
    return Timeline(Form(*form.tolist()), tick, period, *lists)
