"""Moving a batch from the host to the GPU."""

from stoker._core.batch import Value
from stoker._plans.copy import Copy
from stoker._plans.plan import Plan


class Upload(Plan):
    """The engine has `staged` written to pinned memory, and copies whatever part of it is computed.

    Nothing else may consume `staged`.
    """

    device = "gpu"

    def __init__(self, staged: Plan) -> None:
        self.inputs = (staged,)
        self.dtype, self.shapes = staged.dtype, staged.shapes
        self.layout, self.sources = staged.layout, staged.sources


def on_gpu(value: Value) -> Value:
    """The copy costs nothing where a rule can merge it with the value's own plan."""
    return value if value.device == "gpu" else Upload(Copy(value))
