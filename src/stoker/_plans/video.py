"""Decoding clips. Only the wanted frames are converted to pixels, and only within the window."""

from array import array
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array, address_of, aligned_empty
from stoker._core.batch import Sources
from stoker._device.driver import VideoEngine
from stoker._formats.video import colour
from stoker._formats.video.catalogue import Video
from stoker._formats.video.clips import Clips, Cursors
from stoker._formats.video.container import Media
from stoker._formats.video.timeline import Form
from stoker._kernels import tables
from stoker._kernels.library import ReleasingGil, kernel
from stoker._plans.plan import Allocate, Plan, Step, Window

PADDING = -1  # in place of a frame's number
_WORKSPACE_FOR_A_PIXEL, _SPARE_WORKSPACE = 16, 2048  # bytes; more than the kernel asks for


class Hardware(NamedTuple):
    """A GPU's video decoder, as one operator uses it."""

    engine: VideoEngine
    cursors: Cursors
    refused: set[Media]


class Decoding(NamedTuple):
    """What all batches of an operator share."""

    cursors: Cursors
    wants_rgb: bool = True
    fill: tuple[int, ...] = (0, 0, 0)
    hardware: Hardware | None = None  # takes effect only right before an upload


class DecodeClips(Plan):
    """The frames with those numbers of each video, upright, as uint8 FHWC."""

    dtype = np.dtype(np.uint8)
    layout = "FHWC"

    def __init__(
        self,
        videos: Sequence[Video],
        numbers: Sequence[Array],
        decoding: Decoding,
        sources: Sources | None,
    ) -> None:
        self.videos, self.numbers, self.decoding, self.sources = videos, numbers, decoding, sources
        pairs = zip(numbers, videos, strict=True)
        shapes = [(len(clip), *video.timeline.form.shape, 3) for clip, video in pairs]
        self.start, self.shapes = Window.whole(np.array(shapes, np.int64).reshape(-1, 4))

    def cropped(self, window: Window) -> "DecodeClips | None":
        if (window.extent[:, 3] != 3).any():
            return None
        spans = zip(self.numbers, window.start[:, 0], window.extent[:, 0], strict=True)
        numbers = [clip[first : first + count] for clip, first, count in spans]
        return self.replace(numbers=numbers, start=self.start + window.start, shapes=window.extent)

    def wanted(self) -> list[list[int]]:
        """The frames that must be decoded for each sample, in rising order."""
        pairs = zip(self.numbers, self.sizes, strict=True)
        return [sorted({*clip.tolist()} - {PADDING}) if size else [] for clip, size in pairs]

    def geometry(self, sample: int) -> tuple[int, ...]:
        """The fields of `CONVERSION` from `top` to `is_sited_left`."""
        _, top, left, _ = self.start[sample].tolist()
        _, height, width, _ = self.shapes[sample].tolist()
        return _geometry(self.videos[sample].timeline.form, top, left, height, width)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        wanted, convert = self.wanted(), _releasing_gil(kernel("convert_frame").address)
        clips = Clips(self.decoding.cursors, self.videos, wanted)

        def decode(sample: int, operands: Sequence[Array]) -> None:
            frames = zip(wanted[sample], clips.frames(sample), strict=True)
            self._write(sample, operands[0].reshape(self.shapes[sample]), frames, convert)

        return Step(None, fallback=decode)

    def _write(
        self, sample: int, target: Array, frames: Iterator[tuple[int, Any]], convert: Any
    ) -> None:
        numbers, form = self.numbers[sample], self.videos[sample].timeline.form
        geometry = self.geometry(sample)
        memory = aligned_empty(_WORKSPACE_FOR_A_PIXEL * geometry[3] + _SPARE_WORKSPACE)
        workspace = array("q", (address_of(memory), len(memory)))
        target[numbers == PADDING] = self.decoding.fill
        for number, frame in frames:
            first, *repeats = np.flatnonzero(numbers == number).tolist()
            planes = colour.planes_of(frame, form, self.decoding.wants_rgb)
            row = array("q", (*geometry, *planes.layout, *planes.matrix))
            operands = array("q", (address_of(target[first]), target[first].size, *planes.buffers))
            addresses = (words.buffer_info()[0] for words in (row, operands, workspace))
            if convert(*addresses) != tables.DONE:
                raise RuntimeError("its kernel was aborted")
            if repeats:
                target[repeats] = target[first]


@cache
def _releasing_gil(address: int) -> Any:
    return ReleasingGil(address)


def _geometry(form: Form, top: int, left: int, height: int, width: int) -> tuple[int, ...]:
    """For a window of the upright frame."""
    origin, down, across = 0, width, 1
    if form.flips_y:
        top, origin, down = form.shape[0] - top - height, (height - 1) * width, -width
    if form.flips_x:
        left, origin, across = form.shape[1] - left - width, origin + width - 1, -1
    if form.is_transposed:
        return left, top, width, height, origin, across, down, *form[:3]
    return top, left, height, width, origin, down, across, *form[:3]
