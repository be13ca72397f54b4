"""Reads a pipeline that DALI serialised, and calls our operators as its program called DALI's.

The fields' numbers were found by serialising graphs with DALI 2.4 and looking at the bytes.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from stoker import tfrecord
from stoker._core.binder import with_stored_filters
from stoker._core.enums import DALIDataType
from stoker._core.operands import SCALAR_ARGUMENTS
from stoker._core.operator import REGISTRY
from stoker._features import all_operators
from stoker._graph.nodes import DEFINITION, DataNode, Definition, Node, call
from stoker._graph.serialisation import Graph
from stoker._operators.namespaces import public_names

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5
_DEEPEST = 8

_SYMBOLS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "fdiv": "/",
    "div": "//",
    "mod": "%",
    "minus": "neg",
    "eq": "==",
    "neq": "!=",
    "lt": "<",
    "leq": "<=",
    "gt": ">",
    "geq": ">=",
    "bitand": "&",
    "bitor": "|",
    "bitxor": "^",
}
_TYPE_ARGUMENTS = ("dtype", "dtypes", "output_dtype", "type")
_FEATURE_TYPES = tfrecord.int64, tfrecord.string, tfrecord.float32
_MOST_SUBSCRIPTS = 32


class Edge(NamedTuple):
    tensor: str
    device: str
    argument: str  # empty for a positional input


class SavedCall(NamedTuple):
    schema: str
    name: str
    inputs: list[Edge]
    outputs: list[Edge]
    arguments: dict[str, Any]


class Output(NamedTuple):
    edge: Edge
    dtype: int  # -1 if it is not declared
    ndim: int


class Saved(NamedTuple):
    batch_size: int
    threads: int
    seed: int
    depth: int
    calls: list[SavedCall]
    outputs: list[Output]


class _Message:
    """A protobuf message, as the values of each field number."""

    def __init__(self, data: Any) -> None:
        if not isinstance(data, bytes):
            raise ValueError("a number stands where a message belongs")
        self.fields: dict[int, list[Any]] = defaultdict(list)
        offset = 0
        while offset < len(data):
            key, offset = _varint(data, offset)
            if key & 7 == _VARINT:
                value, offset = _varint(data, offset)
                self.fields[key >> 3].append(value - (value >> 63 << 64))
                continue
            size = {_FIXED64: 8, _FIXED32: 4}.get(key & 7, -1)
            if key & 7 == _BYTES:
                size, offset = _varint(data, offset)
            if not 0 <= size <= len(data) - offset:
                raise ValueError("it is cut short or damaged")
            self.fields[key >> 3].append(data[offset : offset + size])
            offset += size

    def number(self, field: int, default: int = -1) -> int:
        return int(self.fields[field][-1]) if self.fields[field] else default

    def text(self, field: int) -> str:
        return _text(self.fields[field][-1]) if self.fields[field] else ""

    def messages(self, field: int) -> list["_Message"]:
        return list(map(_Message, self.fields[field]))


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[offset : offset + 10]):
        value |= (byte & 127) << 7 * count
        if byte < 128:
            return value & (1 << 64) - 1, offset + count + 1
    raise ValueError("it is cut short or damaged")


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _value(argument: _Message, depth: int = 0) -> Any:
    if depth > _DEEPEST:
        raise ValueError("an argument is nested too deeply")
    parts, fields = argument.messages(7), argument.fields
    if argument.number(8, 0):
        return [_value(part, depth + 1) for part in parts]
    if parts:
        return {part.text(1): _value(part, depth + 1) for part in parts}
    values = [number for data in fields[3] for (number,) in struct.iter_unpack("<f", data)]
    values += [*fields[4], *map(_text, fields[5]), *map(bool, fields[6])]
    return values[0] if len(values) == 1 else values


def _edge(message: _Message) -> Edge:
    return Edge(message.text(1), message.text(2), message.text(4) if message.number(3, 0) else "")


def _call(message: _Message) -> SavedCall:
    inputs, outputs = ([_edge(edge) for edge in message.messages(field)] for field in (2, 3))
    arguments = {argument.text(1): _value(argument) for argument in message.messages(4)}
    return SavedCall(message.text(1), message.text(5), inputs, outputs, arguments)


def parse(data: bytes) -> Saved:
    try:
        message = _Message(data)
        outputs = [Output(_edge(m), m.number(5), m.number(6)) for m in message.messages(7)]
        settings = message.number(2), message.number(1), message.number(9), message.number(13, 2)
        saved = Saved(*settings, list(map(_call, message.messages(5))), outputs)
    except (TypeError, AttributeError, struct.error):
        raise ValueError("it is damaged") from None
    # The device comes after the outputs, so a file that has it has all of them.
    if not outputs or not message.fields[8]:
        raise ValueError("it is cut short, or holds no pipeline")
    return saved


def graph_of(data: bytes) -> Graph:
    saved, preserved = parse(data), list[Node]()
    builder = _Builder(Definition(preserved))
    token = DEFINITION.set(builder.definition)
    try:
        for item in saved.calls:
            builder.add(item)
        outputs = [builder.at(output.edge, None) for output in saved.outputs]
    finally:
        DEFINITION.reset(token)
    settings = {
        "batch_size": saved.batch_size,
        "num_threads": saved.threads,
        "seed": saved.seed,
        "prefetch_queue_depth": saved.depth,
        "output_dtype": [None if o.dtype < 0 else DALIDataType(o.dtype) for o in saved.outputs],
        "output_ndim": [None if o.ndim < 0 else o.ndim for o in saved.outputs],
    }
    return Graph(outputs, preserved, settings)


def _normalised(name: str) -> str:
    """Returns a name that is equal for spellings such as "readers___TFRecord" and ours."""
    return name.replace("__", ".").replace("_", "").lower()


class _Builder:
    """Adds the saved calls to a graph, one by one."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self._operators = {
            _normalised(name): op for name, op in public_names(all_operators()).items()
        }
        self._operators["shape"] = REGISTRY["shapes"]
        self._tensors: dict[str, DataNode] = {}
        self._sides: dict[str, list[DataNode]] = {}  # by the tensor that is the condition

    def at(self, edge: Edge, branch: DataNode | None) -> DataNode:
        """Returns an edge's value on the device that it names. DALI has no node for such a move."""
        self.definition.branch, value = branch, self._tensors[edge.tensor]
        return value.gpu() if edge.device == "gpu" else value.cpu()

    def add(self, item: SavedCall) -> None:
        # Whatever a branch uses has been split, so a call is in the branch of its inputs.
        branches = [self._tensors[edge.tensor]._node.branch for edge in item.inputs]
        is_merge = item.schema == "_conditional__Merge"
        branch = branches[-1] if branches else None
        values = [
            self.at(edge, own if is_merge else branch)
            for edge, own in zip(item.inputs, branches, strict=True)
        ]
        self.definition.branch = branch
        inputs = [v for v, edge in zip(values, item.inputs, strict=True) if not edge.argument]
        keywords = {key: value for key, value in item.arguments.items() if key[0] != "_"}
        keywords |= {e.argument: v for v, e in zip(values, item.inputs, strict=True) if e.argument}
        is_named = keywords.pop("preserve_name", False) or item.schema == "ExternalSource"
        if item.schema.startswith("_conditional__") and "predicate" in keywords:
            outputs = self._condition(item.inputs[-1].tensor, keywords["predicate"], inputs)
        elif item.schema in _INTERNAL:
            outputs = [_INTERNAL[item.schema](inputs, keywords)]
        elif _normalised(item.schema) in self._operators:
            keywords = _public(keywords) | {"name": item.name if is_named else None}
            declaration = self._operators[_normalised(item.schema)]
            outputs = call(declaration, inputs, with_stored_filters(declaration, keywords))
        else:
            raise ValueError(f"it uses {item.schema}, which stoker has no operator for")
        self._tensors |= zip((edge.tensor for edge in item.outputs), outputs, strict=True)

    def _condition(self, name: str, test: DataNode, inputs: list[DataNode]) -> list[DataNode]:
        """Returns the outputs of a split, which has one input, or of a merge, which has two."""
        definition = self.definition
        if name not in self._sides:
            self._sides[name] = call(REGISTRY["_branch"], [test], {}, "the condition")
        sides = self._sides[name]
        if len(inputs) == 1:
            return [definition.within(side, inputs[0]) for side in sides]
        values = [definition.within(*pair) for pair in zip(sides, inputs, strict=True)]
        made = sides[0]._node
        return [definition.join("_merge", (*values, *sides), made.branch, made.origin)]


