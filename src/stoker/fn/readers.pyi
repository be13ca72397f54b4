# Made by `make stubs`. Do not edit.

import builtins
import os
from collections import abc
from typing import Any, Literal

from stoker._core.enums import DALIDataType, DALIImageType, DALIInterpType
from stoker._graph.nodes import DataNode

def caffe(
    *,
    device: Any = ...,
    name: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    image_available: builtins.bool | int | None = ...,
    initial_fill: int | None = ...,
    label_available: builtins.bool | int | None = ...,
    lazy_init: builtins.bool | int | None = ...,
    num_shards: int | None = ...,
    pad_last_batch: builtins.bool | int | None = ...,
    path: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None,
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
) -> Any:
    """Reads `Datum` records from LMDB. Returns their bytes, and labels as int32 of shape (1,).

    What a record lacks is an empty vector.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    image_available : bool, default True
        Whether there is an image to return.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    label_available : bool, default True
        Whether there is a label to return.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    num_shards : int, default 1
        Divide the data set into this many equal parts.
    pad_last_batch : bool, default False
        Repeat each epoch's last sample until all shards have the same number of whole batches.
        Otherwise a batch runs on into the next epoch.
    path : str or list of str, required
        The databases' folders, or their `.mdb` files, as paths or URLs.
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
        Shuffle runs of this many neighbouring records as one. By default each record is
        shuffled by itself, in an order that lets row groups and remote files be read in large
        pieces.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """

def caffe2(
    *,
    device: Any = ...,
    name: Any = ...,
    additional_inputs: int | None = ...,
    bbox: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    image_available: builtins.bool | int | None = ...,
    initial_fill: int | None = ...,
    label_type: int | None = ...,
    lazy_init: builtins.bool | int | None = ...,
    num_labels: int | None = ...,
    num_shards: int | None = ...,
    pad_last_batch: builtins.bool | int | None = ...,
    path: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None,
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
) -> Any:
    """Reads `TensorProtos` records from LMDB.

    Returns those that are asked for of the image, the label, the additional inputs and the box,
    in
    that order. The image is an encoded file, or pixels in HWC. The others are vectors.

    Parameters
    ----------
    additional_inputs : int, default 0
        How many tensors follow the label.
    bbox : bool, default False
        Whether the last tensor is a box of four numbers.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    image_available : bool, default True
        Whether there is an image to return.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    label_type : int, default 0
        0: one label. 1: the indices of a sample's classes, which give `num_labels` zeros and
        ones. 2: a vector. 3: indices and then weights, which replace the ones. 4: none.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    num_labels : int, default 1
        The number of classes, for label types 1 and 3.
    num_shards : int, default 1
        Divide the data set into this many equal parts.
    pad_last_batch : bool, default False
        Repeat each epoch's last sample until all shards have the same number of whole batches.
        Otherwise a batch runs on into the next epoch.
    path : str or list of str, required
        The databases' folders, or their `.mdb` files, as paths or URLs.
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
        Shuffle runs of this many neighbouring records as one. By default each record is
        shuffled by itself, in an order that lets row groups and remote files be read in large
        pieces.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """

