"""Decoding videos that are in memory."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.errors import SampleError, of_sample, require
from stoker._core.schema import Input, Needs, no_effect, option, per_sample, ragged
from stoker._formats.video import catalogue
from stoker._formats.video.clips import Cursors
from stoker._formats.video.container import Contents
from stoker._formats.video.probe import probe
from stoker._operators.checks import require_encoded
from stoker._operators.video.decoding import (
    COLOUR,
    LAST_FRAME,
    LONGEST_CLIP,
    PAD_MODE,
    PAD_MODES,
    DecodesVideo,
    padded,
)
from stoker._plans.calls import call_on_pool
from stoker._plans.video import Decoding


def video_in(file: Array) -> catalogue.Video:
    contents = Contents(file)
    return catalogue.Video(contents, probe(contents))


class Video(DecodesVideo, name="decoders.video"):
    """Decodes videos to upright RGB frames, as uint8 FHWC: all frames, a range, or a list."""

    inputs = (Input("encoded", "Video files, each a vector of bytes.", needs=Needs.DATA),)
    devices = ("cpu", "mixed")

    frames = ragged(kinds.INTS, "The frames' numbers, in any order, in place of a range.")
    start_frame = per_sample(kinds.INT, None, "The first frame of the range; by default 0.")
    end_frame = per_sample(kinds.INT, None, "The frame before which the range ends.")
    sequence_length = per_sample(kinds.INT, None, "The number of frames, in place of `end_frame`.")
    stride = per_sample(kinds.INT, None, "The distance between the range's frames; by default 1.")
    pad_mode = option(
        PAD_MODE,
        "constant",
        f"For frames outside the video. 'none' shortens a range, and refuses `frames`. {PAD_MODES}",
    )
    fill_value = option(COLOUR, 0, "The colour of padding: one level, or one for each channel.")

    affine = no_effect(kinds.BOOL, True, "Threads are never pinned to cores.")
    build_index = no_effect(kinds.BOOL, True, "The frames are always indexed.")

    def validate(self) -> None:
        self.forbid_together("frames", "start_frame end_frame sequence_length stride")
        self.forbid_together("end_frame", "sequence_length")

    def prepare(self, max_batch_size: int) -> None:
        self.open_decoders(Decoding(Cursors(most_idle=0), fill=self.fill_value))

    def plan(self, encoded: Batch) -> Value:
        require_encoded(encoded)
        self._check_ranges()
        videos = call_on_pool(lambda i: video_in(encoded.sample(i)), len(encoded), self.iteration)
        numbers = [self._numbers(i, len(video.timeline)) for i, video in enumerate(videos)]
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
