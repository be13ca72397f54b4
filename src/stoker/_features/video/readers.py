"""DALI's first video reader, and its variant that resizes."""

import numpy as np

from stoker._compute.copy.plan import Copy, Scaling
from stoker._compute.tabled import converted
from stoker._core import argtypes
from stoker._core.batch import Value
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._core.schema import no_effect, option
from stoker._features.video.clips import ClipRanges, ClipSampler
from stoker._features.video.reading import VideoReader
from stoker._operators.geometry.resize import Resizing

_TO_UNIT = Scaling(np.full((1, 1), 1 / 255, np.float32), np.zeros((1, 1), np.float32))


class Video(VideoReader, name="readers.video"):
    """Reads clips of videos, as upright FHWC frames.

    Labels follow, as int32 of shape (1,), unless `filenames` is given without `labels`. Then come
    frame numbers, timestamps and sound, each if it is asked for.
    """

    file_list_frame_num = option(
        argtypes.BOOL, False, "The starts and ends in `file_list` count frames, not seconds."
    )
    file_list_include_preceding_frame = option(
        argtypes.BOOL, False, "Round a range in seconds outwards to whole frames, not inwards."
    )
    pad_sequences = option(
        argtypes.BOOL, False, "Also give the clips that run past the end, filled up with zeros."
    )
    dtype = option(argtypes.ELEMENT_TYPE, DALIDataType.UINT8, "The output's type: UINT8 or FLOAT.")
    normalized = option(argtypes.BOOL, False, "With FLOAT, make white 1 instead of 255.")
    channels = option(argtypes.between(3, 3), 3, "The output's channels, of which there must be 3.")

    additional_decode_surfaces = no_effect(argtypes.INT, 2)
    skip_vfr_check = no_effect(argtypes.BOOL, False, "A variable frame rate is always accepted.")

    def validate(self) -> None:
        VideoReader.validate(self)
        if self.dtype not in (np.uint8, np.float32):
            raise ValueError(f"`dtype` must be UINT8 or FLOAT, got {DALI_TYPES[self.dtype].name}")
        if self.normalized and self.dtype == np.uint8:
            raise ValueError("`normalized` needs `dtype` to be FLOAT")

    def ranges(self, path: str) -> ClipRanges:
        is_outwards = self.file_list_include_preceding_frame and not self.file_list_frame_num
        return ClipRanges(path, self.file_list_frame_num, not is_outwards, is_outwards)

    def clip_rules(self) -> ClipSampler:
        return ClipSampler(
            self.clip_sampler,
            self.sequence_length,
            self.stride,
            self.clip_step,
            self.frame_rate,
            "constant" if self.pad_sequences else "none",
            reach=(self.sequence_length - 1) * self.stride + 1,
            most_padded=None if self.pad_sequences else 0,
        )

    def finished(self, clips: Value) -> Value:
        if self.normalized:
            return Copy(clips, scaling=_TO_UNIT, dtype=self.dtype)
        return converted(clips, self.dtype)


class VideoResize(Video, Resizing, name="readers.video_resize"):  # type: ignore[misc]
    """Reads clips as `readers.video` does, and resizes them as `resize` does."""

    inputs = ()

    def validate(self) -> None:
        Video.validate(self)
        Resizing.validate(self)

    def finished(self, clips: Value) -> Value:
        return super().finished(self.resized(clips))
