# Made by `make stubs`. Do not edit.

import builtins
import os
from collections.abc import Sequence
from typing import Any, Literal

from stoker._core.enums import DALIDataType, DALIImageType, DALIInterpType
from stoker._graph.nodes import DataNode
from stoker.ops import decoders as decoders
from stoker.ops import io as io
from stoker.ops import random as random
from stoker.ops import readers as readers
from stoker.ops._classes import OperatorObject
from stoker.ops._compose import Compose as Compose

class Cast(OperatorObject):
    """Converts to another type, rounding halves away from zero and clamping to the type's range.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, required
        The output's type.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class CoinFlip(OperatorObject):
    """Draws ones and zeros.

    Parameters
    ----------
    shape_like : input
        Gives the output its shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.INT32
        The output's type.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    probability : float, constant or per sample, default 0.5
        The probability of a one.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    shape : int or list of int, constant or per sample
        The output's shape; by default, a scalar.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        preserve: builtins.bool | int | None = ...,
        probability: float | DataNode | None = ...,
        seed: int | None = ...,
        shape: int | Sequence[int] | Any | DataNode | None = ...,
    ) -> None: ...

class Constant(OperatorObject):
    """Repeats one tensor for every sample. `types.Constant` does the same for any array.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type, reached as by `cast`.
    fdata : float or list of float
        The elements in C order, which are FLOAT by default.
    idata : int or list of int
        The elements in C order, which are INT32 by default.
    layout : str, default
        The output's layout.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    shape : int or list of int
        The output's shape, which needs one value for each element or one for all.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        fdata: float | Sequence[float] | Any | None = ...,
        idata: int | Sequence[int] | Any | None = ...,
        layout: str | os.PathLike[str] | None = ...,
        preserve: builtins.bool | int | None = ...,
        shape: int | Sequence[int] | Any | None = ...,
    ) -> None: ...

class Crop(OperatorObject):
    """Cuts a window of a given size from images, frames or volumes.

    Parameters
    ----------
    input : input (HWC, CHW, DHWC, CDHW, FHWC, FCHW, CFHW, FDHWC, FCDHW, CFDHW)
        Images, frames or volumes.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    crop : float or list of float, constant or per sample
        The window's (H, W) or (D, H, W). Zero keeps an axis whole.
    crop_d : float, constant or per sample, default 0.0
        The window's depth, or its count of frames.
    crop_h : float, constant or per sample, default 0.0
        The window's height; goes with `crop_w`.
    crop_pos_x : float, constant or per sample, default 0.5
        From 0 at the left edge to 1 at the right.
    crop_pos_y : float, constant or per sample, default 0.5
        From 0 at the top edge to 1 at the bottom.
    crop_pos_z : float, constant or per sample, default 0.5
        From 0 at the front to 1 at the back.
    crop_w : float, constant or per sample, default 0.0
        The window's width; goes with `crop_h`.
    dtype : DALIDataType
        The output's type; by default, the input's.
    fill_values : float or list of float, default 0.0
        The output's padding: one value, or one a channel.
    out_of_bounds_policy : 'error' or 'pad' or 'constant' or 'trim_to_shape', default error
        For a window that does not fit: fail, fill the rest ('pad' or 'constant'), or shrink it.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    rounding : 'round' or 'truncate', default round
        How the window's start becomes a whole number.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        crop: float | Sequence[float] | Any | DataNode | None = ...,
        crop_d: float | DataNode | None = ...,
        crop_h: float | DataNode | None = ...,
        crop_pos_x: float | DataNode | None = ...,
        crop_pos_y: float | DataNode | None = ...,
        crop_pos_z: float | DataNode | None = ...,
        crop_w: float | DataNode | None = ...,
        dtype: DALIDataType | None = ...,
        fill_values: float | Sequence[float] | Any | None = ...,
        out_of_bounds_policy: Literal["error", "pad", "constant", "trim_to_shape"] | None = ...,
        preserve: builtins.bool | int | None = ...,
        rounding: Literal["round", "truncate"] | None = ...,
    ) -> None: ...

