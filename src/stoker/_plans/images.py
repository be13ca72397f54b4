"""Reading image headers and decoding. The native JPEG code goes first; libraries take the rest."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType, address_of, repeated
from stoker._core.batch import Value
from stoker._core.enums import DALIImageType
from stoker._device.driver import DecoderOptions
from stoker._formats import images
from stoker._kernels import tables
from stoker._plans.plan import Allocate, Plan, Step, Window
from stoker._plans.provenance import MaskSources


class ReadHeaders(Plan):
    """The fields of `tables.HEADER` for each encoded image.

    `pages` is "first", "all" to count them among the channels, or None to refuse more than one.
    With `is_mask`, each page counts as one channel.
    """

    dtype = np.dtype(np.int64)
    layout = ""

    def __init__(self, encoded: Value, pages: str | None = "first", is_mask: bool = False) -> None:
        self.inputs, self._pages, self._is_mask = (encoded,), pages, is_mask
        self.sources = encoded.sources
        self.shapes = repeated(np.array([tables.word_count(tables.HEADER)], np.int64), len(encoded))
        self.sizes = self.shapes[:, 0] * self.dtype.itemsize

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        return Step("read_jpeg_header", fallback=self._read)

    def _read(self, sample: int, operands: Sequence[Array]) -> None:
        target, encoded = operands
        header = images.read_header(encoded)
        if header.pages > 1 and self._pages is None:
            raise ValueError(
                f"it has {header.pages} pages; pass `pages='all'` to get them as channels, or "
                "`pages='first'`"
            )
        channels = 1 if self._is_mask else header.channels
        channels *= header.pages if self._pages == "all" else 1
        kind = tables.PLAIN_JPEG_2000 if header.is_plain_jpeg_2000 else tables.OTHER_FILE
        target.view(np.int64)[:] = header.height, header.width, channels, header.orientation, kind


class MarkCache:
    """The memory of `_kernels/jpeg/marks.py`. The system provides its pages as they are used."""

    _BYTES_FOR_A_SLOT = 512  # a file like ImageNet's takes about twice that

    def __init__(self, size: int) -> None:
        self._slots = np.zeros(size // self._BYTES_FOR_A_SLOT, tables.MARK_SLOT)
        self._words = np.zeros((size - self._slots.nbytes) // 8, np.int64)
        head = address_of(self._slots), len(self._slots), address_of(self._words), len(self._words)
        self._head = np.array((*head, 0), tables.MARK_CACHE)
        self.address = address_of(self._head)

    @property
    def bytes_used(self) -> int:
        words = min(int(self._head["used"]), len(self._words))
        return 8 * words + self._slots.itemsize * int(np.count_nonzero(self._slots["end"]))


class GpuShare(NamedTuple):
    offered: Array  # for each sample, whether the GPU's decoders get to try it
    options: DecoderOptions


class Decode(Plan):
    """A window of each image, in HWC. The window has all channels and lies within the image.

    Its coordinates are those of the image after it is turned by `orientations`, EXIF's 1 to 8,
    and after its size is halved as often as `halvings` says.
    """

    layout = "HWC"
    gpu_share: GpuShare | None = None  # takes effect only right before an upload
    skipped: Array | None = None  # samples that are left to another decoder
    halvings: Array | None = None
    marks: MarkCache | None = None
    choices = images.Choices()

    def __init__(
        self,
        encoded: Value,
        window: Window,
        orientations: Array,
        colours: DALIImageType,
        dtype: DType,
    ) -> None:
        self.inputs = (encoded,)
        self.sources = encoded.sources
        self.start, self.shapes = window
        self.orientations = orientations
        self.colours = colours
        self.dtype = dtype

    def cropped(self, window: Window) -> "Decode | None":
        if (window.extent[:, 2] != self.shapes[:, 2]).any():
            return None
        return self.replace(start=self.start + window.start, shapes=window.extent)

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        table = np.empty((len(self), tables.word_count(tables.DECODE)), np.int64)
        table[:, 0:2] = self.start[:, :2]
        table[:, 2:5] = self.shapes
        table[:, 5] = self.orientations
        table[:, 6:] = self.colours.value, tables.TYPE_CODES[self.dtype], 0, False, 0, False
        if self.marks is not None:
            table[:, 8] = self.marks.address
        if self.halvings is not None:
            table[:, 10] = self.halvings
        if self.skipped is not None:
            table[:, 9] = self.skipped
        return Step("decode_jpeg", table, partial(self._decode_with_library, table), self.marks)

    def _decode_with_library(self, table: Array, sample: int, operands: Sequence[Array]) -> None:
        target, encoded = operands
        if table[sample].view(tables.DECODE)["is_damaged"][0] and not self.choices.accepts_damage:
            sign = images.DamageError("its blocks are out of step with its bytes")
            raise ValueError(f"cannot read this JPEG file: {sign}")
        top, left, _ = self.start[sample].tolist()
        height, width, channels = self.shapes[sample].tolist()
        region = images.decode(
            encoded,
            images.Region(top, left, height, width),
            int(self.orientations[sample]),
            self.colours,
            self.dtype,
            self.choices,
            0 if self.halvings is None else int(self.halvings[sample]),
        )
        _write(target, region, [height, width, channels])

    def why_declined(self, sample: int, operands: Sequence[Array]) -> str:
        return f"the file is {images.kind_of(operands[1])}"


class DecodeMask(Plan):
    """A window of each mask's ids, in HWC, after it is turned by `orientations`."""

    layout = "HWC"

    def __init__(
        self,
        encoded: Value,
        shapes: Array,
        orientations: Array,
        options: images.MaskOptions,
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

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        return Step(None, fallback=self._decode)

    def _decode(self, sample: int, operands: Sequence[Array]) -> None:
        (target, encoded), shape = operands, self.shapes[sample].tolist()
        region = images.Region(*self.start[sample, :2].tolist(), *shape[:2])
        orientation = int(self.orientations[sample])
        ids = images.decode_mask(encoded, region, orientation, self.options, self.wants_all_pages)
        _write(target, ids, shape)


def _write(target: Array, pixels: Array, shape: list[int]) -> None:
    if list(pixels.shape) != shape:
        raise ValueError("the decoded image does not have the shape that its header states")
    target.view(pixels.dtype).reshape(shape)[...] = pixels


def reduced(
    window: Window, sizes: Array, orientations: Array, least: Sequence[int], may_reduce: Array
) -> tuple[Window, Array]:
    """The same window of (H, W) in images that are halved while it stays at least `least`."""
    spare = (window.extent // least).min(axis=1)
    halvings = np.searchsorted([2, 4, 8], spare, "right") * may_reduce
    shift = halvings[:, None]
    # The blocks begin at the stored image's corner, so a turn can put a part of one first.
    is_reversed = images.REVERSED_AXES[orientations]
    start = window.start + (-sizes % (1 << shift)) * is_reversed + (1 << shift >> 1)
    first, end = start >> shift, (start + window.extent) >> shift
    return Window(first, end - first), halvings
