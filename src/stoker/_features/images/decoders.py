"""The image and mask decoders."""

import math
from typing import Any, ClassVar

import numpy as np

from stoker._compute.compose.plan import DRAW_WINDOWS_KERNEL
from stoker._compute.copy.plan import Upload
from stoker._compute.files.plan import READ_FILE_KERNEL, ReadFiles
from stoker._compute.provenance import annotated_sizes
from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALI_TYPES, DALIDataType, DALIImageType
from stoker._core.errors import require
from stoker._core.kernel import Kernel
from stoker._core.operator import Operator
from stoker._core.plan import Window
from stoker._core.schema import Input, Needs, no_effect, option
from stoker._device.driver import NoGpuError
from stoker._device.gpu import Gpu
from stoker._features.images import formats
from stoker._features.images.kernels import (
    DECODE_JPEG_KERNEL,
    NO_CODEC,
    OTHER_FILE,
    READ_HEADER_KERNEL,
)
from stoker._features.images.plans import (
    Decode,
    DecodeMask,
    DecoderCache,
    ReadHeaders,
    read_headers,
    reduced,
)
from stoker._features.images.sharing import EngineUse, engine_use, share_of
from stoker._io import limits
from stoker._operators.checks import require_encoded
from stoker._operators.geometry.windows import (
    SLICE_INPUTS,
    FixedWindow,
    RandomWindow,
    SliceWindow,
    require_inside,
)

FIRST_SIDEWAYS = 5  # of EXIF's orientations

_ENCODED = Input("input", "Encoded files, each a vector of bytes.", needs=Needs.NOTHING)
_SHAPE_TYPES = tuple(
    map(np.dtype, (np.int32, np.uint32, np.int64, np.uint64, np.float32, np.float64))
)
_MASK_TYPES = (*formats.OUTPUT_TYPES, np.dtype(np.int64), np.dtype(np.uint64))
_OF_DALIS_CACHE = "It tunes DALI's cache of decoded images, which works differently."
_GPU_COLOURS = DALIImageType.RGB, DALIImageType.BGR, DALIImageType.GRAY

_LIMIT_VARIABLE = limits.IMAGE_PIXELS.variable
_CHANNELS_IN_A_PIXEL = 4
_SLOT_BYTES = 512, 2048  # of each cache, for a slot: less than a small file's entry takes


def upright_sizes(stored: Array, orientations: Array) -> Array:
    """Each stored (H, W) after the image is turned."""
    return np.where(orientations[:, None] >= FIRST_SIDEWAYS, stored[:, ::-1], stored)


def as_annotated(stored: Array, orientations: Array, annotated: Array) -> Array:
    """The orientations, with 1 where only the stored (H, W) agrees with the annotations.

    `annotated` has the rows of `AnnotatedSources`. An image that agrees neither way is bad.
    """
    sizes, is_relative = annotated[:, :2], annotated[:, 2] != 0
    upright = upright_sizes(stored, orientations)
    upright_fit, stored_fit = (_fit(own, sizes, is_relative) for own in (upright, stored))
    is_unknown = (sizes == 0).any(axis=1)
    require(
        (upright_fit > 0) | (stored_fit > 0) | is_unknown,
        lambda i: (
            f"it has {upright[i, 1]} × {upright[i, 0]} pixels, but was annotated as "
            f"{sizes[i, 1]} × {sizes[i, 0]}, so its boxes or its mask would not lie on it; if "
            "that is intended, give the reader `check_sizes=False`"
        ),
    )
    return np.where((stored_fit > upright_fit) & ~is_unknown, 1, orientations)


def _fit(own: Array, sizes: Array, is_relative: Array) -> Array:
    """2 for the same size, 1 for the same aspect ratio where that is enough, and otherwise 0."""
    skew = np.abs(own[:, 0] * sizes[:, 1] - own[:, 1] * sizes[:, 0])
    is_similar = skew <= np.maximum(own, sizes).max(axis=1)  # to within a pixel of the smaller
    return np.where((own == sizes).all(axis=1), 2, is_similar & is_relative)


def _colours(value: Any) -> Array:
    colours = np.array(
        [argtypes.list_of(argtypes.between(0, 255)).parse(colour) for colour in value]
    )
    if colours.shape[1:] != (3,) or len(np.unique(colours, axis=0)) < len(colours):
        raise ValueError("must be colours of three values, with none twice")
    return colours