def coco(
    *,
    device: Any = ...,
    name: Any = ...,
    annotations_file: str | os.PathLike[str] | None = ...,
    avoid_class_remapping: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    check_sizes: builtins.bool | int | None = ...,
    class_names: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    file_names: builtins.bool | int | None = ...,
    file_root: str | os.PathLike[str] | None = ...,
    image_ids: builtins.bool | int | None = ...,
    images: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    include_iscrowd: builtins.bool | int | None = ...,
    initial_fill: int | None = ...,
    keypoints: builtins.bool | int | None = ...,
    lazy_init: builtins.bool | int | None = ...,
    ltrb: builtins.bool | int | None = ...,
    masks: builtins.bool | int | None = ...,
    num_shards: int | None = ...,
    pad_last_batch: builtins.bool | int | None = ...,
    pixelwise_masks: builtins.bool | int | None = ...,
    polygon_masks: builtins.bool | int | None = ...,
    prefetch_queue_depth: int | None = ...,
    preprocessed_annotations: str | os.PathLike[str] | None = ...,
    preserve: builtins.bool | int | None = ...,
    random_shuffle: builtins.bool | int | None = ...,
    ratio: builtins.bool | int | None = ...,
    read_ahead: builtins.bool | int | None = ...,
    record_indices: builtins.bool | int | None = ...,
    sampler: Any = ...,
    save_preprocessed_annotations: builtins.bool | int | None = ...,
    save_preprocessed_annotations_dir: str | os.PathLike[str] | None = ...,
    seed: int | None = ...,
    shard_id: int | None = ...,
    shuffle_after_epoch: builtins.bool | int | None = ...,
    shuffle_after_epoch_seed: int | None = ...,
    shuffle_block: int | None = ...,
    size_threshold: float | None = ...,
    skip_cached_images: builtins.bool | int | None = ...,
    skip_empty: builtins.bool | int | None = ...,
    skip_unlisted: builtins.bool | int | None = ...,
    stick_to_shard: builtins.bool | int | None = ...,
    tensor_init_bytes: int | None = ...,
) -> Any:
    """Reads images with annotations in COCO's format, in the order of the images' ids.

    The outputs are the image file's bytes, its objects' boxes as float32 of shape (objects, 4),
    and
    their labels as int32 of shape (objects,). Then come whichever are asked for of masks, key
    points and the image's id.

    Parameters
    ----------
    annotations_file : str
        The JSON file.
    avoid_class_remapping : bool, default False
        Use the categories' ids as labels. Otherwise they count from 1, in the file's order.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    check_sizes : bool, default True
        Have the decoder compare each image with its annotated size. That decides whether EXIF
        turns it, and makes it a bad sample if no way agrees. DALI lacks this argument.
    class_names : str or list of str
        The classes in the order of their labels, as `Pipeline.class_names` gives. Begin with ""
        to keep the label 0 for the background.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    file_names : bool, default False
        After the data, output each sample's file name, as a vector of bytes.
    file_root : str
        The folder of the images. By default, that of the annotations.
    image_ids : bool, default False
        Output the image's id, as one int32; int64 if any id needs that.
    images : str or list of str
        Read these images, named as in the annotations, in this order.
    include_iscrowd : bool, default True
        Keep the objects that are marked as crowds.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    keypoints : bool, default False
        Output key points, as float32 of shape (objects, points, 3): x, y and visibility. Those
        that an object lacks are zeros.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    ltrb : bool, default False
        Give boxes as left, top, right, bottom, not x, y, width, height.
    masks : bool, default False
        The older `polygon_masks`, whose rows count coordinates, not vertices.
    num_shards : int, default 1
        Divide the data set into this many equal parts.
    pad_last_batch : bool, default False
        Repeat each epoch's last sample until all shards have the same number of whole batches.
        Otherwise a batch runs on into the next epoch.
    pixelwise_masks : bool, default False
        Output each pixel's label, as int32 HWC, from polygons and run-length masks. The
        background is 0, and where objects overlap the highest label wins.
    polygon_masks : bool, default False
        Output polygons, as int32 rows of object, first vertex and end; and the vertices, as
        float32 rows of x and y. Objects with run-length masks have none.
    prefetch_queue_depth : int, default 1
        Has no effect. The pipeline's own depth covers reading.
    preprocessed_annotations : str
        Instead of `annotations_file`, a folder that stoker or DALI saved. The images, objects,
        labels and coordinates are as they were chosen then.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    random_shuffle : bool, default False
        Read the shard in a new order in each epoch. The order depends on `seed`; which records
        are in the shard does not.
    ratio : bool, default False
        Give coordinates as shares of the image's width and height.
    read_ahead : bool, default False
        Has no effect. It tunes DALI's internals.
    record_indices : bool, default False
        Lastly, output each sample's place in the data set, as one int64.
    sampler : a sampler, or a function of the epoch
        Gives each epoch's records for all shards, instead of shuffling: one of
        `stoker.samplers`, one of PyTorch's, a list, or a function of the epoch. It must be
        alike on all ranks.
    save_preprocessed_annotations : bool, default False
        Save the annotations as they are output, in a form that loads quickly.
    save_preprocessed_annotations_dir : str
        The local folder to save them in.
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
    size_threshold : float, default 0.1
        Leave out objects whose box is narrower or lower than this many pixels.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    skip_empty : bool, default False
        Leave out images that are left with no object.
    skip_unlisted : bool, default False
        Leave out annotations whose image the file does not list. DALI lacks this argument.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """

def dataset(
    dataset: Any,
    num_outputs: int | None = ...,
    *,
    device: Any = ...,
    name: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    fields: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    initial_fill: int | None = ...,
    layout: Any = ...,
    lazy_init: builtins.bool | int | None = ...,
    num_shards: int | None = ...,
    num_workers: int | None = ...,
    pad_last_batch: builtins.bool | int | None = ...,
    persistent_workers: builtins.bool | int | None = ...,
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
) -> Any:
    """Reads a map-style data set, such as PyTorch's or Hugging Face's, or a list.

    An item, or each of its parts, is an array, a tensor, a number, a list of numbers, bytes, a
    string, which gives its UTF-8, or a Pillow image, which gives what `np.asarray` does, as
    HWC:
    so a palette image gives its ids, and counts as a mask. A Hugging Face column with
    `decode=False` gives the file's bytes. A checkpoint knows the data set only by its class and
    its
    length.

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
        The Python workers that index the data set. With 0, one thread does, an item at a time.
    pad_last_batch : bool, default False
        Repeat each epoch's last sample until all shards have the same number of whole batches.
        Otherwise a batch runs on into the next epoch.
    persistent_workers : bool, default False
        Keep the workers from one epoch to the next. Processes then never see the changes that
        the program makes to the data set.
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
        Shuffle runs of this many neighbouring records as one. By default each record is
        shuffled by itself, in an order that lets row groups and remote files be read in large
        pieces.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    start_method : 'fork' or 'spawn' or 'thread'
        How they start: by default as `py_start_method` says, or by 'fork'.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """

