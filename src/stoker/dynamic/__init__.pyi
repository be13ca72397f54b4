# Made by `make stubs`. Do not edit.

import builtins
import os
from collections import abc
from typing import Any, Literal

from stoker._core.enums import DALIImageType, DALIInterpType
from stoker.dynamic import capture as capture
from stoker.dynamic import checkpoint as checkpoint
from stoker.dynamic import decoders as decoders
from stoker.dynamic import experimental as experimental
from stoker.dynamic import io as io
from stoker.dynamic import math as math
from stoker.dynamic import noise as noise
from stoker.dynamic import pytorch as pytorch
from stoker.dynamic import random as random
from stoker.dynamic import readers as readers
from stoker.dynamic import reductions as reductions
from stoker.dynamic import segmentation as segmentation
from stoker.dynamic import transforms as transforms
from stoker.dynamic._context import EvalContext as EvalContext
from stoker.dynamic._context import EvalMode as EvalMode
from stoker.dynamic._data import Batch as Batch
from stoker.dynamic._data import Tensor as Tensor
from stoker.dynamic._data import as_batch as as_batch
from stoker.dynamic._data import as_tensor as as_tensor
from stoker.dynamic._data import batch as batch
from stoker.dynamic._data import tensor as tensor
from stoker.dynamic._devices import Device as Device
from stoker.dynamic._devices import Stream as Stream
from stoker.dynamic._devices import device as device
from stoker.dynamic._devices import get_current_stream as get_current_stream
from stoker.dynamic._devices import get_default_stream as get_default_stream
from stoker.dynamic._devices import set_current_stream as set_current_stream
from stoker.dynamic._devices import set_default_stream as set_default_stream
from stoker.dynamic._devices import stream as stream
from stoker.dynamic._sources import ExternalSource as ExternalSource
from stoker.dynamic._threads import ThreadPool as ThreadPool
from stoker.dynamic._threads import get_num_threads as get_num_threads
from stoker.dynamic._threads import set_num_threads as set_num_threads
from stoker.dynamic._threads import stats as stats
from stoker.dynamic._types import DType as DType
from stoker.dynamic._types import dtype as dtype
from stoker.dynamic._types import type_id as type_id

DataType: DType
ImageType: DType
InterpType: DType

