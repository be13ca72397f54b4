"""Several readers as one, with one label for each class."""

import copy
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from stoker._compute.views import take_samples
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.errors import PipelineError, SampleError
from stoker._core.schema import REQUIRED, option
from stoker._graph.nodes import DataNode
from stoker._io.class_numbers import Numbering
from stoker._io.labels import labels_by_name, refuse_twins, renumbered
from stoker._operators.readers.labelling import class_names_option
from stoker._stream.cursor import Reading
from stoker._stream.groups import Interleaved
from stoker._stream.reader import Index, ReaderOperator
from stoker._stream.samplers import ClassBalanced, Sampler
from stoker._util.lazy import lazy

_LOCATION = "the sources of the mix"

_BATCHES_AHEAD = 256  # batches searched for a source's upcoming records, which may be rare


@dataclass
class MixedClasses:
    """The mix's own numberings, and the tables that turn its sources' labels into them."""

    numberings: list[Numbering] = field(default_factory=list)
    tables: dict[tuple[int, int], Array] = field(default_factory=dict)  # by source and output

    @classmethod
    def of(
        cls, sources: Sequence[tuple[ReaderOperator[Any], list[int]]], stated: Sequence[str] | None
    ) -> "MixedClasses":
        """Returns the classes of readers, each given with its chosen outputs.

        `stated` names the classes of the first output that has any.
        """
        mixed, for_output = cls(), stated
        for place in range(len(sources[0][1])):
            own = [_numbering(reader, outputs[place]) for reader, outputs in sources]
            folders = [_sole_class(reader, outputs[place]) for reader, outputs in sources]
            named = [numbering for numbering in own if numbering]
            if not (named or (for_output and any(folders))):
                continue
            # COCO's masks hold the same labels as its boxes.
            same = next((n for n in mixed.numberings if _is_shared(n, sources, own)), None)
            common = same or _common(named, for_output)
            mixed.numberings.append(replace(common, outputs=(place,)))
            for_output = None
            for source, numbering in enumerate(own):
                if numbering := numbering or folders[source]:
                    table = labels_by_name(numbering.names, common.names, numbering.location)
                    if (table != np.arange(len(table))).any():
                        mixed.tables[source, place] = table
            is_renumbered = any(each.names != common.names[: len(each.names)] for each in named)
            has_numbers = not all(a or b for a, b in zip(own, folders, strict=True))
            if is_renumbered and has_numbers and not common.is_stated:
                raise ValueError(
                    "the sources number their classes differently, and one has labels without "
                    "names; say with `class_names` which class each of its labels stands for"
                )
        if for_output is not None:
            mixed.numberings.append(Numbering(tuple(for_output), (), _LOCATION, is_stated=True))
        return mixed

    def renumbered(self, source: int, outputs: list[Stored]) -> list[Stored]:
        """Returns a source's outputs with the mix's labels."""
        return [
            _looked_up(batch, self.tables[source, at]) if (source, at) in self.tables else batch
            for at, batch in enumerate(outputs)
        ]


def _numbering(reader: ReaderOperator[Any], output: int) -> Numbering | None:
    numberings = reader.numberings(reader.records())
    return next((each for each in numberings if output in each.outputs), None)


def _sole_class(reader: ReaderOperator[Any], output: int) -> Numbering | None:
    """Returns the numbering of a folder without class folders, if it labels this output.

    Its files have the label 0. Beside named classes, the folder must count as one of them.
    """
    folder: Numbering | None = getattr(reader.records(), "sole_class", None)
    return folder if folder and output in folder.outputs else None


def _is_shared(
    earlier: Numbering,
    sources: Sequence[tuple[ReaderOperator[Any], list[int]]],
    own: Sequence[Numbering | None],
) -> bool:
    pairs = zip(sources, own, strict=True)
    return any(it and outputs[earlier.outputs[0]] in it.outputs for (_, outputs), it in pairs)


def _common(named: Sequence[Numbering], stated: Sequence[str] | None) -> Numbering:
    """The numbering of a source that has all the classes, or else their sorted order."""
    if stated is not None:
        return Numbering(tuple(stated), (), _LOCATION, is_stated=True)
    names = {name for numbering in named for name in numbering.names}
    whole = [numbering for numbering in named if names <= {*numbering.names}]
    firm = [numbering for numbering in whole or named if numbering.is_stated]
    if firm and (not whole or len({numbering.names for numbering in firm}) > 1):
        raise ValueError("the sources' `class_names` differ; give `class_names` to the mix")
    if whole:
        return (firm or whole)[0]
    refuse_twins(sorted(names), lambda _: f"a class of {_LOCATION}")
    return Numbering(tuple(sorted(names)), (), _LOCATION, column=named[0].column)


def _looked_up(batch: Stored, table: Array) -> HostBatch:
    assert isinstance(batch, HostBatch)
    if batch.is_uniform and batch.is_contiguous:
        return HostBatch.of_array(renumbered(batch.array(), table), batch.layout, batch.sources)
    samples = [renumbered(sample, table) for sample in batch.samples()]
    return HostBatch.of_samples(samples, batch.layout, batch.sources)


@dataclass(frozen=True)
class _Source:
    reader: ReaderOperator[Any]
    outputs: list[int]


def _source(value: Any) -> _Source:
    if isinstance(reader := getattr(value, "_unopened", None), ReaderOperator):  # of dynamic mode
        return _Source(reader, list(range(reader.output_count)))
    nodes = list(value) if isinstance(value, list | tuple) else [value]
    if not nodes or not all(isinstance(node, DataNode) for node in nodes):
        raise TypeError
    reader = nodes[0]._node.operator
    if not isinstance(reader, ReaderOperator) or any(n._node is not nodes[0]._node for n in nodes):
        raise ValueError("must each be outputs of one reader, with no operator after it")
    if nodes[0]._node.arguments:
        raise ValueError("cannot have arguments that come from the graph")
    return _Source(reader, [node._output for node in nodes])


@dataclass(frozen=True)
class _Joined:
    """The index of a mix: its sources' records, one source after another."""

    readers: list[ReaderOperator[Any]]
    indexes: list[Index]
    classes: MixedClasses

    @property
    def is_remote(self) -> bool:
        return any(reader.is_remote for reader in self.readers)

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


class Mix(ReaderOperator[_Joined], name="readers.mix"):
    """Reads from several readers, of any kinds, as if their records were one data set.

    Sharding and shuffling are this reader's alone; by default it shuffles if a source would. Only
    the records that are chosen are read. A class has one label over all sources, found by its name.
    """

    positional = ("sources", "ratios")

    sources = option(
        argtypes.ArgType(
            "a list of readers' outputs", lambda v: list(map(_source, v)), unparse=argtypes.not_data
        ),
        REQUIRED,
        "For each reader, the outputs to use, which must be alike; in dynamic mode, the readers.",
    )
    ratios = option(
        argtypes.FLOATS,
        None,
        "Each reader's share of an epoch, which is then shuffled. A reader repeats no record until "
        "it has been through all. Without them, each record comes once.",
    )
    num_samples = option(argtypes.at_least(1), None, "With `ratios`, the samples in an epoch.")
    class_names = class_names_option(
        "By default, those of a source that has them all, or else those of all sources, sorted."
    )

    @property
    def is_samplewise(self) -> bool:
        return super().is_samplewise and all(it.reader.is_samplewise for it in self.sources)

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