class CropMirrorNormalize(OperatorObject):
    """Crops, mirrors, computes `(input - mean) / std * scale + shift`, and changes the layout.

    Without a window's size, the whole image is kept.

    Parameters
    ----------
    input : input (HWC, CHW, DHWC, CDHW, FHWC, FCHW, CFHW, FDHWC, FCDHW, CFDHW)
        Images, frames or volumes.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    crop : float or list of float, constant or per sample
        The window's (H, W) or (D, H, W). Zero keeps an axis whole.
    crop_d : float, constant or per sample, default 0.0
        The window's depth, or its count of frames.
    crop_h : float, constant or per sample, default 0.0
        The window's height; goes with `crop_w`.
    crop_pos_x : float, constant or per sample, default 0.5
        From 0 at the left edge to 1 at the right.
    crop_pos_y : float, constant or per sample, default 0.5
        From 0 at the top edge to 1 at the bottom.
    crop_pos_z : float, constant or per sample, default 0.5
        From 0 at the front to 1 at the back.
    crop_w : float, constant or per sample, default 0.0
        The window's width; goes with `crop_h`.
    dtype : DALIDataType, default DALIDataType.FLOAT
        The output's type.
    fill_values : float or list of float, default 0.0
        The output's padding: one value, or one a channel.
    mean : float or list of float, constant or per sample, default 0.0
        One value, or one for each channel.
    mirror : bool, constant or per sample, default False
        Reverse the W axis.
    out_of_bounds_policy : 'error' or 'pad' or 'constant' or 'trim_to_shape', default error
        For a window that does not fit: fail, fill the rest ('pad' or 'constant'), or shrink it.
    output_layout : str, default CHW
        An order of the input's axes; empty keeps theirs.
    pad_output : bool, default False
        Add channels up to a power of two. They hold zero, unless the policy is to pad.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    rounding : 'round' or 'truncate', default round
        How the window's start becomes a whole number.
    scale : float, default 1.0
        Multiplies the normalised value.
    shift : float, default 0.0
        Is added last.
    std : float or list of float, constant or per sample, default 1.0
        One value, or one for each channel.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        crop: float | Sequence[float] | Any | DataNode | None = ...,
        crop_d: float | DataNode | None = ...,
        crop_h: float | DataNode | None = ...,
        crop_pos_x: float | DataNode | None = ...,
        crop_pos_y: float | DataNode | None = ...,
        crop_pos_z: float | DataNode | None = ...,
        crop_w: float | DataNode | None = ...,
        dtype: DALIDataType | None = ...,
        fill_values: float | Sequence[float] | Any | None = ...,
        mean: float | Sequence[float] | Any | DataNode | None = ...,
        mirror: builtins.bool | int | DataNode | None = ...,
        out_of_bounds_policy: Literal["error", "pad", "constant", "trim_to_shape"] | None = ...,
        output_layout: str | os.PathLike[str] | None = ...,
        pad_output: builtins.bool | int | None = ...,
        preserve: builtins.bool | int | None = ...,
        rounding: Literal["round", "truncate"] | None = ...,
        scale: float | None = ...,
        shift: float | None = ...,
        std: float | Sequence[float] | Any | DataNode | None = ...,
    ) -> None: ...

class ExternalSource(OperatorObject):
    """Brings in data from Python: from `source` or, without one, from `Pipeline.feed_input`.

    A batch is a list of samples, an array whose first axis counts samples, or a tensor list. It
    may hold fewer samples than the pipeline's batch size. Arrays may come from NumPy, from any
    library that offers DLPack, or from the buffer protocol; they are copied on arrival. Type,
    rank and layout cannot change from one batch to the next.

    `source` is called on the thread that runs the pipeline, and ends an epoch by raising
    StopIteration.

    Parameters
    ----------
    batch : bool, default True
        False: `source` supplies one sample at a time.
    batch_info : bool, default False
        Give `source` a `BatchInfo` in place of a number.
    blocking : bool, default False
        Only False is implemented.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    cuda_stream : a CUDA stream
        The stream that writes data on a GPU. The data is copied there, and the call does not
        wait. Without it, or with -1, the call waits until the data has been copied.
    cycle : bool, 'no', 'quiet' or 'raise'
        What follows the end of an iterable or a generator function: 'quiet' or True starts it
        again, and 'raise' ends the epoch first.
    dtype : DALIDataType, or a list with one for each output
        The type that the data must have.
    layout : str, or a list with one for each output
        The layout that the data is given.
    ndim : int, or a list with one for each output
        The rank that samples must have.
    no_copy : bool, default False
        Has no effect. The data is always copied.
    num_outputs : int
        If given, even as 1, `source` supplies a tuple of that many items; a list is returned.
    parallel : bool, default False
        Only False is implemented.
    prefetch_queue_depth : int
        Has no effect. It applies only to parallel sources.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    repeat_last : bool, default False
        Use the last batch fed again if there is no new one.
    source : a callable, an iterable or a generator function
        Supplies the data. A callable with a parameter gets the batch's number in the epoch, a
        `BatchInfo` or a `SampleInfo`; only such a source can resume from a checkpoint.
    use_copy_kernel : bool, default False
        Has no effect. It tunes DALI's internals.
    """
    def __init__(
        self,
        source: Any = ...,
        num_outputs: int | None = ...,
        *,
        device: Any = ...,
        name: Any = ...,
        batch: builtins.bool | int | None = ...,
        batch_info: builtins.bool | int | None = ...,
        blocking: builtins.bool | int | None = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        cuda_stream: Any = ...,
        cycle: Any = ...,
        dtype: Any = ...,
        layout: Any = ...,
        ndim: Any = ...,
        no_copy: builtins.bool | int | None = ...,
        parallel: builtins.bool | int | None = ...,
        prefetch_queue_depth: int | None = ...,
        preserve: builtins.bool | int | None = ...,
        repeat_last: builtins.bool | int | None = ...,
        use_copy_kernel: builtins.bool | int | None = ...,
    ) -> None: ...

class FileReader(OperatorObject):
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
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    shard_id : int, default 0
        The part to read in the first epoch.
    shuffle_after_epoch : bool, default False
        Shuffle the whole data set for each epoch, alike on all ranks, and then take the shard.
    shuffle_after_epoch_seed : int
        Varies the orders of `shuffle_after_epoch`. Give all ranks the same one.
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
        seed: int | None = ...,
        shard_id: int | None = ...,
        shuffle_after_epoch: builtins.bool | int | None = ...,
        shuffle_after_epoch_seed: int | None = ...,
        skip_cached_images: builtins.bool | int | None = ...,
        stick_to_shard: builtins.bool | int | None = ...,
        tensor_init_bytes: int | None = ...,
    ) -> None: ...

class Flip(OperatorObject):
    """Reverses images, frames or volumes along their spatial axes.

    Parameters
    ----------
    input : input (HWC, CHW, FHWC, FCHW, DHWC, CDHW, FDHWC, FCDHW)
        Images, frames or volumes.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    depthwise : bool, constant or per sample, default False
        Reverse the D axis, if there is one.
    horizontal : bool, constant or per sample, default True
        Reverse the W axis.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    vertical : bool, constant or per sample, default False
        Reverse the H axis.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        depthwise: builtins.bool | int | DataNode | None = ...,
        horizontal: builtins.bool | int | DataNode | None = ...,
        preserve: builtins.bool | int | None = ...,
        vertical: builtins.bool | int | DataNode | None = ...,
    ) -> None: ...

