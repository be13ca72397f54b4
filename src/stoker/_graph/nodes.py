"""Nodes, and the calls that create them."""

import itertools
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from stoker._core.binder import bind
from stoker._core.enums import DALIDataType
from stoker._core.errors import Origin, suggestion
from stoker._core.operands import Operand
from stoker._core.operator import REGISTRY, Operator
from stoker._core.scalars import ScalarConstant
from stoker._core.schema import Needs

# Where nodes with `preserve=True` go: a list of the pipeline being defined, if there is one.
PRESERVED: ContextVar[list["Node"] | None] = ContextVar("preserved", default=None)

_serial_numbers = itertools.count()


@dataclass(eq=False)
class Node:
    """One call of an operator. It belongs to no pipeline, and several may share it."""

    operator: Operator
    inputs: tuple["DataNode", ...]
    arguments: dict[str, "DataNode"]
    name: str | None
    device: str
    origin: Origin
    serial: int = field(default_factory=lambda: next(_serial_numbers))

    @property
    def label(self) -> str:
        return self.name or f"__{self.operator.name}_{self.serial}"

    @property
    def dependencies(self) -> tuple["DataNode", ...]:
        return (*self.inputs, *self.arguments.values())


class DataNode(Operand):
    """An operator's output: it stands for the batch that each iteration will produce."""

    def __init__(self, node: Node, output: int) -> None:
        self._node = node
        self._output = output

    @property
    def name(self) -> str:
        node = self._node
        return f"{node.label}[{self._output}]" if node.operator.output_count > 1 else node.label

    @property
    def device(self) -> str:
        return "cpu" if self._node.device == "cpu" else "gpu"

    def gpu(self) -> "DataNode":
        """This batch on the GPU."""
        return (
            self
            if self.device == "gpu"
            else call(REGISTRY["_to_gpu"], [self], {"device": "gpu"})[0]
        )

    def cpu(self) -> "DataNode":
        """This batch on the host. Planning waits here for the GPU."""
        return self if self.device == "cpu" else call(REGISTRY["_to_cpu"], [self], {})[0]

    def shape(self, *, dtype: DALIDataType | None = None, device: str = "cpu") -> "DataNode":
        """Each sample's shape, as INT64 by default. The samples are not computed for this."""
        return self._call_operator("shapes", [self], {"dtype": dtype, "device": device})

    def source_info(self, *, device: str = "cpu") -> "DataNode":
        """The file or record that each sample came from, as bytes."""
        return self.property("source_info", device=device)

    def property(self, key: str, *, device: str = "cpu") -> "DataNode":
        """Each sample's "layout" or "source_info", as bytes."""
        return self._call_operator("get_property", [self], {"key": key, "device": device})

    def _call_operator(self, name: str, inputs: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return call(REGISTRY[name], inputs, keywords)[0]

    __iter__ = None  # or Python would iterate by indexing, without end

    def __repr__(self) -> str:
        return f"DataNode(name={self.name!r}, device={self.device!r})"

    def __bool__(self) -> bool:
        raise TypeError("a DataNode has no value while the graph is being defined")


def call(
    declaration: type[Operator], inputs: Sequence[Any], keywords: dict[str, Any]
) -> list[DataNode]:
    """Adds a call of an operator to the graph, and returns its outputs."""
    origin = Origin.of_caller(f"fn.{declaration.name}")
    name, device = keywords.pop("name", None), keywords.pop("device", None)
    inputs = list(inputs)
    while inputs and inputs[-1] is None:
        inputs.pop()
    nodes = tuple(as_node(value, f"{origin.operator}: each input") for value in inputs)
    device = _device(declaration, device, nodes, origin)
    operator, arguments = bind(declaration, len(inputs), keywords, origin, DataNode, device)
    node = Node(operator, nodes, arguments, name, device, origin)
    if operator.preserve and (preserved := PRESERVED.get()) is not None:
        preserved.append(node)
    return [DataNode(node, output) for output in range(operator.output_count)]


def as_node(value: Any, role: str) -> DataNode:
    """A node as it is; a number or an array as a constant."""
    if isinstance(value, DataNode):
        return value
    dtype = value.dtype if isinstance(value, ScalarConstant) else None
    try:
        return call(REGISTRY["_constant"], (), {"value": value, "dtype": dtype})[0]
    except TypeError:
        several = isinstance(value, list | tuple) and any(isinstance(v, DataNode) for v in value)
        advice = " Unpack the outputs of an operator that has several." if several else ""
        raise TypeError(
            f"{role} must be an operator's output, a number or an array, "
            f"got {type(value).__name__}.{advice}"
        ) from None


def _device(
    declaration: type[Operator], device: Any, inputs: Sequence[DataNode], origin: Origin
) -> str:
    """By default, the GPU if an input is there."""
    follows_input = "gpu" in declaration.devices and any(value.device == "gpu" for value in inputs)
    if device is None:
        return "gpu" if follows_input else "cpu"
    if device == "cpu" and follows_input and declaration.inputs[0].needs is not Needs.FORM:
        raise ValueError(
            f"{origin.operator}: `device` is 'cpu', but an input is on the GPU; add `.cpu()`"
        )
    if device not in declaration.devices:
        raise ValueError(
            f"{origin.operator}: `device` must be {' or '.join(map(repr, declaration.devices))}, "
            f"got {device!r}.{suggestion(str(device), declaration.devices)}"
        )
    return device


def in_order(roots: Iterable[Node]) -> list[Node]:
    """The nodes that `roots` depend on, in order of creation, which puts producers first."""
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            pending += [value._node for value in node.dependencies]
    return sorted(found, key=lambda node: node.serial)
