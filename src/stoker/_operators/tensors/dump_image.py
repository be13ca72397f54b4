"""Writing images to files, to look at them."""

import os
from pathlib import Path

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Batch
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import Input, Needs, option


class DumpImage(Operator, name="dump_image"):
    """Passes images on, and writes each to `<sample>-<suffix>-0.ppm` in the working folder.

    Each batch replaces the files of the one before, and prefetching runs ahead of the loop.
    """

    inputs = (Input("input", "UINT8 images with one or three channels.", needs=Needs.DATA),)

    suffix = option(kinds.TEXT, "", "Becomes part of each file's name.")
    input_layout = option(kinds.one_of("HWC", "CHW"), "HWC", "The order of the images' axes.")

    def validate(self) -> None:
        if {"/", os.sep, "\0"} & {*self.suffix}:
            raise ValueError(f"`suffix` must be part of a file's name, got {self.suffix!r}")

    def plan(self, images: Batch) -> Batch:
        if images.dtype != np.uint8 or images.ndim != 3:
            raise ValueError(f"images must be uint8 with 3 axes, got {images.dtype}, {images.ndim}")
        axis = self.input_layout.index("C")
        channels = images.shapes[:, axis]
        require(np.isin(channels, (1, 3)), lambda i: f"cannot write {channels[i]} channels")
        for number, image in enumerate(images.samples()):
            height, width, depth = (pixels := np.moveaxis(image, axis, 2)).shape
            header = f"P{5 if depth == 1 else 6}\n{width} {height}\n255\n".encode()
            Path(f"{number}-{self.suffix}-0.ppm").write_bytes(header + pixels.tobytes())
        return images
