"""The file reader's arguments for labels."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array, DType
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._core.schema import Argument, option
from stoker._formats.labels.cells import parse_cells
from stoker._formats.labels.columns import TEXT, Labels, is_text, labels_of
from stoker._formats.labels.tables import Table, read_table
from stoker._formats.name_list import path_table
from stoker._formats.path_table import PathTable


def _labels(value: Any) -> list[Any] | Array:
    """A copy, since the program may go on to change its own."""
    if hasattr(value, "__array__"):
        array = np.atleast_1d(np.asarray(value)).copy()
        return array if array.dtype in DALI_TYPES else array.tolist()
    if isinstance(value, dict | set | frozenset):
        raise TypeError
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _columns(value: Any) -> list[str | list[str]]:
    items = [value] if isinstance(value, str) else list(value)
    columns = [item if isinstance(item, str) else kinds.TEXTS.parse(item) for item in items]
    if [] in columns:
        raise ValueError("has an empty list in it")
    return columns


def _type(value: Any) -> DType:
    return TEXT if value is DALIDataType.STRING else kinds.ELEMENT_TYPE.parse(value)


def _class_names(value: Any) -> list[str]:
    names = kinds.TEXTS.parse(value)
    if not names:
        raise ValueError("is empty")
    for name, count in Counter(names).items():
        if name and count > 1:
            raise ValueError(f"has {name!r} twice")
    return names


def class_names_option(default: str) -> Argument[list[str] | None]:
    doc = f"The classes in the order of their labels, as `Pipeline.class_names` gives. {default}"
    return option(replace(kinds.TEXTS, parse=_class_names), None, doc)


LABELS = kinds.Kind("list or array", _labels)
COLUMNS = kinds.Kind("str, or list of str and lists of str", _columns)
TYPES = replace(
    kinds.list_of(kinds.Kind("DALIDataType", _type)),
    unparse=lambda types: [DALI_TYPES.get(each, DALIDataType.STRING) for each in types],
)


def from_argument(
    values: list[Any] | Array, types: Sequence[DType | None], class_names: Sequence[str] | None
) -> Labels:
    return labels_of(values, types[0], class_names, lambda record: f"`labels[{record}]`")


def from_table(
    path: str,
    root: str,
    name_title: str | None,
    columns: Sequence[str | list[str]],
    types: Sequence[DType | None],
    class_names: Sequence[str] | None,
) -> tuple[PathTable, list[Labels]]:
    """`class_names` are for the first output that has any of them, or else for the first."""
    groups = [[column] if isinstance(column, str) else column for column in columns]
    titles = list(dict.fromkeys(title for group in groups for title in group))
    table, outputs = read_table(path, name_title, titles), []
    named = None if class_names is None else _named_column(table, columns, types, class_names)
    for column, group, wanted in zip(columns, groups, types, strict=True):
        names = class_names if column == named else None
        parts = [_values(table, title, wanted, names) for title in group]
        values = parts[0] if isinstance(column, str) else list(zip(*parts, strict=True))
        outputs.append(labels_of(values, wanted, names, partial(table.locate, ", ".join(group))))
    return path_table(table.names, root, path), outputs


def _named_column(
    table: Table,
    columns: Sequence[str | list[str]],
    types: Sequence[DType | None],
    class_names: Sequence[str],
) -> str | list[str]:
    pairs = zip(columns, types, strict=True)
    titles = [title for title, kind in pairs if isinstance(title, str) and not is_text(kind)]
    return next(
        (t for t in titles if _has_any(table.cells[t], class_names)), (titles or columns)[0]
    )


def _has_any(cells: Sequence[Any], names: Sequence[str]) -> bool:
    known = set(names)
    return any(isinstance(cell, str) and cell in known for cell in cells)


def _values(
    table: Table, title: str, wanted: DType | None, class_names: Sequence[str] | None
) -> list[Any]:
    cells = table.cells[title]
    if is_text(wanted):
        return cells
    are_classes = class_names is not None and _has_any(cells, class_names)
    values = parse_cells(cells, table.delimiter, are_classes, partial(table.locate, title))
    # NaN is how pandas writes a missing value, and one such label ruins a model.
    for record, value in enumerate(values if wanted is None else ()):
        if isinstance(value, float) and not math.isfinite(value):
            place = table.locate(title, record)
            raise ValueError(f"{place} is {value}; if that is meant, give `label_types`")
    return values
