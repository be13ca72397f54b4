"""Reads a text file with a file name on each line, as any program or spreadsheet saves it."""

import re

from stoker._formats import storage
from stoker._formats.file_list import names_a_file
from stoker._formats.path_table import PathTable
from stoker._formats.text import as_file_name, lines_of

_FILLER = ",;|\t \xa0\x1a"
_EXTENSION = re.compile(r"\.[A-Za-z]\w{1,7}\b")
_PLAIN = re.compile(r'[^#",;|\t\0][^",;|\t\0]*\.[A-Za-z]\w*')


def read_name_list(path: str, root: str) -> PathTable:
    """Where a line raises doubt, the files in `root` decide, and failing that it is an error."""
    names: list[str] = []
    has_bare_names = False
    for number, line in enumerate(lines_of(path), 1):
        name = line.strip(_FILLER)
        if len(name) > 1 and name[0] == name[-1] == '"':
            name = name[1:-1].replace('""', '"').strip(_FILLER)
        if "\0" in name:
            raise ValueError(
                f"{path}, line {number} has a NUL character; it must be text, in UTF-8"
            )
        is_bare = re.fullmatch(r"[\w/\\.-]+", name)
        if _PLAIN.fullmatch(name) or (has_bare_names and is_bare):
            names.append(name)
        elif name and names_a_file(root, name):
            names.append(name)
            has_bare_names |= bool(is_bare)
        elif name and name[0] != "#" and (names or _EXTENSION.search(name)):  # not a heading
            raise ValueError(
                f"{path}, line {number}: {line[:200]!r} must be a file name and nothing else; "
                f"there is no such file in {root}"
            )
    if not names:
        raise ValueError(f"{path} has no line with the name of a file in {root}")
    return path_table(names, root, path)


def path_table(texts: list[str], root: str, origin: str) -> PathTable:
    return PathTable.of_names(file_names(texts, root), origin)


def file_names(texts: list[str], root: str) -> list[str]:
    """A backslash parts folders, unless the first name with one exists as it is written."""
    names = list(map(as_file_name, texts))
    first = next((name for name in names if "\\" in name), None)
    if first is not None and not storage.is_file(storage.join(root, first)):
        return [name.replace("\\", "/") for name in names]
    return names
