"""Declaring that a batch holds masks."""

from stoker._core.batch import Stored, Value
from stoker._core.operator import Operator
from stoker._core.schema import Input
from stoker._plans.copy import Copy
from stoker._plans.provenance import MaskSources


class AsMask(Operator, name="segmentation.as_mask"):
    """Marks its input as ids, so that resizing and warping take the nearest one by default.

    It is for masks that do not come from `decoders.mask`, such as uint8 arrays in .npy files.
    No element changes. DALI lacks this operator.
    """

    inputs = (Input("input", "Masks of any type and rank."),)

    def plan(self, masks: Value) -> Value:
        sources = MaskSources(masks.sources)
        if isinstance(masks, Stored):
            return masks.changed(sources=sources, exclusive=False)
        return Copy(masks).replace(sources=sources)
