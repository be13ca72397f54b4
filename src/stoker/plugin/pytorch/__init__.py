"""Iterators that hand a pipeline's batches to PyTorch."""

try:
    from stoker.plugin.pytorch._iterators import DALIClassificationIterator, DALIGenericIterator
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(
        "stoker.plugin.pytorch needs PyTorch; install it with `pip install torch`", name="torch"
    ) from None

from stoker.plugin.base_iterator import LastBatchPolicy

__all__ = ["DALIClassificationIterator", "DALIGenericIterator", "LastBatchPolicy"]