class _ImageReader(Operator):
    inputs: ClassVar[tuple[Input, ...]] = (_ENCODED,)
    keeps_files = False  # in memory from when their headers are read, even in a group

    adjust_orientation = option(
        argtypes.BOOL,
        True,
        "Turn each image upright, as its EXIF says, unless it was annotated as it is stored.",
    )
    pages = option(
        argtypes.one_of("first", "all"),
        None,
        "Of a TIFF with several pages, take the first, or all as channels. Where the file decides "
        "the channels, such a TIFF is refused without it. DALI lacks this argument.",
    )

    def require_channels_for_pages(self, colours: DALIImageType) -> None:
        if self.pages == "all" and colours is not DALIImageType.ANY_DATA:
            raise ValueError(f"`pages='all'` needs ANY_DATA, not {colours.name}")

    def read_headers(
        self, encoded: Value, colours: DALIImageType, is_mask: bool = False
    ) -> tuple[Array, Array, Array]:
        """Each image's decoded shape, how it is to be turned, and its `HEADER`."""
        require_encoded(encoded)
        pages = self.pages if colours is DALIImageType.ANY_DATA else "first"
        if self.iteration.is_group and isinstance(encoded, ReadFiles) and not self.keeps_files:
            encoded = encoded.glimpse(READ_HEADER_KERNEL)
        plan = ReadHeaders(encoded, pages, is_mask)
        shapes, orientations, headers = read_headers(plan, self.iteration)
        self.check_sizes(shapes, np.maximum.reduce(shapes.T.copy(), 1).tolist())
        last_orientation = np.maximum.reduce(orientations)
        if not self.adjust_orientation:
            orientations = np.ones_like(orientations)
        if (annotated := annotated_sizes(encoded.sources)) is not None:
            orientations = as_annotated(shapes[:, :2], orientations, annotated)
        if last_orientation >= FIRST_SIDEWAYS:
            shapes[:, :2] = upright_sizes(shapes[:, :2], orientations)
        if channels := formats.output_channels(colours):
            shapes[:, 2] = channels
        return shapes, orientations, headers

    def check_sizes(self, shapes: Array, largest: list[int]) -> None:
        """May refuse images by their stored shapes; `largest` is the maximum on each axis."""


class _Limited(_ImageReader):
    """An operator that makes room for the pixels, and so has a limit on them."""

    max_pixels = option(
        argtypes.at_least(1),
        None,
        "Refuse a larger image from its header; each four channels count as a pixel. The default "
        f"is the environment variable {_LIMIT_VARIABLE}, or else 2**28. DALI lacks this argument.",
    )

    def validate(self) -> None:
        super().validate()
        self._limit = limits.IMAGE_PIXELS.value(self.max_pixels)

    def check_sizes(self, shapes: Array, largest: list[int]) -> None:
        if math.prod(largest) <= self._limit:
            return
        heights, widths, channels = shapes.T
        shares = (channels + (_CHANNELS_IN_A_PIXEL - 1)) // _CHANNELS_IN_A_PIXEL
        require(
            heights * widths <= self._limit // shares,
            lambda i: (
                f"its header states {widths[i]} × {heights[i]} pixels"
                + (f" of {channels[i]} channels" if shares[i] > 1 else "")
                + f", which is over the limit of {self._limit} pixels; to allow it, set "
                f"`max_pixels` or the environment variable {_LIMIT_VARIABLE} to "
                f"{int(heights[i] * widths[i]) * int(shares[i])} or more"
            ),
        )