class GetProperty(OperatorObject):
    """Gives each sample's layout, or the file or record that it came from, as a vector of bytes.

    Parameters
    ----------
    input : input
        Tensors of any shape, on either device.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    key : 'source_info' or 'layout', required
        The property.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        key: Literal["source_info", "layout"] | None,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class ImageDecoder(OperatorObject):
    """Decodes images to HWC.

    The formats, recognised by content, are JPEG, PNG, TIFF, JPEG 2000, BMP, PNM, WebP, GIF and
    AVIF. Of a file with several pages or frames, the first is taken.

    Parameters
    ----------
    input : input
        Encoded files, each a vector of bytes.
    adjust_orientation : bool, default True
        Turn each image upright, as its EXIF says.
    affine : bool, default True
        Has no effect. Threads are never pinned to cores.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    cache_batch_copy : bool, default True
        Has no effect. There is no cache of decoded images.
    cache_debug : bool, default False
        Has no effect. There is no cache of decoded images.
    cache_size : int, default 0
        Only 0 is accepted with device='mixed'. There is no cache of decoded images.
    cache_threshold : int, default 0
        Has no effect. There is no cache of decoded images.
    cache_type : str, default
        Has no effect. There is no cache of decoded images.
    device_memory_padding : int, default 16777216
        Has no effect. It tunes DALI's internals.
    device_memory_padding_jpeg2k : int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.UINT8
        The output's type. White becomes its largest value, or 1 for FLOAT.
    host_memory_padding : int, default 8388608
        Has no effect. It tunes DALI's internals.
    host_memory_padding_jpeg2k : int, default 0
        Has no effect. It tunes DALI's internals.
    hw_decoder_load : float, default 0.65
        With device='mixed', the share of each batch that is offered to the GPU's decoders. The
        rest is decoded on the host.
    hybrid_huffman_threshold : int, default 1000000
        Above this many pixels, nvJPEG does the entropy decoding on the GPU too.
    jpeg_fancy_upsampling : bool, default False
        Make the GPU's decoders interpolate chroma, as the host's always does.
    max_pixels : int
        Refuse a larger image from its header; each four channels count as a pixel. The default
        is the environment variable STOKER_MAX_IMAGE_PIXELS, or else 2**28. DALI lacks this
        argument.
    output_type : DALIImageType, default DALIImageType.RGB
        The output's colour space. ANY_DATA keeps the file's channels; the others drop alpha.
    preallocate_height_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preallocate_width_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    use_fast_idct : bool, default False
        Has no effect. The exact transform is always used.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        adjust_orientation: builtins.bool | int | None = ...,
        affine: builtins.bool | int | None = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        cache_batch_copy: builtins.bool | int | None = ...,
        cache_debug: builtins.bool | int | None = ...,
        cache_size: int | None = ...,
        cache_threshold: int | None = ...,
        cache_type: str | os.PathLike[str] | None = ...,
        device_memory_padding: int | None = ...,
        device_memory_padding_jpeg2k: int | None = ...,
        dtype: DALIDataType | None = ...,
        host_memory_padding: int | None = ...,
        host_memory_padding_jpeg2k: int | None = ...,
        hw_decoder_load: float | None = ...,
        hybrid_huffman_threshold: int | None = ...,
        jpeg_fancy_upsampling: builtins.bool | int | None = ...,
        max_pixels: int | None = ...,
        output_type: DALIImageType | None = ...,
        preallocate_height_hint: int | None = ...,
        preallocate_width_hint: int | None = ...,
        preserve: builtins.bool | int | None = ...,
        use_fast_idct: builtins.bool | int | None = ...,
    ) -> None: ...

