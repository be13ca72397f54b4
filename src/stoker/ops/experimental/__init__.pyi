# Made by `make stubs`. Do not edit.

import builtins
import os
from collections import abc
from typing import Any, Literal

from stoker._core.enums import DALIDataType, DALIImageType, DALIInterpType
from stoker._graph.nodes import DataNode
from stoker.ops._classes import OperatorObject
from stoker.ops.experimental import decoders as decoders
from stoker.ops.experimental import inputs as inputs
from stoker.ops.experimental import readers as readers

class AudioResample(OperatorObject):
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
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        antialias: builtins.bool | int | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        in_rate: float | DataNode | None = ...,
        out_length: int | DataNode | None = ...,
        out_rate: float | DataNode | None = ...,
        preserve: builtins.bool | int | None = ...,
        quality: float | None = ...,
        scale: float | DataNode | None = ...,
    ) -> None: ...

class Debayer(OperatorObject):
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
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        algorithm: Literal["bilinear_ocv", "edgeaware_ocv", "vng_ocv", "gray_ocv", "default_npp"]
        | None = ...,
        blue_position: int | abc.Sequence[int] | Any | DataNode | None,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class Dilate(OperatorObject):
    """Gives each channel of each pixel the greatest value in a box around it.

    Parameters
    ----------
    input : input (HW, HWC, FHWC, CHW, FCHW, FHW)
        Images or frames, of up to 16 bits or of float32.
    anchor : int or list of int, constant or per sample or per frame, default [-1, -1]
        The box's column and row that lie on the pixel; -1 is the middle.
    border_mode : 'constant' or 'replicate' or 'reflect' or 'reflect_101' or 'wrap', default
        constant
        What comes before `abcd`: nothing that counts for constant, `aa` for replicate, `ba` for
        reflect, `cb` for reflect_101, and `cd` for wrap.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    iterations : int, default 1
        Grow the box to what so many applications in turn would cover.
    mask_size : int or list of int, constant or per sample or per frame, default [3, 3]
        The box's width and height, or one for both.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        anchor: int | abc.Sequence[int] | Any | DataNode | None = ...,
        border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"]
        | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        iterations: int | None = ...,
        mask_size: int | abc.Sequence[int] | Any | DataNode | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class Equalize(OperatorObject):
    """Spreads the levels of each channel of each frame evenly, as OpenCV's `equalizeHist` does.

    Parameters
    ----------
    input : input (HW, HWC, CHW, FHW, FHWC, FCHW)
        Images or frames of uint8.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class Erode(OperatorObject):
    """Gives each channel of each pixel the least value in a box around it.

    Parameters
    ----------
    input : input (HW, HWC, FHWC, CHW, FCHW, FHW)
        Images or frames, of up to 16 bits or of float32.
    anchor : int or list of int, constant or per sample or per frame, default [-1, -1]
        The box's column and row that lie on the pixel; -1 is the middle.
    border_mode : 'constant' or 'replicate' or 'reflect' or 'reflect_101' or 'wrap', default
        constant
        What comes before `abcd`: nothing that counts for constant, `aa` for replicate, `ba` for
        reflect, `cb` for reflect_101, and `cd` for wrap.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    iterations : int, default 1
        Grow the box to what so many applications in turn would cover.
    mask_size : int or list of int, constant or per sample or per frame, default [3, 3]
        The box's width and height, or one for both.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        anchor: int | abc.Sequence[int] | Any | DataNode | None = ...,
        border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"]
        | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        iterations: int | None = ...,
        mask_size: int | abc.Sequence[int] | Any | DataNode | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class Filter(OperatorObject):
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
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        anchor: int | abc.Sequence[int] | Any | DataNode | None = ...,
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
        dtype: DALIDataType | None = ...,
        mode: Literal["same", "valid"] | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class Inflate(OperatorObject):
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
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        algorithm: Literal["LZ4", "lz4"] | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        check_output_size: builtins.bool | int | None = ...,
        chunk_offsets: int | abc.Sequence[int] | Any | DataNode | None = ...,
        chunk_sizes: int | abc.Sequence[int] | Any | DataNode | None = ...,
        dtype: DALIDataType | None = ...,
        layout: str | os.PathLike[str] | None = ...,
        preserve: builtins.bool | int | None = ...,
        sequence_axis_name: str | os.PathLike[str] | None = ...,
        shape: int | abc.Sequence[int] | Any | DataNode | None,
    ) -> None: ...

class MedianBlur(OperatorObject):
    """Gives each channel of each pixel the median of a box around it, repeating the edges.

    Parameters
    ----------
    input : input (HW, HWC, FHWC, CHW, FCHW, FHW)
        Images or frames, of up to 16 bits or of float32.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    window_size : int or list of int, constant or per sample, default [3, 3]
        The box's width and height, or one for both: odd, to 127.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        preserve: builtins.bool | int | None = ...,
        window_size: int | abc.Sequence[int] | Any | DataNode | None = ...,
    ) -> None: ...