def file(
    *,
    device: Any = ...,
    name: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    case_sensitive_filter: builtins.bool | int | None = ...,
    class_names: Any = ...,
    dir_filters: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    file_filters: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    file_list: str | os.PathLike[str] | None = ...,
    file_names: builtins.bool | int | None = ...,
    file_root: str | os.PathLike[str] | None = ...,
    files: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    initial_fill: int | None = ...,
    label_columns: Any = ...,
    label_types: DALIDataType | abc.Sequence[DALIDataType] | Any | None = ...,
    labels: Any = ...,
    lazy_init: builtins.bool | int | None = ...,
    name_column: str | os.PathLike[str] | None = ...,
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
) -> Any:
    """Reads whole files. Returns their bytes and their labels, by default int32 of shape (1,).

    The files come from `files`, from `file_list`, or else from the folders in `file_root`. Each
    of
    those folders is a class, numbered in sorted order, and holds its files at any depth. If
    there
    are none, the files in `file_root` itself get label 0. Hidden files and folders are left
    out.
    Files beside class folders, an empty class and folders such as `train` and `val` are errors,
    unless `dir_filters` is given. The root, the list and the names may be URLs.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    case_sensitive_filter : bool, default False
        Make the filters tell `A` from `a`.
    class_names : list of str, or dict of them
        The classes in the order of their labels, as `Pipeline.class_names` gives. They are for
        class folders, or labels that are text. By default, those that occur, sorted. A dict has
        them by column.
    dir_filters : str or list of str
        When `file_root` is listed, keep the folders that match one of these shell patterns, and
        leave out any files beside them. '*' accepts a root that is otherwise in doubt.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    file_filters : str or list of str, default ['*.jpg', '*.jpeg', '*.jpe', '*.jfif', '*.jif',
        '*.mpo', '*.png', '*.apng', '*.bmp', '*.tif', '*.tiff', '*.pnm', '*.ppm', '*.pgm',
        '*.pbm', '*.jp2', '*.j2k', '*.j2c', '*.jpc', '*.jpf', '*.jpx', '*.webp', '*.gif',
        '*.avif', '*.wav', '*.wave', '*.bwf', '*.rf64', '*.w64', '*.flac', '*.ogg', '*.oga',
        '*.opus', '*.mp3', '*.mp2', '*.m4a', '*.m4b', '*.aac', '*.aif', '*.aiff', '*.aifc',
        '*.au', '*.snd', '*.caf', '*.sph', '*.nist', '*.wma', '*.mka', '*.weba', '*.amr',
        '*.ac3']
        When `file_root` is listed, keep the files whose names match one of these shell
        patterns.
    file_list : str
        A text file with a name and a label on each line, parted by spaces, a tab, a comma or a
        semicolon. Without `file_root`, names are taken from the folder that it is in.
    file_names : bool, default False
        After the data, output each sample's file name, as a vector of bytes.
    file_root : str
        The folder to list, or in which to find the names that are given.
    files : str or list of str
        The names of the files.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    label_columns : str, or list of str and lists of str
        Read `file_list` as a table or JSON Lines, and give an output for each of these titles.
        A list within the list joins its columns into one vector. Without a header, they name
        the columns after the file's, in order.
    label_types : DALIDataType or list of DALIDataType
        The type of each output of labels; STRING gives text as bytes. By default, whole numbers
        and classes are int32 and others float32, but an array of more than one whole number for
        each file, or of fractions, keeps its type.
    labels : list or array
        For each of `files` a number, a class's name, or an array or list of either, whose first
        axis may vary. By default, the file's place in that list.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    name_column : str
        The title of the file names. By default the one that is like 'file_name' or 'path'.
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

def mix(
    sources: Any,
    ratios: float | abc.Sequence[float] | Any | None = ...,
    *,
    device: Any = ...,
    name: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    class_names: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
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
) -> Any:
    """Reads from several readers, of any kinds, as if their records were one data set.

    Sharding and shuffling are this reader's alone; by default it shuffles if a source would.
    Only
    the records that are chosen are read. A class has one label over all sources, found by its
    name.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    class_names : str or list of str
        The classes in the order of their labels, as `Pipeline.class_names` gives. By default,
        those of a source that has them all, or else those of all sources, sorted.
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
        Shuffle runs of this many neighbouring records as one. By default each record is
        shuffled by itself, in an order that lets row groups and remote files be read in large
        pieces.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    sources : a list of readers' outputs, required
        For each reader, the outputs to use, which must be alike; in dynamic mode, the readers.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """

def mxnet(
    *,
    device: Any = ...,
    name: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    index_path: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    initial_fill: int | None = ...,
    lazy_init: builtins.bool | int | None = ...,
    num_shards: int | None = ...,
    pad_last_batch: builtins.bool | int | None = ...,
    path: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None,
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
) -> Any:
    """Reads RecordIO files. Returns each record's bytes, and its labels as a vector of float32.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    index_path : str or list of str
        One index, whose offsets run on through all the files, or one for each file. Without
        any, the files are scanned, once.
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
    path : str or list of str, required
        The files, as paths or URLs.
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
        Shuffle runs of this many neighbouring records as one. By default each record is
        shuffled by itself, in an order that lets row groups and remote files be read in large
        pieces.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """

def nemo_asr(
    *,
    device: Any = ...,
    name: Any = ...,
    antialias: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    downmix: builtins.bool | int | None = ...,
    dtype: DALIDataType | None = ...,
    initial_fill: int | None = ...,
    lazy_init: builtins.bool | int | None = ...,
    manifest_filepaths: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None,
    max_duration: float | None = ...,
    max_samples: int | None = ...,
    min_duration: float | None = ...,
    normalize_text: builtins.bool | int | None = ...,
    num_shards: int | None = ...,
    pad_last_batch: builtins.bool | int | None = ...,
    prefetch_queue_depth: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    quality: float | None = ...,
    random_shuffle: builtins.bool | int | None = ...,
    read_ahead: builtins.bool | int | None = ...,
    read_idxs: builtins.bool | int | None = ...,
    read_sample_rate: builtins.bool | int | None = ...,
    read_text: builtins.bool | int | None = ...,
    sample_rate: float | None = ...,
    sampler: Any = ...,
    seed: int | None = ...,
    shard_id: int | None = ...,
    shuffle_after_epoch: builtins.bool | int | None = ...,
    shuffle_after_epoch_seed: int | None = ...,
    shuffle_block: int | None = ...,
    skip_cached_images: builtins.bool | int | None = ...,
    stick_to_shard: builtins.bool | int | None = ...,
    tensor_init_bytes: int | None = ...,
) -> Any:
    """Reads and decodes the utterances in NeMo's manifests.

    Each entry has `audio_filepath`, and may have `text`, and `offset` and `duration` in
    seconds.
    Returns the signals, and then what the `read_` arguments ask for.

    Parameters
    ----------
    antialias : bool, default True
        When the rate falls, first remove what it cannot hold. Otherwise that folds back into
        lower frequencies, as in DALI.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    downmix : bool, default True
        Average the channels. Otherwise, give (time, channels).
    dtype : DALIDataType, default DALIDataType.FLOAT
        INT16, INT32, or FLOAT from -1 to 1.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    manifest_filepaths : str or list of str, required
        The manifests: paths or URLs.
    max_duration : float, default 0.0
        If positive, leave out entries that are longer.
    max_samples : int
        Refuse a file with more, in all its channels. The default is the environment variable
        STOKER_MAX_AUDIO_SAMPLES, or else 2**30.
    min_duration : float, default 0.0
        Leave out entries whose `duration` is shorter.
    normalize_text : bool, default False
        Has no effect. DALI has stopped using it too.
    num_shards : int, default 1
        Divide the data set into this many equal parts.
    pad_last_batch : bool, default False
        Repeat each epoch's last sample until all shards have the same number of whole batches.
        Otherwise a batch runs on into the next epoch.
    prefetch_queue_depth : int, default 1
        Has no effect. The pipeline's own depth covers reading.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    quality : float, default 50.0
        From 0 to 100. The filter has 3 lobes at 0, 16 at 50 and 64 at 100.
    random_shuffle : bool, default False
        Read the shard in a new order in each epoch. The order depends on `seed`; which records
        are in the shard does not.
    read_ahead : bool, default False
        Has no effect. It tunes DALI's internals.
    read_idxs : bool, default False
        Return each entry's number among those kept of its manifest.
    read_sample_rate : bool, default True
        Return each signal's rate, after any resampling.
    read_text : bool, default True
        Return each transcript, as UTF-8.
    sample_rate : float, default -1.0
        If positive, the rate to resample to.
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
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """

def numpy(
    *,
    device: Any = ...,
    name: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    cache_header_information: builtins.bool | int | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    file_filter: str | os.PathLike[str] | None = ...,
    file_list: str | os.PathLike[str] | None = ...,
    file_names: builtins.bool | int | None = ...,
    file_root: str | os.PathLike[str] | None = ...,
    files: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    fill_value: float | None = ...,
    initial_fill: int | None = ...,
    keys: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    lazy_init: builtins.bool | int | None = ...,
    num_shards: int | None = ...,
    out_of_bounds_policy: Literal["error", "pad", "trim_to_shape"] | None = ...,
    pad_last_batch: builtins.bool | int | None = ...,
    prefetch_queue_depth: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    random_shuffle: builtins.bool | int | None = ...,
    read_ahead: builtins.bool | int | None = ...,
    record_indices: builtins.bool | int | None = ...,
    register_buffers: builtins.bool | int | None = ...,
    rel_roi_end: float | abc.Sequence[float] | Any | DataNode | None = ...,
    rel_roi_shape: float | abc.Sequence[float] | Any | DataNode | None = ...,
    rel_roi_start: float | abc.Sequence[float] | Any | DataNode | None = ...,
    roi_axes: int | abc.Sequence[int] | Any | None = ...,
    roi_end: int | abc.Sequence[int] | Any | DataNode | None = ...,
    roi_shape: int | abc.Sequence[int] | Any | DataNode | None = ...,
    roi_start: int | abc.Sequence[int] | Any | DataNode | None = ...,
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
    use_o_direct: builtins.bool | int | None = ...,
) -> Any:
    """Reads an array from each .npy file, or several from each .npz file.

    Only the bytes of the region are read, and the same holds for a crop or slice that follows;
    but
    a local .npz member is first read once in full, for its checksum. The arrays of a batch must
    have one type and rank. On a GPU, a sample that is one range of a file goes straight to the
    device if kvikio is installed and GPUDirect Storage is available.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    cache_header_information : bool, default False
        Read each local file's header only once. It must then not change.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    file_filter : str, default *.npy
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
    fill_value : float, default 0.0
        What 'pad' fills with.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    keys : str or list of str
        The arrays to read from .npz files, an output for each, all with the same region. It
        makes the default filter '*.npz'.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    num_shards : int, default 1
        Divide the data set into this many equal parts.
    out_of_bounds_policy : 'error' or 'pad' or 'trim_to_shape', default error
        What becomes of a region that reaches outside the array.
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
    register_buffers : bool, default True
        Has no effect. It tunes DALI's internals.
    rel_roi_end : float or list of float, constant or per sample
        `roi_end`, as a share of the axis.
    rel_roi_shape : float or list of float, constant or per sample
        `roi_shape`, as a share of the axis.
    rel_roi_start : float or list of float, constant or per sample
        `roi_start`, as a share of the axis.
    roi_axes : int or list of int, default []
        The axes that the region is given for; -1 is the last. By default, all.
    roi_end : int or list of int, constant or per sample
        The index just past the region on each axis.
    roi_shape : int or list of int, constant or per sample
        The region's extent on each axis.
    roi_start : int or list of int, constant or per sample
        The region's first index on each axis.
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
    use_o_direct : bool, default False
        Read past the system's cache, where the file system allows it.
    """

def parquet(
    *,
    device: Any = ...,
    name: Any = ...,
    buffer_size: int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    class_names: Any = ...,
    columns: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None,
    dont_use_mmap: builtins.bool | int | None = ...,
    file_filter: str | os.PathLike[str] | None = ...,
    file_list: str | os.PathLike[str] | None = ...,
    file_names: builtins.bool | int | None = ...,
    file_root: str | os.PathLike[str] | None = ...,
    files: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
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
) -> Any:
    """Reads rows of Parquet files, such as Hugging Face's image and audio sets.

    Images, audio, bytes and text come as vectors of uint8. Numbers keep their type: one has the
    shape (1,), and lists become arrays. A list of images or texts has a row for each, padded
    with
    zeros. A sample's source is "file:row".

    A row group can only be read whole. So a data set that is larger than `buffer_size` is
    shuffled
    by putting its row groups in a random order and mixing the rows of as many as fit.

    Parameters
    ----------
    buffer_size : int, default 1073741824
        The bytes of row groups to keep in memory, though two always are. Give all ranks the
        same, since the shuffled order depends on it.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    class_names : list of str, or dict of them
        The classes in the order of their labels, as `Pipeline.class_names` gives. By default,
        those of the file's `ClassLabel`. A dict has them by column.
    columns : str or list of str, required
        An output for each. 'objects.bbox' is a field of a column, and 'images[0]' an item of
        its lists.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    file_filter : str, default *.parquet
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

