"""Reading image headers and decoding. Native code goes first; libraries take the rest."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from stoker._compute.provenance import MaskSources
from stoker._core.arrays import Array, DType, address_of, repeated, view_memory
from stoker._core.batch import Value
from stoker._core.enums import DALIImageType
from stoker._core.kernel import Kernel, fill, table_of
from stoker._core.operator import Iteration
from stoker._core.plan import Allocate, GpuPart, KernelStep, Plan, Window
from stoker._device.gpu import Gpu
from stoker._features.images import formats
from stoker._features.images.kernels import (
    CACHE,
    CACHE_SLOT,
    CONVERT_ROW_KERNEL,
    DECODE,
    DECODE_CACHED_KERNEL,
    DECODE_IMAGE_KERNEL,
    DECODE_JPEG_KERNEL,
    DECODE_MASK_KERNEL,
    DECODE_PNG_KERNEL,
    DECODE_WEBP_KERNEL,
    HEADER,
    IMAGE_ENTRY,
    JPEG,
    NO_CODEC,
    OTHER_FILE,
    PNG,
    PROGRESSIVE_JPEG,
    READ_HEADER_KERNEL,
    READ_SCANS_KERNEL,
    REDUCE_ROW_KERNEL,
    WEBP,
)
from stoker._features.images.sharing import GpuShare, JpegPart
from stoker._jit.loading import load, prepare
from stoker._jit.records import TYPE_CODES

_DECODERS = {
    JPEG: DECODE_JPEG_KERNEL,
    PROGRESSIVE_JPEG: DECODE_JPEG_KERNEL,
    PNG: DECODE_PNG_KERNEL,
    WEBP: DECODE_WEBP_KERNEL,
}


class ReadHeaders(Plan):
    """The fields of `HEADER` for each encoded image.

    `pages` is "first", "all" to count them among the channels, or None to refuse more than one.
    With `is_mask`, each page counts as one channel.
    """

    dtype = np.dtype(np.int64)
    layout = ""

    def __init__(self, encoded: Value, pages: str | None = "first", is_mask: bool = False) -> None:
        self.inputs, self._pages, self._is_mask = (encoded,), pages, is_mask
        self.sources = encoded.sources
        self.shapes = repeated(np.array([HEADER.itemsize // 8], np.int64), len(encoded))
        self.sizes = self.shapes[:, 0] * self.dtype.itemsize

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        return KernelStep(READ_HEADER_KERNEL, fallback=self._read)

    def _read(self, sample: int, operands: Sequence[Array]) -> None:
        target, encoded = operands
        header = formats.read_header(encoded)
        if header.pages > 1 and self._pages is None:
            raise ValueError(
                f"it has {header.pages} pages; pass `pages='all'` to get them as channels, or "
                "`pages='first'`"
            )
        channels = 1 if self._is_mask else header.channels
        channels *= header.pages if self._pages == "all" else 1
        fields = fill(
            target.view(HEADER), height=header.height, width=header.width, kind=OTHER_FILE
        )
        fill(fields, channels=channels, orientation=header.orientation, codec=NO_CODEC)


def read_headers(plan: ReadHeaders, iteration: Iteration) -> tuple[Array, Array, Array]:
    """Runs the plan, and returns each image's stored HWC shape, orientation and `HEADER`."""
    headers = iteration.compute(plan).array().view(HEADER)[:, 0]
    shapes = np.array([headers["height"], headers["width"], headers["channels"]]).T.copy()
    return shapes, headers["orientation"], headers