class _Decoder(_Limited):
    devices = ("cpu", "mixed")
    gpu: Gpu | None = None  # set by the engine, if this decoder is placed there

    output_type = option(
        argtypes.IMAGE_TYPE,
        DALIImageType.RGB,
        "The output's colour space. ANY_DATA keeps the file's channels; the others drop alpha.",
    )
    dtype = option(
        argtypes.ELEMENT_TYPE,
        DALIDataType.UINT8,
        "The output's type. White becomes its largest value, or 1 for FLOAT. "
        "Without it, a deeper image is refused if 8 bits would blank or clip it, and always "
        "under ANY_DATA.",
    )
    accept_damage = option(
        argtypes.BOOL,
        False,
        "Decode a JPEG whose data is damaged, with wrong pixels, as DALI does. DALI lacks this "
        "argument.",
    )
    reduce_to = option(
        argtypes.list_of(argtypes.at_least(1)),
        None,
        "A height and width, or one number for both. Each JPEG is decoded at a half, a quarter or "
        "an eighth of its size if the result is still at least that large. This is faster, and "
        "lossy. DALI lacks this argument.",
    )
    cache_size = option(
        argtypes.at_least(0),
        0,
        "Megabytes in which to remember offsets in baseline JPEGs, so later epochs jump to the "
        "crop. A file like ImageNet's takes about 1 KB. No pixel changes.",
    )
    pixel_cache_size = option(
        argtypes.at_least(0),
        0,
        "Megabytes in which to keep whole decoded images, so later epochs only cut their windows. "
        "No pixel changes. DALI lacks this argument.",
    )

    cache_type = no_effect(argtypes.TEXT, "", _OF_DALIS_CACHE)
    cache_threshold = no_effect(argtypes.INT, 0, _OF_DALIS_CACHE)
    cache_batch_copy = no_effect(argtypes.BOOL, True, _OF_DALIS_CACHE)
    cache_debug = no_effect(argtypes.BOOL, False, _OF_DALIS_CACHE)
    use_fast_idct = no_effect(argtypes.BOOL, False, "The exact transform is always used.")
    affine = no_effect(argtypes.BOOL, True, "Threads are never pinned to cores.")
    hw_decoder_load = option(
        argtypes.SHARE,
        0.65,
        "With device='mixed', the share of the samples that is offered to the GPU's JPEG engine. "
        "The rest is decoded on the host.",
    )
    hybrid_huffman_threshold = no_effect(
        argtypes.at_least(0), 1_000_000, "Only the GPU's JPEG engine decodes, never its cores."
    )
    jpeg_fancy_upsampling = option(
        argtypes.BOOL,
        False,
        "Ask nvJPEG to interpolate chroma, as the host's decoder always does.",
    )
    device_memory_padding = no_effect(argtypes.INT, 16 << 20)
    device_memory_padding_jpeg2k = no_effect(argtypes.INT, 0)
    host_memory_padding = no_effect(argtypes.INT, 8 << 20)
    host_memory_padding_jpeg2k = no_effect(argtypes.INT, 0)
    preallocate_height_hint = no_effect(argtypes.INT, 0)
    preallocate_width_hint = no_effect(argtypes.INT, 0)

    kernels: ClassVar[tuple[Kernel, ...]] = DECODE_JPEG_KERNEL, READ_HEADER_KERNEL, READ_FILE_KERNEL
    decodes = True

    def validate(self) -> None:
        super().validate()
        _require_type(self.dtype, formats.OUTPUT_TYPES)
        if self.reduce_to is not None and len(self.reduce_to) not in (1, 2):
            raise ValueError(f"`reduce_to` must have one or two numbers, got {self.reduce_to}")
        self.forbid_together("reduce_to", "pixel_cache_size")
        self.require_channels_for_pages(self.output_type)
        self._choices = formats.DecodeOptions(
            "dtype" in self.given, self.accept_damage, self.pages == "all"
        )

    def prepare(self, max_batch_size: int) -> None:
        self._seek_cache, self._pixel_cache = (
            DecoderCache(size << 20, slot) if size else None
            for size, slot in zip(
                (self.cache_size, self.pixel_cache_size), _SLOT_BYTES, strict=True
            )
        )
        self._engine: EngineUse | None = None
        if self.gpu is None:
            return
        self._engine = EngineUse(0, False, "the engine writes only UINT8 in RGB, BGR or GRAY")
        try:
            if self.dtype == np.uint8 and self.output_type in _GPU_COLOURS:
                self._engine = engine_use(
                    self.gpu, self.hw_decoder_load, self.jpeg_fancy_upsampling
                )
        except NoGpuError as problem:  # after which the operator runs, unless a GPU is required
            self._engine = EngineUse(0, False, str(problem))
            raise
        self.keeps_files = self._engine.why_unused is None

    def plan(self, encoded: Value, *window_inputs: HostBatch) -> Value:
        shapes, orientations, headers = self.read_headers(encoded, self.output_type)
        file_kinds, codecs = headers["kind"], headers["codec"]
        (start, extent), sizes = Window.whole(shapes), shapes[:, :2].copy()
        if region := self.region(sizes, *window_inputs):
            start[:, :2], extent[:, :2] = region
        halvings = None
        if self.reduce_to is not None:
            region, is_jpeg = Window(start[:, :2], extent[:, :2]), file_kinds != OTHER_FILE
            region, halvings = reduced(region, sizes, orientations, self.reduce_to, is_jpeg)
            start[:, :2], extent[:, :2] = region
        plan = Decode(
            encoded, Window(start, extent), orientations, codecs, self.output_type, self.dtype
        )
        plan.halvings, plan.seek_cache, plan.choices = halvings, self._seek_cache, self._choices
        plan.pixel_cache, plan.whole_sizes = self._pixel_cache, sizes
        if self.device == "cpu":
            return plan
        if self._engine is not None:
            keys = self.iteration.indices
            plan.gpu_share = share_of(self._engine, keys, file_kinds, orientations, halvings)
        return Upload(plan)

    def region(self, sizes: Array, *window_inputs: HostBatch) -> Window | None:
        """Returns a window on H and W for images of the given sizes; None for whole images."""
        return None


