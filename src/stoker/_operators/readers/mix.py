"""Several readers as one."""

import copy
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Stored, Value
from stoker._core.class_numbers import Numbering
from stoker._core.errors import PipelineError, SampleError
from stoker._core.lazy import lazy
from stoker._core.schema import REQUIRED, option
from stoker._graph.nodes import DataNode
from stoker._operators.readers.labelling import class_names_option
from stoker._operators.readers.mixed_classes import MixedClasses
from stoker._plans.views import take_samples
from stoker._stream.cursor import Reading
from stoker._stream.groups import Interleaved
from stoker._stream.reader import Index, Reader
from stoker._stream.samplers import ClassBalanced, Sampler

_BATCHES_AHEAD = 256  # that are searched for the records of a source, which may be rare


@dataclass(frozen=True)
class _Source:
    reader: Reader[Any]
    outputs: list[int]


def _source(value: Any) -> _Source:
    if isinstance(reader := getattr(value, "_unopened", None), Reader):  # of dynamic mode
        return _Source(reader, list(range(reader.output_count)))
    nodes = list(value) if isinstance(value, list | tuple) else [value]
    if not nodes or not all(isinstance(node, DataNode) for node in nodes):
        raise TypeError
    reader = nodes[0]._node.operator
    if not isinstance(reader, Reader) or any(n._node is not nodes[0]._node for n in nodes):
        raise ValueError("must each be outputs of one reader, with no operator after it")
    if nodes[0]._node.arguments:
        raise ValueError("cannot have arguments that come from the graph")
    return _Source(reader, [node._output for node in nodes])


@dataclass(frozen=True)
class _Joined:
    readers: list[Reader[Any]]
    indexes: list[Index]
    classes: MixedClasses

    @lazy
    def firsts(self) -> Array:
        return np.cumsum([0, *map(len, self.indexes)])

    def __len__(self) -> int:
        return int(self.firsts[-1])

    def digest(self) -> str:
        return "+".join(index.digest() for index in self.indexes)

    def contents(self) -> str:
        return "".join(reader.contents() for reader in self.readers)

    @lazy
    def groups(self) -> Interleaved | None:
        found = [getattr(index, "groups", None) for index in self.indexes]
        large = [groups if groups and groups.outgrow_memory else None for groups in found]
        return Interleaved(self.firsts, 0, large) if any(large) else None


@dataclass
class _Share:
    """The part of a batch that one source reads, whose records are `first` up to `end`."""

    whole: Reading
    first: int
    end: int

    @property
    def key(self) -> Hashable:
        return self.whole.key

    @lazy
    def records(self) -> Array:
        records = self.whole.records
        return records[(records >= self.first) & (records < self.end)] - self.first

    def upcoming(self) -> Iterator["_Share"]:
        shares = (replace(self, whole=it) for it in islice(self.whole.upcoming(), _BATCHES_AHEAD))
        return (share for share in shares if len(share.records))


class Mix(Reader[_Joined], name="readers.mix"):
    """Reads from several readers, of any kinds, as if their records were one data set.

    Sharding and shuffling are this reader's alone; by default it shuffles if a source would. Only
    the records that are chosen are read. A class has one label over all sources, found by its name.
    """

    positional = ("sources", "ratios")

    sources = option(
        kinds.Kind(
            "a list of readers' outputs", lambda v: list(map(_source, v)), unparse=kinds.not_data
        ),
        REQUIRED,
        "For each reader, the outputs to use, which must be alike; in dynamic mode, the readers.",
    )
    ratios = option(
        kinds.FLOATS,
        None,
        "Each reader's share of an epoch, which is then shuffled. A reader repeats no record until "
        "it has been through all. Without them, each record comes once.",
    )
    num_samples = option(kinds.at_least(1), None, "With `ratios`, the samples in an epoch.")
    class_names = class_names_option(
        "By default, those of a source that has them all, or else those of all sources, sorted."
    )

    @property
    def output_count(self) -> int:
        return len(self.sources[0].outputs)

    def validate(self) -> None:
        super().validate()
        self.forbid_together("ratios", "sampler")
        if len({len(source.outputs) for source in self.sources}) != 1:
            raise ValueError("there must be `sources`, all with the same number of outputs")
        if "num_samples" in self.given:
            self.require_together("num_samples", "ratios")
        for source in self.sources:
            for name in source.reader.given & {"num_shards", "sampler", "pad_last_batch"}:
                raise ValueError(f"give `{name}` to this reader, not to its sources")
        readers = [source.reader for source in self.sources]
        self.is_live = any(reader.is_live for reader in readers)
        if self.given.isdisjoint(("random_shuffle", "shuffle_after_epoch", "sampler", "ratios")):
            self.random_shuffle = any(it.random_shuffle or it.shuffle_after_epoch for it in readers)

    def list_records(self) -> _Joined:
        readers = [copy.copy(source.reader) for source in self.sources]
        for reader in readers:
            reader.seed, reader.is_in_mix = self.seed, True
            reader.prepare(self._batch_size)
        chosen = [(reader, it.outputs) for reader, it in zip(readers, self.sources, strict=True)]
        classes = MixedClasses.of(chosen, self.class_names)
        return _Joined(readers, [reader.records() for reader in readers], classes)

    def numberings(self, index: _Joined) -> list[Numbering]:
        return index.classes.numberings

    def relisted(self, index: _Joined) -> _Joined:
        pairs = zip(index.readers, index.indexes, strict=True)
        return replace(index, indexes=[reader.relisted(own) for reader, own in pairs])

    def refresh(self) -> None:
        for reader in self.records().readers:
            reader.refresh()
        super().refresh()

    def bucket_keys(self, name: str) -> Array:
        return np.concatenate([reader.bucket_keys(name) for reader in self.records().readers])

    def sampler_for(self, index: _Joined) -> Sampler | None:
        if self.ratios is None:
            return self.sampler
        owners = np.repeat(np.arange(len(index.readers)), np.diff(index.firsts))
        return ClassBalanced(owners, self.ratios, self.num_samples)

    def read(self, index: _Joined, records: Array) -> tuple[Value, ...]:
        owners = index.firsts.searchsorted(records, "right") - 1
        parts = [
            self._read_from(index, owner, records, np.flatnonzero(owners == owner))
            for owner in np.unique(owners)
        ]
        for batches in zip(*parts, strict=True):
            if len(forms := {f"{batch.dtype} with {batch.ndim} axes" for batch in batches}) > 1:
                raise ValueError(f"the sources' outputs must be alike, got {' and '.join(forms)}")
        order = owners.argsort(kind="stable").argsort()
        return tuple(take_samples(batches, order) for batches in zip(*parts, strict=True))

    def _read_from(self, index: _Joined, owner: int, records: Array, rows: Array) -> list[Stored]:
        first, end = index.firsts[owner : owner + 2]
        reader = index.readers[owner].at(_Share(self.reading, first, end))
        reader.seed, reader.iteration = self.seed, replace(self.iteration, size=len(rows))
        reader.iteration.indices = self.iteration.indices[rows]
        try:
            outputs = reader.read(index.indexes[owner], records[rows] - first)
            values = outputs if isinstance(outputs, tuple) else (outputs,)
            chosen = [values[number] for number in self.sources[owner].outputs]
            return index.classes.renumbered(owner, self.iteration.store(chosen))
        except SampleError as error:
            error.sample = int(rows[error.sample])
            raise
        except PipelineError as error:
            for sample, (source, cause) in error.bad_samples.items():  # numbered among `rows`
                raise SampleError(int(rows[sample]), cause, source) from error.__cause__
            raise
