"""A graph as JSON, and in Graphviz's language. Loading binds every node again, and runs no code.

The JSON is a stored format: `loads` reads every version of it.
"""

import base64
import enum
import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker._core.binder import bind, with_stored_filters
from stoker._core.enums import DALI_TYPES, NUMPY_TYPES, DALIDataType, DALIImageType, DALIInterpType
from stoker._core.errors import Origin
from stoker._core.operator import REGISTRY
from stoker._graph.entry_points import load_entry_points
from stoker._graph.nodes import DETACHED, DataNode, Node, in_order
from stoker._io.text import parse_json, require_version
from stoker._stream.reader import ReaderOperator
from stoker._stream.source import Source
from stoker._util.redaction import redacted

_FORMAT, _VERSION = "stoker-pipeline", 2
_ENUMS = {kind.__name__: kind for kind in (DALIDataType, DALIImageType, DALIInterpType)}
_ADVICE = "serialise the pipeline again from its definition"

_COLOURS = {"cpu": "blue", "mixed": "darkorange", "gpu": "darkgreen"}


class Graph(NamedTuple):
    outputs: list[DataNode]
    preserved: list[Node]
    settings: dict[str, Any]  # `Pipeline`'s arguments
    names: list[str] | None = None  # of the outputs


def dumps(graph: Graph) -> bytes:
    nodes = in_order([*(value._node for value in graph.outputs), *graph.preserved])
    places = {node: place for place, node in enumerate(nodes)}
    definitions = {DETACHED: DETACHED}  # renumbered, so that equal graphs give equal bytes

    def port(value: DataNode) -> list[int]:
        return [places[value._node], value._output]

    def described(node: Node) -> dict[str, Any]:
        draw = node.draw and [definitions.setdefault(node.draw[0], len(definitions)), node.draw[1]]
        return {
            "operator": node.operator.name,
            "name": node.name,
            "device": node.device,
            "inputs": list(map(port, node.inputs)),
            "constants": _constants(node),
            "arguments": {name: port(value) for name, value in node.arguments.items()},
            "branch": None if node.branch is None else port(node.branch),
            "draw": draw,
            "origin": [node.origin.operator, node.origin.file, node.origin.line],
        }

    body: dict[str, Any] = {
        "settings": {name: _encoded(value) for name, value in graph.settings.items()},
        "nodes": list(map(described, nodes)),
        "outputs": list(map(port, graph.outputs)),
        "preserved": [places[node] for node in graph.preserved],
    }
    if graph.names is not None:
        body["names"] = graph.names
    is_first = any(getattr(node.operator, "is_of_version_1", False) for node in nodes)
    return json.dumps(
        {
            "format": _FORMAT,
            "version": 1 if is_first else _VERSION,
            "sha256": _digest(body),
            "graph": body,
        }
    ).encode()


def _digest(body: Any) -> str:
    """Returns a checksum. Without one, a changed digit could give a valid but wrong graph."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _constants(node: Node) -> dict[str, Any]:
    operator, constants = node.operator, {}
    for name in sorted(operator.given - node.arguments.keys()):
        try:
            constants[name] = _encoded(
                operator.arguments[name].to_constant(getattr(operator, name))
            )
        except TypeError:
            advice = "; give the operator a name instead, and feed it after loading"
            raise TypeError(
                f"{node.origin} cannot be serialised, since its `{name}` is a Python object"
                + advice * isinstance(operator, Source)
            ) from None
        if (url := _with_secret(constants[name])) is not None:
            raise ValueError(
                f"{node.origin} cannot be serialised, since its `{name}` has a URL with a secret "
                f"in it: {redacted(url)}. Give credentials to `stoker.storage.configure`, or keep "
                "signed URLs in a `file_list`"
            )
    return constants


def _with_secret(value: Any) -> str | None:
    """Returns the first text in an encoded constant that could not be shown as it is."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return next(filter(None, map(_with_secret, items)), None)
    return value if isinstance(value, str) and redacted(value) != value else None