class DecoderCache:
    """The memory for `kernels/caching.py`. The system provides its pages on first use."""

    def __init__(self, size: int, bytes_for_a_slot: int) -> None:
        self._slots = np.zeros(size // bytes_for_a_slot, CACHE_SLOT)
        self._words = np.zeros((size - self._slots.nbytes) // 8, np.int64)
        self._head = table_of(
            CACHE,
            1,
            slots=address_of(self._slots),
            slot_count=len(self._slots),
            words=address_of(self._words),
            capacity=len(self._words),
        )
        self.address = address_of(self._head)

    @property
    def bytes_used(self) -> int:
        words = min(int(self._head["used"][0]), len(self._words))
        return 8 * words + self._slots.itemsize * int(np.count_nonzero(self._slots["end"]))


class Decode(Plan):
    """A window of each image, in HWC. The window has all channels and lies within the image.

    Its coordinates are those of the image after it is turned by `orientations`, EXIF's 1 to 8,
    and after its size is halved as often as `halvings` says.
    """

    layout = "HWC"
    gpu_share: GpuShare | None = None  # takes effect only right before an upload
    skipped: Array | None = None  # samples that are left to another decoder
    halvings: Array | None = None
    seek_cache: DecoderCache | None = None
    pixel_cache: DecoderCache | None = None
    whole_sizes: Array  # with a `pixel_cache`: each upright image's (H, W)
    choices = formats.DecodeOptions()

    def __init__(
        self,
        encoded: Value,
        window: Window,
        orientations: Array,
        codecs: Array,
        colours: DALIImageType,
        dtype: DType,
    ) -> None:
        self.inputs = (encoded,)
        self.sources = encoded.sources
        self.start, self.shapes = window
        self.orientations, self.codecs = orientations, codecs
        self.colours = colours
        self.dtype = dtype

    def cropped(self, window: Window) -> "Decode | None":
        if (window.extent[:, 2] != self.shapes[:, 2]).any():
            return None
        return self.replace(start=self.start + window.start, shapes=window.extent)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        table = _table(self)
        table["colours"] = self.colours.value
        if self.seek_cache is not None:
            table["seek_cache"] = self.seek_cache.address
        if self.pixel_cache is not None:
            heights, widths = self.whole_sizes.T
            fill(
                table,
                pixel_cache=self.pixel_cache.address,
                whole_height=heights,
                whole_width=widths,
            )
        if self.halvings is not None:
            fill(table, halvings=self.halvings, reducer=load(REDUCE_ROW_KERNEL).address)
        if self.skipped is not None:
            table["is_skipped"] = self.skipped
        fallback = partial(self._decode_with_library, table)
        return KernelStep(self._link(table), table, fallback, (self.seek_cache, self.pixel_cache))

    def _link(self, table: Array) -> Kernel:
        """Returns the step's kernel, and gives the rows the addresses of the others they need."""
        codecs = np.flatnonzero(np.bincount(self.codecs)).tolist()
        is_plain = self.dtype == np.uint8 and self.colours is not DALIImageType.YCbCr
        is_converted = not is_plain or np.maximum.reduce(self.orientations) > 1
        decoders = {_DECODERS[codec] for codec in codecs if codec != NO_CODEC}
        parts = [READ_SCANS_KERNEL] * (PROGRESSIVE_JPEG in codecs)
        prepare([*decoders, *parts, *[CONVERT_ROW_KERNEL] * bool(is_converted)])
        if is_converted:
            table["converter"][(self.orientations > 1) | (not is_plain)] = load(
                CONVERT_ROW_KERNEL
            ).address
        if PROGRESSIVE_JPEG in codecs:
            table["helper"][self.codecs == PROGRESSIVE_JPEG] = load(READ_SCANS_KERNEL).address
        if WEBP in codecs:
            table["helper"][self.codecs == WEBP] = formats.webp_decoder_address()
        is_direct = self.skipped is None or DECODE_JPEG_KERNEL in decoders
        if len(decoders) == 1 and is_direct and self.pixel_cache is None:
            return decoders.pop()  # which declines any other format
        for codec in _DECODERS.keys() & codecs:
            table["kernel"][self.codecs == codec] = load(_DECODERS[codec]).address
        return DECODE_IMAGE_KERNEL if self.pixel_cache is None else DECODE_CACHED_KERNEL

    def gpu_part(self, gpu: Gpu) -> GpuPart | None:
        if self.gpu_share is None:
            return None
        window = Window(self.start, self.shapes)
        return JpegPart(self, window, self.colours.name, self.gpu_share, gpu)

    def _decode_with_library(self, table: Array, sample: int, operands: Sequence[Array]) -> None:
        target, encoded = operands
        if table["is_damaged"][sample] and not self.choices.accepts_damage:
            sign = formats.DamageError("its blocks are out of step with its bytes")
            raise ValueError(f"cannot read this JPEG file: {sign}")
        top, left, _ = self.start[sample].tolist()
        height, width, channels = self.shapes[sample].tolist()
        region, entry = formats.Region(top, left, height, width), int(table["entry"][sample])
        pixels = formats.decode(
            encoded,
            formats.Region(0, 0, *self.whole_sizes[sample].tolist()) if entry else region,
            int(self.orientations[sample]),
            self.colours,
            self.dtype,
            self.choices,
            0 if self.halvings is None else int(self.halvings[sample]),
        )
        if entry:
            shape = [*self.whole_sizes[sample].tolist(), channels]
            size = math.prod(shape) * self.dtype.itemsize
            _write(
                view_memory(entry + IMAGE_ENTRY.itemsize, (size,), np.uint8, None), pixels, shape
            )
            view_memory(entry, (2,), np.int64, None).view(IMAGE_ENTRY)["is_ready"] = True
            pixels = pixels[top : top + height, left : left + width]
        _write(target, pixels, [height, width, channels])

    def why_declined(self, sample: int, operands: Sequence[Array]) -> str:
        return f"the file is {formats.kind_of(operands[1])}"


class DecodeMask(Plan):
    """A window of each mask's ids, in HWC, after it is turned by `orientations`."""

    layout = "HWC"

    def __init__(
        self,
        encoded: Value,
        shapes: Array,
        orientations: Array,
        options: formats.MaskOptions,
        wants_all_pages: bool,
    ) -> None:
        self.inputs, self.sources = (encoded,), MaskSources(encoded.sources)
        self.start, self.shapes = Window.whole(shapes)
        self.orientations, self.dtype = orientations, options.dtype
        self.options, self.wants_all_pages = options, wants_all_pages

    def cropped(self, window: Window) -> "DecodeMask | None":
        if (window.extent[:, 2] != self.shapes[:, 2]).any():
            return None
        return self.replace(start=self.start + window.start, shapes=window.extent)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        table, palette = _table(self), self.options.palette
        if palette is not None:
            palette = (palette @ [1 << 16, 1 << 8, 1]).astype(np.int32)
            fill(table, palette=address_of(palette), palette_size=len(palette))
        return KernelStep(DECODE_MASK_KERNEL, table, self._decode, palette)

    def why_declined(self, sample: int, operands: Sequence[Array]) -> str:
        return "only PNG that is not interlaced is decoded natively as a mask"

    def _decode(self, sample: int, operands: Sequence[Array]) -> None:
        (target, encoded), shape = operands, self.shapes[sample].tolist()
        region = formats.Region(*self.start[sample, :2].tolist(), *shape[:2])
        orientation = int(self.orientations[sample])
        ids = formats.decode_mask(encoded, region, orientation, self.options, self.wants_all_pages)
        _write(target, ids, shape)


def _table(plan: Decode | DecodeMask) -> Array:
    (top, left, _), (height, width, channels) = plan.start.T, plan.shapes.T
    table = table_of(DECODE, len(plan), top=top, left=left, height=height, width=width)
    return fill(
        table, channels=channels, orientation=plan.orientations, type=TYPE_CODES[plan.dtype]
    )


def _write(target: Array, pixels: Array, shape: list[int]) -> None:
    if list(pixels.shape) != shape:
        raise ValueError("the decoded image does not have the shape that its header states")
    target.view(pixels.dtype).reshape(shape)[...] = pixels


def reduced(
    window: Window, sizes: Array, orientations: Array, least: Sequence[int], may_reduce: Array
) -> tuple[Window, Array]:
    """Halves images while their (H, W) window stays at least `least`.

    Returns the window in the halved images, and how often each was halved.
    """
    spare = (window.extent // least).min(axis=1)
    halvings = np.searchsorted([2, 4, 8], spare, "right") * may_reduce
    shift = halvings[:, None]
    # The blocks begin at the stored image's corner, so a turn can put a part of one first.
    is_reversed = formats.REVERSED_AXES[orientations]
    start = window.start + (-sizes % (1 << shift)) * is_reversed + (1 << shift >> 1)
    first, end = start >> shift, (start + window.extent) >> shift
    return Window(first, end - first), halvings
