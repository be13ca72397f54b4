"""The artefacts of JPEG compression."""

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Value
from stoker._core.operator import Operator
from stoker._core.schema import Input, per_sample
from stoker._kernels.local.tables import DISTORTION_ROW, PLANE_MARGIN
from stoker._operators.checks import require_channels, require_type
from stoker._plans.tabled import Tabled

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


class JpegCompressionDistortion(Operator, name="jpeg_compression_distortion"):
    """Gives the pixels that libjpeg would, after saving with 4:2:0 chroma and loading again."""

    inputs = (Input("input", "RGB images or frames, of uint8.", ("HWC", "FHWC")),)

    quality = per_sample(kinds.INT, 50, "From 1, the worst, to 100. Others are clamped.")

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
        planes = Tabled("compress", table, [images], np.uint8, size[:, None])
        return Tabled("expand", table, [planes], np.uint8, images.shapes, images.layout)
