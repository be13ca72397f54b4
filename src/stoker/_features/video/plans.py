"""Decoding clips, in software or on the GPU. Only the wanted frames and window are converted."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array, address_of, aligned_empty
from stoker._core.batch import BatchForm, Sources
from stoker._core.kernel import fill, table_of
from stoker._core.plan import Allocate, GpuRoute, KernelStep, Plan, Window
from stoker._device.batch import DeviceBatch
from stoker._device.driver import LEGACY_STREAM, Surface, VideoEngine
from stoker._device.gpu import Gpu
from stoker._device.launches import Launches
from stoker._device.routes import NVDEC
from stoker._features.video.direct import DirectDecoders, describe
from stoker._features.video.formats import colour
from stoker._features.video.formats.catalogue import ProbedVideo
from stoker._features.video.formats.container import Media, VideoFile, pyav
from stoker._features.video.formats.decoding import Clips, DecoderPool
from stoker._features.video.formats.libav import libav
from stoker._features.video.formats.probe import FrameFormat
from stoker._features.video.kernels import CONVERSION, CONVERT_FRAME_KERNEL, DECODE_CLIP_KERNEL
from stoker._jit.loading import ReleasingGil, load, runs_on
from stoker._jit.records import DONE, SCRATCH

PADDING = -1  # in place of a frame's number
_WORKSPACE_FOR_A_PIXEL, _SPARE_WORKSPACE = 16, 2048  # bytes; more than the kernel asks for


class Hardware(NamedTuple):
    """A GPU's video decoder, as one operator uses it."""

    engine: VideoEngine
    decoders: DecoderPool
    refused: dict[Media, str]  # with the reason


class Decoding(NamedTuple):
    """What all batches of an operator share."""

    decoders: DecoderPool
    wants_rgb: bool = True
    fill: tuple[int, ...] = (0, 0, 0)
    hardware: Hardware | None = None  # takes effect only right before an upload
    why_no_hardware: str | None = None  # if it was wanted
    direct: DirectDecoders | None = None
    is_scattered: bool = False  # then samples share no frames, and none reads on from another


class DecodeClips(Plan):
    """The frames with those numbers of each video, upright, as uint8 FHWC."""

    dtype = np.dtype(np.uint8)
    layout = "FHWC"

    def __init__(
        self,
        videos: Sequence[ProbedVideo],
        numbers: Sequence[Array],
        decoding: Decoding,
        sources: Sources | None,
    ) -> None:
        self.videos, self.numbers, self.decoding, self.sources = videos, numbers, decoding, sources
        pairs = zip(numbers, videos, strict=True)
        shapes = [(len(clip), *video.frame_index.frame_format.shape, 3) for clip, video in pairs]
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

    def conversion(self, sample: int) -> Array:
        """Returns a table of one CONVERSION, with all that the sample's frames share."""
        _, top, left, _ = self.start[sample].tolist()
        _, height, width, _ = self.shapes[sample].tolist()
        return _conversion(self.videos[sample].frame_index.frame_format, top, left, height, width)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        wanted, convert = self.wanted(), _releasing_gil(load(CONVERT_FRAME_KERNEL).address)
        clips = Clips(self.decoding.decoders, self.videos, wanted, self.decoding.is_scattered)

        def decode(sample: int, operands: Sequence[Array]) -> None:
            frames = zip(wanted[sample], clips.frames(sample), strict=True)
            self._write(sample, operands[0].reshape(self.shapes[sample]), frames, convert)

        direct, wants_rgb = self.decoding.direct, self.decoding.wants_rgb
        if direct is None or libav() is None or not runs_on(DECODE_CLIP_KERNEL, "cpu"):
            return KernelStep(None, fallback=decode)
        table = fill(direct.table(len(self)), drains=self.decoding.is_scattered)
        owners = [
            describe(
                table[n : n + 1], self.videos[n], self.numbers[n], self.conversion(n), wants_rgb
            )
            for n in range(len(self))
            if wanted[n] and clips.is_alone(n)
        ]
        return KernelStep(DECODE_CLIP_KERNEL, table, decode, (direct, owners))

    def why_declined(self, sample: int, operands: Sequence[Array]) -> str:
        return "the clip is padded or overlaps others, or its file is remote or of an unusual kind"

    def gpu_route(self, target: DeviceBatch) -> GpuRoute | None:
        hardware = self.decoding.hardware
        if (reason := self.decoding.why_no_hardware) is not None:
            target.gpu.routes.add(NVDEC, 0, {reason: len(self)}, {})
        if hardware is None:
            return None
        return _HardwareRoute(_Offer(self, hardware, target.gpu), target)

    def _write(
        self, sample: int, target: Array, frames: Iterator[tuple[int, Any]], convert: Any
    ) -> None:
        numbers, frame_format = self.numbers[sample], self.videos[sample].frame_index.frame_format
        row = self.conversion(sample)
        memory = aligned_empty(_WORKSPACE_FOR_A_PIXEL * int(row["width"][0]) + _SPARE_WORKSPACE)
        workspace = table_of(SCRATCH, 1, address=address_of(memory), capacity=len(memory))
        target[numbers == PADDING] = self.decoding.fill
        for number, frame in frames:
            first, *repeats = np.flatnonzero(numbers == number).tolist()
            planes = colour.planes_of(frame, frame_format, self.decoding.wants_rgb)
            fill(row, matrix=planes.matrix, **planes.layout)
            operands = array("q", (address_of(target[first]), target[first].size, *planes.buffers))
            if convert(address_of(row), operands.buffer_info()[0], address_of(workspace)) != DONE:
                raise RuntimeError("its kernel was aborted")
            if repeats:
                target[repeats] = target[first]