def segmentation(
    *,
    device: Any = ...,
    name: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    check_sizes: builtins.bool | int | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    file_names: builtins.bool | int | None = ...,
    image_root: str | os.PathLike[str] | None,
    image_suffix: str | os.PathLike[str] | None = ...,
    initial_fill: int | None = ...,
    lazy_init: builtins.bool | int | None = ...,
    mask_root: str | os.PathLike[str] | None,
    mask_suffix: str | os.PathLike[str] | None = ...,
    names: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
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
    tensor_init_bytes: int | None = ...,
) -> Any:
    """Reads images and their masks, for `decoders.image` and `decoders.mask`.

    Returns the bytes of both files. An image and a mask are a pair if their paths below their
    roots
    are equal but for the extension and the suffixes. A file without its partner is an error.
    DALI
    lacks this reader.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    check_sizes : bool, default True
        Have the decoder compare each image with its mask's size. That decides whether EXIF
        turns it, and makes it a bad sample if no way agrees.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    file_names : bool, default False
        After the data, output each sample's file name, as a vector of bytes.
    image_root : str, required
        The folder of the images, at any depth, or its URL.
    image_suffix : str, default
        How the images' names end, with or without the extension. Other files are not images.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    mask_root : str, required
        That of the masks. It may be the same one.
    mask_suffix : str, default
        The same for the masks, such as '_mask' or '.png'.
    names : str or list of str
        Read just these pairs, in this order. Each is a path without suffix and extension. By
        default, all pairs are read in sorted order.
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
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """

