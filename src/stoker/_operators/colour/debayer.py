"""Colour images from a Bayer sensor's."""

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, option, per_frame
from stoker._kernels.local import tables
from stoker._kernels.tables import TYPE_CODES
from stoker._operators.checks import by_axis, require_channels, require_rule, require_type
from stoker._plans.local import settings
from stoker._plans.tabled import Tabled

_ALGORITHMS = {
    "bilinear_ocv": tables.BILINEAR,
    "edgeaware_ocv": tables.EDGE_AWARE,
    "vng_ocv": tables.GRADIENTS,
    "gray_ocv": tables.BILINEAR,
    "default_npp": tables.CHROMA_CORRELATED,
}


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
        kinds.INTS,
        REQUIRED,
        "Blue's row and column in the 2×2 tile that starts at the sensor's second row and column, "
        "as in OpenCV: (0, 0) if the sensor's first pixel is red.",
    )
    algorithm = option(
        kinds.any_case(*_ALGORITHMS),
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
        table = settings(
            tables.BAYER,
            height=shapes[:, -2],
            width=shapes[:, -1],
            type=TYPE_CODES[sensors.dtype],
            algorithm=_ALGORITHMS[self.algorithm],
            channels=channels,
            blue_y=1 - blue[:, 0],
            blue_x=1 - blue[:, 1],
        )
        shapes = np.column_stack([shapes, channels])
        return Tabled("demosaic", table, [sensors], sensors.dtype, shapes, f"{layout}C")
