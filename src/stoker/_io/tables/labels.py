"""Reads labels from a table's cells: numbers, flags, lists or the names of classes."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._io.labels import Labels, Locate, is_text, labels_of, texts_of
from stoker._io.packed import PathTable
from stoker._io.tables.file_list import Names
from stoker._io.tables.layout import NAME, Column
from stoker._io.tables.reading import Table
from stoker._io.text import parse_json

_WHOLE = re.compile(r"[+-]?[0-9]{1,30}")
_REAL = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|nan)", re.IGNORECASE)
_WITH_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+(e[+-]?[0-9]+)?", re.IGNORECASE)
THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
# Numbers dressed up for people to read, which must not pass for the names of classes.
_FORMATTED = re.compile(r"[-+\u2212($€£¥\s]*[0-9][0-9.,'\u2019\s]*[-%)$€£¥\s]*")
_FLAGS = {"true": 1, "false": 0}
_MISSING = {"", "n/a", "#n/a", "null"}
_NOT_OF_A_NUMBER = re.compile(r"[^0-9.,eE+\-\0]")

Output = str | list[str]  # a column's title, or the titles that are joined into a vector


class Values(NamedTuple):
    """A value for each record or, with `codes`, the distinct values and each record's index."""

    values: Any
    codes: Array | None = None


class Cells:
    """A column. Its text is kept in a few long strings, since an object for each cell is costly."""

    def __init__(self) -> None:
        self._blocks: list[str | Sequence[Any]] = []

    def extend(self, cells: Sequence[Any]) -> None:
        text = "\0".join(cells) if {*map(type, cells)} == {str} else None
        is_packed = text is not None and text.count("\0") == len(cells) - 1
        self._blocks.append(text if is_packed else cells)  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(map(_unpacked, self._blocks))

    def has_any(self, names: Set[str]) -> bool:
        return any(isinstance(cell, str) and cell in names for cell in self)

    def numbers(self, delimiter: str | None) -> Array | None:
        """Returns the column as int64 or float64, if all its cells are numbers beyond doubt."""
        texts = [block for block in self._blocks if isinstance(block, str)]
        if not texts and {*map(type, self)} <= {int, float}:
            numbers = np.array(list(self))
            return numbers if numbers.dtype.kind in "if" and np.isfinite(numbers).all() else None
        if len(texts) < len(self._blocks) or any(map(_NOT_OF_A_NUMBER.search, texts)):
            return None
        marks = [mark for mark in ",.eE" if any(mark in text for text in texts)]
        if "," in marks or ("." in marks and delimiter == ";"):
            marked = (cell for cell in self if marks[0] in cell)
            if marks[:2] == [",", "."] or all(map(THOUSANDS.fullmatch, marked)):
                return None
        cells = chain.from_iterable(text.replace(",", ".").split("\0") for text in texts)
        try:
            numbers = (
                np.fromiter(map(float, cells), "f8")
                if marks
                else np.fromiter(map(int, cells), "i8")
            )
        except (ValueError, OverflowError):
            return None
        return numbers if np.isfinite(numbers).all() else None

    def distinct(self) -> Values:
        """Returns the distinct cells, in the order of their first use, if all are text."""
        if not all(isinstance(block, str) for block in self._blocks):
            return Values(list(self))
        code_of: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(code_of.__getitem__, self), np.int32)
        return Values(list(code_of), codes)


def _unpacked(block: str | Sequence[Any]) -> Sequence[Any]:
    return block.split("\0") if isinstance(block, str) else block


def parse_cells(
    cells: Sequence[Any], delimiter: str | None, are_classes: bool, locate: Locate
) -> list[Any]:
    """Returns each cell as a number, a list or a class's name.

    `delimiter` is None for JSON, in which only numbers in quotes need reading.
    """
    for record, cell in enumerate(cells):
        if cell is None or (isinstance(cell, str) and cell.lower() in _MISSING):
            raise ValueError(f"{locate(record)} has no value: {cell!r}")
    if are_classes:
        return [_list(cell, record, locate) for record, cell in enumerate(cells)]
    texts = {cell for cell in cells if isinstance(cell, str)}
    has_commas = _has_decimal_commas(cells, texts, delimiter, locate)
    numbers = {text: _number(text.replace(",", ".") if has_commas else text) for text in texts}
    values: list[Any]
    values = [numbers[cell] if isinstance(cell, str) else cell for cell in cells]
    has_numbers = any(isinstance(value, int | float) for value in values)
    for record, (cell, value) in enumerate(zip(cells, values, strict=True)):
        if value is None:
            values[record] = _list(cell, record, locate)
            if values[record] is cell and (has_numbers or _FORMATTED.fullmatch(cell)):
                raise ValueError(
                    f"{locate(record)} is {cell!r}, which is not a plain number; mend it or, if "
                    "the column names classes, give `class_names`"
                )
    return values


def _number(text: str) -> int | float | None:
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if _REAL.fullmatch(text) else _FLAGS.get(text.lower())


def _list(cell: Any, record: int, locate: Locate) -> Any:
    """Returns the list that a cell spells as JSON or Python does, or else the cell itself."""
    if not (isinstance(cell, str) and cell[0] == "[" and cell[-1] == "]"):
        return cell
    try:
        return parse_json(cell if '"' in cell else cell.replace("'", '"'))
    except ValueError:
        raise ValueError(f"{locate(record)} is {cell[:80]!r}, which is not a JSON list") from None


def _has_decimal_commas(
    cells: Sequence[Any], texts: set[str], delimiter: str | None, locate: Locate
) -> bool:
    """Whether the column has decimal commas. Raises ValueError if that is unclear.

    A comma or a point may separate thousands, unless another cell shows that it does not.
    """
    commas = {text for text in texts if _WITH_COMMA.fullmatch(text)}
    points = {text for text in texts if "." in text and _REAL.fullmatch(text)}
    # Where semicolons separate the columns, a point usually separates thousands.
    marked = commas or (points if delimiter == ";" else set())
    if marked and ((commas and points) or all(map(THOUSANDS.fullmatch, marked))):
        record = next(
            at for at, cell in enumerate(cells) if isinstance(cell, str) and cell in marked
        )
        raise ValueError(
            f"{locate(record)} is {cells[record]!r}, whose mark may part thousands or decimals; "
            "save the file with commas between columns, decimal points and no other marks"
        )
    return bool(commas)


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
            return Labels(texts_of(self._cells[output], locate), is_text=True)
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
