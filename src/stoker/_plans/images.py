"""Reading image headers and decoding. The native JPEG code goes first; libraries take the rest."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from stoker._core.batch import Array, DType, Value, repeated
from stoker._core.enums import DALIImageType
from stoker._device.driver import DecoderOptions
from stoker._formats import images
from stoker._kernels import tables
from stoker._plans.plan import Allocate, Plan, Step, Window


class ReadHeaders(Plan):
    """The fields of `tables.HEADER` for each encoded image."""

    dtype = np.dtype(np.int64)
    layout = ""

    def __init__(self, encoded: Value) -> None:
        self.inputs = (encoded,)
        self.sources = encoded.sources
        self.shapes = repeated(np.array([tables.word_count(tables.HEADER)], np.int64), len(encoded))
        self.sizes = self.shapes[:, 0] * self.dtype.itemsize

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> Step:
        return Step("read_jpeg_header", fallback=_read_header)


def _read_header(sample: int, operands: Sequence[Array]) -> None:
    target, encoded = operands
    header = images.read_header(encoded)
    kind = tables.PLAIN_JPEG_2000 if header.is_plain_jpeg_2000 else tables.OTHER_FILE
    target.view(np.int64)[:] = (
        header.height,
        header.width,
        header.channels,
        header.orientation,
        kind,
    )


class GpuShare(NamedTuple):
    offered: Array  # for each sample, whether the GPU's decoders get to try it
    options: DecoderOptions


class Decode(Plan):
    """A window of each image, in HWC. The window has all channels and lies within the image.

    Its coordinates are those of the image after it is turned by `orientations`, EXIF's 1 to 8.
    """

    layout = "HWC"
    gpu_share: GpuShare | None = None  # takes effect only right before an upload
    skipped: Array | None = None  # samples that are left to another decoder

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
        table[:, 6:] = self.colours.value, tables.TYPE_CODES[self.dtype], 0, False, 0
        if self.skipped is not None:
            table[:, 9] = self.skipped
        return Step("decode_jpeg", table, self._decode_with_library)

    def _decode_with_library(self, sample: int, operands: Sequence[Array]) -> None:
        target, encoded = operands
        top, left, _ = self.start[sample].tolist()
        height, width, channels = self.shapes[sample].tolist()
        region = images.decode(
            encoded,
            images.Region(top, left, height, width),
            int(self.orientations[sample]),
            self.colours,
            self.dtype,
            partial(self._warn, sample),
        )
        if region.shape != (height, width, channels):
            raise ValueError("the decoded image does not have the shape that its header states")
        target.view(self.dtype).reshape(region.shape)[...] = region

    def why_declined(self, sample: int, operands: Sequence[Array]) -> str:
        return f"the file is {images.kind_of(operands[1])}"

    def _warn(self, sample: int, damage: str) -> None:
        # Without the sample's place in the batch, Python shows it once for each file.
        source = self.sources[sample] if self.sources is not None else ""
        warnings.warn(f"{source or self.describe(sample)}: {damage}", RuntimeWarning, stacklevel=1)
