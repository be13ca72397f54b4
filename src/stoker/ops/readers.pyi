# Made by `make stubs`. Do not edit.

import builtins
import os
from collections.abc import Sequence
from typing import Any, Literal

from stoker.ops._classes import OperatorObject

class Dataset(OperatorObject):
    """Reads a map-style data set, such as PyTorch's or Hugging Face's, or a list.

    An item, or each of its parts, is an array, a tensor, a number, a list of numbers, bytes, a
    string, which gives its UTF-8, or a Pillow image, which gives HWC. A checkpoint knows the
    data
    set only by its class and its length.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dataset : an object with `__len__` and `__getitem__`, required
        It is indexed with the numbers below its length, in any order.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    fields : str or list of str
        Each item is a mapping, and these keys give the list of outputs.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    layout : str, or a list with one for each output
        The layout that the data is given.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    num_outputs : int
        Each item is a tuple of that many parts; a list is returned.
    num_shards : int, default 1
        Divide the data set into this many equal parts.
    num_workers : int, default 0
        The Python workers that index the data set. With 0, the pool's threads do, at once.
    pad_last_batch : bool, default False
        Repeat each epoch's last sample until all shards have the same number of whole batches.
        Otherwise a batch runs on into the next epoch.
    prefetch_queue_depth : int, default 2
        The batches that they make ahead.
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
    shard_id : int, default 0
        The part to read in the first epoch.
    shuffle_after_epoch : bool, default False
        Shuffle the whole data set for each epoch, alike on all ranks, and then take the shard.
    shuffle_after_epoch_seed : int
        Varies the orders of `shuffle_after_epoch`. Give all ranks the same one.
    shuffle_block : int
        Shuffle runs of this many neighbouring records as one. By default 1 or, if the pipeline
        reads parts of remote files, 8, which makes for fewer and larger requests.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    start_method : 'fork' or 'spawn' or 'thread'
        How they start: by default as `py_start_method` says, or by 'fork'.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """
    def __init__(
        self,
        dataset: Any,
        num_outputs: int | None = ...,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        dont_use_mmap: builtins.bool | int | None = ...,
        fields: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Any | None = ...,
        initial_fill: int | None = ...,
        layout: Any = ...,
        lazy_init: builtins.bool | int | None = ...,
        num_shards: int | None = ...,
        num_workers: int | None = ...,
        pad_last_batch: builtins.bool | int | None = ...,
        prefetch_queue_depth: int | None = ...,
        preserve: builtins.bool | int | None = ...,
        random_shuffle: builtins.bool | int | None = ...,
        read_ahead: builtins.bool | int | None = ...,
        sampler: Any = ...,
        seed: int | None = ...,
        shard_id: int | None = ...,
        shuffle_after_epoch: builtins.bool | int | None = ...,
        shuffle_after_epoch_seed: int | None = ...,
        shuffle_block: int | None = ...,
        skip_cached_images: builtins.bool | int | None = ...,
        start_method: Literal["fork", "spawn", "thread"] | None = ...,
        stick_to_shard: builtins.bool | int | None = ...,
        tensor_init_bytes: int | None = ...,
    ) -> None: ...

class File(OperatorObject):
    """Reads whole files. Returns their bytes, and their labels as int32 of shape (1,).

    The files come from `files`, from `file_list`, or else from the folders in `file_root`. Each
    of
    those folders is a class, numbered in sorted order, and holds its files at any depth. If
    there
    are none, the files in `file_root` itself get label 0. Hidden files and folders are left
    out.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    case_sensitive_filter : bool, default False
        Make the filters tell `A` from `a`.
    dir_filters : str or list of str
        When `file_root` is listed, keep the class folders that match one of these patterns.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    file_filters : str or list of str, default ['*.jpg', '*.jpeg', '*.png', '*.bmp', '*.tif',
        '*.tiff', '*.pnm', '*.ppm', '*.pgm', '*.pbm', '*.jp2', '*.webp', '*.gif', '*.avif',
        '*.flac', '*.ogg', '*.wav']
        When `file_root` is listed, keep the files whose names match one of these shell
        patterns.
    file_list : str
        A text file with a name and a label on each line, parted by spaces, a tab, a comma or a
        semicolon. Without `file_root`, names are taken from the folder that it is in.
    file_root : str
        The folder to list, or in which to find the names that are given.
    files : str or list of str
        The names of the files.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    labels : int or list of int
        A label for each of `files`; by default, its place in that list.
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
        Shuffle runs of this many neighbouring records as one. By default 1 or, if the pipeline
        reads parts of remote files, 8, which makes for fewer and larger requests.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        case_sensitive_filter: builtins.bool | int | None = ...,
        dir_filters: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Any | None = ...,
        dont_use_mmap: builtins.bool | int | None = ...,
        file_filters: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Any | None = ...,
        file_list: str | os.PathLike[str] | None = ...,
        file_root: str | os.PathLike[str] | None = ...,
        files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Any | None = ...,
        initial_fill: int | None = ...,
        labels: int | Sequence[int] | Any | None = ...,
        lazy_init: builtins.bool | int | None = ...,
        num_shards: int | None = ...,
        pad_last_batch: builtins.bool | int | None = ...,
        prefetch_queue_depth: int | None = ...,
        preserve: builtins.bool | int | None = ...,
        random_shuffle: builtins.bool | int | None = ...,
        read_ahead: builtins.bool | int | None = ...,
        sampler: Any = ...,
        seed: int | None = ...,
        shard_id: int | None = ...,
        shuffle_after_epoch: builtins.bool | int | None = ...,
        shuffle_after_epoch_seed: int | None = ...,
        shuffle_block: int | None = ...,
        skip_cached_images: builtins.bool | int | None = ...,
        stick_to_shard: builtins.bool | int | None = ...,
        tensor_init_bytes: int | None = ...,
    ) -> None: ...

class Mix(OperatorObject):
    """Reads from several readers, of any kinds, as if their records were one data set.

    Sharding and shuffling are this reader's alone. Only the records that are chosen are read.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    num_samples : int
        With `ratios`, the samples in an epoch.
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
    ratios : float or list of float
        Each reader's share of an epoch, which is then shuffled. A reader repeats no record
        until it has been through all. Without them, each record comes once.
    read_ahead : bool, default False
        Has no effect. It tunes DALI's internals.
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
        Shuffle runs of this many neighbouring records as one. By default 1 or, if the pipeline
        reads parts of remote files, 8, which makes for fewer and larger requests.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    sources : a list of readers' outputs, required
        For each reader, the outputs to use, which must be alike; in dynamic mode, the readers.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """
    def __init__(
        self,
        sources: Any,
        ratios: float | Sequence[float] | Any | None = ...,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        dont_use_mmap: builtins.bool | int | None = ...,
        initial_fill: int | None = ...,
        lazy_init: builtins.bool | int | None = ...,
        num_samples: int | None = ...,
        num_shards: int | None = ...,
        pad_last_batch: builtins.bool | int | None = ...,
        prefetch_queue_depth: int | None = ...,
        preserve: builtins.bool | int | None = ...,
        random_shuffle: builtins.bool | int | None = ...,
        read_ahead: builtins.bool | int | None = ...,
        sampler: Any = ...,
        seed: int | None = ...,
        shard_id: int | None = ...,
        shuffle_after_epoch: builtins.bool | int | None = ...,
        shuffle_after_epoch_seed: int | None = ...,
        shuffle_block: int | None = ...,
        skip_cached_images: builtins.bool | int | None = ...,
        stick_to_shard: builtins.bool | int | None = ...,
        tensor_init_bytes: int | None = ...,
    ) -> None: ...
