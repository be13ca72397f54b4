"""The values that a pipeline's settings may take, and the checks of its declared outputs."""

import enum
from collections.abc import Callable, Mapping
from typing import Any

from stoker._core import argtypes
from stoker._core.batch import Stored
from stoker._core.enums import DALI_TYPES, ENUMERATIONS, DALIDataType
from stoker._core.spellings import own_type
from stoker._device.batch import DeviceBatch
from stoker._graph.nodes import DataNode, Node
from stoker.tensors import TensorListCPU, TensorListGPU
from stoker.tensors._gpu import StandInTensorList

THREADS, _DEPTH = (
    argtypes.between(1, argtypes.MOST_WORKERS),
    argtypes.between(1, argtypes.MOST_PREFETCHED),
)
_USUAL_DEPTH = 2

Outputs = tuple[Any, ...]  # each is a TensorListCPU or a TensorListGPU, as the graph has it
_KEEPING_TYPE = {"random.choice", "copy", "cat", "stack", "_to_gpu", "_to_cpu", "_split", "_merge"}


class StreamPolicy(enum.Enum):
    """How DALI shares CUDA streams among operators. Has no effect."""

    UNSPECIFIED = 0
    SINGLE = 16
    PER_BACKEND = 32
    PER_OPERATOR = 48


class OperatorConcurrency(enum.Enum):
    """Which operators DALI may run at once. Has no effect."""

    UNSPECIFIED = 0
    NONE = 2
    BACKEND = 4
    FULL = 6


def queue_sizes(depth: int | Mapping[str, int] | None) -> tuple[int, int]:
    """Returns the queue's depth for the CPU, and for the GPU."""
    if not isinstance(depth, Mapping):
        size = _USUAL_DEPTH if depth is None else _DEPTH.checked("prefetch_queue_depth", depth)
        return size, size
    if set(depth) != {"cpu_size", "gpu_size"}:
        raise ValueError("as a dict, `prefetch_queue_depth` needs `cpu_size` and `gpu_size`")
    return queue_sizes(depth["cpu_size"])[0], depth["gpu_size"]


def listed(returned: Any) -> list[Any]:
    """Returns a definition's result as a list of outputs. A list of numbers is one constant."""
    if isinstance(returned, list) and any(isinstance(item, DataNode) for item in returned):
        return returned
    if isinstance(returned, tuple):
        return list(returned)
    return [] if returned is None else [returned]


def tensor_list_maker(node: Node) -> Callable[[Stored, int | None], TensorListCPU | TensorListGPU]:
    """Returns what turns an output of the node, and the user's stream, into a tensor list."""
    on_host = TensorListCPU if node.device == "cpu" else StandInTensorList
    while node.operator.name in _KEEPING_TYPE:
        node = node.inputs[0]._node
    dtype = vars(node.operator).get("dtype")
    is_enumeration = isinstance(dtype, DALIDataType) and dtype in ENUMERATIONS.values()

    def make(batch: Any, stream: int | None) -> TensorListCPU | TensorListGPU:
        tensors = on_host._of_batch(batch) if batch.device == "cpu" else _on_gpu(batch, stream)
        if is_enumeration:
            tensors._enumeration = dtype
        return tensors

    return make


def _on_gpu(batch: DeviceBatch, stream: int | None) -> TensorListGPU:
    if stream is None:
        batch.synchronize()
    else:
        batch.lend(stream)
    return TensorListGPU._of_batch(batch.changed(bound_stream=stream))


class OutputDeclarations:
    """The dtypes, ranks and layouts that a pipeline's outputs must have."""

    def __init__(self, dtypes: Any, ndims: Any, layouts: Any) -> None:
        if isinstance(dtypes, list | tuple):
            dtypes = [own_type(dtype, "output_dtype") for dtype in dtypes]
        dtypes = own_type(dtypes, "output_dtype")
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
