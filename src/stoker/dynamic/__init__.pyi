# Made by `make stubs`. Do not edit.

import builtins
import os
from collections.abc import Sequence
from typing import Any, Literal

from stoker._core.enums import DALIImageType, DALIInterpType
from stoker.dynamic import capture as capture
from stoker.dynamic import checkpoint as checkpoint
from stoker.dynamic import decoders as decoders
from stoker.dynamic import io as io
from stoker.dynamic import math as math
from stoker.dynamic import random as random
from stoker.dynamic import readers as readers
from stoker.dynamic._context import EvalContext as EvalContext
from stoker.dynamic._context import EvalMode as EvalMode
from stoker.dynamic._data import Batch as Batch
from stoker.dynamic._data import Tensor as Tensor
from stoker.dynamic._data import as_batch as as_batch
from stoker.dynamic._data import as_tensor as as_tensor
from stoker.dynamic._data import batch as batch
from stoker.dynamic._data import tensor as tensor
from stoker.dynamic._devices import Device as Device
from stoker.dynamic._devices import device as device
from stoker.dynamic._streams import Stream as Stream
from stoker.dynamic._streams import get_current_stream as get_current_stream
from stoker.dynamic._streams import get_default_stream as get_default_stream
from stoker.dynamic._streams import set_current_stream as set_current_stream
from stoker.dynamic._streams import set_default_stream as set_default_stream
from stoker.dynamic._streams import stream as stream
from stoker.dynamic._threads import ThreadPool as ThreadPool
from stoker.dynamic._threads import get_num_threads as get_num_threads
from stoker.dynamic._threads import set_num_threads as set_num_threads
from stoker.dynamic._types import DType as DType
from stoker.dynamic._types import dtype as dtype
from stoker.dynamic._types import type_id as type_id

bfloat16: DType
bool: DType

