"""What the iterators of all frameworks have in common."""

from stoker.plugin._accounting import LastBatchPolicy

__all__ = ["LastBatchPolicy"]
