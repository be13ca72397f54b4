"""Changing the colour space."""

from stoker._core import kinds
from stoker._core.batch import Value
from stoker._core.enums import DALIImageType
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, option
from stoker._operators.checks import require_channels, require_type
from stoker._operators.colour.matrices import FROM_RGB, TO_RGB, mixed


def _channels(space: DALIImageType) -> int:
    return 1 if space is DALIImageType.GRAY else 3


class ColorSpaceConversion(Operator, name="color_space_conversion"):
    """Converts between RGB, BGR, GRAY and YCbCr, which is BT.601's with its limited range."""

    inputs = (Input("input", "Pixels of uint8.", ("FDHWC", "FHWC", "DHWC", "HWC")),)

    image_type = option(kinds.IMAGE_TYPE, REQUIRED, "The input's colour space.")
    output_type = option(kinds.IMAGE_TYPE, REQUIRED, "The output's colour space.")

    def validate(self) -> None:
        if DALIImageType.ANY_DATA in (self.image_type, self.output_type):
            raise ValueError("`image_type` and `output_type` must be colour spaces, got ANY_DATA")

    def plan(self, images: Value) -> Value:
        require_type(images, "uint8")
        require_channels(images, _channels(self.image_type))
        shapes = images.shapes.copy()
        shapes[:, -1] = _channels(self.output_type)
        matrix = FROM_RGB[self.output_type] @ TO_RGB[self.image_type]
        return mixed(images, matrix[None, :3], images.dtype, shapes)
