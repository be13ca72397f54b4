"""Checks a pipeline's outputs against what the user declared, and hands them out."""

from typing import Any

from stoker._core.batch import Stored
from stoker._core.enums import DALI_TYPES, ENUMERATIONS, DALIDataType
from stoker._device.batch import DeviceBatch
from stoker._graph.nodes import DataNode, Node
from stoker.tensors import TensorListCPU, TensorListGPU
from stoker.tensors._stand_ins import StandInTensorList

Outputs = tuple[Any, ...]  # each is a TensorListCPU or a TensorListGPU, as the graph has it
_KEEPING_TYPE = {"random.choice", "copy", "cat", "stack", "_to_gpu", "_to_cpu", "_split", "_merge"}


def listed(returned: Any) -> list[Any]:
    """The outputs that a definition returned. A list of numbers is one constant."""
    if isinstance(returned, list) and any(isinstance(item, DataNode) for item in returned):
        return returned
    if isinstance(returned, tuple):
        return list(returned)
    return [] if returned is None else [returned]


def hand_out(batch: Stored, node: Node, stream: int | None) -> TensorListCPU | TensorListGPU:
    """Returns the tensor list for one of a node's outputs."""
    tensors = _tensor_list(batch, node.device, stream)
    while node.operator.name in _KEEPING_TYPE:
        node = node.inputs[0]._node
    dtype = vars(node.operator).get("dtype")
    if isinstance(dtype, DALIDataType) and dtype in ENUMERATIONS.values():
        tensors._enumeration = dtype
    return tensors


def _tensor_list(batch: Stored, device: str, stream: int | None) -> TensorListCPU | TensorListGPU:
    if not isinstance(batch, DeviceBatch):
        return (TensorListCPU if device == "cpu" else StandInTensorList)._of_batch(batch)
    if stream is None:
        batch.synchronize()
    else:
        batch.lend(stream)
    return TensorListGPU._of_batch(batch.changed(bound_stream=stream))


class OutputDeclarations:
    def __init__(self, dtypes: Any, ndims: Any, layouts: Any) -> None:
        self.arguments = {"output_dtype": dtypes, "output_ndim": ndims, "output_layout": layouts}
        self._is_empty = all(value is None for value in self.arguments.values())
        for name, kind in zip(self.arguments, (DALIDataType, int, str), strict=True):
            declared = self.arguments[name]
            for value in declared if isinstance(declared, list | tuple) else [declared]:
                if not isinstance(value, kind | None):
                    raise TypeError(f"`{name}` takes {kind.__name__} or None, got {value!r}")
                if value is DALIDataType.NO_TYPE or (isinstance(value, int) and value < 0):
                    raise ValueError(f"`{name}` cannot be {value}; None allows anything")

    def check_count(self, count: int) -> None:
        for name, declared in self.arguments.items():
            if isinstance(declared, list | tuple) and len(declared) != count:
                raise RuntimeError(f"`{name}` has {len(declared)} entries for {count} outputs")

    def for_each(self, name: str, count: int) -> list[Any]:
        declared = self.arguments[name]
        return list(declared) if isinstance(declared, list | tuple) else [declared] * count

    def apply(self, batches: list[Stored]) -> list[Stored]:
        if self._is_empty:
            return batches
        return [self._checked(index, batch) for index, batch in enumerate(batches)]

    def _checked(self, index: int, batch: Stored) -> Stored:
        found = DALI_TYPES[batch.dtype], batch.ndim, batch.layout
        for (name, declared), actual in zip(self.arguments.items(), found, strict=True):
            expected = declared[index] if isinstance(declared, list | tuple) else declared
            if expected not in (None, "") and expected != actual:
                raise RuntimeError(f"`{name}` says {expected!r}, but output {index} has {actual!r}")
        return batch
