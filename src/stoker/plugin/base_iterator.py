"""What the iterators of all frameworks have in common."""

from stoker._stream.accounting import LastBatchPolicy

__all__ = ["LastBatchPolicy"]