class NumbaFunction(OperatorObject):
    """Runs a function that Numba compiles: on the pool without the GIL, or as a CUDA kernel.

    Nothing checks its indices unless STOKER_CHECK_BOUNDS is 1. It must write every element of
    its
    outputs, which have no layout, and must leave its inputs as they are.

    Parameters
    ----------
    input : input
        One or more batches.
    batch_processing : bool, default False
        Call `run_fn` once for the batch, with sequences of samples.
    blocks : int or list of int
        On a GPU, the three extents of each launch's grid.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    in_types : DALIDataType or list of DALIDataType, required
        The type that each input must have.
    ins_ndim : int or list of int, required
        The rank that each input must have.
    out_types : DALIDataType or list of DALIDataType, required
        The type of each output.
    outs_ndim : int or list of int, required
        The rank of each output.
    preserve : bool, default True
        Has no effect. The operator runs even if nothing uses its outputs.
    run_fn : a callable, required
        Takes an array for each output, and then for each input.
    setup_fn : a callable
        `setup_fn(outs, ins)` sets `outs[output][sample][axis]` from the inputs' shapes. Without
        it, an output has the shape of the input with its number, or else of the first.
    threads_per_block : int or list of int
        On a GPU, the three extents of a block.
    """
    def __init__(
        self,
        run_fn: Any,
        out_types: DALIDataType | abc.Sequence[DALIDataType] | Any | None,
        in_types: DALIDataType | abc.Sequence[DALIDataType] | Any | None,
        outs_ndim: int | abc.Sequence[int] | Any | None,
        ins_ndim: int | abc.Sequence[int] | Any | None,
        setup_fn: Any = ...,
        device: Any = ...,
        batch_processing: builtins.bool | int | None = ...,
        blocks: int | abc.Sequence[int] | Any | None = ...,
        threads_per_block: int | abc.Sequence[int] | Any | None = ...,
        *,
        name: Any = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class PeekImageShape(OperatorObject):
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
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        adjust_orientation: builtins.bool | int | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        image_type: DALIImageType | None = ...,
        pages: Literal["first", "all"] | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class Remap(OperatorObject):
    """Takes each output pixel from a listed point of the input. What lies outside is zero.

    Parameters
    ----------
    input : input (HWC, FHWC)
        Images or frames.
    mapx : input
        Each output pixel's x, as (H, W) or (H, W, 1); or those for each frame.
    mapy : input
        Each output pixel's y, in the same shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    interp : DALIInterpType, default DALIInterpType.INTERP_LINEAR
        INTERP_NN, INTERP_LINEAR or INTERP_CUBIC. For a mask, the default is INTERP_NN.
    pixel_origin : 'corner' or 'center', default corner
        The point of the first pixel that is (0, 0). OpenCV uses its centre.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        interp: DALIInterpType | None = ...,
        pixel_origin: Literal["corner", "center"] | None = ...,
        preserve: builtins.bool | int | None = ...,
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
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        antialias: builtins.bool | int | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        interp_type: DALIInterpType | DataNode | None = ...,
        like: Any = ...,
        mag_filter: DALIInterpType | DataNode | None = ...,
        max_size: float | abc.Sequence[float] | Any | None = ...,
        min_filter: DALIInterpType | DataNode | None = ...,
        minibatch_size: int | None = ...,
        mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = ...,
        preserve: builtins.bool | int | None = ...,
        resize_longer: float | DataNode | None = ...,
        resize_shorter: float | DataNode | None = ...,
        resize_x: float | DataNode | None = ...,
        resize_y: float | DataNode | None = ...,
        resize_z: float | DataNode | None = ...,
        roi_end: float | abc.Sequence[float] | Any | DataNode | None = ...,
        roi_relative: builtins.bool | int | None = ...,
        roi_start: float | abc.Sequence[float] | Any | DataNode | None = ...,
        save_attrs: builtins.bool | int | None = ...,
        size: float | abc.Sequence[float] | Any | DataNode | None = ...,
        subpixel_scale: builtins.bool | int | None = ...,
        temp_buffer_hint: int | None = ...,
    ) -> None: ...

class TensorResize(OperatorObject):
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
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        alignment: float | abc.Sequence[float] | Any | DataNode | None = ...,
        antialias: builtins.bool | int | None = ...,
        axes: int | abc.Sequence[int] | Any | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        interp_type: DALIInterpType | DataNode | None = ...,
        mag_filter: DALIInterpType | DataNode | None = ...,
        max_size: float | abc.Sequence[float] | Any | None = ...,
        min_filter: DALIInterpType | DataNode | None = ...,
        minibatch_size: int | None = ...,
        mode: Literal["default", "stretch", "not_larger", "not_smaller"] | None = ...,
        preserve: builtins.bool | int | None = ...,
        roi_end: float | abc.Sequence[float] | Any | DataNode | None = ...,
        roi_relative: builtins.bool | int | None = ...,
        roi_start: float | abc.Sequence[float] | Any | DataNode | None = ...,
        scales: float | abc.Sequence[float] | Any | DataNode | None = ...,
        size_rounding: Literal["round", "truncate", "ceil"] | None = ...,
        sizes: float | abc.Sequence[float] | Any | DataNode | None = ...,
        subpixel_scale: builtins.bool | int | None = ...,
        temp_buffer_hint: int | None = ...,
    ) -> None: ...

class WarpPerspective(OperatorObject):
    """Applies a perspective transform, a 3 by 3 matrix for (x, y, 1), to images or frames.

    Parameters
    ----------
    input : input (HW, HWC, FHWC, CHW, FCHW)
        Images or frames.
    matrix_input : input
        In place of `matrix`. It is read on the host, which waits for it if it is on a GPU.
    border_mode : 'constant' or 'replicate' or 'reflect' or 'reflect_101' or 'wrap', default
        constant
        What lies outside the input. 'reflect' repeats the edge pixel and 'reflect_101' does
        not.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    fill_value : float or list of float, default [0.0]
        A constant border: one value, or one a channel.
    interp_type : DALIInterpType, default DALIInterpType.INTERP_LINEAR
        INTERP_NN, INTERP_LINEAR or INTERP_CUBIC. For a mask, the default is INTERP_NN.
    inverse_map : bool, default True
        The matrix maps the output to the input. If False, it maps the other way.
    matrix : float, list or matrix, constant or per sample or per frame
        The matrix, or its rows one after another.
    pixel_origin : 'corner' or 'center', default corner
        The point of the first pixel that is (0, 0). OpenCV uses its centre.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    size : float or list of float, constant or per sample
        The output's (H, W), rounded; by default the input's.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        border_mode: Literal["constant", "replicate", "reflect", "reflect_101", "wrap"]
        | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        fill_value: float | abc.Sequence[float] | Any | None = ...,
        interp_type: DALIInterpType | None = ...,
        inverse_map: builtins.bool | int | None = ...,
        matrix: Any = ...,
        pixel_origin: Literal["corner", "center"] | None = ...,
        preserve: builtins.bool | int | None = ...,
        size: float | abc.Sequence[float] | Any | DataNode | None = ...,
    ) -> None: ...
