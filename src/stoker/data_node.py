"""An operator's output, and `newaxis` for indexing one."""

from stoker._core.operands import newaxis
from stoker._graph.nodes import DataNode

__all__ = ["DataNode", "newaxis"]