def _encoded(value: Any) -> Any:
    if isinstance(value, np.dtype):
        value = DALI_TYPES[value]
    if isinstance(value, enum.Enum) and type(value).__name__ in _ENUMS:
        return {"enum": type(value).__name__, "member": value.name}
    if isinstance(value, np.ndarray) and value.dtype in DALI_TYPES:
        data = base64.b64encode(value.astype(value.dtype.newbyteorder("<")).tobytes()).decode()
        return {"array": DALI_TYPES[value.dtype].name, "shape": list(value.shape), "data": data}
    if isinstance(value, np.generic):
        return _encoded(value.item())
    if isinstance(value, dict):
        return {"dict": {key: _encoded(item) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return list(map(_encoded, value))
    if isinstance(value, str | int | float | None):
        return value
    raise TypeError(f"cannot serialise {type(value).__name__}")


def _decoded(value: Any) -> Any:
    match value:
        case list():
            return list(map(_decoded, value))
        case {"enum": kind, "member": member}:
            return _ENUMS[kind][member]
        case {"array": name, "shape": shape, "data": data}:
            dtype = NUMPY_TYPES[DALIDataType[name]]
            stored = np.frombuffer(base64.b64decode(data), dtype.newbyteorder("<"))
            return stored.astype(dtype).reshape(shape)
        case {"dict": items}:
            return {key: _decoded(item) for key, item in items.items()}
    return value


def loads(text: bytes | str) -> Graph:
    try:
        fields = parse_json(text)
        is_ours, version = fields["format"] == _FORMAT, fields["version"]
        is_whole = version not in (1, _VERSION) or fields["sha256"] == _digest(fields["graph"])
    except (ValueError, TypeError, KeyError, RecursionError):
        is_ours = False
    if not is_ours or not is_whole:
        raise RuntimeError(f"the serialised pipeline is damaged, or not stoker's; {_ADVICE}")
    if version != 1:
        require_version("the serialised pipeline", version, _VERSION)
    try:
        return _graph(fields["graph"], version)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise RuntimeError(
            f"the serialised pipeline cannot be loaded: {error}; {_ADVICE}"
        ) from None


def _graph(body: dict[str, Any], version: int) -> Graph:
    # Ports are looked up among the nodes so far, so there can be no cycle.
    ports: dict[tuple[int, int], DataNode] = {}
    nodes = []
    for place, fields in enumerate(body["nodes"]):
        nodes.append(node := _node(fields, ports))
        ports |= {(place, i): DataNode(node, i) for i in range(node.operator.output_count)}
    readers = [node.operator for node in nodes if isinstance(node.operator, ReaderOperator)]
    for reader in readers if version == 1 else ():
        reader.is_of_version_1 = True
        reader.keeps_first_order = len(readers) == 1  # today's order keeps several paired
    names = list(map(str, body["names"])) if "names" in body else None
    if names is not None and not len(set(names)) == len(names) == len(body["outputs"]):
        raise ValueError("its outputs' names do not fit its outputs")
    return Graph(
        [ports[place, output] for place, output in body["outputs"]],
        [nodes[place] for place in body["preserved"]],
        {name: _decoded(value) for name, value in body["settings"].items()},
        names,
    )


def _node(fields: dict[str, Any], ports: dict[tuple[int, int], DataNode]) -> Node:
    def at(port: Sequence[int]) -> DataNode:
        return ports[port[0], port[1]]

    if fields["operator"] not in REGISTRY:
        load_entry_points()
    if fields["operator"] not in REGISTRY:
        raise ValueError(f"this version of stoker has no operator {fields['operator']!r}")
    declaration, device = REGISTRY[fields["operator"]], fields["device"]
    if device not in declaration.devices:
        raise ValueError(f"{declaration.name} cannot run on {device!r}")
    inputs, origin = tuple(map(at, fields["inputs"])), Origin(*fields["origin"])
    keywords = {name: _decoded(value) for name, value in fields["constants"].items()}
    keywords = with_stored_filters(declaration, keywords)
    keywords |= {name: at(port) for name, port in fields["arguments"].items()}
    operator, arguments = bind(declaration, len(inputs), keywords, origin, DataNode, device)
    node = Node(operator, inputs, arguments, fields["name"], device, origin)
    node.branch = None if fields["branch"] is None else at(fields["branch"])
    if node.branch is not None and not node.branch._node.operator.forks:
        raise ValueError(f"{declaration.name} is in a branch that no condition begins")
    node.draw = fields["draw"] and (int(fields["draw"][0]), int(fields["draw"][1]))
    return node


def to_dot(
    nodes: Sequence[Node], outputs: Sequence[DataNode], shows_tensors: bool, uses_colours: bool
) -> str:
    places = {node: place for place, node in enumerate(nodes)}
    lines = ["digraph pipeline {"]

    def connect(value: DataNode, target: str, attributes: str) -> None:
        source = f"n{places[value._node]}" + (f"_{value._output}" if shows_tensors else "")
        lines.append(f"  {source} -> {target} [{attributes}];")

    for node, place in places.items():
        label = "\n".join(filter(None, (node.operator.name, node.name, node.device)))
        colour = f", color={_COLOURS[node.device]}" if uses_colours else ""
        lines.append(f"  n{place} [shape=box, label={_quoted(label)}{colour}];")
        for output in range(node.operator.output_count if shows_tensors else 0):
            lines += f'  n{place}_{output} [label="{output}"];', f"  n{place} -> n{place}_{output};"
        for value in node.inputs:
            connect(value, f"n{place}", "")
        for name, value in node.arguments.items():
            connect(value, f"n{place}", f"style=dashed, label={_quoted(name)}")
        if node.branch is not None:
            connect(node.branch, f"n{place}", "style=dotted")
    for index, value in enumerate(outputs):
        lines.append(f'  out{index} [shape=plaintext, label="output {index}"];')
        connect(value, f"out{index}", "")
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
