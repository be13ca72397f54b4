"""A data set in Parquet files. The least that can be read is a column of a row group."""

import hashlib
import os
import re
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._core.errors import suggestion
from stoker._io import limits, storage
from stoker._io.packed import padded
from stoker._io.text import parse_json
from stoker._util.lazy import import_extra

_LEAST_REQUEST = 64 << 10
_SMALL_COLUMN, _SMALL_CELL = 64 << 10, 16  # in bytes: a column that costs little to read in full


def arrow() -> Any:
    return import_extra("pyarrow", "parquet", "reading Parquet")


class ParquetColumn(NamedTuple):
    """A column, and the way through its structs to what is wanted."""

    title: str
    top: str
    fields: tuple[str, ...]
    type_name: str  # the same in all files of a data set
    is_file: bool = False  # as Hugging Face keeps images and audio: bytes, or else a path
    item: int | None = None  # the one that is wanted of each row's list
    is_text: bool = False

    @property
    def is_list_of_bytes(self) -> bool:
        return self.type_name.startswith("bytes in")

    @classmethod
    def find(cls, schema: Any, title: str) -> "ParquetColumn":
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
            type_name = f"bytes in lists with {depth} axes" if depth else "bytes"
            fields += ["bytes"] * is_file
            is_text = "string" in str(kind).partition("<")[0]
            return cls(title, top, tuple(fields), type_name, is_file, item, is_text)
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


class ColumnChunk:
    """One column of a row group, as flat values and the bounds of each level of lists."""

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
        """Returns a copy of a row, not to hold the row group; None if it is or has a null."""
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


@contextmanager
def _opened(path: str, status: storage.Status, footer: Any = None) -> Iterator[Any]:
    parquet = import_extra("pyarrow.parquet", "parquet", "reading Parquet")
    with storage.open_file(path, status, _LEAST_REQUEST) as file:
        try:
            yield parquet.ParquetFile(file, metadata=footer, page_checksum_verification=True)
        except (arrow().ArrowException, OSError) as error:
            raise ValueError(f"{path} cannot be read as Parquet: {error}") from None


class _File(NamedTuple):
    path: str
    status: storage.Status
    footer: Any
    schema: Any

    @classmethod
    def at(cls, path: str) -> "_File":
        status = storage.status(path)
        with _opened(path, status) as file:
            return cls(path, status, file.metadata, file.schema_arrow)

    def groups(self) -> Iterator[Any]:
        return map(self.footer.row_group, range(self.footer.num_row_groups))

    def columns(self, titles: Sequence[str]) -> list[ParquetColumn]:
        try:
            return [ParquetColumn.find(self.schema, title) for title in titles]
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from None


class RowGroup:
    """The chosen columns of a row group, in memory."""

    def __init__(self, table: Any, columns: Sequence[ParquetColumn], folder: str) -> None:
        arrays = [_whole(table.column(column.top)) for column in columns]
        self._columns, self._folder = columns, folder
        self._cells, self._paths = [], {}
        for array, column in zip(arrays, columns, strict=True):
            self._cells.append(ColumnChunk(array, column.fields))
            if column.is_file:
                self._paths[column] = ColumnChunk(array, (*column.fields[:-1], "path"))
        self.size = sum(cells.size for cells in (*self._cells, *self._paths.values()))

    def row(self, row: int) -> list[Array]:
        values = []
        for column, cells in zip(self._columns, self._cells, strict=True):
            try:
                if column.is_list_of_bytes:
                    value = self._padded(column, cells, row)
                elif (value := cells.row(row, column.item)) is None and column.is_file:
                    value = self._linked(self._paths[column].row(row, None))
                if value is None:
                    raise ValueError("it is null, or has a null in it")
            except (ValueError, OSError) as error:
                raise ValueError(f"{column.title!r}: {error}") from None
            values.append(value)
        return values

    def _padded(self, column: ParquetColumn, cells: ColumnChunk, row: int) -> Array | None:
        """Returns a row's strings, with zeros after each up to the length of the longest."""
        shape, found = cells.strings(row, column.item)
        if column.is_file:
            pairs = zip(found, self._paths[column].strings(row, column.item)[1], strict=True)
            found = [self._linked(name) if held is None else held for held, name in pairs]
        strings = [string for string in found if string is not None]
        if len(strings) < len(found):
            return None
        longest = max(map(len, strings), default=0)
        limits.RECORD_BYTES.check(len(strings) * longest, "once padded, it has {}")
        return padded(strings).reshape(*shape, longest)

    def _linked(self, name: Array | None) -> Array | None:
        if name is None:
            return None
        path = os.fsdecode(name.tobytes())
        if storage.is_url(path) or storage.is_url(self._folder):
            raise ValueError(f"it has no bytes, only the path {path!r}, which is not local")
        status = storage.status(path := os.path.join(self._folder, path))
        limits.RECORD_BYTES.check(status.size, f"{path} has {{}}")
        return storage.read_range(path, 0, status.size, status)


