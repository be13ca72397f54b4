"""The image decoders."""

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Array, Value
from stoker._core.enums import DALIDataType, DALIImageType
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option
from stoker._operators.geometry.windows import RandomWindow
from stoker._plans.images import Decode, ReadHeaders
from stoker._plans.plan import Window


class _Decoder(Operator):
    inputs: tuple[Input, ...] = (Input("input", "Encoded files, as bytes.", needs=Needs.NOTHING),)
    devices = ("cpu", "mixed")

    output_type = option(kinds.IMAGE_TYPE, DALIImageType.RGB, "The output's colour space.")
    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.UINT8, "The output's type.")

    def plan(self, encoded: Value) -> Value:
        headers = self.iteration.compute(ReadHeaders(encoded)).array()
        shapes = headers[:, :3].copy()
        shapes[:, 2] = 3
        return Decode(encoded, self.region(shapes), headers[:, 3], self.output_type, self.dtype)

    def region(self, shapes: Array) -> Window:
        return Window.whole(shapes)


class Image(_Decoder, name="decoders.image"):
    """Decodes images."""


class ImageRandomCrop(_Decoder, RandomWindow, name="decoders.image_random_crop"):
    """Decodes a random window of each image."""

    def region(self, shapes: Array) -> Window:
        start, extent = np.zeros_like(shapes), shapes.copy()
        start[:, :2], extent[:, :2] = self.random_window(shapes[:, :2])
        return Window(start, extent)