class Image(_Decoder, name="decoders.image"):
    """Decodes images to HWC.

    The formats, recognised by content, are JPEG, PNG, TIFF, JPEG 2000, BMP, PNM, WebP, GIF and
    AVIF. Of an animation, the first frame is taken. For ids, use `decoders.mask`.
    """


class ImageCrop(_Decoder, FixedWindow, name="decoders.image_crop"):
    """Decodes a window of a given size from each image, as `decoders.image` and `crop` would."""

    def region(self, sizes: Array, *window_inputs: HostBatch) -> Window | None:
        if window := self.window(sizes, "HW"):
            require_inside(window, sizes)
        return window


class ImageRandomCrop(_Decoder, RandomWindow, name="decoders.image_random_crop"):
    """Decodes a window of random area, aspect ratio and position from each image."""

    kernels = *_Decoder.kernels, DRAW_WINDOWS_KERNEL

    def region(self, sizes: Array, *window_inputs: HostBatch) -> Window:
        return self.random_window(sizes)


class ImageSlice(_Decoder, SliceWindow, name="decoders.image_slice"):
    """Decodes a window of each image, given by its corners. W comes before H by default.

    Give the window as two more inputs, or by naming at most one of `start` and `rel_start` and at
    most one of `end`, `rel_end`, `shape` and `rel_shape`. The axes are H and W alone.
    """

    inputs = (_ENCODED, *SLICE_INPUTS)

    def region(self, sizes: Array, *window_inputs: HostBatch) -> Window:
        window = self.window(sizes, "HW", *window_inputs)
        require_inside(window, sizes)
        return window


class Mask(_Limited, name="decoders.mask"):
    """Decodes the ids that a segmentation mask stores, unscaled, to HWC with one channel.

    A palette's indices are the ids. Operators that resize or warp the result take the nearest id,
    unless a filter is named. DALI lacks this operator.
    """

    devices = ("cpu", "mixed")

    dtype = option(
        argtypes.ELEMENT_TYPE,
        DALIDataType.INT32,
        "The output's type: an integer type or FLOAT. An id that does not fit is an error.",
    )
    palette = option(
        argtypes.ArgType("list of (red, green, blue)", _colours, unparse=np.ndarray.tolist),
        None,
        "For masks that are painted in colours: the colour of each id, from 0 on.",
    )
    accept_lossy = option(
        argtypes.BOOL,
        False,
        "Take the values of a lossy file, such as a JPEG, which blurs the ids.",
    )

    def validate(self) -> None:
        super().validate()
        _require_type(self.dtype, _MASK_TYPES)

    def plan(self, encoded: Value) -> Value:
        shapes, orientations, headers = self.read_headers(encoded, DALIImageType.ANY_DATA, True)
        shapes[headers["codec"] != NO_CODEC, 2] = 1  # the kernel counts a file's colours
        options = formats.MaskOptions(self.dtype, self.palette, self.accept_lossy)
        plan = DecodeMask(encoded, shapes, orientations, options, self.pages == "all")
        return plan if self.device == "cpu" else Upload(plan)


class PeekImageShape(_ImageReader, name="peek_image_shape"):
    """Returns the height, width and channels that each image would decode to, from its header."""

    devices = ("cpu",)

    image_type = option(argtypes.IMAGE_TYPE, DALIImageType.RGB, "The decoder's `output_type`.")
    dtype = option(argtypes.ELEMENT_TYPE, DALIDataType.INT64, "The output's type.")

    def validate(self) -> None:
        super().validate()
        _require_type(self.dtype, _SHAPE_TYPES)
        self.require_channels_for_pages(self.image_type)

    def plan(self, encoded: Value) -> HostBatch:
        shapes, _, _ = self.read_headers(encoded, self.image_type)
        return HostBatch.of_array(shapes.astype(self.dtype), sources=encoded.sources)


def _require_type(dtype: DType, allowed: tuple[DType, ...]) -> None:
    if dtype not in allowed:
        names = ", ".join(DALI_TYPES[other].name for other in allowed)
        raise ValueError(f"`dtype` must be one of {names}, got {DALI_TYPES[dtype].name}")
