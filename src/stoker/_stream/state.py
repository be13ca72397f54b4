"""Saved states. Each is a record of plain data, in one envelope with a version and a checksum."""

import json
import types
import typing
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

from stoker._io.text import parse_json, require_version
from stoker._stream.cursor import Position
from stoker._stream.groups import UNSPLIT, RankSplit
from stoker._stream.migrations import FROM_VERSION_1, in_envelope
from stoker._stream.order import SavedOrder, Shuffle

VERSION = 2
_LARGEST_COUNT = 1 << 62


class IteratorState(NamedTuple):
    epoch: int
    step: int
    schedule: str


class Checkpoint(NamedTuple):
    seed: int
    position: Position
    graph: str
    readers: list[SavedOrder]
    shard: int  # whose random numbers are drawn
    iterator: IteratorState | None = None


class LoaderState(NamedTuple):
    seed: int  # the pipeline's
    epoch: int
    done: int  # the samples of that epoch that all ranks have had
    lead: SavedOrder | None = None
    others: list[SavedOrder] | None = None  # None if the state is too old to know, as for `stride`
    split: RankSplit = UNSPLIT
    stride: int | None = None  # the samples in a step, over all ranks
    drawn: str | None = None  # a digest of what samplers drew for an epoch that is under way


class DataLoaderState(NamedTuple):
    """Of PyTorch's samplers, which are replayed from the start of the epoch."""

    epoch: int  # of this loader
    done: int  # batches
    is_finished: bool
    seed: int
    generators: dict[str, str]  # as the iterator was made; empty if none has been
    first_draws: dict[str, str]  # the same, as the first batch was drawn
    rank: int
    ranks: int
    batch_size: int | None
    batches: int | None  # in the epoch
    digest: int  # of the indices so far, or of an iterable data set's batches
    is_proven: bool  # whether the data set was known to return its transforms' results


class ReaderState(NamedTuple):
    """Of dynamic mode."""

    seed: int
    epochs: int = 0  # that were read to their end
    offset: int = 0  # the samples handed out
    order: SavedOrder | None = None  # None before the first batch


class NodeState(NamedTuple):
    """Of torchdata's reading node."""

    reader: str
    end: int  # of the epoch, as an offset
    batch_size: int


class RngState(NamedTuple):
    seed: int
    draws: int


class Entry(NamedTuple):
    state: str
    type: str | None


class DynamicCheckpoint(NamedTuple):
    states: dict[str, Entry]


# Each kind's format, what messages call it, and the error that it is refused with.
_KINDS: dict[type, tuple[str, str, type[Exception]]] = {
    Checkpoint: ("stoker-checkpoint", "a checkpoint", RuntimeError),
    LoaderState: ("stoker-loader", "the state of a Loader", RuntimeError),
    DataLoaderState: ("stoker-dataloader", "the state of a DataLoader", RuntimeError),
    ReaderState: ("stoker-reader", "the state of a reader", ValueError),
    NodeState: ("stoker-node", "the state of a reading node", ValueError),
    RngState: ("stoker-rng", "the state of an RNG", ValueError),
    DynamicCheckpoint: ("stoker-dynamic-checkpoint", "a dynamic checkpoint", ValueError),
}

State = TypeVar("State", bound=tuple[Any, ...])


def sealed(state: tuple[Any, ...]) -> dict[str, Any]:
    """Returns the state as plain data, in its envelope."""
    fields = _plain(state)
    envelope = {"format": _KINDS[type(state)][0], "version": VERSION}
    return envelope | fields | {"crc32": _checksum(fields)}


def dumps(state: tuple[Any, ...]) -> str:
    return json.dumps(sealed(state))


def opened(kind: type[State], saved: Any) -> State:
    """Returns the state in what `sealed` or `dumps` gave, in this version or an earlier one."""
    name, subject, refusal = _KINDS[kind]
    try:
        saved = in_envelope(saved)
        fields = dict(saved if isinstance(saved, Mapping) else parse_json(saved))
        if fields.pop("format") == name:
            if (version := fields.pop("version")) != 1:
                require_version("the saved state", version, VERSION)
            # Of version 1, only checkpoints have a checksum.
            is_unsealed = version == 1 and kind is not Checkpoint
            if is_unsealed or fields.pop("crc32") == _checksum(fields):
                return _typed(kind, FROM_VERSION_1[name](fields) if version == 1 else fields)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        pass
    raise refusal(f"the saved state is damaged, or is not {subject} that stoker made")


def _checksum(fields: dict[str, Any]) -> int:
    """A changed digit would otherwise resume the run in another place."""
    return zlib.crc32(json.dumps(fields, sort_keys=True).encode())


def _plain(value: Any) -> Any:
    value = value._asdict() if isinstance(value, tuple) else value  # type: ignore[attr-defined]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value


def _typed(kind: Any, value: Any, name: str = "") -> Any:
    """Returns plain data as the annotated type. Raises ValueError or TypeError if it is not one."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else _typed(arguments[0], value, name)
    if origin is list and type(value) is list:
        return [_typed(arguments[0], item) for item in value]
    if origin is dict:
        return {key: _typed(arguments[1], item) for key, item in value.items()}
    if hasattr(kind, "_fields"):
        hints = typing.get_type_hints(kind)
        return kind(*(_typed(hints[name], value[name], name) for name in kind._fields))
    if name == "shuffle":
        Shuffle(value)
    least = name in ("block", "ranks", "run")
    is_count = kind is int and name not in ("seed", "draws")
    if type(value) is not kind or (is_count and not least <= value < _LARGEST_COUNT):
        raise ValueError(name)
    return value
