"""Nodes, and the calls that create them."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from stoker._core.binder import bind
from stoker._core.enums import enumeration_of
from stoker._core.errors import Origin, suggestion
from stoker._core.operands import Operand
from stoker._core.operator import REGISTRY, Operator, Seeded
from stoker._core.scalars import ScalarConstant
from stoker._core.schema import Needs
from stoker._stream.reader import ReaderOperator
from stoker._stream.source import Source

DETACHED = -1  # stands for the definition of a node that was made outside any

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
    # In a conditional, the output of `_branch` that lists this node's samples.
    branch: "DataNode | None" = None
    # If random: its definition's serial number, and its own among the random operators there.
    draw: tuple[int, int] | None = None

    @property
    def label(self) -> str:
        return self.name or f"__{self.operator.name}_{self.serial}"

    @property
    def dependencies(self) -> tuple["DataNode", ...]:
        branch = () if self.branch is None else (self.branch,)
        return (*self.inputs, *self.arguments.values(), *branch)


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
        """Returns this batch on the GPU."""
        return (
            self
            if self.device == "gpu"
            else call(REGISTRY["_to_gpu"], [self], {"device": "gpu"})[0]
        )

    def cpu(self) -> "DataNode":
        """Returns this batch on the host. Planning waits here for the GPU."""
        return self if self.device == "cpu" else call(REGISTRY["_to_cpu"], [self], {})[0]

    def shape(self, *, dtype: Any = None, device: str = "cpu") -> "DataNode":
        """Returns each sample's shape, as INT64 by default, without computing the samples."""
        return self._call_operator("shapes", [self], {"dtype": dtype, "device": device})

    def source_info(self, *, device: str = "cpu") -> "DataNode":
        """Returns the file or record that each sample came from, as bytes."""
        return self.property("source_info", device=device)

    def property(self, key: str, *, device: str = "cpu") -> "DataNode":
        """Returns each sample's "layout" or "source_info", as bytes."""
        return self._call_operator("get_property", [self], {"key": key, "device": device})

    def _call_operator(self, name: str, inputs: Sequence[Any], keywords: dict[str, Any]) -> Any:
        return call(REGISTRY[name], inputs, keywords)[0]

    __iter__ = None  # or Python would iterate by indexing, without end

    def __repr__(self) -> str:
        return f"DataNode(name={self.name!r}, device={self.device!r})"

    def __bool__(self) -> bool:
        raise TypeError(
            "a DataNode has no single truth value. To branch on it for each sample, define the "
            "pipeline with `@pipeline_def(enable_conditionals=True)` and test it with `if`, `and`, "
            "`or` or `not`, in a function whose source file is unchanged and can be read"
        )


def _as_written(function: Any) -> Any:
    return function


class Definition:
    """What a pipeline gathers while its graph is being defined."""

    def __init__(self, preserved: list[Node], serial: int | None = None) -> None:
        self.preserved = preserved
        self.branch: DataNode | None = None  # the innermost one that is being defined
        # With conditionals, this makes the user's function able to branch on nodes.
        self.convert: Callable[[Any], Any] = _as_written
        self._serial = next(_serial_numbers) if serial is None else serial
        self._draws = 0
        self._splits: dict[tuple[Node, int, Node, int], DataNode] = {}
        # The branches of `fn._conditional.split`, by their condition.
        self.by_hand: dict[tuple[Node, int], list[DataNode]] = {}

    def adopt(self, value: Any) -> Any:
        """Returns the user's input or argument, as the graph should see it."""
        return value

    def add(self, node: Node) -> list[DataNode]:
        """Puts a new node in the current branch. Readers and sources serve the whole batch."""
        is_whole = isinstance(node.operator, ReaderOperator | Source)
        branch = node.branch = None if is_whole else self._branch_for(node)
        node.inputs = tuple(self.within(branch, value) for value in node.inputs)
        node.arguments = {key: self.within(branch, v) for key, v in node.arguments.items()}
        node.serial = next(_serial_numbers)  # after those of the splits just made
        if isinstance(node.operator, Seeded) and node.draw is None:
            node.draw = self._serial, self._draws
            self._draws += 1
        if node.operator.preserve:
            self.preserved.append(node)
        return [DataNode(node, output) for output in range(node.operator.output_count)]

    def _branch_for(self, node: Node) -> DataNode | None:
        """Returns the current branch, or a later one that an input has been split into by hand."""
        made = [side for sides in self.by_hand.values() for side in sides]
        found = [s for s in made if any(value._node.branch is s for value in node.dependencies)]
        found += [] if self.branch is None else [self.branch]
        return max(found, key=lambda side: side._node.serial, default=None)

    def within(self, branch: DataNode | None, value: DataNode) -> DataNode:
        """Returns the node for those of a value's samples that take a branch."""
        if value._node.branch is branch:
            return value
        if branch is None:
            assert value._node.branch is not None
            made, condition = value._node.origin, value._node.branch._node.origin
            raise RuntimeError(
                f"the output of {made} exists only in one branch of the condition at "
                f"{condition.file}:{condition.line}, and is used outside it; assign it to a "
                "variable that the other branch sets too"
            )
        key = value._node, value._output, branch._node, branch._output
        if key not in self._splits:
            outer = self.within(branch._node.branch, value)
            self._splits[key] = self.join("_split", (outer, branch), branch, branch._node.origin)
        return self._splits[key]

    def join(
        self,
        name: str,
        inputs: tuple[DataNode, ...],
        branch: DataNode | None,
        origin: Origin,
        **keywords: Any,
    ) -> DataNode:
        """Adds a split or a merge, whose inputs come from other branches than its own."""
        device = _device(REGISTRY[name], None, inputs, origin)
        operator, _ = bind(REGISTRY[name], len(inputs), keywords, origin, DataNode, device)
        return DataNode(Node(operator, inputs, {}, None, device, origin, branch=branch), 0)


