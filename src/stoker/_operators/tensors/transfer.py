"""What `.gpu()` and `.cpu()` add to a graph. The engine moves inputs to where they are needed."""

from stoker._core.batch import Value
from stoker._core.operator import Operator
from stoker._core.schema import Input


class ToGpu(Operator, name="_to_gpu"):
    """Moves a batch to the GPU."""

    inputs = (Input("input", "Tensors of any shape."),)

    def plan(self, tensors: Value) -> Value:
        return tensors


class ToCpu(Operator, name="_to_cpu"):
    """Moves a batch to the host."""

    inputs = (Input("input", "Tensors of any shape."),)
    devices = ("cpu",)

    def plan(self, tensors: Value) -> Value:
        return tensors