class ImageDecoderCrop(OperatorObject):
    """Decodes a window of a given size from each image, as `decoders.image` and `crop` would.

    Parameters
    ----------
    input : input
        Encoded files, each a vector of bytes.
    adjust_orientation : bool, default True
        Turn each image upright, as its EXIF says.
    affine : bool, default True
        Has no effect. Threads are never pinned to cores.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    crop : float or list of float, constant or per sample
        The window's (H, W) or (D, H, W). Zero keeps an axis whole.
    crop_d : float, constant or per sample, default 0.0
        The window's depth, or its count of frames.
    crop_h : float, constant or per sample, default 0.0
        The window's height; goes with `crop_w`.
    crop_pos_x : float, constant or per sample, default 0.5
        From 0 at the left edge to 1 at the right.
    crop_pos_y : float, constant or per sample, default 0.5
        From 0 at the top edge to 1 at the bottom.
    crop_pos_z : float, constant or per sample, default 0.5
        From 0 at the front to 1 at the back.
    crop_w : float, constant or per sample, default 0.0
        The window's width; goes with `crop_h`.
    device_memory_padding : int, default 16777216
        Has no effect. It tunes DALI's internals.
    device_memory_padding_jpeg2k : int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.UINT8
        The output's type. White becomes its largest value, or 1 for FLOAT.
    host_memory_padding : int, default 8388608
        Has no effect. It tunes DALI's internals.
    host_memory_padding_jpeg2k : int, default 0
        Has no effect. It tunes DALI's internals.
    hw_decoder_load : float, default 0.65
        With device='mixed', the share of each batch that is offered to the GPU's decoders. The
        rest is decoded on the host.
    hybrid_huffman_threshold : int, default 1000000
        Above this many pixels, nvJPEG does the entropy decoding on the GPU too.
    jpeg_fancy_upsampling : bool, default False
        Make the GPU's decoders interpolate chroma, as the host's always does.
    max_pixels : int
        Refuse a larger image from its header; each four channels count as a pixel. The default
        is the environment variable STOKER_MAX_IMAGE_PIXELS, or else 2**28. DALI lacks this
        argument.
    output_type : DALIImageType, default DALIImageType.RGB
        The output's colour space. ANY_DATA keeps the file's channels; the others drop alpha.
    preallocate_height_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preallocate_width_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    rounding : 'round' or 'truncate', default round
        How the window's start becomes a whole number.
    use_fast_idct : bool, default False
        Has no effect. The exact transform is always used.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        adjust_orientation: builtins.bool | int | None = ...,
        affine: builtins.bool | int | None = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        crop: float | Sequence[float] | Any | DataNode | None = ...,
        crop_d: float | DataNode | None = ...,
        crop_h: float | DataNode | None = ...,
        crop_pos_x: float | DataNode | None = ...,
        crop_pos_y: float | DataNode | None = ...,
        crop_pos_z: float | DataNode | None = ...,
        crop_w: float | DataNode | None = ...,
        device_memory_padding: int | None = ...,
        device_memory_padding_jpeg2k: int | None = ...,
        dtype: DALIDataType | None = ...,
        host_memory_padding: int | None = ...,
        host_memory_padding_jpeg2k: int | None = ...,
        hw_decoder_load: float | None = ...,
        hybrid_huffman_threshold: int | None = ...,
        jpeg_fancy_upsampling: builtins.bool | int | None = ...,
        max_pixels: int | None = ...,
        output_type: DALIImageType | None = ...,
        preallocate_height_hint: int | None = ...,
        preallocate_width_hint: int | None = ...,
        preserve: builtins.bool | int | None = ...,
        rounding: Literal["round", "truncate"] | None = ...,
        use_fast_idct: builtins.bool | int | None = ...,
    ) -> None: ...

class ImageDecoderRandomCrop(OperatorObject):
    """Decodes a window of random area, aspect ratio and position from each image.

    Parameters
    ----------
    input : input
        Encoded files, each a vector of bytes.
    adjust_orientation : bool, default True
        Turn each image upright, as its EXIF says.
    affine : bool, default True
        Has no effect. Threads are never pinned to cores.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    device_memory_padding : int, default 16777216
        Has no effect. It tunes DALI's internals.
    device_memory_padding_jpeg2k : int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.UINT8
        The output's type. White becomes its largest value, or 1 for FLOAT.
    host_memory_padding : int, default 8388608
        Has no effect. It tunes DALI's internals.
    host_memory_padding_jpeg2k : int, default 0
        Has no effect. It tunes DALI's internals.
    hw_decoder_load : float, default 0.65
        With device='mixed', the share of each batch that is offered to the GPU's decoders. The
        rest is decoded on the host.
    hybrid_huffman_threshold : int, default 1000000
        Above this many pixels, nvJPEG does the entropy decoding on the GPU too.
    jpeg_fancy_upsampling : bool, default False
        Make the GPU's decoders interpolate chroma, as the host's always does.
    max_pixels : int
        Refuse a larger image from its header; each four channels count as a pixel. The default
        is the environment variable STOKER_MAX_IMAGE_PIXELS, or else 2**28. DALI lacks this
        argument.
    num_attempts : int, default 10
        Draws to try for a window that fits, up to 10000, before taking the largest one that is
        allowed.
    output_type : DALIImageType, default DALIImageType.RGB
        The output's colour space. ANY_DATA keeps the file's channels; the others drop alpha.
    preallocate_height_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preallocate_width_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    random_area : float or pair of float, default [0.08, 1.0]
        The window's share of the area, from and to.
    random_aspect_ratio : float or pair of float, default [0.75, 1.3333333333333333]
        The window's width over its height, from and to.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    use_fast_idct : bool, default False
        Has no effect. The exact transform is always used.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        adjust_orientation: builtins.bool | int | None = ...,
        affine: builtins.bool | int | None = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        device_memory_padding: int | None = ...,
        device_memory_padding_jpeg2k: int | None = ...,
        dtype: DALIDataType | None = ...,
        host_memory_padding: int | None = ...,
        host_memory_padding_jpeg2k: int | None = ...,
        hw_decoder_load: float | None = ...,
        hybrid_huffman_threshold: int | None = ...,
        jpeg_fancy_upsampling: builtins.bool | int | None = ...,
        max_pixels: int | None = ...,
        num_attempts: int | None = ...,
        output_type: DALIImageType | None = ...,
        preallocate_height_hint: int | None = ...,
        preallocate_width_hint: int | None = ...,
        preserve: builtins.bool | int | None = ...,
        random_area: float | Sequence[float] | None = ...,
        random_aspect_ratio: float | Sequence[float] | None = ...,
        seed: int | None = ...,
        use_fast_idct: builtins.bool | int | None = ...,
    ) -> None: ...