@cache
def _releasing_gil(address: int) -> Any:
    return ReleasingGil(address)


def _conversion(frame_format: FrameFormat, top: int, left: int, height: int, width: int) -> Array:
    """Returns a table of one CONVERSION, for a window of the upright frame."""
    origin, down, across = 0, width, 1
    if frame_format.flips_y:
        top, origin, down = frame_format.shape[0] - top - height, (height - 1) * width, -width
    if frame_format.flips_x:
        left, origin, across = frame_format.shape[1] - left - width, origin + width - 1, -1
    if frame_format.is_transposed:
        top, left, height, width, down, across = left, top, width, height, across, down
    row = table_of(CONVERSION, 1, top=top, left=left, height=height, width=width)
    fill(
        row,
        origin=origin,
        row_step=down,
        pixel_step=across,
        is_sited_left=frame_format.is_sited_left,
    )
    return fill(row, frame_height=frame_format.height, frame_width=frame_format.width)


class _Frame(NamedTuple):
    surface: Surface
    matrix: colour.Matrix


class _Offer(Plan):
    """The host's step, which offers each clip to the GPU's video decoder.

    What the GPU decodes goes into `taken`. The workers decode in software what it refuses, into
    `staged`. The step's own output is empty, so that only those clips take pinned memory.
    """

    def __init__(self, plan: DecodeClips, hardware: Hardware, gpu: Gpu) -> None:
        self.dtype, self.shapes, self.layout = plan.dtype, np.zeros_like(plan.shapes), plan.layout
        self.sources, self.origin = plan.sources, plan.origin
        self.plan, self._hardware, self._gpu = plan, hardware, gpu
        self.taken: dict[int, dict[int, _Frame]] = {}
        self.staged: dict[int, Array] = {}
        self.refusals: dict[int, str] = {}  # by sample, the reason

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        plan, hardware = self.plan, self._hardware
        wanted, in_software = plan.wanted(), plan.step(stored, allocate).fallback
        clips = Clips(hardware.decoders, plan.videos, wanted, plan.decoding.is_scattered)

        def decode(sample: int, operands: Sequence[Array]) -> None:
            if wanted[sample]:
                if (reason := self._offer(sample, wanted[sample], clips)) is None:
                    return
                self.refusals[sample] = reason
            if size := int(plan.sizes[sample]):
                assert in_software is not None
                self.staged[sample] = self._gpu.allocate_pinned(size)
                in_software(sample, [self.staged[sample]])

        return KernelStep(None, fallback=decode)

    def _offer(self, sample: int, numbers: list[int], clips: Clips) -> str | None:
        """Decodes a clip on the GPU, or else returns why that was refused."""
        media, refused = self.plan.videos[sample].media, self._hardware.refused
        if media in refused:
            return refused[media]
        try:
            frames = [self._frame(sample, frame) for frame in clips.frames(sample)]
        except (ValueError, RuntimeError, pyav().FFmpegError) as error:
            if isinstance(media, VideoFile):  # if it is damaged, the software will say so
                refused[media] = str(error)
            return str(error)
        self.taken[sample] = dict(zip(numbers, frames, strict=True))
        return None

    def _frame(self, sample: int, frame: Any) -> _Frame:
        if (frame.height, frame.width) != self.plan.videos[sample].frame_index.frame_format[:2]:
            raise ValueError("the size of its frames changes")
        if frame.interlaced_frame:
            raise ValueError("each field has chroma of its own")
        matrix = colour.matrix_of(frame, self.plan.decoding.wants_rgb)
        return _Frame(self._hardware.engine.surface(frame), matrix)


