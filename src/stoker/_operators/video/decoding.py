"""What the operators that decode video share: their decoders, and padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Sources, Value
from stoker._core.operator import Operator
from stoker._device.gpu import Gpu
from stoker._formats import limits
from stoker._formats.video.catalogue import Video
from stoker._formats.video.container import pyav
from stoker._operators.readers.checks import require_within
from stoker._plans.transfer import Upload
from stoker._plans.video import PADDING, DecodeClips, Decoding, Hardware

LONGEST_CLIP = 1 << 20
LAST_FRAME = (1 << 31) - 1

PAD_MODE = kinds.one_of(
    "none", "constant", "edge", "repeat", "reflect", "reflect_101", "symmetric", "reflect_1001"
)
PAD_MODES = (
    "'constant' gives frames of `fill_value`, and 'edge' or 'repeat' the last frame. 'reflect' or "
    "'reflect_101' goes back from the last frame; 'symmetric' or 'reflect_1001' repeats it first."
)


def _colour(value: Any) -> tuple[int, ...]:
    levels = kinds.list_of(kinds.between(0, 255)).parse(value)
    if len(levels) not in (1, 3):
        raise ValueError(f"must have one value or three, got {len(levels)}")
    return tuple(levels * (3 // len(levels)))


COLOUR = kinds.Kind(kinds.INTS.label, _colour, unparse=list)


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
    gpu: Gpu | None = None  # set by the engine, if the operator is placed there

    def open_decoders(self, decoding: Decoding) -> None:
        """Must end `prepare`, since it raises NoGpuError if the GPU has no decoder."""
        av, self._decoding = pyav(), decoding
        if self.gpu is not None:
            engine = self.gpu.driver.video_engine(av)
            cursors = decoding.cursors.through(engine.open)
            self._decoding = decoding._replace(hardware=Hardware(engine, cursors, set()))

    def clips(
        self, videos: Sequence[Video], numbers: Sequence[Array], sources: Sources | None
    ) -> Value:
        lengths = np.array(list(map(len, numbers)))
        require_within(limits.CLIP_FRAMES, lengths, sources, "the clip has {}")
        plan = DecodeClips(videos, numbers, self._decoding, sources)
        return plan if self.gpu is None else Upload(plan)