def sequence(
    *,
    device: Any = ...,
    name: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dir_filters: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    file_root: str | os.PathLike[str] | None,
    image_type: DALIImageType | None = ...,
    initial_fill: int | None = ...,
    lazy_init: builtins.bool | int | None = ...,
    num_shards: int | None = ...,
    pad_last_batch: builtins.bool | int | None = ...,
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
    tensor_init_bytes: int | None = ...,
) -> Any:
    """Reads clips from folders of images, as uint8 FHWC. Only whole clips are given.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dir_filters : str or list of str
        When `file_root` is listed, keep the folders that match one of these shell patterns, and
        leave out any files beside them. '*' accepts a root that is otherwise in doubt.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    file_root : str, required
        Has a folder for each video, whose frames sort by name, with numbers by their values.
    image_type : DALIImageType, default DALIImageType.RGB
        The output's colour space.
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
    step : int, default 1
        The distance between the starts of clips.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    stride : int, default 1
        The distance between a clip's frames.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """

def tfrecord(
    *,
    device: Any = ...,
    name: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    features: Any,
    index_path: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    initial_fill: int | None = ...,
    lazy_init: builtins.bool | int | None = ...,
    num_shards: int | None = ...,
    pad_last_batch: builtins.bool | int | None = ...,
    path: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None,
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
    use_o_direct: builtins.bool | int | None = ...,
) -> Any:
    """Reads `tf.train.Example` records. Returns a dict with an output for each of `features`.

    Every record's checksums are verified. Files may be compressed with gzip, zlib or Zstandard.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    features : dict of str to Feature, required
        By name, a `FixedLenFeature` or `VarLenFeature` from `stoker.tfrecord`.
    index_path : str or list of str
        An index for each file. Without them the files are scanned, once.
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
    path : str or list of str, required
        The files, as paths or URLs.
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
        Shuffle runs of this many neighbouring records as one. By default each record is
        shuffled by itself, in an order that lets row groups and remote files be read in large
        pieces.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    use_o_direct : bool, default False
        Has no effect. Files are always read through the system's cache.
    """

