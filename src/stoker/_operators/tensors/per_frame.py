"""Marking an argument as having a value for each frame."""

from stoker._core import kinds
from stoker._core.batch import Stored, Value
from stoker._core.operator import Operator
from stoker._core.schema import Input, option
from stoker._plans.copy import Copy


class PerFrame(Operator, name="per_frame"):
    """Marks the first axis as counting frames, so that the result can be a per-frame argument."""

    inputs = (Input("input", "Tensors with at least one axis."),)

    replace = option(kinds.BOOL, False, "Rename the first axis even if it has another name.")

    def plan(self, tensors: Value) -> Value:
        if tensors.ndim == 0:
            raise ValueError("the input must have an axis that counts frames, but it is a scalar")
        if tensors.layout[:1] not in ("", "F") and not self.replace:
            raise ValueError(f"the input's layout is {tensors.layout}; see `replace`")
        layout = "F" + (tensors.layout[1:] or "*" * (tensors.ndim - 1))
        if isinstance(tensors, Stored):
            return tensors.relabelled(layout)
        return Copy(tensors).replace(layout=layout)
