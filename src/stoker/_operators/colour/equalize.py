"""Histogram equalisation."""

from stoker._core.batch import Value
from stoker._core.operator import Operator
from stoker._core.schema import Input
from stoker._kernels.local.tables import LEVELS, LOOKUP
from stoker._operators.checks import require_type
from stoker._plans.histogram import level_maps, tiled
from stoker._plans.local import Local, settings

_BY_CHANNEL = settings(LOOKUP, entries=LEVELS, is_per_channel=True)


class Equalize(Operator, name="equalize"):
    """Spreads the levels of each channel of each frame evenly, as OpenCV's `equalizeHist` does."""

    inputs = (
        Input("input", "Images or frames of uint8.", ("HW", "HWC", "CHW", "FHW", "FHWC", "FCHW")),
    )

    def plan(self, images: Value) -> Value:
        require_type(images, "uint8")
        maps, has_channels = level_maps(images, tiled(images)), images.layout.endswith("C")
        return Local("look_up", images, _BY_CHANNEL, has_channels=has_channels, others=[maps])
