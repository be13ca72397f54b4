# Made by `make stubs`. Do not edit.

import builtins
import os
from collections import abc
from typing import Any, Literal

from stoker._core.enums import DALIDataType, DALIImageType
from stoker.ops._classes import OperatorObject

class Fits(OperatorObject):
    """Reads images from FITS files, compressed or not, with BSCALE and BZERO applied.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    dtypes : DALIDataType or list of DALIDataType
        A type to convert each output to. By default, the files' own.
    file_filter : str, default *.fits
        When `file_root` is listed, keep the files whose names match this shell pattern.
    file_list : str
        A text file with a name on each line. Without `file_root`, names are taken from the
        folder that it is in.
    file_names : bool, default False
        After the data, output each sample's file name, as a vector of bytes.
    file_root : str
        The folder in which to find the names that are given. Without any, it is listed to any
        depth in sorted order, less hidden files and folders.
    files : str or list of str
        The names of the files.
    hdu_indices : int or list of int, default [2]
        The units to read, an output for each. 1 is the primary.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    num_shards : int, default 1
        Divide the data set into this many equal parts.
    pad_last_batch : bool, default False
        Repeat each epoch's last sample until all shards have the same number of whole batches.
        Otherwise a batch runs on into the next epoch.
    prefetch_queue_depth : int, default 1
        Has no effect. The pipeline's own depth covers reading.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    random_shuffle : bool, default False
        Read the shard in a new order in each epoch. The order depends on `seed`; which records
        are in the shard does not.
    read_ahead : bool, default False
        Has no effect. It tunes DALI's internals.
    record_indices : bool, default False
        Lastly, output each sample's place in the data set, as one int64.
    sampler : a sampler, or a function of the epoch
        Gives each epoch's records for all shards, instead of shuffling: one of
        `stoker.samplers`, one of PyTorch's, a list, or a function of the epoch. It must be
        alike on all ranks.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    shard_id : int, default 0
        The part to read in the first epoch.
    shuffle_after_epoch : bool, default False
        Shuffle the whole data set for each epoch, alike on all ranks, and then take the shard.
    shuffle_after_epoch_seed : int
        Varies the orders of `shuffle_after_epoch`. Give all ranks the same one.
    shuffle_block : int
        Shuffle runs of this many neighbouring records as one. By default each record is
        shuffled by itself, in an order that lets row groups and remote files be read in large
        pieces.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    suffix : str, default
        What to add to each name in `file_list`, such as '.png' for ids without an extension.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dont_use_mmap: builtins.bool | int | None = ...,
        dtypes: DALIDataType | abc.Sequence[DALIDataType] | Any | None = ...,
        file_filter: str | os.PathLike[str] | None = ...,
        file_list: str | os.PathLike[str] | None = ...,
        file_names: builtins.bool | int | None = ...,
        file_root: str | os.PathLike[str] | None = ...,
        files: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
        hdu_indices: int | abc.Sequence[int] | Any | None = ...,
        initial_fill: int | None = ...,
        lazy_init: builtins.bool | int | None = ...,
        num_shards: int | None = ...,
        pad_last_batch: builtins.bool | int | None = ...,
        prefetch_queue_depth: int | None = ...,
        preserve: builtins.bool | int | None = ...,
        random_shuffle: builtins.bool | int | None = ...,
        read_ahead: builtins.bool | int | None = ...,
        record_indices: builtins.bool | int | None = ...,
        sampler: Any = ...,
        seed: int | None = ...,
        shard_id: int | None = ...,
        shuffle_after_epoch: builtins.bool | int | None = ...,
        shuffle_after_epoch_seed: int | None = ...,
        shuffle_block: int | None = ...,
        skip_cached_images: builtins.bool | int | None = ...,
        stick_to_shard: builtins.bool | int | None = ...,
        suffix: str | os.PathLike[str] | None = ...,
        tensor_init_bytes: int | None = ...,
    ) -> None: ...

class Video(OperatorObject):
    """Reads clips of videos, as upright uint8 FHWC frames.

    Labels follow, as int32 of shape (1,), unless `filenames` is given without `labels`. Then
    come
    frame numbers, timestamps and sound, each if it is asked for. A clip is whole if the video
    has
    `sequence_length * stride` frames from its start.

    Parameters
    ----------
    audio_channels : int, default 1
        1 gives the mean of the channels, as (samples,); 2 gives (samples, 2).
    audio_sample_rate : int, default 16000
        The rate of that sound.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    class_names : str or list of str
        The classes in the order of their labels, as `Pipeline.class_names` gives. By default,
        the class folders, sorted.
    clip_sampler : 'all' or 'random' or 'center' or 'segments' or 'random_segments', default all
        'all' gives every clip. The others give one for each video: 'random' or 'center' places
        it, and 'segments' or 'random_segments' takes the middle frame, or any, from each of
        `sequence_length` equal parts. DALI lacks this argument.
    dir_filters : str or list of str
        When `file_root` is listed, keep the folders that match one of these shell patterns, and
        leave out any files beside them. '*' accepts a root that is otherwise in doubt.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    enable_audio : bool, default False
        Also return, last, the sound that plays during the clip, as float32. DALI lacks this
        argument.
    enable_frame_num : bool or 'none' or 'scalar' or 'sequence', default none
        Also return, as int32, the number of the clip's first frame ('scalar' or True), or of
        each frame ('sequence'). Padding has -1.
    enable_timestamps : bool, default False
        Also return each frame's time, in float64 seconds from the video's first. Padding has
        -1.
    file_list : str
        A text file whose lines have a name, a label, and perhaps a start and an end, which
        count from the video's end if negative. Without `file_root`, the videos are in the
        list's folder or else the working folder. A header may give another order.
    file_list_format : 'timestamps' or 'frames', default timestamps
        Whether the starts and ends in `file_list` count seconds or frames.
    file_list_include_end : bool, default True
        Cut a range that ends beyond its video, instead of refusing it.
    file_list_rounding : 'start_down_end_up' or 'start_up_end_down' or 'all_up' or 'all_down',
        default start_down_end_up
        How they are rounded to whole frames. A range stops before the frame at its end.
    file_root : str
        A folder with a folder of videos for each class or, with `file_list`, in which to find
        its names.
    filenames : str or list of str
        The videos.
    fill_value : int or list of int, default 0
        The colour of padding: one level, or one for each channel.
    frame_rate : float
        First bring each video to this many frames a second, by dropping or repeating frames.
        DALI lacks this argument.
    image_type : DALIImageType, default DALIImageType.RGB
        RGB, or YCbCr in the video's own range and matrix.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    labels : int or list of int
        A label for each of `filenames`. An empty list numbers them from 0.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    num_shards : int, default 1
        Divide the data set into this many equal parts.
    pad_last_batch : bool, default False
        Repeat each epoch's last sample until all shards have the same number of whole batches.
        Otherwise a batch runs on into the next epoch.
    pad_mode : 'none' or 'constant' or 'edge' or 'repeat' or 'reflect' or 'reflect_101' or
        'symmetric' or 'reflect_1001', default none
        Unless 'none', the first clip that is not whole is given too, filled up. 'constant'
        gives frames of `fill_value`, and 'edge' or 'repeat' the last frame. 'reflect' or
        'reflect_101' goes back from the last frame; 'symmetric' or 'reflect_1001' repeats it
        first.
    prefetch_queue_depth : int, default 1
        Has no effect. The pipeline's own depth covers reading.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    random_shuffle : bool, default False
        Read the shard in a new order in each epoch. The order depends on `seed`; which records
        are in the shard does not.
    read_ahead : bool, default False
        Has no effect. It tunes DALI's internals.
    sampler : a sampler, or a function of the epoch
        Gives each epoch's records for all shards, instead of shuffling: one of
        `stoker.samplers`, one of PyTorch's, a list, or a function of the epoch. It must be
        alike on all ranks.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    sequence_length : int, required
        The frames in a clip.
    shard_id : int, default 0
        The part to read in the first epoch.
    shuffle_after_epoch : bool, default False
        Shuffle the whole data set for each epoch, alike on all ranks, and then take the shard.
    shuffle_after_epoch_seed : int
        Varies the orders of `shuffle_after_epoch`. Give all ranks the same one.
    shuffle_block : int
        Shuffle runs of this many neighbouring records as one. By default each record is
        shuffled by itself, in an order that lets row groups and remote files be read in large
        pieces.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    step : int, default -1
        The distance between the starts of clips; unless positive, `sequence_length * stride`.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    stride : int, default 1
        The distance between a clip's frames.
    suffix : str, default
        What to add to each name in `file_list`, such as '.png' for ids without an extension.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    uniform_sample : bool, default False
        Give one clip for each video, evenly spaced from its first frame to its last. `step`,
        `stride` and `pad_mode` then play no part.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        audio_channels: int | None = ...,
        audio_sample_rate: int | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        class_names: str
        | os.PathLike[str]
        | abc.Sequence[str | os.PathLike[str]]
        | Any
        | None = ...,
        clip_sampler: Literal["all", "random", "center", "segments", "random_segments"]
        | None = ...,
        dir_filters: str
        | os.PathLike[str]
        | abc.Sequence[str | os.PathLike[str]]
        | Any
        | None = ...,
        dont_use_mmap: builtins.bool | int | None = ...,
        enable_audio: builtins.bool | int | None = ...,
        enable_frame_num: Any = ...,
        enable_timestamps: builtins.bool | int | None = ...,
        file_list: str | os.PathLike[str] | None = ...,
        file_list_format: Literal["timestamps", "frames"] | None = ...,
        file_list_include_end: builtins.bool | int | None = ...,
        file_list_rounding: Literal["start_down_end_up", "start_up_end_down", "all_up", "all_down"]
        | None = ...,
        file_root: str | os.PathLike[str] | None = ...,
        filenames: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
        fill_value: int | abc.Sequence[int] | Any | None = ...,
        frame_rate: float | None = ...,
        image_type: DALIImageType | None = ...,
        initial_fill: int | None = ...,
        labels: int | abc.Sequence[int] | Any | None = ...,
        lazy_init: builtins.bool | int | None = ...,
        num_shards: int | None = ...,
        pad_last_batch: builtins.bool | int | None = ...,
        pad_mode: Literal[
            "none",
            "constant",
            "edge",
            "repeat",
            "reflect",
            "reflect_101",
            "symmetric",
            "reflect_1001",
        ]
        | None = ...,
        prefetch_queue_depth: int | None = ...,
        preserve: builtins.bool | int | None = ...,
        random_shuffle: builtins.bool | int | None = ...,
        read_ahead: builtins.bool | int | None = ...,
        sampler: Any = ...,
        seed: int | None = ...,
        sequence_length: int | None,
        shard_id: int | None = ...,
        shuffle_after_epoch: builtins.bool | int | None = ...,
        shuffle_after_epoch_seed: int | None = ...,
        shuffle_block: int | None = ...,
        skip_cached_images: builtins.bool | int | None = ...,
        step: int | None = ...,
        stick_to_shard: builtins.bool | int | None = ...,
        stride: int | None = ...,
        suffix: str | os.PathLike[str] | None = ...,
        tensor_init_bytes: int | None = ...,
        uniform_sample: builtins.bool | int | None = ...,
    ) -> None: ...