def video(
    *,
    device: Any = ...,
    name: Any = ...,
    additional_decode_surfaces: int | None = ...,
    audio_channels: int | None = ...,
    audio_sample_rate: int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    channels: int | None = ...,
    class_names: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    clip_sampler: Literal["all", "random", "center", "segments", "random_segments"] | None = ...,
    dir_filters: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    dtype: DALIDataType | None = ...,
    enable_audio: builtins.bool | int | None = ...,
    enable_frame_num: Any = ...,
    enable_timestamps: builtins.bool | int | None = ...,
    file_list: str | os.PathLike[str] | None = ...,
    file_list_frame_num: builtins.bool | int | None = ...,
    file_list_include_preceding_frame: builtins.bool | int | None = ...,
    file_root: str | os.PathLike[str] | None = ...,
    filenames: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    frame_rate: float | None = ...,
    image_type: DALIImageType | None = ...,
    initial_fill: int | None = ...,
    labels: int | abc.Sequence[int] | Any | None = ...,
    lazy_init: builtins.bool | int | None = ...,
    normalized: builtins.bool | int | None = ...,
    num_shards: int | None = ...,
    pad_last_batch: builtins.bool | int | None = ...,
    pad_sequences: builtins.bool | int | None = ...,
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
    skip_vfr_check: builtins.bool | int | None = ...,
    step: int | None = ...,
    stick_to_shard: builtins.bool | int | None = ...,
    stride: int | None = ...,
    suffix: str | os.PathLike[str] | None = ...,
    tensor_init_bytes: int | None = ...,
) -> Any:
    """Reads clips of videos, as upright FHWC frames.

    Labels follow, as int32 of shape (1,), unless `filenames` is given without `labels`. Then
    come
    frame numbers, timestamps and sound, each if it is asked for.

    Parameters
    ----------
    additional_decode_surfaces : int, default 2
        Has no effect. It tunes DALI's internals.
    audio_channels : int, default 1
        1 gives the mean of the channels, as (samples,); 2 gives (samples, 2).
    audio_sample_rate : int, default 16000
        The rate of that sound.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    channels : int, default 3
        The output's channels, of which there must be 3.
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
    dtype : DALIDataType, default DALIDataType.UINT8
        The output's type: UINT8 or FLOAT.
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
    file_list_frame_num : bool, default False
        The starts and ends in `file_list` count frames, not seconds.
    file_list_include_preceding_frame : bool, default False
        Round a range in seconds outwards to whole frames, not inwards.
    file_root : str
        A folder with a folder of videos for each class or, with `file_list`, in which to find
        its names.
    filenames : str or list of str
        The videos.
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
    normalized : bool, default False
        With FLOAT, make white 1 instead of 255.
    num_shards : int, default 1
        Divide the data set into this many equal parts.
    pad_last_batch : bool, default False
        Repeat each epoch's last sample until all shards have the same number of whole batches.
        Otherwise a batch runs on into the next epoch.
    pad_sequences : bool, default False
        Also give the clips that run past the end, filled up with zeros.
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
    skip_vfr_check : bool, default False
        Has no effect. A variable frame rate is always accepted.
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
    """