class _NoDefinition(Definition):
    def add(self, node: Node) -> list[DataNode]:
        outputs = super().add(node)
        self.preserved.clear()  # no pipeline would ever run them
        return outputs


# The definition of the pipeline being defined on this thread, if there is one.
DEFINITION: ContextVar[Definition | None] = ContextVar("definition", default=None)
# Returns the pipeline that is calling the user's function on this thread.
CALLER: ContextVar[Callable[[], Any]] = ContextVar("caller", default=lambda: None)
_NO_DEFINITION = _NoDefinition([], DETACHED)


def current_definition() -> Definition:
    return DEFINITION.get() or _NO_DEFINITION


def call(
    declaration: type[Operator],
    inputs: Sequence[Any],
    keywords: dict[str, Any],
    label: str | None = None,
    draw: tuple[int, int] | None = None,
) -> list[DataNode]:
    """Adds a call of an operator to the graph, and returns its outputs."""
    origin = Origin.of_caller(label or f"fn.{declaration.name}")
    definition = current_definition()
    name, device = keywords.pop("name", None), keywords.pop("device", None)
    inputs = list(inputs)
    while inputs and inputs[-1] is None:
        inputs.pop()
    nodes = tuple(as_node(value, f"{origin.operator}: each input") for value in inputs)
    device = _device(declaration, device, nodes, origin)
    for key in keywords.keys() & declaration.arguments.keys():
        if declaration.arguments[key].per_sample:
            keywords[key] = definition.adopt(keywords[key])
    operator, arguments = bind(declaration, len(inputs), keywords, origin, DataNode, device)
    return definition.add(Node(operator, nodes, arguments, name, device, origin, draw=draw))


def as_node(value: Any, role: str) -> DataNode:
    """Returns a node as it is, and a number or an array as a constant's node."""
    value = current_definition().adopt(value)
    if isinstance(value, DataNode):
        return value
    dtype = value.dtype if isinstance(value, ScalarConstant) else enumeration_of(value)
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
    """Returns a call's device. The default is the GPU if an input is there."""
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
    """Returns the nodes that `roots` depend on, in order of creation, so producers are first."""
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            pending += [value._node for value in node.dependencies]
    return sorted(found, key=lambda node: node.serial)


def call_for_each(
    declaration: type[Operator], inputs: Sequence[Any], keywords: dict[str, Any], label: str
) -> Any:
    """Calls the operator once or, if inputs are lists of nodes, once for each index into them.

    Those calls draw alike, so that an image and its mask get the same random crop.
    """
    first, *others = _input_sets(inputs, label)
    results = [call(declaration, first, dict(keywords), label)]
    if not results[0]:  # the operator is there only for what it does
        for other in others:
            call(declaration, other, keywords | {"name": None}, label)
        return []
    node = results[0][0]._node
    results += [
        call(declaration, other, keywords | {"name": None}, label, node.draw) for other in others
    ]
    outputs = [list(output) for output in zip(*results, strict=True)] if others else results[0]
    if names := node.operator.output_names:
        return dict(zip(names, outputs, strict=True))
    return outputs if node.operator.returns_list else outputs[0]


def _input_sets(inputs: Sequence[Any], label: str) -> list[list[Any]]:
    lists = {
        place: value
        for place, value in enumerate(inputs)
        if isinstance(value, list) and any(isinstance(item, DataNode) for item in value)
    }
    if not all(isinstance(item, DataNode) for value in lists.values() for item in value):
        raise TypeError(f"{label}: a list of inputs cannot mix operators' outputs with constants")
    lengths = sorted({len(value) for value in lists.values()})
    if len(lengths) > 1:
        raise ValueError(f"{label}: lists of inputs must have one length, got {lengths}")
    return [
        [value[index] if place in lists else value for place, value in enumerate(inputs)]
        for index in range(max(lengths, default=1))
    ]
