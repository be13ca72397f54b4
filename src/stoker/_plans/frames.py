"""Per-frame arguments: the frames of each sequence become samples, and are then joined again.

An operator only declares what may be given per frame, with `per_frame(...)` or
`Input(per_frame=True)`. When such a value arrives with a layout that starts with F, the engine
plans the operator on a batch of frames. `iteration.sequence_of` then tells which frames belong
together, for an operator whose output size must be common to them. Without such a value the plan
gets whole sequences.
"""

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Stored
from stoker._core.errors import require
from stoker._plans.views import ChosenSources, take_samples, view_of


class Frames:
    def __init__(self, counts: Array) -> None:
        require(counts > 0, lambda _: "a sequence without frames cannot take per-frame values")
        self._counts = counts
        self._firsts = np.cumsum(counts) - counts
        self.sequence_of = np.repeat(np.arange(len(counts)), counts)
        self._numbers = np.arange(len(self.sequence_of)) - self._firsts[self.sequence_of]

    def split(self, value: Stored, name: str) -> Stored:
        """A sample for each frame. A single frame serves them all."""
        lengths, counts, rows = value.shapes[:, 0], self._counts, self.sequence_of
        require(
            (lengths == counts) | (lengths == 1),
            lambda i: f"`{name}` has {lengths[i]} frames, but the sequence has {counts[i]}",
        )
        steps = value.sizes // lengths * (lengths > 1)
        addresses = value.addresses[rows] + self._numbers * steps[rows]
        sources = None if value.sources is None else ChosenSources([value], rows)
        layout = value.layout[1:] if value.layout[1:].strip("*") else ""
        return view_of([value], value.shapes[rows, 1:], addresses, layout, sources)

    def repeat(self, value: Stored) -> Stored:
        """Each sample once for each of its frames."""
        return take_samples([value], self.sequence_of)

    def join(self, frames: Stored) -> Stored:
        """The frames must lie back to back."""
        firsts, shapes = self._firsts, frames.shapes
        common = shapes[firsts]
        agree = np.logical_and.reduceat((shapes == common[self.sequence_of]).all(axis=1), firsts)
        require(agree, lambda _: "the frames of a sequence must all come out with one shape")
        sources = None if frames.sources is None else ChosenSources([frames], firsts)
        layout = "F" + (frames.layout or "*" * frames.ndim)
        shapes = np.column_stack([self._counts, common])
        joined = view_of([frames], shapes, frames.addresses[firsts], layout, sources)
        joined.exclusive = frames.exclusive
        return joined