def video_resize(
    *,
    device: Any = ...,
    name: Any = ...,
    additional_decode_surfaces: int | None = ...,
    antialias: builtins.bool | int | None = ...,
    audio_channels: int | None = ...,
    audio_sample_rate: int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    channels: int | None = ...,
    class_names: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    clip_sampler: Literal["all", "random", "center", "segments", "random_segments"] | None = ...,
    dir_filters: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    dtype: DALIDataType | None = ...,
    enable_audio: builtins.bool | int | None = ...,
    enable_frame_num: Any = ...,
    enable_timestamps: builtins.bool | int | None = ...,
    file_list: str | os.PathLike[str] | None = ...,
    file_list_frame_num: builtins.bool | int | None = ...,
    file_list_include_preceding_frame: builtins.bool | int | None = ...,
    file_root: str | os.PathLike[str] | None = ...,
    filenames: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    frame_rate: float | None = ...,
    image_type: DALIImageType | None = ...,
    initial_fill: int | None = ...,
    interp_type: DALIInterpType | DataNode | None = ...,
    labels: int | abc.Sequence[int] | Any | None = ...,
    lazy_init: builtins.bool | int | None = ...,
    like: Any = ...,
    mag_filter: DALIInterpType | DataNode | None = ...,
    max_size: float | abc.Sequence[float] | Any | None = ...,
    min_filter: DALIInterpType | DataNode | None = ...,
    minibatch_size: int | None = ...,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = ...,
    normalized: builtins.bool | int | None = ...,
    num_shards: int | None = ...,
    pad_last_batch: builtins.bool | int | None = ...,
    pad_sequences: builtins.bool | int | None = ...,
    prefetch_queue_depth: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    random_shuffle: builtins.bool | int | None = ...,
    read_ahead: builtins.bool | int | None = ...,
    resize_longer: float | DataNode | None = ...,
    resize_shorter: float | DataNode | None = ...,
    resize_x: float | DataNode | None = ...,
    resize_y: float | DataNode | None = ...,
    resize_z: float | DataNode | None = ...,
    roi_end: float | abc.Sequence[float] | Any | DataNode | None = ...,
    roi_relative: builtins.bool | int | None = ...,
    roi_start: float | abc.Sequence[float] | Any | DataNode | None = ...,
    sampler: Any = ...,
    seed: int | None = ...,
    sequence_length: int | None,
    shard_id: int | None = ...,
    shuffle_after_epoch: builtins.bool | int | None = ...,
    shuffle_after_epoch_seed: int | None = ...,
    shuffle_block: int | None = ...,
    size: float | abc.Sequence[float] | Any | DataNode | None = ...,
    skip_cached_images: builtins.bool | int | None = ...,
    skip_vfr_check: builtins.bool | int | None = ...,
    step: int | None = ...,
    stick_to_shard: builtins.bool | int | None = ...,
    stride: int | None = ...,
    subpixel_scale: builtins.bool | int | None = ...,
    suffix: str | os.PathLike[str] | None = ...,
    temp_buffer_hint: int | None = ...,
    tensor_init_bytes: int | None = ...,
) -> Any:
    """`readers.video`, and then `resize`.

    Parameters
    ----------
    additional_decode_surfaces : int, default 2
        Has no effect. It tunes DALI's internals.
    antialias : bool, default True
        Widen the filter when shrinking. Nearest never widens.
    audio_channels : int, default 1
        1 gives the mean of the channels, as (samples,); 2 gives (samples, 2).
    audio_sample_rate : int, default 16000
        The rate of that sound.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    channels : int, default 3
        The output's channels, of which there must be 3.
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
    dtype : DALIDataType, default DALIDataType.UINT8
        The output's type: UINT8 or FLOAT.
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
    file_list_frame_num : bool, default False
        The starts and ends in `file_list` count frames, not seconds.
    file_list_include_preceding_frame : bool, default False
        Round a range in seconds outwards to whole frames, not inwards.
    file_root : str
        A folder with a folder of videos for each class or, with `file_list`, in which to find
        its names.
    filenames : str or list of str
        The videos.
    frame_rate : float
        First bring each video to this many frames a second, by dropping or repeating frames.
        DALI lacks this argument.
    image_type : DALIImageType, default DALIImageType.RGB
        RGB, or YCbCr in the video's own range and matrix.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    interp_type : DALIInterpType, constant or per sample, default DALIInterpType.INTERP_LINEAR
        The filter. For a mask, the default is INTERP_NN.
    labels : int or list of int
        A label for each of `filenames`. An empty list numbers them from 0.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    like : 'pillow' or 'pillow-12' or 'opencv'
        Reproduce that library's images to within one level, instead of DALI's. 'pillow' rounds
        sizes as torchvision does, and 'pillow-12' is the same for versions before 13, which
        resize the width first. 'opencv' antialiases only if that is asked for, as INTER_AREA,
        and takes INTERP_LANCZOS3 for its INTER_LANCZOS4.
    mag_filter : DALIInterpType, constant or per sample
        The filter for axes that do not shrink.
    max_size : float or list of float
        A limit on the output: one for all axes, or one each.
    min_filter : DALIInterpType, constant or per sample
        The filter for axes that shrink.
    minibatch_size : int, default 32
        Has no effect. It tunes DALI's internals.
    mode : 'default' or 'stretch' or 'not_larger' or 'not_smaller', default default
        'default' scales an axis without a size by the mean factor of the others, and 'stretch'
        leaves it alone. The other two keep the proportions, and treat the sizes as bounds.
    normalized : bool, default False
        With FLOAT, make white 1 instead of 255.
    num_shards : int, default 1
        Divide the data set into this many equal parts.
    pad_last_batch : bool, default False
        Repeat each epoch's last sample until all shards have the same number of whole batches.
        Otherwise a batch runs on into the next epoch.
    pad_sequences : bool, default False
        Also give the clips that run past the end, filled up with zeros.
    prefetch_queue_depth : int, default 1
        Has no effect. The pipeline's own depth covers reading.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    random_shuffle : bool, default False
        Read the shard in a new order in each epoch. The order depends on `seed`; which records
        are in the shard does not.
    read_ahead : bool, default False
        Has no effect. It tunes DALI's internals.
    resize_longer : float, constant or per sample, default 0.0
        The longest side; the proportions are kept.
    resize_shorter : float, constant or per sample, default 0.0
        The shortest side; the proportions are kept.
    resize_x : float, constant or per sample, default 0.0
        The width.
    resize_y : float, constant or per sample, default 0.0
        The height.
    resize_z : float, constant or per sample, default 0.0
        The depth.
    roi_end : float or list of float, constant or per sample
        Where it ends. An end before the start flips.
    roi_relative : bool, default False
        The region is in fractions of the size, not pixels.
    roi_start : float or list of float, constant or per sample
        Where the region begins, on each axis that is resized.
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
    size : float or list of float, constant or per sample
        The size of each spatial axis, in the layout's order.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    skip_vfr_check : bool, default False
        Has no effect. A variable frame rate is always accepted.
    step : int, default -1
        The distance between the starts of clips; unless positive, `sequence_length * stride`.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    stride : int, default 1
        The distance between a clip's frames.
    subpixel_scale : bool, default True
        When a size is rounded, keep the exact factor and adjust the region around its centre.
    suffix : str, default
        What to add to each name in `file_list`, such as '.png' for ids without an extension.
    temp_buffer_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """

