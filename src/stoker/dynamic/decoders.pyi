# Made by `make stubs`. Do not edit.

import builtins
import os
from collections import abc
from typing import Any, Literal

from stoker._core.enums import DALIImageType
from stoker.dynamic._data import Batch, Tensor

def audio(
    input: Any,
    /,
    *,
    device: Any = ...,
    antialias: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    downmix: builtins.bool | int | None = ...,
    dtype: Any = ...,
    duration: float | Batch | Tensor | None = ...,
    max_samples: int | None = ...,
    offset: float | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    quality: float | None = ...,
    sample_rate: float | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Decodes WAV, FLAC, Ogg, Opus, AIFF, MP3, M4A, or a video's first sound track.

    Returns signals of shape (time, channels), and their rates.

    Parameters
    ----------
    input : input
        The bytes of a file for each sample.
    antialias : bool, default True
        When the rate falls, first remove what it cannot hold. Otherwise that folds back into
        lower frequencies, as in DALI.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    downmix : bool, default False
        Average the channels, and give (time,) instead.
    dtype : DALIDataType, default DALIDataType.FLOAT
        INT16, INT32, or FLOAT from -1 to 1.
    duration : float, constant or per sample, default 0.0
        The most seconds to decode; zero means all.
    max_samples : int
        Refuse a file with more, in all its channels. The default is the environment variable
        STOKER_MAX_AUDIO_SAMPLES, or else 2**30.
    offset : float, constant or per sample, default 0.0
        The seconds to leave out at the start.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    quality : float, default 50.0
        From 0 to 100. The filter has 3 lobes at 0, 16 at 50 and 64 at 100.
    sample_rate : float, constant or per sample, default 0.0
        The rate to resample to; zero keeps the file's.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def image(
    input: Any,
    /,
    *,
    device: Any = ...,
    accept_damage: builtins.bool | int | None = ...,
    adjust_orientation: builtins.bool | int | None = ...,
    affine: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    cache_batch_copy: builtins.bool | int | None = ...,
    cache_debug: builtins.bool | int | None = ...,
    cache_size: int | None = ...,
    cache_threshold: int | None = ...,
    cache_type: str | os.PathLike[str] | None = ...,
    device_memory_padding: int | None = ...,
    device_memory_padding_jpeg2k: int | None = ...,
    dtype: Any = ...,
    host_memory_padding: int | None = ...,
    host_memory_padding_jpeg2k: int | None = ...,
    hw_decoder_load: float | None = ...,
    hybrid_huffman_threshold: int | None = ...,
    jpeg_fancy_upsampling: builtins.bool | int | None = ...,
    max_pixels: int | None = ...,
    output_type: DALIImageType | None = ...,
    pages: Literal["first", "all"] | None = ...,
    preallocate_height_hint: int | None = ...,
    preallocate_width_hint: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    reduce_to: int | abc.Sequence[int] | Any | None = ...,
    use_fast_idct: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
    memory_stats: Any = ...,
    split_stages: Any = ...,
    use_chunk_allocator: Any = ...,
) -> Any:
    """Decodes images to HWC.

    The formats, recognised by content, are JPEG, PNG, TIFF, JPEG 2000, BMP, PNM, WebP, GIF and
    AVIF. Of an animation, the first frame is taken. For ids, use `decoders.mask`.

    Parameters
    ----------
    input : input
        Encoded files, each a vector of bytes.
    accept_damage : bool, default False
        Decode a JPEG whose data is damaged, with wrong pixels, as DALI does. DALI lacks this
        argument.
    adjust_orientation : bool, default True
        Turn each image upright, as its EXIF says, unless it was annotated as it is stored.
    affine : bool, default True
        Has no effect. Threads are never pinned to cores.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    cache_batch_copy : bool, default True
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    cache_debug : bool, default False
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    cache_size : int, default 0
        Megabytes in which to remember places in baseline JPEGs, so that later epochs jump to
        the crop. A file like ImageNet's takes about 1 KB. No pixel changes.
    cache_threshold : int, default 0
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    cache_type : str, default
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    device_memory_padding : int, default 16777216
        Has no effect. It tunes DALI's internals.
    device_memory_padding_jpeg2k : int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.UINT8
        The output's type. White becomes its largest value, or 1 for FLOAT. Without it, a deeper
        image is refused if 8 bits would blank or clip it, and always under ANY_DATA.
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
    pages : 'first' or 'all'
        Of a TIFF with several pages, take the first, or all as channels. Where the file decides
        the channels, such a TIFF is refused without it. DALI lacks this argument.
    preallocate_height_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preallocate_width_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reduce_to : int or list of int
        A height and width, or one number for both. Each JPEG is decoded at a half, a quarter or
        an eighth of its size if the result is still at least that large. This is faster, and
        lossy. DALI lacks this argument.
    use_fast_idct : bool, default False
        Has no effect. The exact transform is always used.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def image_crop(
    input: Any,
    /,
    *,
    device: Any = ...,
    accept_damage: builtins.bool | int | None = ...,
    adjust_orientation: builtins.bool | int | None = ...,
    affine: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    cache_batch_copy: builtins.bool | int | None = ...,
    cache_debug: builtins.bool | int | None = ...,
    cache_size: int | None = ...,
    cache_threshold: int | None = ...,
    cache_type: str | os.PathLike[str] | None = ...,
    crop: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    crop_d: float | Batch | Tensor | None = ...,
    crop_h: float | Batch | Tensor | None = ...,
    crop_pos_x: float | Batch | Tensor | None = ...,
    crop_pos_y: float | Batch | Tensor | None = ...,
    crop_pos_z: float | Batch | Tensor | None = ...,
    crop_w: float | Batch | Tensor | None = ...,
    device_memory_padding: int | None = ...,
    device_memory_padding_jpeg2k: int | None = ...,
    dtype: Any = ...,
    host_memory_padding: int | None = ...,
    host_memory_padding_jpeg2k: int | None = ...,
    hw_decoder_load: float | None = ...,
    hybrid_huffman_threshold: int | None = ...,
    jpeg_fancy_upsampling: builtins.bool | int | None = ...,
    max_pixels: int | None = ...,
    output_type: DALIImageType | None = ...,
    pages: Literal["first", "all"] | None = ...,
    preallocate_height_hint: int | None = ...,
    preallocate_width_hint: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    reduce_to: int | abc.Sequence[int] | Any | None = ...,
    rounding: Literal["round", "truncate", "half_even"] | None = ...,
    use_fast_idct: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
    memory_stats: Any = ...,
    split_stages: Any = ...,
    use_chunk_allocator: Any = ...,
) -> Any:
    """Decodes a window of a given size from each image, as `decoders.image` and `crop` would.

    Parameters
    ----------
    input : input
        Encoded files, each a vector of bytes.
    accept_damage : bool, default False
        Decode a JPEG whose data is damaged, with wrong pixels, as DALI does. DALI lacks this
        argument.
    adjust_orientation : bool, default True
        Turn each image upright, as its EXIF says, unless it was annotated as it is stored.
    affine : bool, default True
        Has no effect. Threads are never pinned to cores.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    cache_batch_copy : bool, default True
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    cache_debug : bool, default False
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    cache_size : int, default 0
        Megabytes in which to remember places in baseline JPEGs, so that later epochs jump to
        the crop. A file like ImageNet's takes about 1 KB. No pixel changes.
    cache_threshold : int, default 0
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    cache_type : str, default
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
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
        The output's type. White becomes its largest value, or 1 for FLOAT. Without it, a deeper
        image is refused if 8 bits would blank or clip it, and always under ANY_DATA.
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
    pages : 'first' or 'all'
        Of a TIFF with several pages, take the first, or all as channels. Where the file decides
        the channels, such a TIFF is refused without it. DALI lacks this argument.
    preallocate_height_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preallocate_width_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reduce_to : int or list of int
        A height and width, or one number for both. Each JPEG is decoded at a half, a quarter or
        an eighth of its size if the result is still at least that large. This is faster, and
        lossy. DALI lacks this argument.
    rounding : 'round' or 'truncate' or 'half_even', default round
        How the window's start becomes whole. torchvision's `CenterCrop` uses 'half_even'.
    use_fast_idct : bool, default False
        Has no effect. The exact transform is always used.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def image_random_crop(
    input: Any,
    /,
    *,
    device: Any = ...,
    accept_damage: builtins.bool | int | None = ...,
    adjust_orientation: builtins.bool | int | None = ...,
    affine: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    cache_batch_copy: builtins.bool | int | None = ...,
    cache_debug: builtins.bool | int | None = ...,
    cache_size: int | None = ...,
    cache_threshold: int | None = ...,
    cache_type: str | os.PathLike[str] | None = ...,
    device_memory_padding: int | None = ...,
    device_memory_padding_jpeg2k: int | None = ...,
    dtype: Any = ...,
    host_memory_padding: int | None = ...,
    host_memory_padding_jpeg2k: int | None = ...,
    hw_decoder_load: float | None = ...,
    hybrid_huffman_threshold: int | None = ...,
    jpeg_fancy_upsampling: builtins.bool | int | None = ...,
    max_pixels: int | None = ...,
    num_attempts: int | None = ...,
    output_type: DALIImageType | None = ...,
    pages: Literal["first", "all"] | None = ...,
    preallocate_height_hint: int | None = ...,
    preallocate_width_hint: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    random_area: float | abc.Sequence[float] | None = ...,
    random_aspect_ratio: float | abc.Sequence[float] | None = ...,
    reduce_to: int | abc.Sequence[int] | Any | None = ...,
    use_fast_idct: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
    memory_stats: Any = ...,
    split_stages: Any = ...,
    use_chunk_allocator: Any = ...,
    rng: Any = ...,
) -> Any:
    """Decodes a window of random area, aspect ratio and position from each image.

    Parameters
    ----------
    input : input
        Encoded files, each a vector of bytes.
    accept_damage : bool, default False
        Decode a JPEG whose data is damaged, with wrong pixels, as DALI does. DALI lacks this
        argument.
    adjust_orientation : bool, default True
        Turn each image upright, as its EXIF says, unless it was annotated as it is stored.
    affine : bool, default True
        Has no effect. Threads are never pinned to cores.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    cache_batch_copy : bool, default True
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    cache_debug : bool, default False
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    cache_size : int, default 0
        Megabytes in which to remember places in baseline JPEGs, so that later epochs jump to
        the crop. A file like ImageNet's takes about 1 KB. No pixel changes.
    cache_threshold : int, default 0
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    cache_type : str, default
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    device_memory_padding : int, default 16777216
        Has no effect. It tunes DALI's internals.
    device_memory_padding_jpeg2k : int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.UINT8
        The output's type. White becomes its largest value, or 1 for FLOAT. Without it, a deeper
        image is refused if 8 bits would blank or clip it, and always under ANY_DATA.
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
    pages : 'first' or 'all'
        Of a TIFF with several pages, take the first, or all as channels. Where the file decides
        the channels, such a TIFF is refused without it. DALI lacks this argument.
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
    reduce_to : int or list of int
        A height and width, or one number for both. Each JPEG is decoded at a half, a quarter or
        an eighth of its size if the result is still at least that large. This is faster, and
        lossy. DALI lacks this argument.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    use_fast_idct : bool, default False
        Has no effect. The exact transform is always used.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def image_slice(
    input: Any,
    anchor: Any = ...,
    shape_input: Any = ...,
    /,
    *,
    device: Any = ...,
    accept_damage: builtins.bool | int | None = ...,
    adjust_orientation: builtins.bool | int | None = ...,
    affine: builtins.bool | int | None = ...,
    axes: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    cache_batch_copy: builtins.bool | int | None = ...,
    cache_debug: builtins.bool | int | None = ...,
    cache_size: int | None = ...,
    cache_threshold: int | None = ...,
    cache_type: str | os.PathLike[str] | None = ...,
    device_memory_padding: int | None = ...,
    device_memory_padding_jpeg2k: int | None = ...,
    dtype: Any = ...,
    end: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    host_memory_padding: int | None = ...,
    host_memory_padding_jpeg2k: int | None = ...,
    hw_decoder_load: float | None = ...,
    hybrid_huffman_threshold: int | None = ...,
    jpeg_fancy_upsampling: builtins.bool | int | None = ...,
    max_pixels: int | None = ...,
    normalized_anchor: builtins.bool | int | None = ...,
    normalized_shape: builtins.bool | int | None = ...,
    output_type: DALIImageType | None = ...,
    pages: Literal["first", "all"] | None = ...,
    preallocate_height_hint: int | None = ...,
    preallocate_width_hint: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    reduce_to: int | abc.Sequence[int] | Any | None = ...,
    rel_end: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    rel_shape: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    rel_start: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    start: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    use_fast_idct: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
    memory_stats: Any = ...,
    split_stages: Any = ...,
    use_chunk_allocator: Any = ...,
) -> Any:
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
    accept_damage : bool, default False
        Decode a JPEG whose data is damaged, with wrong pixels, as DALI does. DALI lacks this
        argument.
    adjust_orientation : bool, default True
        Turn each image upright, as its EXIF says, unless it was annotated as it is stored.
    affine : bool, default True
        Has no effect. Threads are never pinned to cores.
    axes : int or list of int, constant or per sample, default [1, 0]
        The axes that the coordinates are for; -1 is the last. Or `axis_names`.
    axis_names : str, default WH
        The axes that the coordinates are for, by letter.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    cache_batch_copy : bool, default True
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    cache_debug : bool, default False
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    cache_size : int, default 0
        Megabytes in which to remember places in baseline JPEGs, so that later epochs jump to
        the crop. A file like ImageNet's takes about 1 KB. No pixel changes.
    cache_threshold : int, default 0
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    cache_type : str, default
        Has no effect. It tunes DALI's cache of decoded images, which works differently.
    device_memory_padding : int, default 16777216
        Has no effect. It tunes DALI's internals.
    device_memory_padding_jpeg2k : int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.UINT8
        The output's type. White becomes its largest value, or 1 for FLOAT. Without it, a deeper
        image is refused if 8 bits would blank or clip it, and always under ANY_DATA.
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
    pages : 'first' or 'all'
        Of a TIFF with several pages, take the first, or all as channels. Where the file decides
        the channels, such a TIFF is refused without it. DALI lacks this argument.
    preallocate_height_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preallocate_width_hint : int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reduce_to : int or list of int
        A height and width, or one number for both. Each JPEG is decoded at a half, a quarter or
        an eighth of its size if the result is still at least that large. This is faster, and
        lossy. DALI lacks this argument.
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def inflate(
    input: Any,
    /,
    *,
    device: Any = ...,
    algorithm: Literal["LZ4", "lz4"] | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    check_output_size: builtins.bool | int | None = ...,
    chunk_offsets: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    chunk_sizes: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    dtype: Any = ...,
    layout: str | os.PathLike[str] | None = ...,
    preserve: builtins.bool | int | None = ...,
    sequence_axis_name: str | os.PathLike[str] | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None,
    batch_size: int | None = ...,
) -> Any:
    """Decompresses an LZ4 block, or a sequence of them, for each sample.

    With `chunk_offsets` or `chunk_sizes`, the output has a first axis that counts the blocks.

    Parameters
    ----------
    input : input
        Vectors of compressed bytes, without LZ4's frame.
    algorithm : 'LZ4' or 'lz4', default LZ4
        The only one there is.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    check_output_size : bool, default False
        Has no effect. Sizes are always checked.
    chunk_offsets : int or list of int, constant or per sample
        Where the blocks start; by default, they are adjacent.
    chunk_sizes : int or list of int, constant or per sample
        Their sizes; by default, each lasts until the next.
    dtype : DALIDataType, default DALIDataType.UINT8
        The output's type.
    layout : str, default
        The layout of each inflated block.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    sequence_axis_name : str, default F
        The letter of the axis that counts the blocks.
    shape : int or list of int, constant or per sample, required
        The shape that each block inflates to.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def mask(
    input: Any,
    /,
    *,
    device: Any = ...,
    accept_lossy: builtins.bool | int | None = ...,
    adjust_orientation: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    max_pixels: int | None = ...,
    pages: Literal["first", "all"] | None = ...,
    palette: Any = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Decodes the ids that a segmentation mask stores, unscaled, to HWC with one channel.

    A palette's indices are the ids. Operators that resize or warp the result take the nearest
    id,
    unless a filter is named. DALI lacks this operator.

    Parameters
    ----------
    input : input
        Encoded files, each a vector of bytes.
    accept_lossy : bool, default False
        Take the values of a lossy file, such as a JPEG, which blurs the ids.
    adjust_orientation : bool, default True
        Turn each image upright, as its EXIF says, unless it was annotated as it is stored.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.INT32
        The output's type: an integer type or FLOAT. An id that does not fit is an error.
    max_pixels : int
        Refuse a larger image from its header; each four channels count as a pixel. The default
        is the environment variable STOKER_MAX_IMAGE_PIXELS, or else 2**28. DALI lacks this
        argument.
    pages : 'first' or 'all'
        Of a TIFF with several pages, take the first, or all as channels. Where the file decides
        the channels, such a TIFF is refused without it. DALI lacks this argument.
    palette : list of (red, green, blue)
        For masks that are painted in colours: the colour of each id, from 0 on.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def number(
    data: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Decodes a number that is written as text, such as a WebDataset's `.cls`, to the shape (1,).

    Space around it is ignored. Any other text, or a number that `dtype` cannot hold, is a bad
    sample. DALI lacks this operator.

    Parameters
    ----------
    data : input
        The bytes of a text for each sample.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.INT64
        The output's type.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def numpy(
    data: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Decodes .npy files of any version, byte order and memory order.

    Parameters
    ----------
    data : input
        The bytes of a file for each sample.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type. Without it, the files must agree.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def video(
    encoded: Any,
    /,
    *,
    device: Any = ...,
    affine: builtins.bool | int | None = ...,
    build_index: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    end_frame: int | Batch | Tensor | None = ...,
    fill_value: int | abc.Sequence[int] | Any | None = ...,
    frames: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    pad_mode: Literal[
        "none", "constant", "edge", "repeat", "reflect", "reflect_101", "symmetric", "reflect_1001"
    ]
    | None = ...,
    preserve: builtins.bool | int | None = ...,
    sequence_length: int | Batch | Tensor | None = ...,
    start_frame: int | Batch | Tensor | None = ...,
    stride: int | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Decodes videos to upright RGB frames, as uint8 FHWC: all frames, a range, or a list.

    Parameters
    ----------
    encoded : input
        Video files, each a vector of bytes.
    affine : bool, default True
        Has no effect. Threads are never pinned to cores.
    build_index : bool, default True
        Has no effect. The frames are always indexed.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    end_frame : int, constant or per sample
        The frame before which the range ends.
    fill_value : int or list of int, default 0
        The colour of padding: one level, or one for each channel.
    frames : int or list of int, constant or per sample
        The frames' numbers, in any order, in place of a range.
    pad_mode : 'none' or 'constant' or 'edge' or 'repeat' or 'reflect' or 'reflect_101' or
        'symmetric' or 'reflect_1001', default constant
        For frames outside the video. 'none' shortens a range, and refuses `frames`. 'constant'
        gives frames of `fill_value`, and 'edge' or 'repeat' the last frame. 'reflect' or
        'reflect_101' goes back from the last frame; 'symmetric' or 'reflect_1001' repeats it
        first.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    sequence_length : int, constant or per sample
        The number of frames, in place of `end_frame`.
    start_frame : int, constant or per sample
        The first frame of the range; by default 0.
    stride : int, constant or per sample
        The distance between the range's frames; by default 1.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """
