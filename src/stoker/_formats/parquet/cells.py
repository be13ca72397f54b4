"""A column of a row group as NumPy arrays, from which a row is a few slices."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._core.errors import suggestion
from stoker._formats.extras import import_extra


def arrow() -> Any:
    return import_extra("pyarrow", "parquet", "reading Parquet")


class Column(NamedTuple):
    """A column, and the way through its structs to what is wanted."""

    title: str
    top: str
    fields: tuple[str, ...]
    form: str  # the same in all files of a data set
    is_file: bool = False  # as Hugging Face keeps images and audio: bytes, or else a path
    item: int | None = None  # the one that is wanted of each row's list

    @property
    def is_list_of_bytes(self) -> bool:
        return self.form.startswith("bytes in")

    @classmethod
    def find(cls, schema: Any, title: str) -> "Column":
        indexed = None if title in schema.names else re.fullmatch(r"(.+)\[(-?[0-9]{1,9})\]", title)
        whole, item = (indexed[1], int(indexed[2])) if indexed else (title, None)
        top, *fields = [whole] if whole in schema.names else whole.split(".")
        kind, depth = _inside_lists(_field(schema, top, "the file"), 0)
        for name in fields:
            kind, depth = _inside_lists(_field(kind, name, repr(top)), depth)
        types = arrow().types
        is_file = types.is_struct(kind) and {field.name for field in kind} >= {"bytes", "path"}
        if indexed and depth == 0:
            raise ValueError(f"{whole!r} holds no lists, so it has no {title!r}")
        if is_file or _is_bytes(kind):
            form = f"bytes in lists with {depth} axes" if depth else "bytes"
            return cls(title, top, (*fields, *["bytes"] * is_file), form, is_file, item)
        if types.is_struct(kind):
            choices = [f"{whole}.{field.name}" for field in kind]
            raise ValueError(f"{whole!r} has several fields; choose among {choices}")
        if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
            return cls(title, top, tuple(fields), f"{kind} with {depth} axes", False, item)
        raise ValueError(
            f"{title!r} holds {'lists of ' * depth}{kind}; it must hold files, bytes, text, "
            "numbers or lists of them"
        )


def _field(parent: Any, name: str, owner: str) -> Any:
    fields = {field.name: field.type for field in parent} if hasattr(parent, "names") else {}
    if name not in fields:
        raise ValueError(f"{owner} has no {name!r}, only {list(fields)}.{suggestion(name, fields)}")
    return fields[name]


def _inside_lists(kind: Any, depth: int) -> tuple[Any, int]:
    while True:
        kind = getattr(kind, "storage_type", kind)
        if not (_is_list(kind) or arrow().types.is_dictionary(kind)):
            return kind, depth
        kind, depth = kind.value_type, depth + _is_list(kind)


def _is_list(kind: Any) -> bool:
    types = arrow().types
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def _is_bytes(kind: Any) -> bool:
    return "binary" in str(kind).partition("<")[0] or "string" in str(kind).partition("<")[0]


class _Level(NamedTuple):
    bounds: Array
    nulls: Array | None
    width: int  # of lists within an empty list, so that no boxes have the shape (0, 4)


class Cells:
    def __init__(self, array: Any, fields: tuple[str, ...]) -> None:
        pa = arrow()
        self._levels: list[_Level] = []
        while True:
            kind = array.type
            if hasattr(kind, "storage_type"):
                array = array.storage
            elif pa.types.is_dictionary(kind):
                array = array.dictionary_decode()
            elif pa.types.is_struct(kind):
                array, fields = array.flatten()[kind.get_field_index(fields[0])], fields[1:]
            elif _is_list(kind):
                lengths = array.value_lengths().fill_null(0).to_numpy()
                self._add_level(np.cumsum(np.r_[0, lengths]), array, getattr(kind, "list_size", 0))
                array = array.flatten()
            else:
                break
        self._nulls = None
        if _is_bytes(kind):
            array = array.cast(pa.large_binary())
            _, bounds, contents = array.buffers()
            self._add_level(np.frombuffer(bounds, np.int64)[array.offset :], array, 0)
            self._values = np.frombuffer(contents or b"", np.uint8)
        else:
            self._nulls = _nulls(array)
            zero = False if pa.types.is_boolean(kind) else 0
            filled = array if self._nulls is None else array.fill_null(zero)
            self._values = filled.to_numpy(zero_copy_only=False)
        self.size: int = self._values.nbytes + sum(level.bounds.nbytes for level in self._levels)

    def _add_level(self, bounds: Array, array: Any, width: int) -> None:
        lengths = np.diff(bounds)
        if len(lengths) and lengths.min() == lengths.max():
            width = int(lengths[0])
        self._levels.append(_Level(bounds, _nulls(array), width))

    def row(self, row: int, item: int | None) -> Array | None:
        """A copy, which does not hold the row group; None if it is null or has a null in it."""
        if (span := self._span(row, item, self._levels)) is None:
            return None
        start, end, shape = span
        if self._nulls is not None and self._nulls[start:end].any():
            return None
        return self._values[start:end].reshape(shape or 1).copy()

    def strings(self, row: int, item: int | None) -> tuple[list[int], list[Array | None]]:
        """Returns the shape of a row's lists of bytes, and a view of each string, or None."""
        if (span := self._span(row, item, self._levels[:-1])) is None:
            return [], [None]
        (start, end, shape), (bounds, nulls, _) = span, self._levels[-1]
        return shape, [
            None if nulls is not None and nulls[at] else self._values[bounds[at] : bounds[at + 1]]
            for at in range(start, end)
        ]

    @staticmethod
    def _span(
        row: int, item: int | None, levels: Sequence[_Level]
    ) -> tuple[int, int, list[int]] | None:
        """Returns the range of a row's elements below those levels, and their shape."""
        start, end, shape = row, row + 1, []
        for bounds, nulls, width in levels:
            if nulls is not None and nulls[start:end].any():
                return None
            first, last = int(bounds[start]), int(bounds[end])
            if item is not None:
                if not first - last <= item < last - first:
                    raise ValueError(f"its list has only {last - first} items")
                start, item = range(first, last)[item], None
                end = start + 1
                continue
            shape.append((last - first) // (end - start) if end > start else width)
            if end - start > 1 and (np.diff(bounds[start : end + 1]) != shape[-1]).any():
                raise ValueError("its lists differ in length, so they do not form an array")
            start, end = first, last
        return start, end, shape


def _nulls(array: Any) -> Array | None:
    return array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None