def _whole(chunks: Any) -> Any:
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()


class ParquetFiles:
    """A data set's files, with their row groups numbered. Recent groups are cached, to a size."""

    def __init__(self, paths: Sequence[str], titles: Sequence[str], capacity: int) -> None:
        self._files = storage.map_concurrently(_File.at, paths)
        self.columns = self._files[0].columns(titles)
        self.class_names = _classes(self._files[0].schema, self.columns)
        for file in self._files[1:]:
            self._require_alike(file)
        tops = tuple(f"{column.top}." for column in self.columns)
        groups = [
            (number, index, group.num_rows, _size_of(group, tops))
            for number, file in enumerate(self._files)
            for index, group in enumerate(file.groups())
            if group.num_rows
        ]
        if not groups:
            raise ValueError(f"there are no rows in {paths[0]}" + " or the rest" * (len(paths) > 1))
        self.file_of, self._index_in_file, self.rows, self.sizes = np.array(groups, np.int64).T
        self._capacity, self._held = capacity, 0
        self._kept: OrderedDict[int, RowGroup] = OrderedDict()
        self._lock = threading.Lock()

    def _require_alike(self, file: _File) -> None:
        first = self._files[0]
        titles = [column.title for column in self.columns]
        for column, usual in zip(file.columns(titles), self.columns, strict=True):
            if column != usual:
                raise ValueError(
                    f"{column.title!r} holds {column.type_name} in {file.path}, but "
                    f"{usual.type_name} in {first.path}"
                )
        names = _classes(file.schema, self.columns)
        if any(self.class_names.get(title, each) != each for title, each in names.items()):
            raise ValueError(f"{file.path} and {first.path} name their classes differently")

    def digest_of_values(self) -> str:
        """Hashes small columns, such as labels, as they are stored, and the sizes of the others."""
        tops = tuple(f"{column.top}." for column in self.columns)
        digests = storage.map_concurrently(lambda file: _digest(file, tops), self._files)
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def kept(self, group: int) -> RowGroup | None:
        with self._lock:
            if group in self._kept:
                self._kept.move_to_end(group)
            return self._kept.get(group)

    def load(self, group: int) -> RowGroup:
        rows = self.read(group, self.columns)
        with self._lock:
            if self._kept.setdefault(group, rows) is rows:
                self._held += rows.size
            while self._held > self._capacity and len(self._kept) > 2:
                self._held -= self._kept.popitem(last=False)[1].size
        return rows

    def read(self, group: int, columns: Sequence[ParquetColumn]) -> RowGroup:
        path, status, footer, _ = self._files[self.file_of[group]]
        storage.require_unchanged(path, status)
        limits.RECORD_BYTES.check(int(self.sizes[group]), "its row group has {}")
        with _opened(path, status, footer) as file:
            tops = list(dict.fromkeys(column.top for column in columns))
            table = file.read_row_group(self._index_in_file[group], tops, use_threads=False)
            return RowGroup(table, columns, storage.parent(path))


def _chunks(group: Any, tops: tuple[str, ...]) -> list[Any]:
    chunks = map(group.column, range(group.num_columns))
    return [chunk for chunk in chunks if f"{chunk.path_in_schema}.".startswith(tops)]


def _digest(file: _File, tops: tuple[str, ...]) -> bytes:
    digest = hashlib.sha256()
    for group in file.groups():
        for chunk in _chunks(group, tops) if group.num_rows else ():
            start, size = chunk.dictionary_page_offset, chunk.total_compressed_size
            digest.update(b"%d," % size)
            if size <= _SMALL_COLUMN + _SMALL_CELL * group.num_rows:
                start = start or chunk.data_page_offset
                digest.update(storage.read_range(file.path, start, size, file.status).data)
    return digest.digest()


def _size_of(group: Any, tops: tuple[str, ...]) -> int:
    wanted = _chunks(group, tops)
    # Numbers are stored in far fewer bits than they take in memory.
    return sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in wanted)


def _classes(schema: Any, columns: Sequence[ParquetColumn]) -> dict[str, tuple[str, ...]]:
    """Returns the names in each column that Hugging Face calls a ClassLabel, by its title."""
    found = {}
    for column in columns:
        with suppress(KeyError, TypeError, ValueError, AttributeError):
            feature = parse_json(schema.metadata[b"huggingface"])["info"]["features"]
            for name in (column.top, *column.fields):
                feature = _item_of(feature[name])
            found[column.title] = tuple(map(str, feature["names"]))
    return {title: names for title, names in found.items() if names}


def _item_of(feature: Any) -> Any:
    while isinstance(feature, list) or feature.get("_type") in ("List", "LargeList", "Sequence"):
        feature = feature[0] if isinstance(feature, list) else feature["feature"]
    return feature
