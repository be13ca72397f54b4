"""Offers each clip to the GPU's video decoder. The workers decode in software what it refuses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import BatchForm
from stoker._device.batch import DeviceBatch
from stoker._device.driver import LEGACY_STREAM, Surface
from stoker._engine.launches import Launches
from stoker._formats.video import colour
from stoker._formats.video.clips import Clips
from stoker._formats.video.container import File, pyav
from stoker._plans.plan import Allocate, Plan, Step, Window
from stoker._plans.rewrite import Scheduled
from stoker._plans.video import PADDING, DecodeClips, Hardware


class _Frame(NamedTuple):
    surface: Surface
    matrix: colour.Matrix


class _Offer(Plan):
    """The host's step. What the GPU decodes goes into `taken`, and the output is left unwritten."""

    def __init__(self, plan: DecodeClips, hardware: Hardware) -> None:
        self.dtype, self.shapes, self.layout = plan.dtype, plan.shapes, plan.layout
        self.sources, self.origin = plan.sources, plan.origin
        self.plan, self._hardware = plan, hardware
        self.taken: dict[int, dict[int, _Frame]] = {}

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        plan, hardware = self.plan, self._hardware
        wanted, in_software = plan.wanted(), plan.step(stored, allocate).fallback
        clips = Clips(hardware.cursors, plan.videos, wanted)

        def decode(sample: int, operands: Sequence[Array]) -> None:
            media = plan.videos[sample].media
            if wanted[sample] and media not in hardware.refused:
                try:
                    frames = [self._frame(sample, frame) for frame in clips.frames(sample)]
                    self.taken[sample] = dict(zip(wanted[sample], frames, strict=True))
                    return
                except (ValueError, RuntimeError, pyav().FFmpegError):
                    if isinstance(media, File):  # if it is damaged, the software will say so
                        hardware.refused.add(media)
            assert in_software is not None
            in_software(sample, operands)

        return Step(None, fallback=decode)

    def _frame(self, sample: int, frame: Any) -> _Frame:
        if (frame.height, frame.width) != self.plan.videos[sample].timeline.form[:2]:
            raise ValueError("the size of its frames changes")
        if frame.interlaced_frame:
            raise ValueError("each field has chroma of its own")
        matrix = colour.matrix_of(frame, self.plan.decoding.wants_rgb)
        return _Frame(self._hardware.engine.surface(frame), matrix)


class VideoRoute:
    """The workers drive the decoder. Its frames are then converted where they are."""

    def __init__(self, staged: Scheduled, offer: _Offer, target: DeviceBatch) -> None:
        self._staged, self._offer, self._target = staged, offer, target

    @classmethod
    def of(cls, staged: Scheduled, target: DeviceBatch) -> "VideoRoute | None":
        plan = staged.plan
        if not isinstance(plan, DecodeClips) or plan.decoding.hardware is None:
            return None
        return cls(staged, _Offer(plan, plan.decoding.hardware), target)

    def for_host(self) -> Scheduled:
        return self._staged._replace(plan=self._offer)

    def convert(self, used: list[object]) -> Array:
        """Queues the work once the host's step is done. Returns which samples the host decoded."""
        plan, taken, target = self._offer.plan, self._offer.taken, self._target
        rows, buffers = [], []
        fill = colour.constant(plan.decoding.fill)
        for sample, frames in taken.items():
            geometry, size = plan.geometry(sample), int(plan.shapes[sample, 1:].prod())
            height, width = plan.videos[sample].timeline.form[:2]
            padded = frames | {PADDING: next(iter(frames.values()))._replace(matrix=fill)}
            for index, number in enumerate(plan.numbers[sample].tolist()):
                (luma, luma_pitch, chroma, chroma_pitch, _), matrix = padded[number]
                rows.append((*geometry, luma_pitch, chroma_pitch, 2, 1, 1, *matrix))
                chroma_size = (height - 1) // 2 * chroma_pitch + width + width % 2 - 1
                buffers.append(
                    [
                        (int(target.addresses[sample]) + index * size, size),
                        (luma, (height - 1) * luma_pitch + width),
                        (chroma, chroma_size),
                        (chroma + 1, chroma_size),
                    ]
                )
        if taken:
            gpu, launches = target.gpu, Launches(target.gpu)
            operands = [_vectors(column) for column in np.array(buffers, np.int64).swapaxes(0, 1)]
            launches.add(Step("convert_frame", np.array(rows, np.int64)), operands)
            used.append(taken)
            gpu.driver.wait(gpu.kernel_stream, gpu.driver.record(LEGACY_STREAM))
            launches.run(used)
        return np.isin(np.arange(len(plan)), list(taken), invert=True)


def _vectors(buffers: Array) -> DeviceBatch:
    """Of addresses and sizes."""
    return DeviceBatch(BatchForm(np.dtype(np.uint8), buffers[:, 1:]), buffers[:, 0], ())