def cast(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
    dtype: Any,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def constant(
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    fdata: float | Sequence[float] | Any | None = ...,
    idata: int | Sequence[int] | Any | None = ...,
    layout: str | os.PathLike[str] | None = ...,
    preserve: builtins.bool | int | None = ...,
    shape: int | Sequence[int] | Any | None = ...,
    batch_size: int | None = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def crop(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
    crop: float | Sequence[float] | Any | Batch | Tensor | None = ...,
    crop_d: float | Batch | Tensor | None = ...,
    crop_h: float | Batch | Tensor | None = ...,
    crop_pos_x: float | Batch | Tensor | None = ...,
    crop_pos_y: float | Batch | Tensor | None = ...,
    crop_pos_z: float | Batch | Tensor | None = ...,
    crop_w: float | Batch | Tensor | None = ...,
    dtype: Any = ...,
    fill_values: float | Sequence[float] | Any | None = ...,
    out_of_bounds_policy: Literal["error", "pad", "constant", "trim_to_shape"] | None = ...,
    preserve: builtins.bool | int | None = ...,
    rounding: Literal["round", "truncate"] | None = ...,
    batch_size: int | None = ...,
    output_dtype: Any = ...,
    image_type: Any = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def crop_mirror_normalize(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
    crop: float | Sequence[float] | Any | Batch | Tensor | None = ...,
    crop_d: float | Batch | Tensor | None = ...,
    crop_h: float | Batch | Tensor | None = ...,
    crop_pos_x: float | Batch | Tensor | None = ...,
    crop_pos_y: float | Batch | Tensor | None = ...,
    crop_pos_z: float | Batch | Tensor | None = ...,
    crop_w: float | Batch | Tensor | None = ...,
    dtype: Any = ...,
    fill_values: float | Sequence[float] | Any | None = ...,
    mean: float | Sequence[float] | Any | Batch | Tensor | None = ...,
    mirror: builtins.bool | int | Batch | Tensor | None = ...,
    out_of_bounds_policy: Literal["error", "pad", "constant", "trim_to_shape"] | None = ...,
    output_layout: str | os.PathLike[str] | None = ...,
    pad_output: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    rounding: Literal["round", "truncate"] | None = ...,
    scale: float | None = ...,
    shift: float | None = ...,
    std: float | Sequence[float] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    output_dtype: Any = ...,
    image_type: Any = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def flip(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
    depthwise: builtins.bool | int | Batch | Tensor | None = ...,
    horizontal: builtins.bool | int | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    vertical: builtins.bool | int | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

float16: DType
float32: DType
float64: DType

def get_property(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
    key: Literal["source_info", "layout"] | None,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def imread(
    filepaths: Any,
    /,
    *,
    device: Any = ...,
    adjust_orientation: Any = ...,
    affine: Any = ...,
    bytes_per_sample_hint: Any = ...,
    cache_batch_copy: Any = ...,
    cache_debug: Any = ...,
    cache_size: Any = ...,
    cache_threshold: Any = ...,
    cache_type: Any = ...,
    device_memory_padding: Any = ...,
    device_memory_padding_jpeg2k: Any = ...,
    dtype: Any = ...,
    host_memory_padding: Any = ...,
    host_memory_padding_jpeg2k: Any = ...,
    hw_decoder_load: Any = ...,
    hybrid_huffman_threshold: Any = ...,
    jpeg_fancy_upsampling: Any = ...,
    max_pixels: Any = ...,
    output_type: Any = ...,
    preallocate_height_hint: Any = ...,
    preallocate_width_hint: Any = ...,
    preserve: Any = ...,
    use_fast_idct: Any = ...,
    memory_stats: Any = ...,
    split_stages: Any = ...,
    use_chunk_allocator: Any = ...,
) -> Any:
    """Reads and decodes an image into a tensor, or a list of them into a batch.

    `filepaths` may also be a tensor or a batch that holds paths as bytes. The other
    arguments are
    those of `decoders.image`.

    """

int16: DType
int32: DType
int64: DType
int8: DType

def peek_image_shape(
    input: Any,
    /,
    *,
    device: Any = ...,
    adjust_orientation: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    image_type: DALIImageType | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
    type: Any = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def random_resized_crop(
    input: Any,
    /,
    *,
    device: Any = ...,
    antialias: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    interp_type: DALIInterpType | Batch | Tensor | None = ...,
    mag_filter: DALIInterpType | Batch | Tensor | None = ...,
    min_filter: DALIInterpType | Batch | Tensor | None = ...,
    minibatch_size: int | None = ...,
    num_attempts: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    random_area: float | Sequence[float] | None = ...,
    random_aspect_ratio: float | Sequence[float] | None = ...,
    size: int | Sequence[int] | Any | None,
    temp_buffer_hint: int | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def resize(
    input: Any,
    /,
    *,
    device: Any = ...,
    antialias: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    interp_type: DALIInterpType | Batch | Tensor | None = ...,
    mag_filter: DALIInterpType | Batch | Tensor | None = ...,
    max_size: float | Sequence[float] | Any | None = ...,
    min_filter: DALIInterpType | Batch | Tensor | None = ...,
    minibatch_size: int | None = ...,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = ...,
    preserve: builtins.bool | int | None = ...,
    resize_longer: float | Batch | Tensor | None = ...,
    resize_shorter: float | Batch | Tensor | None = ...,
    resize_x: float | Batch | Tensor | None = ...,
    resize_y: float | Batch | Tensor | None = ...,
    resize_z: float | Batch | Tensor | None = ...,
    roi_end: float | Sequence[float] | Any | Batch | Tensor | None = ...,
    roi_relative: builtins.bool | int | None = ...,
    roi_start: float | Sequence[float] | Any | Batch | Tensor | None = ...,
    save_attrs: builtins.bool | int | None = ...,
    size: float | Sequence[float] | Any | Batch | Tensor | None = ...,
    subpixel_scale: builtins.bool | int | None = ...,
    temp_buffer_hint: int | None = ...,
    batch_size: int | None = ...,
    image_type: Any = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def shapes(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

uint16: DType
uint32: DType
uint64: DType
uint8: DType
