"""Nodes for `torchdata.nodes`."""

from stoker._util.lazy import needing as _needing

with _needing(__name__, "torch", "torchdata"):
    from stoker.dynamic._torch_nodes import DictMapper, Reader, ToTorch

__all__ = ["DictMapper", "Reader", "ToTorch"]
