"""Mirroring."""

from stoker._core import kinds
from stoker._core.batch import Value
from stoker._core.operator import Operator
from stoker._core.schema import Input, per_sample
from stoker._plans.copy import Copy

_LAYOUTS = ("HWC", "CHW", "FHWC", "FCHW", "DHWC", "CDHW", "FDHWC", "FCDHW")


class Flip(Operator, name="flip"):
    """Reverses images, frames or volumes along their spatial axes."""

    inputs = (Input("input", "Images, frames or volumes.", _LAYOUTS),)

    horizontal = per_sample(kinds.BOOL, True, "Reverse the W axis.")
    vertical = per_sample(kinds.BOOL, False, "Reverse the H axis.")
    depthwise = per_sample(kinds.BOOL, False, "Reverse the D axis, if there is one.")

    def plan(self, images: Value) -> Value:
        return Copy(images, flips={"W": self.horizontal, "H": self.vertical, "D": self.depthwise})