def _public(keywords: dict[str, Any]) -> dict[str, Any]:
    for name in keywords.keys() & _TYPE_ARGUMENTS:
        codes = keywords[name]
        keywords[name] = list(map(DALIDataType, codes)) if name == "dtypes" else DALIDataType(codes)
    if "feature_names" in keywords:
        features = map(_feature, keywords["features"])
        keywords["features"] = dict(zip(keywords.pop("feature_names"), features, strict=True))
    return keywords


def _feature(fields: dict[str, Any]) -> Any:
    rest = _FEATURE_TYPES[fields["type"]], fields["default_value"]
    if fields["has_shape"]:
        return tfrecord.FixedLenFeature(np.ravel(fields["shape"]).astype(int).tolist(), *rest)
    if "partial_shape" in fields:
        return tfrecord.VarLenFeature(np.ravel(fields["partial_shape"]).astype(int).tolist(), *rest)
    return tfrecord.VarLenFeature(*rest)


def _arithmetic(inputs: list[DataNode], keywords: dict[str, Any]) -> DataNode:
    """Returns the node for an expression such as "clamp(&0 $0:int32 &1)"."""
    found = re.fullmatch(r"(\w+)\(([&$\w: ]+)\)", keywords["expression_desc"])
    if found is None:
        raise ValueError(f"the expression {keywords['expression_desc']!r} is not understood")
    tensors, arguments = [], {"operation": _SYMBOLS.get(found[1], found[1])}
    for name, operand in zip(SCALAR_ARGUMENTS, found[2].split(), strict=False):
        index, _, dtype = operand[1:].partition(":")
        if operand[0] == "&":
            tensors.append(inputs[int(index)])
        else:
            constants = keywords["real_constants" if "float" in dtype else "integer_constants"]
            arguments[name] = np.array(constants[int(index)]).astype(dtype)  # type: ignore[assignment]
    return (
        tensors[0] if found[1] == "plus" else call(REGISTRY["_arithmetic"], tensors, arguments)[0]
    )


def _subscript(inputs: list[DataNode], keywords: dict[str, Any]) -> DataNode:
    index = [
        keywords.get(
            f"at_{n}", slice(*(keywords.get(f"{key}_{n}") for key in ("lo", "hi", "step")))
        )
        for n in range(min(keywords["num_subscripts"], _MOST_SUBSCRIPTS))
    ]
    return inputs[0][tuple(index)]


def _truth(negate: bool) -> Callable[[list[DataNode], dict[str, Any]], DataNode]:
    return lambda inputs, _: call(REGISTRY["_truth"], inputs, {"negate": negate})[0]


_INTERNAL = {
    "_ArithmeticGenericOp": _arithmetic,
    "ArithmeticGenericOp": _arithmetic,
    "_TensorSubscript": _subscript,
    "TensorSubscript": _subscript,
    "_SubscriptDimCheck": _subscript,
    "SubscriptDimCheck": _subscript,
    "_conditional__Not_": _truth(negate=True),
    "_conditional__ValidateLogical": lambda inputs, _: inputs[0],
}
