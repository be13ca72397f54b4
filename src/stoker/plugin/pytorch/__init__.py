"""Hands a pipeline's batches to PyTorch, and runs PyTorch's code in a pipeline."""

from stoker._util.lazy import needing as _needing
from stoker.plugin.base_iterator import LastBatchPolicy

with _needing(__name__, "torch"):
    from stoker.plugin.pytorch import experimental, fn, loader_evaluator, torch_utils
    from stoker.plugin.pytorch._function import TorchPythonFunction
    from stoker.plugin.pytorch._iterators import (
        DALIClassificationIterator,
        DALIGenericIterator,
        DALIRaggedIterator,
    )
    from stoker.plugin.pytorch.torch_utils import feed_ndarray, to_torch_type

__all__ = [
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "DALIRaggedIterator",
    "LastBatchPolicy",
    "TorchPythonFunction",
    "experimental",
    "feed_ndarray",
    "fn",
    "loader_evaluator",
    "to_torch_type",
    "torch_utils",
]