class ImageDecoderSlice(OperatorObject):
    """Decodes a window of each image, given by its corners. W comes before H by default.

    Give the window as two more inputs, or by naming at most one of `start` and `rel_start` and
    at
    most one of `end`, `rel_end`, `shape` and `rel_shape`. The axes are H and W alone.

    Parameters
    ----------
    input : input
        Encoded files, each a vector of bytes.
    anchor : input
        Where the window starts on each axis.
    shape_input : input
        The window's extent on each axis.
    adjust_orientation : bool, default True
        Turn each image upright, as its EXIF says.
    affine : bool, default True
        Has no effect. Threads are never pinned to cores.
    axes : int or list of int, constant or per sample, default [1, 0]
        The axes that the coordinates are for; -1 is the last. Or `axis_names`.
    axis_names : str, default WH
        The axes that the coordinates are for, by letter.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    device_memory_padding : int, default 16777216
        Has no effect. It tunes DALI's internals.
    device_memory_padding_jpeg2k : int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.UINT8
        The output's type. White becomes its largest value, or 1 for FLOAT.
    end : int or list of int, constant or per sample
        The index just past the window on each axis.
    host_memory_padding : int, default 8388608
        Has no effect. It tunes DALI's internals.
    host_memory_padding_jpeg2k : int, default 0
        Has no effect. It tunes DALI's internals.
    hw_decoder_load : float, default 0.65
        With device='mixed', the share of each batch that is offered to the GPU's decoders. The
        rest is decoded on the host.
    hybrid_huffman_threshold : int, default 1000000
        Above this many pixels, nvJPEG does the entropy decoding on the GPU too.
    jpeg_fancy_upsampling : bool, default False
        Make the GPU's decoders interpolate chroma, as the host's always does.
    max_pixels : int
        Refuse a larger image from its header; each four channels count as a pixel. The default
        is the environment variable STOKER_MAX_IMAGE_PIXELS, or else 2**28. DALI lacks this
        argument.
    normalized_anchor : bool, default True
        Whether an `anchor` input of floats holds shares rather than indices.
    normalized_shape : bool, default True
        Whether a `shape_input` of floats holds shares rather than extents.
    output_type : DALIImageType, default DALIImageType.RGB
        The output's colour space. ANY_DATA keeps the file's channels; the others drop alpha.
    preallocate_height_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preallocate_width_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    rel_end : float or list of float, constant or per sample
        `end`, as a share of the axis.
    rel_shape : float or list of float, constant or per sample
        `shape`, as a share of the axis.
    rel_start : float or list of float, constant or per sample
        `start`, as a share of the axis.
    shape : int or list of int, constant or per sample
        The window's extent on each axis.
    start : int or list of int, constant or per sample
        The window's first index on each axis.
    use_fast_idct : bool, default False
        Has no effect. The exact transform is always used.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        adjust_orientation: builtins.bool | int | None = ...,
        affine: builtins.bool | int | None = ...,
        axes: int | Sequence[int] | Any | DataNode | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        device_memory_padding: int | None = ...,
        device_memory_padding_jpeg2k: int | None = ...,
        dtype: DALIDataType | None = ...,
        end: int | Sequence[int] | Any | DataNode | None = ...,
        host_memory_padding: int | None = ...,
        host_memory_padding_jpeg2k: int | None = ...,
        hw_decoder_load: float | None = ...,
        hybrid_huffman_threshold: int | None = ...,
        jpeg_fancy_upsampling: builtins.bool | int | None = ...,
        max_pixels: int | None = ...,
        normalized_anchor: builtins.bool | int | None = ...,
        normalized_shape: builtins.bool | int | None = ...,
        output_type: DALIImageType | None = ...,
        preallocate_height_hint: int | None = ...,
        preallocate_width_hint: int | None = ...,
        preserve: builtins.bool | int | None = ...,
        rel_end: float | Sequence[float] | Any | DataNode | None = ...,
        rel_shape: float | Sequence[float] | Any | DataNode | None = ...,
        rel_start: float | Sequence[float] | Any | DataNode | None = ...,
        shape: int | Sequence[int] | Any | DataNode | None = ...,
        start: int | Sequence[int] | Any | DataNode | None = ...,
        use_fast_idct: builtins.bool | int | None = ...,
    ) -> None: ...

class PeekImageShape(OperatorObject):
    """The height, width and channels that each image would decode to, read from its header.

    Parameters
    ----------
    input : input
        Encoded files, each a vector of bytes.
    adjust_orientation : bool, default True
        Turn each image upright, as its EXIF says.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.INT64
        The output's type.
    image_type : DALIImageType, default DALIImageType.RGB
        The decoder's `output_type`.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        adjust_orientation: builtins.bool | int | None = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        image_type: DALIImageType | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class RandomResizedCrop(OperatorObject):
    """Resizes a window of random area and aspect ratio. All frames of a sequence share it.

    Parameters
    ----------
    input : input (HWC, FHWC, CHW, FCHW, CFHW)
        Images or frames.
    antialias : bool, default True
        Widen the filter when shrinking. Nearest never widens.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type: the input's, or FLOAT.
    interp_type : DALIInterpType, constant or per sample, default DALIInterpType.INTERP_LINEAR
        The filter.
    mag_filter : DALIInterpType, constant or per sample
        The filter for axes that do not shrink.
    min_filter : DALIInterpType, constant or per sample
        The filter for axes that shrink.
    minibatch_size : int, default 32
        Has no effect. It tunes DALI's internals.
    num_attempts : int, default 10
        Draws to try for a window that fits, up to 10000, before taking the largest one that is
        allowed.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    random_area : float or pair of float, default [0.08, 1.0]
        The window's share of the area, from and to.
    random_aspect_ratio : float or pair of float, default [0.75, 1.3333333333333333]
        The window's width over its height, from and to.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    size : int or list of int, required
        The output's (H, W), or one side.
    temp_buffer_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        antialias: builtins.bool | int | None = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        interp_type: DALIInterpType | DataNode | None = ...,
        mag_filter: DALIInterpType | DataNode | None = ...,
        min_filter: DALIInterpType | DataNode | None = ...,
        minibatch_size: int | None = ...,
        num_attempts: int | None = ...,
        preserve: builtins.bool | int | None = ...,
        random_area: float | Sequence[float] | None = ...,
        random_aspect_ratio: float | Sequence[float] | None = ...,
        seed: int | None = ...,
        size: int | Sequence[int] | Any | None,
        temp_buffer_hint: int | None = ...,
    ) -> None: ...

class Resize(OperatorObject):
    """Resizes images, frames or volumes, or a region of them.

    Sizes may be fractional. Zero leaves a size to `mode`, and a negative size also flips the
    axis.

    Parameters
    ----------
    input : input (HWC, FHWC, CHW, FCHW, CFHW, DHWC, FDHWC, CDHW, FCDHW, CFDHW)
        Images, frames or volumes.
    antialias : bool, default True
        Widen the filter when shrinking. Nearest never widens.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type: the input's, or FLOAT.
    interp_type : DALIInterpType, constant or per sample, default DALIInterpType.INTERP_LINEAR
        The filter.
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
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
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
        Where the region begins, in the order of `size`.
    save_attrs : bool, default False
        Also return the input's spatial sizes.
    size : float or list of float, constant or per sample
        The size of each spatial axis, in the layout's order.
    subpixel_scale : bool, default True
        When a size is rounded, keep the exact factor and adjust the region around its centre.
    temp_buffer_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        antialias: builtins.bool | int | None = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        interp_type: DALIInterpType | DataNode | None = ...,
        mag_filter: DALIInterpType | DataNode | None = ...,
        max_size: float | Sequence[float] | Any | None = ...,
        min_filter: DALIInterpType | DataNode | None = ...,
        minibatch_size: int | None = ...,
        mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = ...,
        preserve: builtins.bool | int | None = ...,
        resize_longer: float | DataNode | None = ...,
        resize_shorter: float | DataNode | None = ...,
        resize_x: float | DataNode | None = ...,
        resize_y: float | DataNode | None = ...,
        resize_z: float | DataNode | None = ...,
        roi_end: float | Sequence[float] | Any | DataNode | None = ...,
        roi_relative: builtins.bool | int | None = ...,
        roi_start: float | Sequence[float] | Any | DataNode | None = ...,
        save_attrs: builtins.bool | int | None = ...,
        size: float | Sequence[float] | Any | DataNode | None = ...,
        subpixel_scale: builtins.bool | int | None = ...,
        temp_buffer_hint: int | None = ...,
    ) -> None: ...

class Shapes(OperatorObject):
    """Gives each sample's shape, without computing the sample. `DataNode.shape` calls this.

    Parameters
    ----------
    input : input
        Tensors of any shape, on either device.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.INT64
        The output's type, of 32 or 64 bits.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class Uniform(OperatorObject):
    """Draws evenly from a range, or from a list of values.

    Parameters
    ----------
    shape_like : input
        Gives the output its shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.FLOAT
        Values are rounded and clamped to it.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    range : float or list of float, constant or per sample, default [-1.0, 1.0]
        From the first up to, but without, the second. For an integer `dtype` the ends are
        truncated, and rounding can reach the second.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    shape : int or list of int, constant or per sample
        The output's shape; by default, a scalar.
    values : float or list of float, constant or per sample
        The values to choose from, instead of a range.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        preserve: builtins.bool | int | None = ...,
        range: float | Sequence[float] | Any | DataNode | None = ...,
        seed: int | None = ...,
        shape: int | Sequence[int] | Any | DataNode | None = ...,
        values: float | Sequence[float] | Any | DataNode | None = ...,
    ) -> None: ...
