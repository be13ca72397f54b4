"""What the video readers share."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker._compute.calls.plan import ByLibrary
from stoker._compute.provenance import SoundSources
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIImageType
from stoker._core.errors import SampleError
from stoker._core.schema import REQUIRED, option
from stoker._features.video.clips import (
    LAST_FRAME,
    LONGEST_CLIP,
    SAMPLERS,
    ClipRanges,
    ClipSampler,
    DecodesVideo,
    Stretches,
)
from stoker._features.video.direct import DirectDecoders
from stoker._features.video.formats.catalogue import Listed, ProbedVideo, read_clip_list
from stoker._features.video.formats.decoding import DecoderPool
from stoker._features.video.formats.sound import sound_at
from stoker._features.video.plans import PADDING, Decoding
from stoker._io import limits, storage
from stoker._io.class_numbers import Numbering
from stoker._io.folders import VIDEO_PATTERNS, NameFilter
from stoker._operators.readers import labelling
from stoker._operators.readers.base import LOCATIONS, check_location, require_within
from stoker._stream.reader import ReaderOperator

_HIGHEST_RATE = 10_000
_NUMBERING = argtypes.one_of("none", "scalar", "sequence")


def _numbering(value: Any) -> str:
    if isinstance(value, str):
        return _NUMBERING.parse(value)
    return "scalar" if argtypes.BOOL.parse(value) else "none"


class _Clip(NamedTuple):
    video: ProbedVideo
    numbers: Array
    first: int  # the stretch that it is from
    end: int


class VideoReader(ReaderOperator[Stretches], DecodesVideo):
    """Base of the readers of clips from video files."""

    devices = ("cpu", "gpu")

    filenames = option(LOCATIONS, None, "The videos.")
    labels = option(
        argtypes.list_of(argtypes.between(-LAST_FRAME - 1, LAST_FRAME)),
        None,
        "A label for each of `filenames`. An empty list numbers them from 0.",
    )
    file_root = option(
        argtypes.TEXT,
        None,
        "A folder with a folder of videos for each class or, with `file_list`, in which to find "
        "its names.",
    )
    dir_filters = labelling.dir_filters_option()
    class_names = labelling.class_names_option("By default, the class folders, sorted.")
    suffix = labelling.suffix_option()
    file_list = option(
        argtypes.TEXT,
        None,
        "A text file whose lines have a name, a label, and perhaps a start and an end, which "
        "count from the video's end if negative. Without `file_root`, the videos are in the list's "
        "folder or else the working folder. A header may give another order.",
    )
    sequence_length = option(argtypes.between(1, LONGEST_CLIP), REQUIRED, "The frames in a clip.")
    stride = option(argtypes.between(1, LAST_FRAME), 1, "The distance between a clip's frames.")
    step = option(
        argtypes.between(-LAST_FRAME, LAST_FRAME),
        -1,
        "The distance between the starts of clips; unless positive, `sequence_length * stride`.",
    )
    image_type = option(
        argtypes.IMAGE_TYPE, DALIImageType.RGB, "RGB, or YCbCr in the video's own range and matrix."
    )
    enable_frame_num = option(
        argtypes.ArgType(f"bool or {_NUMBERING.label}", _numbering),
        "none",
        "Also return, as int32, the number of the clip's first frame ('scalar' or True), or of "
        "each frame ('sequence'). Padding has -1.",
    )
    enable_timestamps = option(
        argtypes.BOOL,
        False,
        "Also return each frame's time, in float64 seconds from the video's first. Padding has -1.",
    )
    clip_sampler = option(
        argtypes.one_of(*SAMPLERS),
        "all",
        "'all' gives every clip. The others give one for each video: 'random' or 'center' places "
        "it, and 'segments' or 'random_segments' takes the middle frame, or any, from each of "
        "`sequence_length` equal parts. DALI lacks this argument.",
    )
    frame_rate = option(
        argtypes.FLOAT,
        None,
        "First bring each video to this many frames a second, by dropping or repeating frames. "
        "DALI lacks this argument.",
    )
    enable_audio = option(
        argtypes.BOOL,
        False,
        "Also return, last, the sound that plays during the clip, as float32. DALI lacks this "
        "argument.",
    )
    audio_sample_rate = option(argtypes.between(1000, 768_000), 16_000, "The rate of that sound.")
    audio_channels = option(
        argtypes.between(1, 2),
        1,
        "1 gives the mean of the channels, as (samples,); 2 gives (samples, 2).",
    )

    def ranges(self, path: str) -> ClipRanges:
        """How the starts and ends in the list at `path` are read."""
        raise NotImplementedError

    def clip_rules(self) -> ClipSampler:
        raise NotImplementedError

    def finished(self, clips: Value) -> Value:
        return clips

    @property
    def fill(self) -> tuple[int, ...]:
        return 0, 0, 0

    @property
    def clip_step(self) -> int:
        return self.step if self.step > 0 else self.sequence_length * self.stride

    @property
    def has_labels(self) -> bool:
        return not self.filenames or self.labels is not None

    @property
    def output_count(self) -> int:
        has_numbers = self.enable_frame_num != "none"
        return 1 + self.has_labels + has_numbers + self.enable_timestamps + self.enable_audio

    def validate(self) -> None:
        ReaderOperator.validate(self)
        # DALI's defaults are empty, and programs pass them.
        if bool(self.filenames) == bool(self.file_root or self.file_list):
            raise ValueError("exactly one of `filenames`, `file_root` and `file_list` is required")
        if self.suffix and not self.file_list:
            raise ValueError("`suffix` can be given only with `file_list`")
        if self.class_names and not self.has_labels:
            raise ValueError("`class_names` is given, but there are no `labels`")
        if self.dir_filters and (self.filenames or self.file_list):
            raise ValueError("`dir_filters` can be given only for class folders")
        for name in ("file_root", "file_list"):
            check_location(name, getattr(self, name))
        if self.labels and len(self.labels) != len(self.filenames or ()):
            names = len(self.filenames or ())
            raise ValueError(f"got {len(self.labels)} `labels` for {names} `filenames`")
        if self.image_type not in (DALIImageType.RGB, DALIImageType.YCbCr):
            raise ValueError(f"`image_type` must be RGB or YCbCr, got {self.image_type.name}")
        if (
            self.frame_rate is not None
            and not 1 / _HIGHEST_RATE <= self.frame_rate <= _HIGHEST_RATE
        ):
            raise ValueError(
                f"`frame_rate` must be from {1 / _HIGHEST_RATE} to {_HIGHEST_RATE}, "
                f"got {self.frame_rate}"
            )
        if self.clip_sampler != "all" and self.step > 0:
            raise ValueError(f"{self.clip_sampler!r} gives one clip a video, so it takes no `step`")
        if self.clip_sampler.endswith("segments") and self.stride > 1:
            raise ValueError(f"{self.clip_sampler!r} spreads the frames, so it takes no `stride`")

    def prepare(self, max_batch_size: int) -> None:
        self._working_folder = os.getcwd()  # the program may move to another while it reads
        self._rules = rules = self.clip_rules()
        super().prepare(max_batch_size)
        is_in_order = not (self.random_shuffle or self.shuffle_after_epoch or self.sampler)
        overlaps = is_in_order and rules.kind == "all" and rules.step < rules.span
        decoders = DecoderPool(kept=rules.span if overlaps else 0)
        wants_rgb = self.image_type is DALIImageType.RGB
        self.open_decoders(Decoding(decoders, wants_rgb, self.fill, direct=DirectDecoders()))

    def list_records(self) -> Stretches:
        root, ranges = self._working_folder, self.ranges(self.file_list or "")
        if self.filenames:
            labels = self.labels or range(len(self.filenames))
            listed = list(map(Listed, self.filenames, labels))
        elif self.file_list:
            path = storage.join(root, self.file_list)
            given = self.file_root and [storage.join(root, self.file_root)]
            root, listed = read_clip_list(path, given or [storage.parent(path), root], self.suffix)
        else:
            return self._list_folders(storage.join(root, self.file_root or ""), ranges)
        return Stretches(root, listed, ranges, self._rules, self.class_names)

    @property
    def _chosen_folders(self) -> NameFilter | None:
        return NameFilter(self.dir_filters, False) if self.dir_filters else None

    def _list_folders(self, root: str, ranges: ClipRanges) -> Stretches:
        videos, chosen = NameFilter(VIDEO_PATTERNS, False), self._chosen_folders
        names, labels, classes = labelling.from_folders(root, videos, chosen, self.class_names)
        listed = [Listed(names[row], label) for row, label in enumerate(labels.tolist())]
        index = Stretches(root, listed, ranges, self._rules, classes, needs_all=chosen is None)
        if classes is None:
            index.sole_class = Numbering((labelling.folder_name(root),), (1,), root)
        return index

    def numberings(self, index: Stretches) -> list[Numbering]:
        if not index.class_names:
            return []
        location, is_stated = self.file_list or self.file_root or "`labels`", bool(self.class_names)
        chooses = self._chosen_folders or list
        return [Numbering(tuple(index.class_names), (1,), location, is_stated, chooses)]

    def read(self, index: Stretches, records: Array) -> tuple[Value, ...]:
        rows, ordinals = index.locate(records)
        sources = [index.names[row] for row in rows]
        clips = self._chosen(index, rows.tolist(), ordinals.tolist())
        numbers = [clip.numbers for clip in clips]
        outputs = [self.finished(self.clips([clip.video for clip in clips], numbers, sources))]
        if self.has_labels:
            outputs.append(HostBatch.of_array(index.stretch_labels[rows][:, None]))
        if self.enable_frame_num != "none":
            count = 1 if self.enable_frame_num == "scalar" else None
            outputs.append(
                HostBatch.of_samples([some[:count].astype(np.int32) for some in numbers])
            )
        if self.enable_timestamps:
            outputs.append(HostBatch.of_samples(list(map(_timestamps, clips))))
        if self.enable_audio:
            outputs.append(self._sound(clips, sources))
        return tuple(outputs)

    def _chosen(self, index: Stretches, rows: list[int], ordinals: list[int]) -> list[_Clip]:
        rules, clips = self._rules, []
        shares = self.streams().uniform(rules.draws)
        for sample, (row, ordinal) in enumerate(zip(rows, ordinals, strict=True)):
            if fault := index.probed[row].fault:
                raise SampleError(sample, fault, index.names[row])
            video, (first, end) = index.probed[row].video(), index.bounds[row].tolist()
            positions = rules.clip(ordinal, int(index.position_counts[row]), shares[sample])
            clips.append(
                _Clip(video, rules.frames(positions, video.frame_index, first, end), first, end)
            )
        return clips

    def _sound(self, clips: Sequence[_Clip], sources: list[str]) -> Value:
        rules, rate, channels = self._rules, self.audio_sample_rate, self.audio_channels
        starts, lengths, heard = [], [], []
        for (_, frame_index), numbers, first, end in clips:
            start = first if rules.is_spread else int(numbers[0])
            left = float(frame_index.times[end] - frame_index.times[start])
            seconds = left if rules.is_spread else rules.seconds(start, frame_index, end)
            is_short = len(numbers) < rules.length
            starts.append(float(frame_index.stamps[start] * frame_index.tick))
            lengths.append(round(min(left if is_short else seconds, 2**40 / rate) * rate))
            heard.append(min(lengths[-1], round(left * rate)))  # padding is silent

        samples = np.array(lengths) * channels
        require_within(limits.AUDIO_SAMPLES, samples, sources, "the clip's sound has {}")

        def fill(sample: int, target: Array) -> None:
            media, count = clips[sample].video.media, heard[sample]
            target[count:] = 0
            if count:
                sound = sound_at(media, starts[sample], count, rate, channels)
                target[:count] = sound if channels > 1 else sound[:, 0]

        shapes = np.array([(length, channels)[:channels] for length in lengths], np.int64)
        rated = SoundSources(sources, np.full(len(clips), rate))
        return ByLibrary(fill, np.dtype(np.float32), shapes, sources=rated)


def _timestamps(clip: _Clip) -> Array:
    return np.where(clip.numbers == PADDING, -1, clip.video.frame_index.times[clip.numbers])
