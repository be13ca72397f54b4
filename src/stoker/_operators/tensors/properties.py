"""What is known of a batch without its elements."""

import os

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Batch, Value
from stoker._core.enums import DALIDataType
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, Needs, option
from stoker._plans import tiny

_FORM = Input("input", "Tensors of any shape, on either device.", needs=Needs.FORM)


class Shapes(Operator, name="shapes"):
    """Gives each sample's shape, without computing the sample. `DataNode.shape` calls this."""

    inputs = (_FORM,)

    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.INT64, "The output's type, of 32 or 64 bits.")

    def validate(self) -> None:
        if self.dtype.itemsize < 4:
            raise ValueError(f"`dtype` must have 32 or 64 bits, got {self.dtype}")

    def plan(self, tensors: Value) -> Batch:
        return Batch.of_array(tensors.shapes.astype(self.dtype), sources=tensors.sources)


class GetProperty(Operator, name="get_property"):
    """Gives each sample's layout, or the file or record that it came from, as a vector of bytes."""

    inputs = (_FORM,)

    key = option(kinds.one_of("source_info", "layout"), REQUIRED, "The property.")

    def plan(self, tensors: Value) -> Batch:
        sources, count = tensors.sources, len(tensors)
        if self.key == "layout":
            texts = [tensors.layout.encode()] * count
        else:
            texts = [os.fsencode(tensors.source_of(sample)) for sample in range(count)]
        shapes = np.array([len(text) for text in texts], np.int64)[:, None]
        return tiny.ragged(np.frombuffer(bytearray().join(texts), np.uint8), shapes, "", sources)
