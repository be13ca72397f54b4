"""Decoding videos that are in memory: whole, or cut into clips as they are fed."""

import itertools
import weakref
from typing import Any

import numpy as np

from stoker._compute.calls.plan import call_on_pool
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.errors import SampleError, of_sample, require
from stoker._core.schema import REQUIRED, Input, Needs, no_effect, option, per_sample, ragged
from stoker._device.foreign import read_batch
from stoker._features.video.clips import (
    COLOUR,
    LAST_FRAME,
    LONGEST_CLIP,
    PAD_MODE,
    PAD_MODES,
    DecodesVideo,
    padded,
)
from stoker._features.video.formats import catalogue
from stoker._features.video.formats.container import Contents
from stoker._features.video.formats.decoding import DecoderPool
from stoker._features.video.formats.probe import probe
from stoker._features.video.plans import Decoding
from stoker._operators.checks import require_encoded
from stoker._stream.source import Source


def video_in(file: Array) -> catalogue.ProbedVideo:
    contents = Contents(file)
    return catalogue.ProbedVideo(contents, probe(contents))


class VideoDecoder(DecodesVideo, name="decoders.video"):
    """Decodes videos to upright RGB frames, as uint8 FHWC: all frames, a range, or a list."""

    inputs = (Input("encoded", "Video files, each a vector of bytes.", needs=Needs.DATA),)
    devices = ("cpu", "mixed")

    frames = ragged(argtypes.INTS, "The frames' numbers, in any order, in place of a range.")
    start_frame = per_sample(argtypes.INT, None, "The first frame of the range; by default 0.")
    end_frame = per_sample(argtypes.INT, None, "The frame before which the range ends.")
    sequence_length = per_sample(
        argtypes.INT, None, "The number of frames, in place of `end_frame`."
    )
    stride = per_sample(
        argtypes.INT, None, "The distance between the range's frames; by default 1."
    )
    pad_mode = option(
        PAD_MODE,
        "constant",
        f"For frames outside the video. 'none' shortens a range, and refuses `frames`. {PAD_MODES}",
    )
    fill_value = option(COLOUR, 0, "The colour of padding: one level, or one for each channel.")

    affine = no_effect(argtypes.BOOL, True, "Threads are never pinned to cores.")
    build_index = no_effect(argtypes.BOOL, True, "The frames are always indexed.")

    def validate(self) -> None:
        self.forbid_together("frames", "start_frame end_frame sequence_length stride")
        self.forbid_together("end_frame", "sequence_length")

    def prepare(self, max_batch_size: int) -> None:
        self.open_decoders(Decoding(DecoderPool(most_idle=0), fill=self.fill_value))

    def plan(self, encoded: HostBatch) -> Value:
        require_encoded(encoded)
        self._check_ranges()
        videos = call_on_pool(lambda i: video_in(encoded.sample(i)), len(encoded), self.iteration)
        numbers = [self._numbers(i, len(video.frame_index)) for i, video in enumerate(videos)]
        return self.clips(videos, numbers, encoded.sources)

    def _check_ranges(self) -> None:
        self._check_range("start_frame", -LAST_FRAME, LAST_FRAME)
        self._check_range("end_frame", -LAST_FRAME, LAST_FRAME)
        self._check_range("sequence_length", 0, LONGEST_CLIP)
        self._check_range("stride", 1, LAST_FRAME)
        if self.frames is not None and (self.frames.dtype.kind not in "iu" or self.frames.ndim > 1):
            raise TypeError(
                f"`frames` must be a list of integers, got {self.frames.ndim}-dimensional "
                f"{self.frames.dtype}"
            )

    def _check_range(self, name: str, least: int, most: int) -> None:
        if (values := getattr(self, name)) is not None:
            require(
                (values >= least) & (values <= most),
                lambda i: f"`{name}` must be from {least} to {most}, got {of_sample(values, i)}",
            )

    def _numbers(self, sample: int, count: int) -> Array:
        if self.frames is None:
            return padded(self._range(sample, count), count, self.pad_mode)
        asked = self.frames.sample(sample if len(self.frames) > 1 else 0).astype(np.int64).ravel()
        if self.pad_mode == "none" and len(outside := asked[(asked < 0) | (asked >= count)]):
            raise SampleError(
                sample, f"`frames` has {outside[0]}, but the video has {count} frames"
            )
        return padded(asked, count, self.pad_mode)

    def _range(self, sample: int, count: int) -> Array:
        def given(values: Array | None, default: int) -> int:
            return default if values is None else of_sample(values, sample)

        start, stride = given(self.start_frame, 0), given(self.stride, 1)
        if start >= count:
            raise SampleError(sample, f"`start_frame` is {start}, but the video has {count} frames")
        if (end := given(self.end_frame, count)) <= start:
            raise SampleError(sample, f"`end_frame` must be above {start}, the start; got {end}")
        end = min(end, count) if self.pad_mode == "none" else end
        if (length := given(self.sequence_length, len(range(start, end, stride)))) > LONGEST_CLIP:
            raise SampleError(sample, f"a clip may have {LONGEST_CLIP} frames, not {length}")
        return start + stride * np.arange(length)