def webdataset(
    *,
    device: Any = ...,
    name: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    case_sensitive_extensions: builtins.bool | int | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    dtypes: DALIDataType | abc.Sequence[DALIDataType] | Any | None = ...,
    ext: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None,
    index_paths: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None = ...,
    initial_fill: int | None = ...,
    lazy_init: builtins.bool | int | None = ...,
    missing_component_behavior: Literal["empty", "skip", "error"] | None = ...,
    num_shards: int | None = ...,
    pad_last_batch: builtins.bool | int | None = ...,
    paths: str | os.PathLike[str] | abc.Sequence[str | os.PathLike[str]] | Any | None,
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
) -> Any:
    """Reads tar archives, in which the files with the same stem form a sample.

    Returns a vector for each item of `ext`. Hidden files, and those without an extension, are
    left
    out. Archives may be compressed with gzip, bzip2, xz or Zstandard.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    case_sensitive_extensions : bool, default False
        Tell `jpg` from `JPG`.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    dtypes : DALIDataType or list of DALIDataType
        For each output, the type that its bytes hold; UINT8 by default.
    ext : str or list of str, required
        For each output, the extensions that it takes, parted by semicolons. An extension is all
        that follows the first dot of a file's own name.
    index_paths : str or list of str
        An index for each archive. Without them the archives are scanned, once.
    initial_fill : int, default 1024
        With `random_shuffle`, 1 keeps one shuffled order for all epochs. Other values make no
        difference, since the whole shard is shuffled.
    lazy_init : bool, default False
        List the records when they are first needed, instead of in `build`.
    missing_component_behavior : 'empty' or 'skip' or 'error', default empty
        If a sample has no file for an output: give an empty vector, leave the sample out, or
        refuse the data set. Unless 'empty' is given, an output that no sample has is refused.
    num_shards : int, default 1
        Divide the data set into this many equal parts.
    pad_last_batch : bool, default False
        Repeat each epoch's last sample until all shards have the same number of whole batches.
        Otherwise a batch runs on into the next epoch.
    paths : str or list of str, required
        The archives, as paths or URLs.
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
        Shuffle runs of this many neighbouring records as one. By default each record is
        shuffled by itself, in an order that lets row groups and remote files be read in large
        pieces.
    skip_cached_images : bool, default False
        Has no effect. There is no cache of decoded images.
    stick_to_shard : bool, default False
        Read the same part in every epoch, instead of moving on to the next.
    tensor_init_bytes : int, default 1048576
        Has no effect. It tunes DALI's internals.
    """
