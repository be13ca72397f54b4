"""DALI's second video reader."""

from stoker._core import argtypes
from stoker._core.schema import option
from stoker._features.video.clips import (
    COLOUR,
    PAD_MODE,
    PAD_MODES,
    UNIFORM,
    ClipRanges,
    ClipSampler,
)
from stoker._features.video.reading import VideoReader

# Whether the start, and whether the end, is rounded up.
_ROUNDINGS = {
    "start_down_end_up": (False, True),
    "start_up_end_down": (True, False),
    "all_up": (True, True),
    "all_down": (False, False),
}


class Video(VideoReader, name="experimental.readers.video"):
    """Reads clips of videos, as upright uint8 FHWC frames.

    Labels follow, as int32 of shape (1,), unless `filenames` is given without `labels`. Then come
    frame numbers, timestamps and sound, each if it is asked for. A clip is whole if the video has
    `sequence_length * stride` frames from its start.
    """

    file_list_format = option(
        argtypes.one_of("timestamps", "frames"),
        "timestamps",
        "Whether the starts and ends in `file_list` count seconds or frames.",
    )
    file_list_rounding = option(
        argtypes.one_of(*_ROUNDINGS),
        "start_down_end_up",
        "How they are rounded to whole frames. A range stops before the frame at its end.",
    )
    file_list_include_end = option(
        argtypes.BOOL, True, "Cut a range that ends beyond its video, instead of refusing it."
    )
    pad_mode = option(
        PAD_MODE,
        "none",
        f"Unless 'none', the first clip that is not whole is given too, filled up. {PAD_MODES}",
    )
    fill_value = option(COLOUR, 0, "The colour of padding: one level, or one for each channel.")
    uniform_sample = option(
        argtypes.BOOL,
        False,
        "Give one clip for each video, evenly spaced from its first frame to its last. `step`, "
        "`stride` and `pad_mode` then play no part.",
    )

    @property
    def fill(self) -> tuple[int, ...]:
        return self.fill_value

    def validate(self) -> None:
        super().validate()
        if self.uniform_sample and self.clip_sampler != "all":
            raise ValueError("`uniform_sample` and `clip_sampler` cannot both be set")

    def ranges(self, path: str) -> ClipRanges:
        in_frames, rounding = self.file_list_format == "frames", self.file_list_rounding
        return ClipRanges(path, in_frames, *_ROUNDINGS[rounding], self.file_list_include_end)

    def clip_rules(self) -> ClipSampler:
        return ClipSampler(
            UNIFORM if self.uniform_sample else self.clip_sampler,
            self.sequence_length,
            self.stride,
            self.clip_step,
            self.frame_rate,
            self.pad_mode,
            reach=self.sequence_length * self.stride,
            most_padded=int(self.pad_mode != "none"),
        )