def audio_resample(
    input: Any,
    /,
    *,
    device: Any = ...,
    antialias: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    in_rate: float | Batch | Tensor | None = ...,
    out_length: int | Batch | Tensor | None = ...,
    out_rate: float | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    quality: float | None = ...,
    scale: float | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Resamples with a windowed sinc. The signal is zero beyond its ends.

    Parameters
    ----------
    input : input
        Signals of shape (time,) or (time, channels).
    antialias : bool, default True
        When the rate falls, first remove what it cannot hold. Otherwise that folds back into
        lower frequencies, as in DALI.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type, over whose range the input's is stretched. Reals run from -1 to 1.
    in_rate : float, constant or per sample
        The input's rate, in any unit; goes with `out_rate`.
    out_length : int, constant or per sample
        The output's length.
    out_rate : float, constant or per sample
        The output's rate.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    quality : float, default 50.0
        From 0 to 100. The filter has 3 lobes at 0, 16 at 50 and 64 at 100.
    scale : float, constant or per sample
        The output's rate over the input's.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def batch_permutation(
    *,
    device: Any = ...,
    allow_repetitions: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    no_fixed_points: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """Gives each sample the index of a sample in its batch, for `permute_batch`.

    Parameters
    ----------
    allow_repetitions : bool, default False
        Draw each index independently.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    no_fixed_points : bool, default False
        No sample gets its own index, unless it is alone.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def bb_flip(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    horizontal: builtins.bool | int | Batch | Tensor | None = ...,
    ltrb: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    vertical: builtins.bool | int | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Mirrors boxes, as `flip` mirrors their image.

    Parameters
    ----------
    input : input
        Boxes, in coordinates from 0 to 1. The output is FLOAT.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    horizontal : bool, constant or per sample, default True
        Swap left and right.
    ltrb : bool, default False
        Boxes are (left, top, right, bottom), not (left, top, width, height).
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    vertical : bool, constant or per sample, default False
        Swap top and bottom.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def bbox_paste(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    ltrb: builtins.bool | int | None = ...,
    paste_x: float | Batch | Tensor | None = ...,
    paste_y: float | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    ratio: float | Batch | Tensor | None,
    batch_size: int | None = ...,
) -> Any:
    """Moves boxes onto a larger canvas, as `paste` moves their image.

    Parameters
    ----------
    input : input
        Boxes, in coordinates from 0 to 1. The output is FLOAT.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    ltrb : bool, default False
        Boxes are (left, top, right, bottom), not (left, top, width, height).
    paste_x : float, constant or per sample, default 0.5
        From 0 at the left edge to 1 at the right.
    paste_y : float, constant or per sample, default 0.5
        From 0 at the top edge to 1 at the bottom.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    ratio : float, constant or per sample, required
        The canvas's size over the image's.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def bbox_rotate(
    bboxes: Any,
    labels: Any = ...,
    /,
    *,
    device: Any = ...,
    angle: float | Batch | Tensor | None,
    bbox_layout: Literal["xyXY", "xyWH"] | None = ...,
    bbox_normalized: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    input_shape: int | abc.Sequence[int] | Any | Batch | Tensor | None,
    keep_size: builtins.bool | int | None = ...,
    mode: Literal["expand", "fixed", "halfway"] | None = ...,
    preserve: builtins.bool | int | None = ...,
    remove_threshold: float | None = ...,
    shape_layout: str | os.PathLike[str] | None = ...,
    size: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Moves boxes as `rotate` moves their image, and cuts them to the canvas or drops them.

    Parameters
    ----------
    bboxes : input
        Boxes, of shape (boxes, 4).
    labels : input
        A row for each box.
    angle : float, constant or per sample, required
        In degrees, anticlockwise.
    bbox_layout : 'xyXY' or 'xyWH', default xyXY
        Start and end, or start and size.
    bbox_normalized : bool, default True
        Coordinates run from 0 to 1, not in pixels.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    input_shape : int or list of int, constant or per sample, required
        The image's shape before it is turned.
    keep_size : bool, default False
        As given to `rotate`.
    mode : 'expand' or 'fixed' or 'halfway', default expand
        A box grows to hold its turned corners, keeps its size, or takes the mean of the two.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    remove_threshold : float, default 0.1
        Drop a box if a smaller share of it is on the canvas.
    shape_layout : str, default HW
        The axes of `input_shape`; further ones are ignored.
    size : float or list of float, constant or per sample
        As given to `rotate`.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

bfloat16: DType
bool: DType

def box_encoder(
    boxes: Any,
    labels: Any,
    /,
    *,
    device: Any = ...,
    anchors: Any,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    criteria: float | None = ...,
    means: float | abc.Sequence[float] | Any | None = ...,
    offset: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    scale: float | None = ...,
    stds: float | abc.Sequence[float] | Any | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Matches boxes with anchors as SSD does, and returns a box and a label for each anchor.

    An anchor gets the box that it overlaps most, if their intersection over union is above
    `criteria`. Each box also gets its best anchor, however poor. The boxes come out as
    (centre x, centre y, width, height). An anchor without a box keeps its own, with label 0.

    Parameters
    ----------
    boxes : input
        Rows of (left, top, right, bottom).
    labels : input
        An integer for each box. They come out as INT32.
    anchors : list of float, required
        Each anchor's left, top, right and bottom.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    criteria : float, default 0.5
        The intersection over union that a match must exceed.
    means : float or list of float, default [0.0, 0.0, 0.0, 0.0]
        Subtracted from the four offsets.
    offset : bool, default False
        Return each centre's distance from its anchor's, in anchor sizes, and the logarithm of
        each size over its anchor's. An anchor without a box gets zeros.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    scale : float, default 1.0
        Has no effect. It would multiply boxes and anchors alike, and cancel.
    stds : float or list of float, default [1.0, 1.0, 1.0, 1.0]
        What the four offsets are then divided by.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def brightness(
    input: Any,
    /,
    *,
    device: Any = ...,
    brightness: float | Batch | Tensor | None = ...,
    brightness_shift: float | Batch | Tensor | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Computes `brightness * input + brightness_shift * white`.

    White is the largest value of an integer output type, or 1 for reals.

    Parameters
    ----------
    input : input (FHWC, DHWC, HWC)
        Images, frames or volumes.
    brightness : float, constant or per sample or per frame, default 1.0
        The factor.
    brightness_shift : float, constant or per sample or per frame, default 0.0
        What to add, as a fraction of white.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type; by default, the input's.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def brightness_contrast(
    input: Any,
    /,
    *,
    device: Any = ...,
    brightness: float | Batch | Tensor | None = ...,
    brightness_shift: float | Batch | Tensor | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    contrast: float | Batch | Tensor | None = ...,
    contrast_center: float | Batch | Tensor | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Applies `contrast` and then `brightness`, without rounding in between.

    Parameters
    ----------
    input : input (FHWC, DHWC, HWC)
        Images, frames or volumes.
    brightness : float, constant or per sample or per frame, default 1.0
        The factor.
    brightness_shift : float, constant or per sample or per frame, default 0.0
        What to add, as a fraction of white.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    contrast : float, constant or per sample or per frame, default 1.0
        The factor; 0 gives an even grey.
    contrast_center : float, constant or per sample or per frame
        The level that stays as it is. By default, half of the positive range of an integer
        input type, such as 128, or 0.5 for reals.
    dtype : DALIDataType
        The output's type; by default, the input's.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def cast(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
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

def cast_like(
    input: Any,
    model: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Converts to the type of another batch, as `cast` does.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    model : input
        Gives the output its type.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def cat(
    *inputs: Any,
    device: Any = ...,
    axis: int | None = ...,
    axis_name: str | os.PathLike[str] | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Joins tensors along one of their axes. Their other extents must be equal.

    Parameters
    ----------
    inputs : input
        Tensors of one type and rank.
    axis : int, default 0
        The axis; -1 is the last.
    axis_name : str
        The same, as a letter of the layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def clahe(
    input: Any,
    /,
    *,
    device: Any = ...,
    bins: int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    clip_limit: float | None,
    luma_only: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    tiles_x: int | None,
    tiles_y: int | None,
    batch_size: int | None = ...,
) -> Any:
    """Equalises the tiles of an image with limited contrast, and blends them, as OpenCV does.

    Parameters
    ----------
    input : input (HWC, FHWC)
        Grey or RGB images or frames, of uint8.
    bins : int, default 256
        A power of two. More than 256 act as 256.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    clip_limit : float, required
        The most that a bin may hold, in mean bins; 0 for no limit.
    luma_only : bool, default True
        Equalise the CIELAB lightness of RGB images, not each channel.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    tiles_x : int, required
        Tiles across the image, up to 256.
    tiles_y : int, required
        Tiles down the image, up to 256.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def color_space_conversion(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    image_type: DALIImageType | None,
    output_type: DALIImageType | None,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Converts between RGB, BGR, GRAY and YCbCr, which is BT.601's with its limited range.

    Parameters
    ----------
    input : input (FDHWC, FHWC, DHWC, HWC)
        Pixels of uint8.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    image_type : DALIImageType, required
        The input's colour space.
    output_type : DALIImageType, required
        The output's colour space.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def color_twist(
    input: Any,
    /,
    *,
    device: Any = ...,
    brightness: float | Batch | Tensor | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    contrast: float | Batch | Tensor | None = ...,
    dtype: Any = ...,
    hue: float | Batch | Tensor | None = ...,
    image_type: DALIImageType | None = ...,
    preserve: builtins.bool | int | None = ...,
    saturation: float | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Changes hue, saturation, contrast and then brightness, without rounding in between.

    Parameters
    ----------
    input : input (HWC, FHWC, DHWC)
        Pixels with three channels.
    brightness : float, constant or per sample or per frame, default 1.0
        The factor for all channels.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    contrast : float, constant or per sample or per frame, default 1.0
        The factor for the distance from grey: 128, or 0.5 for a real input.
    dtype : DALIDataType
        The output's type; by default, the input's.
    hue : float, constant or per sample or per frame, default 0.0
        The angle to turn the hue by, in degrees.
    image_type : DALIImageType, default DALIImageType.RGB
        The colour space of the input and the output: RGB, BGR, or YCbCr in 8-bit levels.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    saturation : float, constant or per sample or per frame, default 1.0
        The factor for the saturation; 0 gives grey.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def constant(
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    fdata: float | abc.Sequence[float] | Any | None = ...,
    idata: int | abc.Sequence[int] | Any | None = ...,
    layout: str | os.PathLike[str] | None = ...,
    preserve: builtins.bool | int | None = ...,
    shape: int | abc.Sequence[int] | Any | None = ...,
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

def contrast(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    contrast: float | Batch | Tensor | None = ...,
    contrast_center: float | Batch | Tensor | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Computes `contrast_center + contrast * (input - contrast_center)`.

    Parameters
    ----------
    input : input (FHWC, DHWC, HWC)
        Images, frames or volumes.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    contrast : float, constant or per sample or per frame, default 1.0
        The factor; 0 gives an even grey.
    contrast_center : float, constant or per sample or per frame
        The level that stays as it is. By default, half of the positive range of an integer
        input type, such as 128, or 0.5 for reals.
    dtype : DALIDataType
        The output's type; by default, the input's.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def coord_flip(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    center_x: float | Batch | Tensor | None = ...,
    center_y: float | Batch | Tensor | None = ...,
    center_z: float | Batch | Tensor | None = ...,
    flip_x: builtins.bool | int | Batch | Tensor | None = ...,
    flip_y: builtins.bool | int | Batch | Tensor | None = ...,
    flip_z: builtins.bool | int | Batch | Tensor | None = ...,
    layout: str | os.PathLike[str] | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Reflects points about a centre. The output is FLOAT.

    Parameters
    ----------
    input : input
        Tensors whose last axis holds one to three coordinates.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    center_x : float, constant or per sample, default 0.5
        The x that stays where it is.
    center_y : float, constant or per sample, default 0.5
        The y that stays where it is.
    center_z : float, constant or per sample, default 0.5
        The z that stays where it is.
    flip_x : bool, constant or per sample, default True
        Reflect x.
    flip_y : bool, constant or per sample, default False
        Reflect y.
    flip_z : bool, constant or per sample, default False
        Reflect z.
    layout : str, default
        The coordinates' order; by default 'x', 'xy' or 'xyz'.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def coord_transform(
    input: Any,
    /,
    *,
    device: Any = ...,
    M: Any = ...,
    MT: Any = ...,
    T: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Computes `M @ point + T` for the points, or the colours, along the last axis.

    Parameters
    ----------
    input : input
        Tensors whose last axis holds each point's n coordinates.
    M : float, list or matrix, constant or per sample or per frame
        An m by n matrix, its rows one after another, or one factor for all.
    MT : float, list or matrix, constant or per sample or per frame
        `M` with `T` as one more column, such as `transforms.*` make.
    T : float, list or matrix, constant or per sample or per frame
        The m values to add, or one for all.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.FLOAT
        The output's type.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def copy(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Gives the same values. No operator changes its input, so this is never needed for safety.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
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
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    crop: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    crop_d: float | Batch | Tensor | None = ...,
    crop_h: float | Batch | Tensor | None = ...,
    crop_pos_x: float | Batch | Tensor | None = ...,
    crop_pos_y: float | Batch | Tensor | None = ...,
    crop_pos_z: float | Batch | Tensor | None = ...,
    crop_w: float | Batch | Tensor | None = ...,
    dtype: Any = ...,
    fill_values: float | abc.Sequence[float] | Any | None = ...,
    out_of_bounds_policy: Literal[
        "error",
        "trim_to_shape",
        "pad",
        "constant",
        "const",
        "fill",
        "edge",
        "clamp",
        "reflect",
        "reflect_1001",
        "reflect1001",
        "1001",
        "reflect_101",
        "reflect101",
        "101",
        "wrap",
    ]
    | None = ...,
    preserve: builtins.bool | int | None = ...,
    rounding: Literal["round", "truncate", "half_even"] | None = ...,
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
        The output's padding: one value, or one a channel; truncated for an integer type.
    out_of_bounds_policy : 'error' or 'trim_to_shape' or 'pad' or 'constant' or 'const' or
        'fill' or 'edge' or 'clamp' or 'reflect' or 'reflect_1001' or 'reflect1001' or '1001' or
        'reflect_101' or 'reflect101' or '101' or 'wrap', default error
        For a window that does not fit: fail, fill the rest ('pad' or 'constant'), shrink it, or
        continue the sample: abc gives aa|abc for 'edge' and 'clamp', ba|abc for 'reflect' and
        'reflect_1001', cb|abc for 'reflect_101', and bc|abc for 'wrap'.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    rounding : 'round' or 'truncate' or 'half_even', default round
        How the window's start becomes whole. torchvision's `CenterCrop` uses 'half_even'.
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
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    crop: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    crop_d: float | Batch | Tensor | None = ...,
    crop_h: float | Batch | Tensor | None = ...,
    crop_pos_x: float | Batch | Tensor | None = ...,
    crop_pos_y: float | Batch | Tensor | None = ...,
    crop_pos_z: float | Batch | Tensor | None = ...,
    crop_w: float | Batch | Tensor | None = ...,
    dtype: Any = ...,
    fill_values: float | abc.Sequence[float] | Any | None = ...,
    mean: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    mirror: builtins.bool | int | Batch | Tensor | None = ...,
    out_of_bounds_policy: Literal[
        "error",
        "trim_to_shape",
        "pad",
        "constant",
        "const",
        "fill",
        "edge",
        "clamp",
        "reflect",
        "reflect_1001",
        "reflect1001",
        "1001",
        "reflect_101",
        "reflect101",
        "101",
        "wrap",
    ]
    | None = ...,
    output_layout: str | os.PathLike[str] | None = ...,
    pad_output: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    rounding: Literal["round", "truncate", "half_even"] | None = ...,
    scale: float | None = ...,
    shift: float | None = ...,
    std: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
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
        The output's padding: one value, or one a channel; truncated for an integer type.
    mean : float or list of float, constant or per sample, default 0.0
        One value, or one for each channel.
    mirror : bool, constant or per sample, default False
        Reverse the W axis.
    out_of_bounds_policy : 'error' or 'trim_to_shape' or 'pad' or 'constant' or 'const' or
        'fill' or 'edge' or 'clamp' or 'reflect' or 'reflect_1001' or 'reflect1001' or '1001' or
        'reflect_101' or 'reflect101' or '101' or 'wrap', default error
        For a window that does not fit: fail, fill the rest ('pad' or 'constant'), shrink it, or
        continue the sample: abc gives aa|abc for 'edge' and 'clamp', ba|abc for 'reflect' and
        'reflect_1001', cb|abc for 'reflect_101', and bc|abc for 'wrap'.
    output_layout : str, default CHW
        An order of the input's axes; empty keeps theirs.
    pad_output : bool, default False
        Add channels up to a power of two. They hold zero, unless the policy is to pad.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    rounding : 'round' or 'truncate' or 'half_even', default round
        How the window's start becomes whole. torchvision's `CenterCrop` uses 'half_even'.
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

def cutmix(
    images: Any,
    labels: Any,
    /,
    *,
    device: Any = ...,
    alpha: float | Batch | Tensor | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    label_smoothing: float | None = ...,
    num_classes: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    probability: float | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """Replaces a box in each image by that of another image in its batch.

    Returns the images and FLOAT label vectors, weighted by the areas that really show.

    Parameters
    ----------
    images : input (HWC, CHW, FHWC, FCHW, CFHW)
        Images or frames of one shape.
    labels : input
        A class number, or a vector of probabilities.
    alpha : float, constant or per sample, default 1.0
        A sample's own share is drawn from Beta(alpha, alpha).
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    label_smoothing : float, default 0.0
        The share that is spread evenly over all classes.
    num_classes : int
        Required if the labels are class numbers.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    probability : float, constant or per sample, default 1.0
        The chance that a sample is mixed at all.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def debayer(
    input: Any,
    /,
    *,
    device: Any = ...,
    algorithm: Literal["bilinear_ocv", "edgeaware_ocv", "vng_ocv", "gray_ocv", "default_npp"]
    | None = ...,
    blue_position: int | abc.Sequence[int] | Any | Batch | Tensor | None,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Estimates the colours that each site of a Bayer sensor lacks. The output is HWC or FHWC.

    Parameters
    ----------
    input : input (HW, HWC, FHW, FHWC)
        One channel of uint8 or uint16, with an even height and width.
    algorithm : 'bilinear_ocv' or 'edgeaware_ocv' or 'vng_ocv' or 'gray_ocv' or 'default_npp',
        default bilinear_ocv
        Bilinear; with green along the edges; by a variable number of gradients, for uint8;
        bilinear and then grey; or with green along the axis where red or blue changes less.
    blue_position : int or list of int, constant or per sample or per frame, required
        Blue's row and column in the 2×2 tile that starts at the sensor's second row and column,
        as in OpenCV: (0, 0) if the sensor's first pixel is red.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def dl_tensor_python_function(
    *input: Any,
    device: Any = ...,
    batch_processing: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    function: Any,
    num_outputs: int | None = ...,
    output_layouts: Any = ...,
    parallel: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    synchronize_stream: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Calls a function on DLPack capsules. It returns capsules or arrays.

    On a GPU, a capsule that it returns must be complete, or be written on the stream that
    `ops.PythonFunction.current_stream()` gives.

    Parameters
    ----------
    input : input
        Any number of batches.
    batch_processing : bool, default True
        Call the function once for the batch, with lists of samples.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    function : a callable, required
        Takes the inputs, and returns the outputs as a tuple.
    num_outputs : int, default 1
        With 1, the tuple is optional; with 0, ignored.
    output_layouts : str, or a list with one for each output
        The outputs' layouts.
    parallel : bool, default False
        Call the function on all the pool's threads at once, instead of in order on one. That
        pays if it releases the GIL.
    preserve : bool, default True
        Has no effect. The operator runs even if nothing uses its outputs.
    synchronize_stream : bool, default True
        On a GPU, wait until the inputs are complete. Otherwise they are so only for work on
        `ops.PythonFunction.current_stream()`.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def dump_image(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    input_layout: Literal["HWC", "CHW"] | None = ...,
    preserve: builtins.bool | int | None = ...,
    suffix: str | os.PathLike[str] | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Passes images on, and writes each to `<sample>-<suffix>-0.ppm` in the working folder.

    Each batch replaces the files of the one before, and prefetching runs ahead of the loop.

    Parameters
    ----------
    input : input
        UINT8 images with one or three channels.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    input_layout : 'HWC' or 'CHW', default HWC
        The order of the images' axes.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    suffix : str, default
        Becomes part of each file's name.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def element_extract(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    element_map: int | abc.Sequence[int] | Any | None,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Returns single frames, each as an output of its own.

    Parameters
    ----------
    input : input
        Sequences: tensors whose first axis counts frames.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    element_map : int or list of int, required
        The frames' indices.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def equalize(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Spreads the levels of each channel of each frame evenly, as OpenCV's `equalizeHist` does.

    Parameters
    ----------
    input : input (HW, HWC, CHW, FHW, FHWC, FCHW)
        Images or frames of uint8.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def erase(
    input: Any,
    /,
    *,
    device: Any = ...,
    anchor: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    axes: int | abc.Sequence[int] | Any | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    centered_anchor: builtins.bool | int | None = ...,
    fill_value: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    normalized: builtins.bool | int | None = ...,
    normalized_anchor: builtins.bool | int | None = ...,
    normalized_shape: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    shape: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Fills boxes with a value. What lies outside the sample is ignored.

    `anchor` and `shape` list the boxes one after another. Other axes are erased whole.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    anchor : float or list of float, constant or per sample
        Where each box starts on each axis. Fractions are dropped.
    axes : int or list of int
        The axes of the coordinates; by default, all but C, in order.
    axis_names : str
        The same, as letters. It overrides `axes`.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    centered_anchor : bool, default False
        An anchor is its box's centre, not its corner.
    fill_value : float or list of float, constant or per sample, default 0.0
        One value, or one for each channel; truncated for an integer type.
    normalized : bool, default False
        Both coordinates are shares of the sample's extents.
    normalized_anchor : bool, default False
        `anchor` is in shares of the extents.
    normalized_shape : bool, default False
        `shape` is in shares of the extents.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    shape : float or list of float, constant or per sample
        Each box's extent on each axis.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def expand_dims(
    data: Any,
    /,
    *,
    device: Any = ...,
    axes: int | abc.Sequence[int] | Any | None,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    new_axis_names: str | os.PathLike[str] | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Inserts axes of extent one.

    Parameters
    ----------
    data : input
        Tensors of any shape.
    axes : int or list of int, required
        The places of the new axes in the output; -1 is the last.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    new_axis_names : str, default
        A letter for each. Without them, there is no layout.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def fast_resize_crop_mirror(
    input: Any,
    /,
    *,
    device: Any = ...,
    antialias: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    crop: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    crop_d: float | Batch | Tensor | None = ...,
    crop_h: float | Batch | Tensor | None = ...,
    crop_pos_x: float | Batch | Tensor | None = ...,
    crop_pos_y: float | Batch | Tensor | None = ...,
    crop_pos_z: float | Batch | Tensor | None = ...,
    crop_w: float | Batch | Tensor | None = ...,
    dtype: Any = ...,
    interp_type: DALIInterpType | Batch | Tensor | None = ...,
    like: Any = ...,
    mag_filter: DALIInterpType | Batch | Tensor | None = ...,
    max_size: float | abc.Sequence[float] | Any | None = ...,
    min_filter: DALIInterpType | Batch | Tensor | None = ...,
    minibatch_size: int | None = ...,
    mirror: int | Batch | Tensor | None = ...,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = ...,
    preserve: builtins.bool | int | None = ...,
    resize_longer: float | Batch | Tensor | None = ...,
    resize_shorter: float | Batch | Tensor | None = ...,
    resize_x: float | Batch | Tensor | None = ...,
    resize_y: float | Batch | Tensor | None = ...,
    resize_z: float | Batch | Tensor | None = ...,
    roi_end: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    roi_relative: builtins.bool | int | None = ...,
    roi_start: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    rounding: Literal["round", "truncate", "half_even"] | None = ...,
    size: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    subpixel_scale: builtins.bool | int | None = ...,
    temp_buffer_hint: int | None = ...,
    batch_size: int | None = ...,
    image_type: Any = ...,
) -> Any:
    """`resize_crop_mirror`, without antialiasing by default.

    Parameters
    ----------
    input : input (HWC, FHWC, CHW, FCHW, CFHW, DHWC, FDHWC, CDHW, FCDHW, CFDHW)
        Images, frames or volumes.
    antialias : bool, default False
        Widen the filter when shrinking. Nearest never widens.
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
        The output's type: the input's, or FLOAT.
    interp_type : DALIInterpType, constant or per sample, default DALIInterpType.INTERP_LINEAR
        The filter. For a mask, the default is INTERP_NN.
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
    mirror : int, constant or per sample, default 0
        The axes to reverse, added up: W is 1, H is 2 and D is 4.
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
        Where the region begins, on each axis that is resized.
    rounding : 'round' or 'truncate' or 'half_even', default round
        How the window's start becomes whole. torchvision's `CenterCrop` uses 'half_even'.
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

def filter(
    data: Any,
    filter: Any,
    fill_value: Any = ...,
    /,
    *,
    device: Any = ...,
    anchor: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    border: Literal[
        "edge",
        "clamp",
        "reflect",
        "reflect_1001",
        "reflect1001",
        "1001",
        "reflect_101",
        "reflect101",
        "101",
        "wrap",
        "pad",
        "constant",
        "const",
        "fill",
    ]
    | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    mode: Literal["same", "valid"] | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Correlates images, frames or volumes with a filter, which is not flipped, in float32.

    Parameters
    ----------
    data : input
        With two or three axes besides frames and channels; up to 16 bits, or float32.
    filter : input
        Weights of float32, with an axis for each of those.
    fill_value : input
        A constant border's value; else 0.
    anchor : int or list of int, constant or per sample or per frame, default -1
        The filter's element that lies on the result's place; -1 is its middle.
    border : 'edge' or 'clamp' or 'reflect' or 'reflect_1001' or 'reflect1001' or '1001' or
        'reflect_101' or 'reflect101' or '101' or 'wrap' or 'pad' or 'constant' or 'const' or
        'fill', default reflect_101
        What comes before `abcd`: `cb` for reflect_101, `ba` for reflect_1001, `aa` for clamp,
        `cd` for wrap, and `fill_value` for constant.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type: FLOAT, or by default the input's.
    mode : 'same' or 'valid', default same
        With 'valid', only the places where the whole filter is inside the data are kept.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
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
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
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

def full(
    fill_value: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    layout: str | os.PathLike[str] | None = ...,
    preserve: builtins.bool | int | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Repeats a value to fill a shape, by default its own. The output has the value's type.

    Parameters
    ----------
    fill_value : input
        A scalar, or a tensor that broadcasts to the output's shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    layout : str, default
        The output's layout.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    shape : int or list of int, constant or per sample
        The output's shape.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def full_like(
    data_like: Any,
    fill_value: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Repeats a value, converted as by `cast`, to fill the shape of another batch.

    Parameters
    ----------
    data_like : input
        Gives the output its shape, type and layout.
    fill_value : input
        A scalar, or a tensor that broadcasts to the output's shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def gaussian_blur(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    sigma: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    window_size: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Convolves with a Gaussian, in float32, reflecting the data at its edges.

    Parameters
    ----------
    input : input
        Data with one to three axes besides leading frames and leading or trailing channels.
        Without a layout, every axis counts.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type: FLOAT, or by default the input's.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    sigma : float or list of float, constant or per sample or per frame, default 0.0
        The standard deviation, for all axes or each, outermost first. 0 stands for `0.3 *
        (radius - 1) + 0.8`.
    window_size : int or list of int, constant or per sample or per frame, default 0
        An odd size up to 4095, for all axes or each. 0 stands for `2 * ceil(3 * sigma) + 1`.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def get_property(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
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

def grid_mask(
    input: Any,
    /,
    *,
    device: Any = ...,
    angle: float | Batch | Tensor | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    ratio: float | Batch | Tensor | None = ...,
    shift_x: float | Batch | Tensor | None = ...,
    shift_y: float | Batch | Tensor | None = ...,
    tile: int | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Sets a square in the corner of each tile of a grid to zero.

    Parameters
    ----------
    input : input
        Images or frames, with channels first, last or absent.
    angle : float, constant or per sample, default 0.0
        How far the grid is turned about the origin, in radians.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    ratio : float, constant or per sample, default 0.5
        A square's side, as a fraction of a tile's.
    shift_x : float, constant or per sample, default 0.0
        How far the turned grid is moved along its rows.
    shift_y : float, constant or per sample, default 0.0
        How far the turned grid is moved along its columns.
    tile : int, constant or per sample, default 100
        A tile's side, in pixels.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def hsv(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    hue: float | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    saturation: float | Batch | Tensor | None = ...,
    value: float | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Changes the hue, saturation and value of RGB images, by a linear map.

    Parameters
    ----------
    input : input (HWC, FHWC, DHWC)
        Pixels with three channels.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.UINT8
        The output's type.
    hue : float, constant or per sample or per frame, default 0.0
        The angle to turn the hue by, in degrees.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    saturation : float, constant or per sample or per frame, default 1.0
        The factor for the saturation; 0 gives grey.
    value : float, constant or per sample or per frame, default 1.0
        The factor for all channels.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def hue(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    hue: float | Batch | Tensor | None = ...,
    image_type: DALIImageType | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Turns the hue.

    Parameters
    ----------
    input : input (HWC, FHWC, DHWC)
        Pixels with three channels.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type; by default, the input's.
    hue : float, constant or per sample or per frame, default 0.0
        The angle to turn the hue by, in degrees.
    image_type : DALIImageType, default DALIImageType.RGB
        The colour space of the input and the output: RGB, BGR, or YCbCr in 8-bit levels.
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
    accept_damage: Any = ...,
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
    pages: Any = ...,
    preallocate_height_hint: Any = ...,
    preallocate_width_hint: Any = ...,
    preserve: Any = ...,
    reduce_to: Any = ...,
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

def jitter(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    fill_value: float | None = ...,
    interp_type: DALIInterpType | None = ...,
    mask: builtins.bool | int | Batch | Tensor | None = ...,
    nDegree: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """Takes each pixel from a random point near it.

    Parameters
    ----------
    input : input (HWC)
        Images.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    fill_value : float, default 0.0
        The value outside the input.
    interp_type : DALIInterpType, default DALIInterpType.INTERP_NN
        INTERP_NN or INTERP_LINEAR.
    mask : bool, constant or per sample, default True
        Where this is false, the image is left as it is.
    nDegree : int, default 2
        Points are uniform within half this many pixels along each axis.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def jpeg_compression_distortion(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    quality: int | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Gives the pixels that libjpeg would, after saving with 4:2:0 chroma and loading again.

    Parameters
    ----------
    input : input (HWC, FHWC)
        RGB images or frames, of uint8.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    quality : int, constant or per sample, default 50
        From 1, the worst, to 100. Others are clamped.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def laplacian(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    normalized_kernel: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    scale: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    smoothing_size: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    window_size: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Adds up the second derivatives, each smoothed along the other axes, in float32.

    Parameters
    ----------
    input : input
        Data with one to three axes besides leading frames and leading or trailing channels.
        Without a layout, every axis counts.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type: FLOAT, or by default the input's.
    normalized_kernel : bool, default False
        Scale each derivative so that it is 2 for the square of its coordinate.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    scale : float or list of float, constant or per sample or per frame, default 1.0
        The factor for all derivatives or each.
    smoothing_size : int or list of int, constant or per sample or per frame
        The odd size of the smoothing along all axes or each; 1 for none. By default, that of
        the derivative being smoothed.
    window_size : int or list of int, constant or per sample or per frame, default 3
        The derivative's odd size, from 3 to 63, for all axes or each.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def lookup_table(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    default_value: float | None = ...,
    dtype: Any = ...,
    keys: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    values: float | abc.Sequence[float] | Any | None = ...,
    batch_size: int | None = ...,
    output_dtype: Any = ...,
) -> Any:
    """Replaces each integer that is among `keys` with its value, and the rest with a default.

    Parameters
    ----------
    input : input
        Integers, in any shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    default_value : float, default 0.0
        The value of every other integer.
    dtype : DALIDataType, default DALIDataType.FLOAT
        Values are rounded and clamped to it.
    keys : int or list of int, default ()
        From 0 to 65535. Of equal keys, the last counts.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    values : float or list of float, default ()
        One for each key.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def mel_filter_bank(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    freq_high: float | None = ...,
    freq_low: float | None = ...,
    mel_formula: Literal["slaney", "htk"] | None = ...,
    nfilter: int | None = ...,
    normalize: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    sample_rate: float | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Sums a spectrum's frequencies with triangular filters that are evenly spaced in mels.

    Parameters
    ----------
    input : input
        Spectra, whose axis is f or, without a layout, the last but one.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    freq_high : float, default 0.0
        Where the last one ends. Zero means half the rate.
    freq_low : float, default 0.0
        Where the first filter starts.
    mel_formula : 'slaney' or 'htk', default slaney
        Which mel scale.
    nfilter : int, default 128
        The number of filters.
    normalize : bool, default True
        Give each filter an area of one, not a peak of one.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    sample_rate : float, default 44100.0
        The signal's rate, in hertz.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def mfcc(
    input: Any,
    /,
    *,
    device: Any = ...,
    axis: int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dct_type: int | None = ...,
    lifter: float | None = ...,
    n_mfcc: int | None = ...,
    normalize: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Gives the first coefficients of a cosine transform, usually of a mel spectrum in decibels.

    Parameters
    ----------
    input : input
        FLOAT tensors.
    axis : int, default 0
        The axis to transform; -1 is the last.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dct_type : int, default 2
        From 1 to 4. Unnormalised, each is half of SciPy's.
    lifter : float, default 0.0
        Unless zero, L scales coefficient i by `1 + L/2 * sin(pi * (i+1) / L)`.
    n_mfcc : int, default 20
        How many, if the axis has that many elements.
    normalize : bool, default False
        Make the transform orthonormal; not for type 1.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def mixup(
    images: Any,
    labels: Any,
    /,
    *,
    device: Any = ...,
    alpha: float | Batch | Tensor | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    label_smoothing: float | None = ...,
    num_classes: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    probability: float | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """Blends each sample with another of its batch. Returns the blends and FLOAT label vectors.

    Parameters
    ----------
    images : input
        Tensors of one shape.
    labels : input
        A class number, or a vector of probabilities.
    alpha : float, constant or per sample, default 1.0
        A sample's own share is drawn from Beta(alpha, alpha).
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    label_smoothing : float, default 0.0
        The share that is spread evenly over all classes.
    num_classes : int
        Required if the labels are class numbers.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    probability : float, constant or per sample, default 1.0
        The chance that a sample is mixed at all.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def mosaic(
    images: Any,
    boxes: Any,
    labels: Any,
    /,
    *,
    device: Any = ...,
    antialias: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    center_range: float | abc.Sequence[float] | None = ...,
    dtype: Any = ...,
    interp_type: DALIInterpType | Batch | Tensor | None = ...,
    mag_filter: DALIInterpType | Batch | Tensor | None = ...,
    min_filter: DALIInterpType | Batch | Tensor | None = ...,
    min_visibility: float | None = ...,
    minibatch_size: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    size: int | abc.Sequence[int] | Any | None,
    temp_buffer_hint: int | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """Tiles each image with three others of its batch, which meet at a random point.

    Each is scaled, keeping its proportions, until it covers its quarter, and is cut where it
    leaves
    the canvas. Returns the images, and the boxes and labels that remain.

    Parameters
    ----------
    images : input (HWC)
        Images of any sizes.
    boxes : input
        Rows of (left, top, right, bottom), from 0 to 1.
    labels : input
        A row for each box.
    antialias : bool, default True
        Widen the filter when shrinking. Nearest never widens.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    center_range : float or pair of float, default [0.25, 0.75]
        Where the images may meet, in shares of each side.
    dtype : DALIDataType
        The output's type: the input's, or FLOAT.
    interp_type : DALIInterpType, constant or per sample, default DALIInterpType.INTERP_LINEAR
        The filter. For a mask, the default is INTERP_NN.
    mag_filter : DALIInterpType, constant or per sample
        The filter for axes that do not shrink.
    min_filter : DALIInterpType, constant or per sample
        The filter for axes that shrink.
    min_visibility : float, default 0.1
        The least share of a box that must still show.
    minibatch_size : int, default 32
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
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

def multi_paste(
    *inputs: Any,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    in_anchors: Any = ...,
    in_anchors_rel: Any = ...,
    in_ids: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    out_anchors: Any = ...,
    out_anchors_rel: Any = ...,
    output_size: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    shapes: Any = ...,
    shapes_rel: Any = ...,
    batch_size: int | None = ...,
) -> Any:
    """Pastes regions on a canvas of zeros, one after another.

    The regions come from each of several inputs or, with `in_ids`, from samples of one batch.
    Each
    argument that describes them has a row of (H, W) for each region.

    Parameters
    ----------
    inputs : input (HWC, FHWC)
        Images or frames of one type.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type; by default, the input's.
    in_anchors : int or array of int, constant or per sample or per frame
        Where each region starts in its image; by default, at zero.
    in_anchors_rel : float or array of float, constant or per sample or per frame
        `in_anchors`, in shares of the image's size.
    in_ids : int or list of int, constant or per sample
        The sample of the batch that each region comes from.
    out_anchors : int or array of int, constant or per sample or per frame
        Where each region goes on the canvas; by default, to zero.
    out_anchors_rel : float or array of float, constant or per sample or per frame
        `out_anchors`, in shares of the canvas's size.
    output_size : int or list of int, constant or per sample
        The canvas's (H, W) or (H, W, C); by default, the images'.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    shapes : int or array of int, constant or per sample or per frame
        Each region's size; by default, up to the image's edges.
    shapes_rel : float or array of float, constant or per sample or per frame
        `shapes`, in shares of the image's size, rounded up.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def nonsilent_region(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    cutoff_db: float | None = ...,
    preserve: builtins.bool | int | None = ...,
    reference_power: float | None = ...,
    reset_interval: int | None = ...,
    window_length: int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Returns the start and the length of what lies between the leading and the trailing silence.

    Power is the mean square over a trailing window. If all is silent, both are zero.

    Parameters
    ----------
    input : input
        Signals with one axis.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    cutoff_db : float, default -60.0
        Silence is below this, relative to the reference.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reference_power : float
        By default, each signal's greatest power.
    reset_interval : int, default 8192
        Has no effect. The running sum has 64 bits, and needs no reset.
    window_length : int, default 2048
        The window, in samples.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def normalize(
    input: Any,
    /,
    *,
    device: Any = ...,
    axes: int | abc.Sequence[int] | Any | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    batch: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    ddof: int | None = ...,
    dtype: Any = ...,
    epsilon: float | None = ...,
    mean: Any = ...,
    preserve: builtins.bool | int | None = ...,
    scale: float | None = ...,
    shift: float | None = ...,
    stddev: Any = ...,
    batch_size: int | None = ...,
) -> Any:
    """Computes `scale * (input - mean) / stddev + shift`.

    What is not given is measured along `axes`. Without those, the axes are the ones along which
    a
    given statistic has an extent of one. A measured deviation of zero gives `shift`.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    axes : int or list of int
        The axes to work along; -1 is the last. By default, all.
    axis_names : str
        The same, as letters of the layout.
    batch : bool, default False
        Measure over the whole batch, not each sample by itself.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    ddof : int, default 0
        The variance divides by this many fewer, or else is 0.
    dtype : DALIDataType, default DALIDataType.FLOAT
        The output's type; see `cast`.
    epsilon : float, default 0.0
        Is added to the variance.
    mean : float or array of float, constant or per sample
        A scalar, or a tensor that broadcasts against the input.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    scale : float, default 1.0
        Multiplies the normalised value.
    shift : float, default 0.0
        Is added last.
    stddev : float or array of float, constant or per sample
        A scalar, or a tensor that broadcasts against the input.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def one_hot(
    input: Any,
    /,
    *,
    device: Any = ...,
    axis: int | None = ...,
    axis_name: str | os.PathLike[str] | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    num_classes: int | None = ...,
    off_value: float | None = ...,
    on_value: float | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Adds an axis that holds `on_value` at each element's class, and `off_value` elsewhere.

    A fraction is dropped. An element that is no class gets `off_value` throughout.

    Parameters
    ----------
    input : input
        Class numbers, in tensors of any shape.
    axis : int, default -1
        The new axis's place in the output. Unless it is given, samples that all have one
        element count as scalars.
    axis_name : str
        Its letter. Without one, the output has no layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.FLOAT
        The output's type.
    num_classes : int, default 0
        The new axis's extent.
    off_value : float, default 0.0
        Marks the other classes.
    on_value : float, default 1.0
        Marks the class; truncated for an integer type.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def ones(
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    layout: str | os.PathLike[str] | None = ...,
    preserve: builtins.bool | int | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Gives ones; by default, a scalar.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.INT32
        The output's type.
    layout : str, default
        The output's layout.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    shape : int or list of int, constant or per sample
        The output's shape.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def ones_like(
    data_like: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Gives ones in the form of another batch, which is not computed for this.

    Parameters
    ----------
    data_like : input
        Gives the output its shape, type and layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type; by default, the input's.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def optical_flow(
    frames: Any,
    hints: Any = ...,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    enable_external_hints: builtins.bool | int | None = ...,
    enable_temporal_hints: builtins.bool | int | None = ...,
    hint_grid: int | None = ...,
    image_type: DALIImageType | None = ...,
    output_grid: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    preset: float | None = ...,
    batch_size: int | None = ...,
    output_format: Any = ...,
) -> Any:
    """The motion from each frame to the next, as float32 (x, y) in pixels of the input.

    The output has the shape (F - 1, H / output_grid, W / output_grid, 2), rounded up. It is
    found
    on the host by OpenCV's DIS, a different algorithm from that of DALI, which uses NVIDIA's
    hardware; the vectors are alike in meaning and not in value.

    Parameters
    ----------
    frames : input (FHWC)
        Clips of uint8, with at least two frames.
    hints : input (FHWC)
        A guess at the output, with a vector for each cell of `hint_grid`.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    enable_external_hints : bool, default False
        Start the search from the second input.
    enable_temporal_hints : bool, default False
        Without external hints, start from the motion of the frame before.
    hint_grid : int, default 4
        The side of a cell in the hints: 1, 2, 4 or 8.
    image_type : DALIImageType, default DALIImageType.RGB
        The input's: RGB, BGR or GRAY.
    output_grid : int, default 4
        A vector is the mean of a square of 1, 2 or 4 pixels a side.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    preset : float, default 0.0
        0 is the most exact, 0.5 faster, and 1 the fastest.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def pad(
    input: Any,
    /,
    *,
    device: Any = ...,
    align: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    axes: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    fill_value: float | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Extends the samples at their ends, by default to the largest extents in the batch.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    align : int or list of int, constant or per sample
        Extents become multiples of this: one, or one an axis.
    axes : int or list of int, constant or per sample
        The axes to pad; -1 is the last. By default, all.
    axis_names : str
        The same, as letters of the layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    fill_value : float, constant or per sample, default 0.0
        The padding, truncated for an integer type.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    shape : int or list of int, constant or per sample
        The least extent on each of those axes. -1 is the largest in the batch.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def paste(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    fill_value: int | abc.Sequence[int] | Any | None,
    min_canvas_size: float | Batch | Tensor | None = ...,
    n_channels: int | None = ...,
    paste_x: float | Batch | Tensor | None = ...,
    paste_y: float | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    ratio: float | Batch | Tensor | None,
    batch_size: int | None = ...,
) -> Any:
    """Puts each image on a larger canvas of one colour.

    Parameters
    ----------
    input : input (HWC)
        Images.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    fill_value : int or list of int, required
        The colour: one value, or one for each channel.
    min_canvas_size : float, constant or per sample, default 0.0
        The least height and width of the canvas.
    n_channels : int, default 3
        If given, the images must have this many channels.
    paste_x : float, constant or per sample, default 0.5
        From 0 at the left edge to 1 at the right.
    paste_y : float, constant or per sample, default 0.5
        From 0 at the top edge to 1 at the bottom.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    ratio : float, constant or per sample, required
        The canvas's size over the image's; at least 1.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def peek_image_shape(
    input: Any,
    /,
    *,
    device: Any = ...,
    adjust_orientation: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    image_type: DALIImageType | None = ...,
    pages: Literal["first", "all"] | None = ...,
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
        Turn each image upright, as its EXIF says, unless it was annotated as it is stored.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.INT64
        The output's type.
    image_type : DALIImageType, default DALIImageType.RGB
        The decoder's `output_type`.
    pages : 'first' or 'all'
        Of a TIFF with several pages, take the first, or all as channels. Where the file decides
        the channels, such a TIFF is refused without it. DALI lacks this argument.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def per_frame(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    replace: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Marks the first axis as counting frames, so that the result can be a per-frame argument.

    Parameters
    ----------
    input : input
        Tensors with at least one axis.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    replace : bool, default False
        Rename the first axis even if it has another name.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def permute_batch(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    indices: int | abc.Sequence[int] | Any | Batch | Tensor | None,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Reorders, repeats or drops the samples of a batch, without copying them.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    indices : int or list of int, constant or per sample, required
        The input's sample for each output: one list, or a scalar for each.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def power_spectrum(
    input: Any,
    /,
    *,
    device: Any = ...,
    axis: int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    nfft: int | None = ...,
    power: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Gives the spectrum along a whole axis: `nfft // 2 + 1` frequencies.

    Parameters
    ----------
    input : input
        FLOAT tensors.
    axis : int, default -1
        The axis; -1 is the last.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    nfft : int
        The axis is cut, or padded with zeros, to this size.
    power : int, default 2
        1 gives magnitudes, and 2 their squares.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def preemphasis_filter(
    input: Any,
    /,
    *,
    device: Any = ...,
    border: Literal["zero", "clamp", "reflect"] | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preemph_coeff: float | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Subtracts from each element a share of the one before it in memory.

    Parameters
    ----------
    input : input
        Signals with one channel.
    border : 'zero' or 'clamp' or 'reflect', default clamp
        What comes before the first element: zero, the first, or the second.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.FLOAT
        The output's type; see `cast`.
    preemph_coeff : float, constant or per sample, default 0.97
        That share.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def python_function(
    *input: Any,
    device: Any = ...,
    batch_processing: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    function: Any,
    num_outputs: int | None = ...,
    output_layouts: Any = ...,
    parallel: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Calls a function on NumPy arrays or, on a GPU, on CuPy arrays.

    The function gets copies, which it may change. It runs on one of the pipeline's threads,
    ahead
    of `run`. On a GPU, its device and stream are CuPy's current ones.

    Parameters
    ----------
    input : input
        Any number of batches.
    batch_processing : bool, default False
        Call the function once for the batch, with lists of samples.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    function : a callable, required
        Takes the inputs, and returns the outputs as a tuple.
    num_outputs : int, default 1
        With 1, the tuple is optional; with 0, ignored.
    output_layouts : str, or a list with one for each output
        The outputs' layouts.
    parallel : bool, default False
        Call the function on all the pool's threads at once, instead of in order on one. That
        pays if it releases the GIL.
    preserve : bool, default True
        Has no effect. The operator runs even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def random_affine(
    images: Any,
    masks: Any = ...,
    /,
    *,
    device: Any = ...,
    antialias: builtins.bool | int | None = ...,
    bbox_layout: Literal["xyXY", "xyWH"] | None = ...,
    boxes: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    fill_value: float | abc.Sequence[float] | Any | None = ...,
    fit: Literal["contain", "cover", "stretch", "none"] | None = ...,
    flip_pairs: Any = ...,
    horizontal_flip: float | None = ...,
    interp_type: DALIInterpType | None = ...,
    keypoints: Any = ...,
    labels: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    mask_fill_value: float | None = ...,
    normalized: builtins.bool | int | None = ...,
    output_matrix: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    remove_threshold: float | None = ...,
    rotation: float | abc.Sequence[float] | None = ...,
    scale: float | abc.Sequence[float] | None = ...,
    shear: float | abc.Sequence[float] | None = ...,
    size: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    translation: float | abc.Sequence[float] | None = ...,
    vertical_flip: float | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """Applies one random affine transform to an image and its mask, boxes and key points.

    The image is fitted to `size`, flipped, scaled, sheared and turned about its centre, and
    then
    moved. Each amount is uniform in its range. The outputs are the image and then those of the
    mask, the boxes, the labels, the key points and the matrix that were given or asked for.

    Parameters
    ----------
    images : input (HW, HWC, FHWC)
        Images, or frames that all get one transform.
    masks : input (HW, HWC, FHWC)
        Of the images' height and width, and of any type. Values are copied, never blended.
    antialias : bool, default True
        Smooth an image that shrinks, as `resize` does. Nearest never smooths.
    bbox_layout : 'xyXY' or 'xyWH', default xyXY
        Start and end, or start and size.
    boxes : float, list or matrix, constant or per sample
        Rows of 4. Each becomes the box around its corners, cut to fit.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    fill_value : float or list of float, default [0.0]
        Outside the image: one value, or one a channel.
    fit : 'contain' or 'cover' or 'stretch' or 'none', default contain
        How the image is first scaled: to lie within `size`, to cover it, to match it on both
        axes, or not at all.
    flip_pairs : list of pairs of int
        The key points that trade places in a mirror image, such as the eyes. Required, if only
        as an empty list, to flip key points.
    horizontal_flip : float, default 0.0
        The chance of swapping left and right.
    interp_type : DALIInterpType, default DALIInterpType.INTERP_LINEAR
        For the image: INTERP_NN, INTERP_LINEAR or INTERP_CUBIC. For a mask, the default is
        INTERP_NN.
    keypoints : float, list or matrix, constant or per sample
        (points, 2 or 3), or (objects, points, 2 or 3) with an object for each box. A third
        value is the visibility: a point that is invisible, or leaves the image, becomes zeros.
    labels : int or list of int, constant or per sample
        Anything with a row for each box; dropped along with it.
    mask_fill_value : float
        Outside the mask, such as the label to ignore. Required with a mask.
    normalized : bool, default True
        Boxes and points run from 0 to 1, not in pixels.
    output_matrix : bool, default False
        Also return the 2 by 3 matrix that moved the boxes and points.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    remove_threshold : float, default 0.1
        Drop a box if none of it is left, or a smaller share.
    rotation : float or pair of float, default 0.0
        Degrees anticlockwise: from and to, or up to this either way.
    scale : float or pair of float, default 1.0
        The magnification, from and to.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    shear : float or pair of float, default 0.0
        Degrees along each axis: from and to, or up to this either way.
    size : float or list of float, constant or per sample
        The output's (H, W); by default the input's.
    translation : float or pair of float, default 0.0
        A share of each side of the output: from and to, or up to this either way.
    vertical_flip : float, default 0.0
        The chance of swapping top and bottom.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def random_bbox_crop(
    boxes: Any,
    labels: Any = ...,
    /,
    *,
    device: Any = ...,
    all_boxes_above_threshold: builtins.bool | int | None = ...,
    allow_no_crop: builtins.bool | int | None = ...,
    aspect_ratio: float | abc.Sequence[float] | Any | None = ...,
    bbox_layout: str | os.PathLike[str] | None = ...,
    bbox_prune_threshold: float | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    crop_shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    input_shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    ltrb: builtins.bool | int | None = ...,
    num_attempts: int | None = ...,
    output_bbox_indices: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    quiet: builtins.bool | int | None = ...,
    scaling: float | abc.Sequence[float] | None = ...,
    shape_layout: str | os.PathLike[str] | None = ...,
    threshold_type: Literal["iou", "overlap"] | None = ...,
    thresholds: float | abc.Sequence[float] | Any | None = ...,
    total_num_attempts: int | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """Chooses a random window that overlaps a sample's boxes enough, and moves them into it.

    It draws one of `thresholds` and tries `num_attempts` windows, again and again, until a
    window
    reaches its threshold and keeps a box. It returns the window's (x, y[, z]) and its
    (W, H[, D]), both as FLOAT for `slice`; the boxes that are kept, cut to the window and
    relative
    to it; and then their labels and their indices, if those are wanted.

    Parameters
    ----------
    boxes : input
        Rows of 4 or 6 coordinates from 0 to 1.
    labels : input
        A row for each box.
    all_boxes_above_threshold : bool, default True
        Every box must reach the threshold, not just one.
    allow_no_crop : bool, default True
        Keeping the whole image is as likely to be drawn as each threshold.
    aspect_ratio : float or list of float, default [1.0, 1.0]
        The window's x/y, from and to, or for volumes perhaps also x/z and y/z. It is in pixels
        if there is an `input_shape`. A single ratio is imposed, keeping the longest side.
    bbox_layout : str, default
        The order of starts (x, y, z) and ends (X, Y, Z) or sizes (W, H, D); by default 'xyXY'
        or 'xyzXYZ'.
    bbox_prune_threshold : float
        Keep a box if this share of it is inside; by default, if its centre is.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    crop_shape : int or list of int, constant or per sample
        A fixed size; needs `input_shape`. The window is then given in pixels.
    input_shape : int or list of int, constant or per sample
        The image's size in pixels.
    ltrb : bool, default True
        The old form of `bbox_layout`: False stands for 'xyWH'.
    num_attempts : int, default 1
        Windows to try before drawing another threshold.
    output_bbox_indices : bool, default False
        Also return where the kept boxes were listed.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    quiet : bool, default False
        Do not warn when the best window has to do.
    scaling : float or pair of float, default [1.0, 1.0]
        Each side's share of the image's, from and to.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    shape_layout : str, default
        The axes of both shapes; by default 'WH' or 'WHD'.
    threshold_type : 'iou' or 'overlap', default iou
        Intersection over union with the window, or the share of a box that is inside it.
    thresholds : float or list of float, default [0.0]
        The overlaps to draw from.
    total_num_attempts : int, default -1
        Windows to try before taking the best so far. At most, and for -1, 100000.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def random_crop_generator(
    shape: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    num_attempts: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    random_area: float | abc.Sequence[float] | None = ...,
    random_aspect_ratio: float | abc.Sequence[float] | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """Draws the window of `random_resized_crop`, and returns its (y, x) and (H, W) as INT32.

    Parameters
    ----------
    shape : input
        An image's (H, W) or (H, W, C).
    bytes_per_sample_hint : int or list of int, default 0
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def random_resized_crop(
    input: Any,
    /,
    *,
    device: Any = ...,
    antialias: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    interp_type: DALIInterpType | Batch | Tensor | None = ...,
    mag_filter: DALIInterpType | Batch | Tensor | None = ...,
    min_filter: DALIInterpType | Batch | Tensor | None = ...,
    minibatch_size: int | None = ...,
    num_attempts: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    random_area: float | abc.Sequence[float] | None = ...,
    random_aspect_ratio: float | abc.Sequence[float] | None = ...,
    size: int | abc.Sequence[int] | Any | None,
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
        The filter. For a mask, the default is INTERP_NN.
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

def reinterpret(
    data: Any,
    shape_input: Any = ...,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    layout: str | os.PathLike[str] | None = ...,
    preserve: builtins.bool | int | None = ...,
    rel_shape: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    src_dims: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Reads the same bytes as another type. Without a new shape, the last axis adjusts.

    Parameters
    ----------
    data : input
        Tensors of any shape.
    shape_input : input
        Instead of `shape`.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type; by default, the input's.
    layout : str
        By default, the input's if the rank stays the same.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    rel_shape : float or list of float, constant or per sample
        The same, as factors of the input's extents.
    shape : int or list of int, constant or per sample
        The new shape. One negative extent takes what is left.
    src_dims : int or list of int, constant or per sample
        For each new axis, the input's axis whose extent it has; -1 gives 1.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def reshape(
    data: Any,
    shape_input: Any = ...,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    layout: str | os.PathLike[str] | None = ...,
    preserve: builtins.bool | int | None = ...,
    rel_shape: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    src_dims: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Gives tensors another shape or layout, with the same elements in the same order.

    Parameters
    ----------
    data : input
        Tensors of any shape.
    shape_input : input
        Instead of `shape`.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    layout : str
        By default, the input's if the rank stays the same.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    rel_shape : float or list of float, constant or per sample
        The same, as factors of the input's extents.
    shape : int or list of int, constant or per sample
        The new shape. One negative extent takes what is left.
    src_dims : int or list of int, constant or per sample
        For each new axis, the input's axis whose extent it has; -1 gives 1.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def resize(
    input: Any,
    /,
    *,
    device: Any = ...,
    antialias: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    interp_type: DALIInterpType | Batch | Tensor | None = ...,
    like: Any = ...,
    mag_filter: DALIInterpType | Batch | Tensor | None = ...,
    max_size: float | abc.Sequence[float] | Any | None = ...,
    min_filter: DALIInterpType | Batch | Tensor | None = ...,
    minibatch_size: int | None = ...,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = ...,
    preserve: builtins.bool | int | None = ...,
    resize_longer: float | Batch | Tensor | None = ...,
    resize_shorter: float | Batch | Tensor | None = ...,
    resize_x: float | Batch | Tensor | None = ...,
    resize_y: float | Batch | Tensor | None = ...,
    resize_z: float | Batch | Tensor | None = ...,
    roi_end: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    roi_relative: builtins.bool | int | None = ...,
    roi_start: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    save_attrs: builtins.bool | int | None = ...,
    size: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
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
        The filter. For a mask, the default is INTERP_NN.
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
        Where the region begins, on each axis that is resized.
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

def resize_crop_mirror(
    input: Any,
    /,
    *,
    device: Any = ...,
    antialias: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    crop: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    crop_d: float | Batch | Tensor | None = ...,
    crop_h: float | Batch | Tensor | None = ...,
    crop_pos_x: float | Batch | Tensor | None = ...,
    crop_pos_y: float | Batch | Tensor | None = ...,
    crop_pos_z: float | Batch | Tensor | None = ...,
    crop_w: float | Batch | Tensor | None = ...,
    dtype: Any = ...,
    interp_type: DALIInterpType | Batch | Tensor | None = ...,
    like: Any = ...,
    mag_filter: DALIInterpType | Batch | Tensor | None = ...,
    max_size: float | abc.Sequence[float] | Any | None = ...,
    min_filter: DALIInterpType | Batch | Tensor | None = ...,
    minibatch_size: int | None = ...,
    mirror: int | Batch | Tensor | None = ...,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = ...,
    preserve: builtins.bool | int | None = ...,
    resize_longer: float | Batch | Tensor | None = ...,
    resize_shorter: float | Batch | Tensor | None = ...,
    resize_x: float | Batch | Tensor | None = ...,
    resize_y: float | Batch | Tensor | None = ...,
    resize_z: float | Batch | Tensor | None = ...,
    roi_end: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    roi_relative: builtins.bool | int | None = ...,
    roi_start: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    rounding: Literal["round", "truncate", "half_even"] | None = ...,
    size: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    subpixel_scale: builtins.bool | int | None = ...,
    temp_buffer_hint: int | None = ...,
    batch_size: int | None = ...,
    image_type: Any = ...,
) -> Any:
    """Resizes, crops and flips. Beyond the resized image, the window repeats its edges.

    With `like="pillow"`, the window's start is by default rounded as by torchvision's
    `CenterCrop`.

    Parameters
    ----------
    input : input (HWC, FHWC, CHW, FCHW, CFHW, DHWC, FDHWC, CDHW, FCDHW, CFDHW)
        Images, frames or volumes.
    antialias : bool, default True
        Widen the filter when shrinking. Nearest never widens.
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
        The output's type: the input's, or FLOAT.
    interp_type : DALIInterpType, constant or per sample, default DALIInterpType.INTERP_LINEAR
        The filter. For a mask, the default is INTERP_NN.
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
    mirror : int, constant or per sample, default 0
        The axes to reverse, added up: W is 1, H is 2 and D is 4.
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
        Where the region begins, on each axis that is resized.
    rounding : 'round' or 'truncate' or 'half_even', default round
        How the window's start becomes whole. torchvision's `CenterCrop` uses 'half_even'.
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

def roi_random_crop(
    input: Any = ...,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    crop_shape: int | abc.Sequence[int] | Any | Batch | Tensor | None,
    in_shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    roi_end: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    roi_shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    roi_start: int | abc.Sequence[int] | Any | Batch | Tensor | None,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """Places a window at random so that it holds as much of a region as it can.

    Returns the window's start, as INT64. Given the input or its shape, the window stays inside
    it.

    Parameters
    ----------
    input : input
        Its first axes take the place of `in_shape`.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    crop_shape : int or list of int, constant or per sample, required
        The window's shape.
    in_shape : int or list of int, constant or per sample
        The shape that the window must stay inside.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    roi_end : int or list of int, constant or per sample
        The region's end, which is just outside it.
    roi_shape : int or list of int, constant or per sample
        The region's shape, in place of `roi_end`.
    roi_start : int or list of int, constant or per sample, required
        The region's start.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def rotate(
    input: Any,
    /,
    *,
    device: Any = ...,
    angle: float | Batch | Tensor | None,
    axis: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    fill_value: float | None = ...,
    interp_type: DALIInterpType | None = ...,
    keep_size: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    size: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    output_dtype: Any = ...,
) -> Any:
    """Turns images, frames or volumes about their centres.

    By default the output is just large enough to hold the result.

    Parameters
    ----------
    input : input (HWC, FHWC, DHWC, FDHWC)
        Images, frames or volumes.
    angle : float, constant or per sample or per frame, required
        In degrees: anticlockwise for images, and by the right-hand rule for volumes.
    axis : float or list of float, constant or per sample or per frame
        For volumes only: the (x, y, z) direction to turn about.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type; by default the input's.
    fill_value : float
        The value outside the input. Without one, edge pixels are repeated.
    interp_type : DALIInterpType, default DALIInterpType.INTERP_LINEAR
        INTERP_NN or INTERP_LINEAR. For a mask, the default is INTERP_NN.
    keep_size : bool, default False
        Keep the input's size, unless `size` is given.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    size : float or list of float, constant or per sample
        The output's (H, W) or (D, H, W), rounded.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def saturation(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    image_type: DALIImageType | None = ...,
    preserve: builtins.bool | int | None = ...,
    saturation: float | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Scales the saturation.

    Parameters
    ----------
    input : input (HWC, FHWC, DHWC)
        Pixels with three channels.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type; by default, the input's.
    image_type : DALIImageType, default DALIImageType.RGB
        The colour space of the input and the output: RGB, BGR, or YCbCr in 8-bit levels.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    saturation : float, constant or per sample or per frame, default 1.0
        The factor for the saturation; 0 gives grey.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def sequence_rearrange(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    new_order: int | abc.Sequence[int] | Any | Batch | Tensor | None,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Reorders, repeats or drops frames.

    Parameters
    ----------
    input : input
        Sequences: tensors whose first axis counts frames.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    new_order : int or list of int, constant or per sample, required
        The input's frame for each frame of the output.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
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
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
    type: Any = ...,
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

def slice(
    input: Any,
    anchor: Any = ...,
    shape_input: Any = ...,
    /,
    *,
    device: Any = ...,
    axes: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    end: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    fill_values: float | abc.Sequence[float] | Any | None = ...,
    normalized_anchor: builtins.bool | int | None = ...,
    normalized_shape: builtins.bool | int | None = ...,
    out_of_bounds_policy: Literal[
        "error",
        "trim_to_shape",
        "pad",
        "constant",
        "const",
        "fill",
        "edge",
        "clamp",
        "reflect",
        "reflect_1001",
        "reflect1001",
        "1001",
        "reflect_101",
        "reflect101",
        "101",
        "wrap",
    ]
    | None = ...,
    preserve: builtins.bool | int | None = ...,
    rel_end: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    rel_shape: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    rel_start: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    start: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    output_dtype: Any = ...,
    image_type: Any = ...,
) -> Any:
    """Cuts a window that is given by its corners. By default, W comes before H.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    anchor : input
        Where the window starts on each axis.
    shape_input : input
        The window's extent on each axis.
    axes : int or list of int, constant or per sample, default [1, 0]
        The axes that the coordinates are for; -1 is the last. Or `axis_names`.
    axis_names : str, default WH
        The axes that the coordinates are for, by letter.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type; by default, the input's.
    end : int or list of int, constant or per sample
        The index just past the window on each axis.
    fill_values : float or list of float, default 0.0
        The output's padding: one value, or one a channel; truncated for an integer type.
    normalized_anchor : bool, default True
        Whether an `anchor` input of floats holds shares rather than indices.
    normalized_shape : bool, default True
        Whether a `shape_input` of floats holds shares rather than extents.
    out_of_bounds_policy : 'error' or 'trim_to_shape' or 'pad' or 'constant' or 'const' or
        'fill' or 'edge' or 'clamp' or 'reflect' or 'reflect_1001' or 'reflect1001' or '1001' or
        'reflect_101' or 'reflect101' or '101' or 'wrap', default error
        For a window that does not fit: fail, fill the rest ('pad' or 'constant'), shrink it, or
        continue the sample: abc gives aa|abc for 'edge' and 'clamp', ba|abc for 'reflect' and
        'reflect_1001', cb|abc for 'reflect_101', and bc|abc for 'wrap'.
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def spectrogram(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    center_windows: builtins.bool | int | None = ...,
    layout: Literal["ft", "tf"] | None = ...,
    nfft: int | None = ...,
    power: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    reflect_padding: builtins.bool | int | None = ...,
    window_fn: float | abc.Sequence[float] | Any | None = ...,
    window_length: int | None = ...,
    window_step: int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Gives the spectrum of each window of a signal: `nfft // 2 + 1` frequencies.

    Parameters
    ----------
    input : input
        FLOAT signals with one channel.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    center_windows : bool, default True
        Centre windows on multiples of the step. Otherwise they all lie inside.
    layout : 'ft' or 'tf', default ft
        The order of frequency and time.
    nfft : int
        The transform's size; by default, `window_length`.
    power : int, default 2
        1 gives magnitudes, and 2 their squares.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reflect_padding : bool, default True
        Mirror the signal beyond its ends, not zeros.
    window_fn : float or list of float
        The window's weights; by default Hann's, offset by half a sample.
    window_length : int, default 512
        The samples in a window.
    window_step : int, default 256
        The samples from one window to the next.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def sphere(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    fill_value: float | None = ...,
    interp_type: DALIInterpType | None = ...,
    mask: builtins.bool | int | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Magnifies the middle of images, as if they were stretched over a ball.

    Parameters
    ----------
    input : input (HWC)
        Images.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    fill_value : float, default 0.0
        The value outside the input.
    interp_type : DALIInterpType, default DALIInterpType.INTERP_NN
        INTERP_NN or INTERP_LINEAR.
    mask : bool, constant or per sample, default True
        Where this is false, the image is left as it is.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def squeeze(
    data: Any,
    /,
    *,
    device: Any = ...,
    axes: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Removes axes of extent one.

    Parameters
    ----------
    data : input
        Tensors of any shape.
    axes : int or list of int, constant or per sample
        The axes to remove; -1 is the last.
    axis_names : str
        The same, as letters of the layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def ssd_random_crop(
    images: Any,
    boxes: Any,
    labels: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    num_attempts: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """SSD's random crop. Returns the cropped images, and the boxes and labels that are left.

    An image without boxes is left whole. `random_bbox_crop` is the general form.

    Parameters
    ----------
    images : input (HWC)
        Images.
    boxes : input
        Rows of (left, top, right, bottom), from 0 to 1.
    labels : input
        A row for each box.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    num_attempts : int, default 1
        Windows to try before drawing another threshold.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def stack(
    *inputs: Any,
    device: Any = ...,
    axis: int | None = ...,
    axis_name: str | os.PathLike[str] | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Joins tensors of one shape along a new axis.

    Parameters
    ----------
    inputs : input
        Tensors of one type and rank.
    axis : int, default 0
        The new axis's place in the output; -1 is the last.
    axis_name : str
        Its letter. Without one, the output has no layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def tensor_resize(
    input: Any,
    /,
    *,
    device: Any = ...,
    alignment: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    antialias: builtins.bool | int | None = ...,
    axes: int | abc.Sequence[int] | Any | None = ...,
    axis_names: str | os.PathLike[str] | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    interp_type: DALIInterpType | Batch | Tensor | None = ...,
    mag_filter: DALIInterpType | Batch | Tensor | None = ...,
    max_size: float | abc.Sequence[float] | Any | None = ...,
    min_filter: DALIInterpType | Batch | Tensor | None = ...,
    minibatch_size: int | None = ...,
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = ...,
    preserve: builtins.bool | int | None = ...,
    roi_end: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    roi_relative: builtins.bool | int | None = ...,
    roi_start: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    scales: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    size_rounding: Literal["round", "truncate", "ceil"] | None = ...,
    sizes: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    subpixel_scale: builtins.bool | int | None = ...,
    temp_buffer_hint: int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Resizes up to three neighbouring axes of tensors, whatever their layout.

    Parameters
    ----------
    input : input
        Tensors with at least one axis.
    alignment : float or list of float, constant or per sample, default 0.5
        The point that `subpixel_scale` keeps in place: 0 the start, 1 the end.
    antialias : bool, default True
        Widen the filter when shrinking. Nearest never widens.
    axes : int or list of int
        The axes to work along; -1 is the last. By default, all.
    axis_names : str
        The same, as letters of the layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type: the input's, or FLOAT.
    interp_type : DALIInterpType, constant or per sample, default DALIInterpType.INTERP_LINEAR
        The filter. For a mask, the default is INTERP_NN.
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
    roi_end : float or list of float, constant or per sample
        Where it ends. An end before the start flips.
    roi_relative : bool, default False
        The region is in fractions of the size, not pixels.
    roi_start : float or list of float, constant or per sample
        Where the region begins, on each axis that is resized.
    scales : float or list of float, constant or per sample
        The same, as factors.
    size_rounding : 'round' or 'truncate' or 'ceil', default round
        How an extent becomes whole.
    sizes : float or list of float, constant or per sample
        The new extent of each of `axes`, or of all.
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

def to_decibels(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    cutoff_db: float | None = ...,
    multiplier: float | None = ...,
    preserve: builtins.bool | int | None = ...,
    reference: float | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Computes `multiplier * log10(input / reference)`, but no less than `cutoff_db`.

    Parameters
    ----------
    input : input
        FLOAT tensors.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    cutoff_db : float, default -200.0
        The least result.
    multiplier : float, default 10.0
        10 for powers, and 20 for magnitudes.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reference : float
        By default, each sample's greatest element.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def transpose(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    output_layout: str | os.PathLike[str] | None = ...,
    perm: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    transpose_layout: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Reorders the axes.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    output_layout : str
        The output's layout, whatever the input's.
    perm : int or list of int
        The input's axis for each output axis; by default, reversed.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    transpose_layout : bool, default True
        Reorder the layout's letters too.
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

def warp_affine(
    input: Any,
    matrix_input: Any = ...,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    fill_value: float | None = ...,
    interp_type: DALIInterpType | None = ...,
    inverse_map: builtins.bool | int | None = ...,
    matrix: Any = ...,
    preserve: builtins.bool | int | None = ...,
    size: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    output_dtype: Any = ...,
) -> Any:
    """Applies an affine transform to images, frames or volumes.

    The matrix is 2 by 3 for (x, y), or 3 by 4 for (x, y, z). Coordinates are in pixels, from
    the
    outer corner of the first one.

    Parameters
    ----------
    input : input (HWC, FHWC, DHWC, FDHWC)
        Images, frames or volumes.
    matrix_input : input
        In place of `matrix`. It is read on the host, which waits for it if it is on a GPU.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type; by default the input's.
    fill_value : float
        The value outside the input. Without one, edge pixels are repeated.
    interp_type : DALIInterpType, default DALIInterpType.INTERP_LINEAR
        INTERP_NN or INTERP_LINEAR. For a mask, the default is INTERP_NN.
    inverse_map : bool, default True
        The matrix maps the output to the input. If False, it maps the other way.
    matrix : float, list or matrix, constant or per sample or per frame
        The matrix, or its rows one after another.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    size : float or list of float, constant or per sample
        The output's (H, W) or (D, H, W), rounded.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def water(
    input: Any,
    /,
    *,
    device: Any = ...,
    ampl_x: float | None = ...,
    ampl_y: float | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    fill_value: float | None = ...,
    freq_x: float | None = ...,
    freq_y: float | None = ...,
    interp_type: DALIInterpType | None = ...,
    mask: builtins.bool | int | Batch | Tensor | None = ...,
    phase_x: float | None = ...,
    phase_y: float | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Ripples images: each row slides along a sine wave, and each column along a cosine wave.

    Parameters
    ----------
    input : input (HWC)
        Images.
    ampl_x : float, default 10.0
        How far rows slide, in pixels.
    ampl_y : float, default 10.0
        How far columns slide, in pixels.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    fill_value : float, default 0.0
        The value outside the input.
    freq_x : float, default 0.04908738521234052
        Radians from one row to the next.
    freq_y : float, default 0.04908738521234052
        Radians from one column to the next.
    interp_type : DALIInterpType, default DALIInterpType.INTERP_NN
        INTERP_NN or INTERP_LINEAR.
    mask : bool, constant or per sample, default True
        Where this is false, the image is left as it is.
    phase_x : float, default 0.0
        Radians at the first row.
    phase_y : float, default 0.0
        Radians at the first column.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def zeros(
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    layout: str | os.PathLike[str] | None = ...,
    preserve: builtins.bool | int | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Gives zeros; by default, a scalar.

    Parameters
    ----------
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.INT32
        The output's type.
    layout : str, default
        The output's layout.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    shape : int or list of int, constant or per sample
        The output's shape.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def zeros_like(
    data_like: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Gives zeros in the form of another batch, which is not computed for this.

    Parameters
    ----------
    data_like : input
        Gives the output its shape, type and layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type; by default, the input's.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """
