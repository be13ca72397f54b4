"""The labels of classes, by their names."""

import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from stoker._core.arrays import Array
from stoker._core.errors import suggestion


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(" .\0")


def refuse_twins(names: Sequence[str], locate: Callable[[str], str]) -> None:
    """Refuses two spellings of a name: a slip would make a class, and shift the other labels."""
    seen: dict[str, str] = {}
    for name in names:
        if (twin := seen.setdefault(_folded(name), name)) != name and _folded(name):
            raise ValueError(
                f"{locate(twin)} is {twin!a}, and {locate(name)} is {name!a}; give `class_names`, "
                "with one of the two if they are one class, or else with both"
            )


def find_labels(names: Sequence[str], class_names: Sequence[str]) -> Array:
    """Returns each name's place in `class_names` or else that of its only twin there, or -1."""
    exact = {name: label for label, name in reversed([*enumerate(class_names)])}
    twins: dict[str, int] = {}
    if not exact.keys() >= {*names}:
        for name, label in exact.items():
            twins[_folded(name)] = -1 if _folded(name) in twins else label
    found = [exact[name] if name in exact else twins.get(_folded(name), -1) for name in names]
    return np.array(found, np.int32)


def labels_by_name(names: Sequence[str], class_names: Sequence[str], location: str) -> Array:
    """Returns the label of each of a data set's classes, which must all be in `class_names`."""
    labels = find_labels(names, class_names)
    for place in np.flatnonzero(labels < 0).tolist():
        if name := names[place]:
            raise ValueError(
                f"{location} has the class {name!r}, which is not among the others; give "
                f"`class_names` with all the classes.{suggestion(name, class_names)}"
            )
    return np.where(labels < 0, np.arange(len(labels)), labels).astype(np.int32)


def renumbered(labels: Array, table: Array) -> Array:
    """Returns the labels that `table` gives for these. One such as -1, of no class, is kept."""
    narrow = table.astype(labels.dtype)
    if (narrow != table).any():
        raise ValueError(
            f"there is a class with the label {table.max()}, too large for {labels.dtype}"
        )
    has_class = (labels >= 0) & (labels < len(table))
    return np.where(has_class, narrow.take(labels.astype(np.intp), mode="clip"), labels)