class _HardwareRoute:
    """The route of clips that the GPU decodes, whose NV12 frames are converted where they are."""

    def __init__(self, offer: _Offer, target: DeviceBatch) -> None:
        self.for_host: Plan = offer
        self._offer, self._target = offer, target

    def start(self, used: list[object]) -> None:
        pass

    def leftover(self) -> None:
        return None

    def finish(self, used: list[object]) -> Array:
        plan, taken, target = self._offer.plan, self._offer.taken, self._target
        gpu, staged = target.gpu, self._offer.staged
        used.append(staged)
        refusals = self._offer.refusals
        empty = {"the clip has no frame to decode": len(plan) - len(taken) - len(refusals)}
        gpu.routes.add(NVDEC, len(taken), empty, Counter(refusals.values()))
        for sample, clip in staged.items():
            address = int(target.addresses[sample])
            gpu.driver.copy(address, address_of(clip), len(clip), gpu.copy_stream)
        rows, buffers = [], []
        padding = colour.constant(plan.decoding.fill)
        for sample, frames in taken.items():
            nv12 = fill(plan.conversion(sample), chroma_step=2, halves_y=1, halves_x=1)
            size = int(plan.shapes[sample, 1:].prod())
            height, width = plan.videos[sample].frame_index.frame_format[:2]
            padded = frames | {PADDING: next(iter(frames.values()))._replace(matrix=padding)}
            for index, number in enumerate(plan.numbers[sample].tolist()):
                (luma, luma_pitch, chroma, chroma_pitch, _), matrix = padded[number]
                rows.append(
                    fill(
                        nv12.copy(), luma_pitch=luma_pitch, chroma_pitch=chroma_pitch, matrix=matrix
                    )
                )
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
            launches = Launches(gpu)
            operands = [_vectors(column) for column in np.array(buffers, np.int64).swapaxes(0, 1)]
            launches.add(KernelStep(CONVERT_FRAME_KERNEL, np.concatenate(rows)), operands)
            used.append(taken)
            gpu.driver.wait(gpu.kernel_stream, gpu.driver.record(LEGACY_STREAM))
            launches.run(used)
        return np.zeros(len(plan), np.bool_)


def _vectors(buffers: Array) -> DeviceBatch:
    """Returns a batch of byte vectors on the GPU, given rows of an address and a size."""
    return DeviceBatch(BatchForm(np.dtype(np.uint8), buffers[:, 1:]), buffers[:, 0], ())
