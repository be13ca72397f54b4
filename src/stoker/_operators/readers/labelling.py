"""The readers' arguments for labels and classes."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stoker._core import argtypes
from stoker._core.arrays import Array, DType
from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._core.errors import suggestion
from stoker._core.schema import Argument, option
from stoker._io.folders import Classes, NameFilter, check_classes, list_classes
from stoker._io.labels import TEXT, Labels, find_labels, is_text, labels_of, refuse_twins
from stoker._io.tables.labels import LabelTable, Output
from stoker._io.text import of_file_name

ClassNames = list[str] | dict[str, list[str]]  # for the first column with classes, or by title


def _labels(value: Any) -> list[Any] | Array:
    """Returns a copy of the labels, since the program may go on to change its own."""
    if hasattr(value, "__array__"):
        array = np.atleast_1d(np.asarray(value)).copy()
        return array if array.dtype in DALI_TYPES else array.tolist()
    if isinstance(value, dict | set | frozenset):
        raise TypeError
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _columns(value: Any) -> list[str | list[str]]:
    items = [value] if isinstance(value, str) else list(value)
    columns = [item if isinstance(item, str) else argtypes.TEXTS.parse(item) for item in items]
    if [] in columns:
        raise ValueError("has an empty list in it")
    return columns


def _type(value: Any) -> DType:
    is_string = value is DALIDataType.STRING or value is str
    return TEXT if is_string else argtypes.ELEMENT_TYPE.parse(value)


def _class_names(value: Any) -> list[str]:
    names = argtypes.TEXTS.parse(value)
    if not names:
        raise ValueError("is empty")
    for name, count in Counter(names).items():
        if name and count > 1:
            raise ValueError(f"has {name!r} twice")
    return names


def _class_names_by_column(value: Any) -> ClassNames:
    if not isinstance(value, Mapping):
        return _class_names(value)
    return {argtypes.TEXT.parse(title): _class_names(names) for title, names in value.items()}


_CLASSES_DOC = "The classes in the order of their labels, as `Pipeline.class_names` gives."


def class_names_option(default: str) -> Argument[list[str] | None]:
    return option(replace(argtypes.TEXTS, parse=_class_names), None, f"{_CLASSES_DOC} {default}")


def column_classes_option(default: str) -> Argument[ClassNames | None]:
    kind = argtypes.ArgType("list of str, or dict of them", _class_names_by_column)
    return option(kind, None, f"{_CLASSES_DOC} {default} A dict has them by column.")


def dir_filters_option() -> Argument[list[str] | None]:
    doc = (
        "When `file_root` is listed, keep the folders that match one of these shell patterns, and "
        "leave out any files beside them. '*' accepts a root that is otherwise in doubt."
    )
    return option(argtypes.TEXTS, None, doc)


def suffix_option() -> Argument[str]:
    doc = "What to add to each name in `file_list`, such as '.png' for ids without an extension."
    return option(argtypes.TEXT, "", doc)


def check_titles(class_names: ClassNames | None, columns: Sequence[Output]) -> None:
    titles = [column for column in columns if isinstance(column, str)]
    for title in class_names if isinstance(class_names, dict) else ():
        if title not in titles:
            hint = suggestion(title, titles)
            raise ValueError(f"`class_names` has the key {title!r}, which is no column.{hint}")


LABELS = argtypes.ArgType("list or array", _labels)
COLUMNS = argtypes.ArgType("str, or list of str and lists of str", _columns)
TYPES = replace(
    argtypes.list_of(argtypes.ArgType("DALIDataType", _type)),
    unparse=lambda types: [DALI_TYPES.get(each, DALIDataType.STRING) for each in types],
)


def from_argument(
    values: list[Any] | Array, types: Sequence[DType | None], class_names: Sequence[str] | None
) -> Labels:
    return labels_of(values, types[0], class_names, lambda record: f"`labels[{record}]`")


def from_table(
    table: LabelTable,
    columns: Sequence[Output],
    types: Sequence[DType | None],
    class_names: ClassNames | None,
) -> list[Labels]:
    """Returns the labels of each output, from the columns of a table.

    A list of `class_names` is for the first output that has any of them, or else for the first.
    """
    pairs = list(zip(columns, types, strict=True))
    if isinstance(class_names, list):
        titles = [it for it, kind in pairs if isinstance(it, str) and not is_text(kind)]
        named = next(
            (it for it in titles if table.has_any(it, class_names)), (titles or columns)[0]
        )
        names = [class_names if column == named else None for column in columns]
    else:
        names = [(class_names or {}).get(it) if isinstance(it, str) else None for it in columns]
    return [table.labels(*pair, each) for pair, each in zip(pairs, names, strict=True)]


def from_folders(
    root: str, files: NameFilter, chosen: NameFilter | None, class_names: list[str] | None
) -> Classes:
    """Returns the files in class folders, with their labels and the classes' names."""
    found = list_classes(root, files, chosen)
    if chosen is None and class_names is None:
        check_classes(root, found)
    folders = list(map(of_file_name, found.folders or ()))
    if class_names is None:
        if chosen is None:
            refuse_twins(folders, lambda _: f"a folder in {root}")
        return found._replace(folders=folders or None)
    folders = folders or [folder_name(root)]
    labels = find_labels(folders, class_names)[found.labels]
    if labels.min() < 0:
        folder = folders[found.labels[labels.argmin()]]
        if found.folders is None:
            raise ValueError(f"{root} has no class folders, and {folder!r} is not in `class_names`")
        raise ValueError(
            f"{root} has the folder {folder!r}, which is not in `class_names`; add it, or leave it "
            f"out with `dir_filters`.{suggestion(folder, class_names)}"
        )
    return Classes(found.paths, labels, class_names)


def folder_name(root: str) -> str:
    """Returns the class of a root that has no class folders."""
    return of_file_name(os.path.basename(os.path.normpath(root)))
