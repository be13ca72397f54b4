"""Numbers classes by their names, and turns a label for each record into arrays."""

import array as stdlib_array
import math
import reprlib
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.errors import suggestion
from stoker._io.packed import Ragged

TEXT = np.dtype(np.str_)  # as a wanted type: the bytes of the text, and not a class's label
_INT32, _FLOAT32 = np.dtype(np.int32), np.dtype(np.float32)

Locate = Callable[[int], str]  # says where a record's label is, for a message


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
    """Returns each name's index in `class_names`, or that of its only other spelling, or -1."""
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
    for index in np.flatnonzero(labels < 0).tolist():
        if name := names[index]:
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


@dataclass(frozen=True)
class Labels:
    """A label for each record: an array's row, of at least one axis, or a `Ragged`'s list."""

    values: Array | Ragged
    class_names: tuple[str, ...] | None = None
    is_text: bool = False

    @property
    def arrays(self) -> list[Array]:
        values = self.values
        return [values.items, values.bounds] if isinstance(values, Ragged) else [values]

    @property
    def classes(self) -> Array | None:
        """Each record's class, if its label is one whole number."""
        values = self.values
        is_class = not isinstance(values, Ragged) and values.dtype.kind in "biu"
        return self.arrays[0][:, 0] if is_class and self.arrays[0].shape[1:] == (1,) else None

    def take(self, records: Array) -> "Labels":
        values = self.values
        taken = values.take(records) if isinstance(values, Ragged) else values[records]
        return Labels(taken, self.class_names, self.is_text)


def is_text(wanted: DType | None) -> bool:
    return wanted is not None and wanted == TEXT


def labels_of(
    values: Sequence[Any] | Array,
    wanted: DType | None,
    class_names: Sequence[str] | None,
    locate: Locate,
    keeps_type: bool = True,
) -> Labels:
    """Returns values as labels. Each is a number, a class's name, or nested lists or an array.

    `keeps_type` says that an array's type is the program's own choice.
    """
    if is_text(wanted):
        return Labels(texts_of(values, locate), is_text=True)
    lists = _as_lists(values, locate)
    items = (
        lists.items if isinstance(lists, Ragged) else lists[:, None] if lists.ndim == 1 else lists
    )

    def locate_element(element: int) -> str:
        row = element // math.prod(items.shape[1:])
        return locate(lists.owners[row] if isinstance(lists, Ragged) else row)

    names = None if class_names is None else tuple(class_names)
    numbers = items
    if items.dtype.kind not in "biuf":
        numbers, names = _numbered(items, names, locate_element)
    if wanted is None:
        keeps_type &= isinstance(values, np.ndarray) and numbers is items
        wanted = _usual_type(numbers, keeps_type and not isinstance(lists, Ragged))
    numbers = _converted(numbers, wanted, locate_element)
    return Labels(Ragged(numbers, lists.bounds) if isinstance(lists, Ragged) else numbers, names)


def texts_of(values: Iterable[Any], locate: Locate) -> Ragged:
    """Returns the UTF-8 of each value."""
    text, bounds = bytearray(), stdlib_array.array("q", [0])
    for record, value in enumerate(values):
        try:
            text += value.encode(errors="surrogateescape")
        except (AttributeError, UnicodeError):
            raise ValueError(f"{locate(record)} must be text, got {reprlib.repr(value)}") from None
        bounds.append(len(text))
    return Ragged(np.frombuffer(text, np.uint8), np.frombuffer(bounds, np.int64))


def _array(values: Any) -> Array:
    """Returns an array; of objects if there is text, since NumPy would make numbers text too."""
    array = np.asarray(values)
    return np.array(values, object) if array.dtype.kind in "US" else array


def _as_lists(values: Sequence[Any] | Array, locate: Locate) -> Array | Ragged:
    with suppress(ValueError):
        return _array(values)
    arrays: list[Array] = []
    for record, value in enumerate(values):
        try:
            arrays.append(np.atleast_1d(_array(value)))
        except ValueError:
            raise ValueError(f"{locate(record)} has lists of different lengths") from None
    filled = [array for array in arrays if array.size] or [np.empty(0, np.int32)]
    for record, array in enumerate(arrays):
        if array.size and array.shape[1:] != filled[0].shape[1:]:
            raise ValueError(
                f"{locate(record)} has the shape {array.shape}, and an earlier one "
                f"{filled[0].shape}; labels may differ only in their first axis"
            )
    counts = [len(array) if array.size else 0 for array in arrays]
    return Ragged.of_counts(np.concatenate(filled), counts)


def _numbered(
    items: Array, names: tuple[str, ...] | None, locate: Locate
) -> tuple[Array, tuple[str, ...] | None]:
    flat = items.ravel().tolist()
    has_text = any(isinstance(item, str) for item in flat)
    for index, item in enumerate(flat):
        is_number = isinstance(item, int | float) and abs(item) < 2**63
        if not (isinstance(item, str) or (is_number and not has_text)):
            rule = "a class's name, as others are" if has_text else "a number or a class's name"
            raise ValueError(f"{locate(index)} must be {rule}; got {reprlib.repr(item)}")
    distinct = list(dict.fromkeys(flat))
    if not has_text:  # an array of objects that are numbers
        return np.array(flat).reshape(items.shape), names
    if names is None:
        # An accent may be a character of its own, as on macOS, and is the same text.
        spellings = {unicodedata.normalize("NFC", name): name for name in sorted(distinct)}
        names = tuple(sorted(spellings.values()))
        refuse_twins(names, lambda name: locate(flat.index(name)))
    labels = dict(zip(distinct, find_labels(distinct, names).tolist(), strict=True))
    for name, label in labels.items():
        if label < 0:
            where, hint = locate(flat.index(name)), suggestion(name, names)
            raise ValueError(f"{where} is {name!r}, which is not in `class_names`.{hint}")
    return np.array([labels[item] for item in flat], np.int32).reshape(items.shape), names


def _usual_type(numbers: Array, keeps_type: bool) -> DType:
    """Returns the labels' default dtype: int32 for one whole number a record, as in DALI.

    Other arrays keep their own dtype with `keeps_type`, and otherwise are int32 or float32.
    """
    with np.errstate(invalid="ignore"):
        is_whole = numbers.dtype.kind != "f" or bool((numbers % 1 == 0).all())
    if is_whole and numbers.shape[1:] == (1,):
        return _INT32
    if keeps_type:
        return numbers.dtype.newbyteorder("=")
    return _INT32 if is_whole else _FLOAT32


def _converted(numbers: Array, dtype: DType, locate: Locate) -> Array:
    with np.errstate(all="ignore"):
        result = np.ascontiguousarray(numbers, dtype)
    is_kept = np.isinf(result) == np.isinf(numbers) if dtype.kind == "f" else result == numbers
    if not is_kept.all():
        index = int(is_kept.argmin())
        raise ValueError(
            f"{locate(index)} is {numbers.flat[index]}, which does not fit in {dtype}; see "
            "`label_types`"
        )
    return result
