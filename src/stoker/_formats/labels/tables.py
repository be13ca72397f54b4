"""The labels in the columns of a table."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._formats.file_list import Names
from stoker._formats.labels.cells import Cells, Values, parse_cells
from stoker._formats.labels.columns import Labels, Locate, is_text, labels_of, texts_of
from stoker._formats.path_table import PathTable
from stoker._formats.tables.columns import NAME, Column
from stoker._formats.tables.reading import Table

Output = str | list[str]  # a column's title, or the titles that are joined into a vector


class LabelTable:
    """The file names in a table, and the columns of its labels."""

    def __init__(
        self, path: str, root: str, suffix: str, name_title: str | None, outputs: Sequence[Output]
    ) -> None:
        self._cells = {title: Cells() for output in outputs for title in _titles(output)}
        columns = [Column(name_title) if name_title else NAME, *map(Column, self._cells)]
        table, lines = Table(path, columns), []
        names = Names(table, suffix)

        def blocks() -> Iterator[bytes]:
            for rows in table:
                lines.append(np.fromiter(rows.lines, np.uint32, len(rows.lines)))
                for cells, more in zip(self._cells.values(), rows.columns[1:], strict=True):
                    cells.extend(more)
                yield names.block(rows)

        self.names = PathTable(blocks(), path)
        names.check_ids(root)
        self._path, self._lines = path, np.concatenate(lines)
        self._separator = table.layout.separator if table.layout else None

    def has_any(self, title: str, class_names: Sequence[str]) -> bool:
        return self._cells[title].has_any({*class_names})

    def labels(
        self, output: Output, wanted: DType | None, class_names: Sequence[str] | None
    ) -> Labels:
        locate = partial(self._locate, ", ".join(_titles(output)))
        if is_text(wanted):
            if not isinstance(output, str):
                raise ValueError(f"the columns {output} are joined, so they cannot be STRING")
            return Labels(texts_of(self._cells[output], locate))
        parts = [self._values(title, wanted, class_names) for title in _titles(output)]
        values, codes = parts[0] if isinstance(output, str) else _joined(parts)
        if codes is None:
            return labels_of(values, wanted, class_names, locate, keeps_type=False)
        return labels_of(values, wanted, class_names, _first_use(codes, locate)).take(codes)

    def _values(self, title: str, wanted: DType | None, names: Sequence[str] | None) -> Values:
        cells = self._cells[title]
        locate: Locate = partial(self._locate, title)
        are_classes = names is not None and self.has_any(title, names)
        if not are_classes and (numbers := cells.numbers(self._separator)) is not None:
            return Values(numbers)
        distinct, codes = cells.distinct()
        locate = locate if codes is None else _first_use(codes, locate)
        values = parse_cells(distinct, self._separator, are_classes, locate)
        # NaN is how pandas writes a missing value, and one such label ruins a model.
        for at, value in enumerate(values if wanted is None else ()):
            if isinstance(value, float) and not math.isfinite(value):
                raise ValueError(f"{locate(at)} is {value}; if that is meant, give `label_types`")
        return Values(values, codes)

    def _locate(self, title: str, record: int) -> str:
        return f"{self._path}, line {self._lines[record]}: {title!r}"


def _titles(output: Output) -> list[str]:
    return [output] if isinstance(output, str) else output


def _first_use(codes: Array, locate: Locate) -> Locate:
    return lambda code: locate(int(np.argmax(codes == code)))


def _joined(parts: Sequence[Values]) -> Values:
    if all(isinstance(values, np.ndarray) for values, _ in parts):
        return Values(np.stack([values for values, _ in parts], axis=1))
    columns: list[Any] = [
        values.tolist() if isinstance(values, np.ndarray) else values for values, _ in parts
    ]
    for at, (_, codes) in enumerate(parts):
        if codes is not None:
            columns[at] = map(columns[at].__getitem__, codes.tolist())
    return Values(list(zip(*columns, strict=True)))