class _Held:
    """A video, for as long as it is queued or a batch is to be made of it."""

    def __init__(self, video: catalogue.ProbedVideo) -> None:
        self.video = video


class VideoInput(Source, DecodesVideo, name="experimental.inputs.video"):
    """Cuts each video that is given to `Pipeline.feed_input` into consecutive clips, as FHWC.

    Feed a batch of one file, as a vector of bytes. It is decoded a batch at a time, over as many
    runs as that takes. A video's last batch may have fewer clips. A checkpoint that was taken
    after the first run is refused, since it holds no position in a video.
    """

    devices = ("cpu", "mixed")

    sequence_length = option(argtypes.between(1, LONGEST_CLIP), REQUIRED, "The frames in a clip.")
    last_sequence_policy = option(
        argtypes.one_of("partial", "pad"),
        "partial",
        "Whether a video's last clip may be shorter, or is filled up with black frames.",
    )
    no_copy = option(
        argtypes.BOOL,
        False,
        "Use the file in place. It must not change until its last clip is out.",
    )
    affine = no_effect(argtypes.BOOL, True, "Threads are never pinned to cores.")

    def prepare(self, max_batch_size: int) -> None:
        super().prepare(max_batch_size)
        self._batch_size, self._tickets = max_batch_size, itertools.count()
        self._videos = weakref.WeakValueDictionary[int, _Held]()
        self.open_decoders(Decoding(DecoderPool(most_idle=2)))

    def accept(self, data: Any, layout: str | None, stream: Any = None) -> Stored:
        """Returns the video's clips, each as the video's ticket and a first frame."""
        files = read_batch(data)
        if files.ndim > 1 and (files.shapes[:, :-1] == 1).all():
            files = files.changed(shapes=files.shapes[:, -1:], layout="")
        require_encoded(files)
        if len(files) != 1:
            raise ValueError(f"videos must be fed one at a time, got a batch of {len(files)}")
        ticket = next(self._tickets)
        try:
            held = _Held(video_in((files if self.no_copy else files.copy()).sample(0)))
        except ValueError as error:
            raise ValueError(f"{_name(ticket)} cannot be read: {error}") from None
        self._videos[ticket] = held
        firsts = np.arange(0, len(held.video.frame_index), self.sequence_length)
        return _clips(np.column_stack([np.full_like(firsts, ticket), firsts]), held)

    def feed(self, batch: Stored) -> None:
        assert isinstance(batch, HostBatch)
        rows, size = batch.array(), self._batch_size
        with self._arrival:  # so that two videos' batches are not mingled
            for at in range(0, len(rows), size):
                super().feed(_clips(rows[at : at + size], batch.owners))

    def outputs_for(self, fetched: tuple[Stored, ...]) -> tuple[Value, ...]:
        assert isinstance(fetched[0], HostBatch)
        tickets, firsts = fetched[0].array().T.tolist()
        videos = [self._videos[ticket].video for ticket in tickets]
        mode = "constant" if self.last_sequence_policy == "pad" else "none"
        numbers = [
            padded(first + np.arange(self.sequence_length), len(video.frame_index), mode)
            for first, video in zip(firsts, videos, strict=True)
        ]
        return (self.clips(videos, numbers, list(map(_name, tickets))),)

    def check_can_skip(self, purpose: str) -> None:
        raise ValueError(f"it cannot {purpose}, since nothing holds its place in the video")


def _clips(rows: Any, owner: object) -> Stored:
    batch = HostBatch.of_array(rows)
    return batch.changed(owners=(batch.owners, owner))


def _name(ticket: int) -> str:
    return f"fed video {ticket}"
