"""Reads the protocol buffer that DALI's `Pipeline.serialize` writes.

The fields' numbers were found by serialising graphs with DALI 2.4 and looking at the bytes.
"""

import struct
from collections import defaultdict
from typing import Any, NamedTuple

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5
_DEEPEST = 8


class Edge(NamedTuple):
    tensor: str
    device: str
    argument: str  # empty for a positional input


class Call(NamedTuple):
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
    calls: list[Call]
    outputs: list[Output]


class _Message:
    def __init__(self, data: Any) -> None:
        if not isinstance(data, bytes):
            raise ValueError("a number stands where a message belongs")
        self.fields: dict[int, list[Any]] = defaultdict(list)
        place = 0
        while place < len(data):
            key, place = _varint(data, place)
            if key & 7 == _VARINT:
                value, place = _varint(data, place)
                self.fields[key >> 3].append(value - (value >> 63 << 64))
                continue
            size = {_FIXED64: 8, _FIXED32: 4}.get(key & 7, -1)
            if key & 7 == _BYTES:
                size, place = _varint(data, place)
            if not 0 <= size <= len(data) - place:
                raise ValueError("it is cut short or damaged")
            self.fields[key >> 3].append(data[place : place + size])
            place += size

    def number(self, field: int, default: int = -1) -> int:
        return int(self.fields[field][-1]) if self.fields[field] else default

    def text(self, field: int) -> str:
        return _text(self.fields[field][-1]) if self.fields[field] else ""

    def messages(self, field: int) -> list["_Message"]:
        return list(map(_Message, self.fields[field]))


def _varint(data: bytes, place: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[place : place + 10]):
        value |= (byte & 127) << 7 * count
        if byte < 128:
            return value & (1 << 64) - 1, place + count + 1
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


def _call(message: _Message) -> Call:
    inputs, outputs = ([_edge(edge) for edge in message.messages(field)] for field in (2, 3))
    arguments = {argument.text(1): _value(argument) for argument in message.messages(4)}
    return Call(message.text(1), message.text(5), inputs, outputs, arguments)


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
