"""One label for each class, over all the sources of a mix."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Batch, Stored
from stoker._core.class_numbers import Numbering
from stoker._formats.labels.classes import labels_by_name, refuse_twins, renumbered
from stoker._stream.reader import Reader

_LOCATION = "the sources of the mix"


@dataclass
class MixedClasses:
    """The mix's own numberings, and the tables that turn its sources' labels into them."""

    numberings: list[Numbering] = field(default_factory=list)
    tables: dict[tuple[int, int], Array] = field(default_factory=dict)  # by source and output

    @classmethod
    def of(
        cls, sources: Sequence[tuple[Reader[Any], list[int]]], stated: Sequence[str] | None
    ) -> "MixedClasses":
        """Takes each reader with its chosen outputs. `stated` is for the first that has classes."""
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


def _numbering(reader: Reader[Any], output: int) -> Numbering | None:
    numberings = reader.numberings(reader.records())
    return next((each for each in numberings if output in each.outputs), None)


def _sole_class(reader: Reader[Any], output: int) -> Numbering | None:
    """A folder without class folders has the label 0. Beside named classes, it must be one."""
    folder: Numbering | None = getattr(reader.records(), "sole_class", None)
    return folder if folder and output in folder.outputs else None


def _is_shared(
    earlier: Numbering,
    sources: Sequence[tuple[Reader[Any], list[int]]],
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


def _looked_up(batch: Stored, table: Array) -> Batch:
    assert isinstance(batch, Batch)
    if batch.is_uniform and batch.is_contiguous:
        return Batch.of_array(renumbered(batch.array(), table), batch.layout, batch.sources)
    samples = [renumbered(sample, table) for sample in batch.samples()]
    return Batch.of_samples(samples, batch.layout, batch.sources)
