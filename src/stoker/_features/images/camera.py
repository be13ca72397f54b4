"""What a camera does to an image: demosaicing, and JPEG compression."""

import numpy as np

from stoker._compute.pointwise.plan import setting_rows
from stoker._compute.tabled import Tabled
from stoker._core import argtypes
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, option, per_frame, per_sample
from stoker._features.images.kernels import (
    BAYER,
    BILINEAR,
    CHROMA_CORRELATED,
    COMPRESS_KERNEL,
    DEMOSAIC_KERNEL,
    DISTORTION_ROW,
    EDGE_AWARE,
    EXPAND_KERNEL,
    GRADIENTS,
    PLANE_MARGIN,
)
from stoker._jit.records import TYPE_CODES
from stoker._operators.checks import by_axis, require_channels, require_rule, require_type

_ALGORITHMS = {
    "bilinear_ocv": BILINEAR,
    "edgeaware_ocv": EDGE_AWARE,
    "vng_ocv": GRADIENTS,
    "gray_ocv": BILINEAR,
    "default_npp": CHROMA_CORRELATED,
}

# The example tables of ITU-T T.81, Annex K, which are those of quality 50.
_STEPS = np.full((2, 8, 8), 99)
_STEPS[0] = [
    [16, 11, 10, 16, 24, 40, 51, 61],
    [12, 12, 14, 19, 26, 58, 60, 55],
    [14, 13, 16, 24, 40, 57, 69, 56],
    [14, 17, 22, 29, 51, 87, 80, 62],
    [18, 22, 37, 56, 68, 109, 103, 77],
    [24, 35, 55, 64, 81, 104, 113, 92],
    [49, 64, 78, 87, 103, 121, 120, 101],
    [72, 92, 95, 98, 112, 100, 103, 99],
]
_STEPS[1, :4, :4] = [[17, 18, 24, 47], [18, 21, 26, 66], [24, 26, 56, 99], [47, 66, 99, 99]]


class Debayer(Operator, name="debayer"):
    """Estimates the colours that each site of a Bayer sensor lacks. The output is HWC or FHWC."""

    inputs = (
        Input(
            "input",
            "One channel of uint8 or uint16, with an even height and width.",
            ("HW", "HWC", "FHW", "FHWC"),
        ),
    )

    blue_position = per_frame(
        argtypes.INTS,
        REQUIRED,
        "Blue's row and column in the 2×2 tile that starts at the sensor's second row and column, "
        "as in OpenCV: (0, 0) if the sensor's first pixel is red.",
    )
    algorithm = option(
        argtypes.any_case(*_ALGORITHMS),
        "bilinear_ocv",
        "Bilinear; with green along the edges; by a variable number of gradients, for uint8; "
        "bilinear and then grey; or with green along the axis where red or blue changes less.",
    )

    def plan(self, sensors: Value) -> Value:
        require_type(sensors, "uint8", *["uint16"] * (self.algorithm != "vng_ocv"))
        layout, shapes = sensors.layout.removesuffix("C"), sensors.shapes
        if layout != sensors.layout:
            require_channels(sensors, 1)
            shapes = shapes[:, :-1]
        require(
            shapes[:, -2:] % 2 == 0,
            lambda i: f"the height and width must be even, got {shapes[i, -2:].tolist()}",
        )
        blue = by_axis("blue_position", self.blue_position, 2)
        require_rule("blue_position", blue, (blue == 0) | (blue == 1), "zeros and ones")
        channels = np.full(len(sensors), 1 if self.algorithm == "gray_ocv" else 3)
        table = setting_rows(
            BAYER,
            height=shapes[:, -2],
            width=shapes[:, -1],
            type=TYPE_CODES[sensors.dtype],
            algorithm=_ALGORITHMS[self.algorithm],
            channels=channels,
            blue_y=1 - blue[:, 0],
            blue_x=1 - blue[:, 1],
        )
        shapes = np.column_stack([shapes, channels])
        return Tabled(DEMOSAIC_KERNEL, table, [sensors], sensors.dtype, shapes, f"{layout}C")


class JpegCompressionDistortion(Operator, name="jpeg_compression_distortion"):
    """Gives the pixels that libjpeg would, after saving with 4:2:0 chroma and loading again."""

    inputs = (Input("input", "RGB images or frames, of uint8.", ("HWC", "FHWC")),)

    quality = per_sample(argtypes.INT, 50, "From 1, the worst, to 100. Others are clamped.")

    def plan(self, images: Value) -> Value:
        require_type(images, "uint8")
        require_channels(images, 3)
        quality = self.quality.clip(1, 100)[:, None, None]
        percent = np.where(quality < 50, 5000 // quality, 200 - 2 * quality)
        table = np.empty(len(images), DISTORTION_ROW)
        table["steps"] = ((_STEPS.reshape(2, 64) * percent + 50) // 100).clip(1, 255)
        head, sizes = table["head"], images.shapes[:, -3:-1].T
        padded = sizes + 15 & -16
        (head["height"], head["width"]), (head["padded_height"], head["padded_width"]) = (
            sizes,
            padded,
        )
        head["frame_size"] = padded.prod(axis=0) * 3 // 2 + 2 * PLANE_MARGIN
        size = images.shapes[:, :-3].prod(axis=1) * head["frame_size"]
        planes = Tabled(COMPRESS_KERNEL, table, [images], np.uint8, size[:, None])
        return Tabled(EXPAND_KERNEL, table, [planes], np.uint8, images.shapes, images.layout)
