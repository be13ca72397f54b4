"""The checkpoint format: a JSON object with a seed, a position, and what they apply to."""

import json
import zlib
from dataclasses import asdict, astuple, dataclass
from typing import Any, Protocol

from stoker._core.operator import Position, Reader, Source
from stoker._formats import json_text
from stoker._formats.versions import require_version
from stoker._graph.nodes import Node

_FORMAT = "stoker-checkpoint"
_VERSION = 1


class Resumable(Protocol):
    """What a checkpoint is taken from and checked against, such as a `Program`."""

    seed: int
    readers: dict[Node, Reader]
    sources: dict[Node, Source]

    def fingerprint(self) -> str: ...


@dataclass(frozen=True)
class Checkpoint:
    seed: int
    position: Position
    graph: str
    readers: list[str]
    iterator: dict[str, Any] | None = None  # a framework iterator's own counters

    @classmethod
    def of(
        cls, program: Resumable, position: Position, iterator: dict[str, Any] | None
    ) -> "Checkpoint":
        readers = [reader.fingerprint() for reader in program.readers.values()]
        return cls(program.seed, position, program.fingerprint(), readers, iterator)

    def dumps(self) -> bytes:
        fields = {"format": _FORMAT, "version": _VERSION, **asdict(self), "crc32": self._checksum()}
        return json.dumps(fields).encode()

    def _checksum(self) -> int:
        """A changed digit would otherwise resume the run in another place."""
        return zlib.crc32(json.dumps(asdict(self), sort_keys=True).encode())

    @classmethod
    def loads(cls, text: bytes | str) -> "Checkpoint":
        try:
            fields = json_text.loads(text)
            if fields.pop("format") == _FORMAT:
                require_version("the checkpoint", fields.pop("version"), _VERSION)
                position = Position(*(fields["position"][name] for name in asdict(Position())))
                checksum = fields.pop("crc32", None)
                checkpoint = cls(**fields | {"position": position})
                if checkpoint._is_well_formed() and checksum in (None, checkpoint._checksum()):
                    return checkpoint
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            pass
        raise RuntimeError("`checkpoint` is damaged, or was not made by stoker")

    def _is_well_formed(self) -> bool:
        return (
            type(self.seed) is int
            and all(
                type(number) is int and 0 <= number < 1 << 62 for number in astuple(self.position)
            )
            and isinstance(self.readers, list)
            and isinstance(self.iterator, dict | None)
        )

    def check_applies_to(self, program: Resumable) -> None:
        if self.graph != program.fingerprint() or len(self.readers) != len(program.readers):
            raise RuntimeError("the checkpoint was made by a pipeline with a different graph")
        for saved, (node, reader) in zip(self.readers, program.readers.items(), strict=True):
            if saved != reader.fingerprint():
                raise RuntimeError(
                    f"the checkpoint does not fit {node.origin}: its data set, sharding or "
                    f"shuffling was {saved}, and is now {reader.fingerprint()}"
                )
        for node, source in program.sources.items():
            try:
                source.check_resumable(self.position)
            except ValueError as error:
                raise node.origin.failure(error) from None
