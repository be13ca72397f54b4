"""Saving and restoring readers and random generators."""

from stoker.dynamic._checkpoint import Checkpoint
from stoker.dynamic._context import EvalContext as _EvalContext

__all__ = ["Checkpoint", "current"]


def current() -> Checkpoint:
    """The checkpoint of the current `EvalContext`."""
    return _EvalContext.current().checkpoint
