"""Lists a data set that is a folder for each class."""

import fnmatch
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath

import numpy as np

from stoker._core.arrays import Array
from stoker._formats import storage
from stoker._formats.path_table import PathTable

# What systems and tools leave among a user's files, besides names that begin with a dot.
_CLUTTER = frozenset(
    {
        "$RECYCLE.BIN",
        "#recycle",
        "@eaDir",
        "System Volume Information",
        "Thumbs.db",
        "__MACOSX",
        "__pycache__",
        "desktop.ini",
        "lost+found",
    }
)

IMAGE_EXTENSIONS = "jpg jpeg png bmp tif tiff pnm ppm pgm pbm jp2 webp gif avif"
VIDEO_EXTENSIONS = "mp4 m4v mov mkv webm avi mpg mpeg ts mts m2ts flv wmv ogv 3gp ivf"
IMAGE_PATTERNS = [f"*.{extension}" for extension in IMAGE_EXTENSIONS.split()]
VIDEO_PATTERNS = [f"*.{extension}" for extension in VIDEO_EXTENSIONS.split()]

# Gives the files and the folders in a folder, as `_scan` does.
_Scan = Callable[[str, tuple[str, ...]], tuple[list[str], list[str]]]


class NameFilter:
    """Keeps the names that match any of some shell patterns."""

    def __init__(self, patterns: Sequence[str], case_sensitive: bool) -> None:
        self.patterns = patterns
        self._fold = str if case_sensitive else str.lower
        folded = [self._fold(pattern) for pattern in patterns]
        # Nearly all patterns are like "*.jpg", and `endswith` is several times faster.
        self._endings = tuple(p[1:] for p in folded if re.fullmatch(r"\*[^*?[\\]*", p))
        self._match = re.compile("|".join(map(_expression, folded))).match

    def __call__(self, names: list[str]) -> list[str]:
        endings, match = self._endings, self._match
        return [
            name
            for name, folded in zip(names, map(self._fold, names), strict=True)
            if folded.endswith(endings) or match(folded)
        ]


def list_classes(
    root: str, wanted_files: NameFilter, wanted_classes: NameFilter | None
) -> tuple[PathTable, Array, list[str] | None]:
    """The files below `root`, the number of each one's class folder, and those folders, sorted.

    If no class folder has files, those in `root` itself form the one class.
    """
    inside = (os.path.realpath(root),)
    scan = _scan_of_objects(root) if storage.is_url(root) else _scan
    loose, classes = scan(root, inside)
    wanted_loose = wanted_files(loose)
    others = sorted({*loose} - {*wanted_loose})
    if wanted_classes is not None:
        classes, others = wanted_classes(classes), wanted_classes(others)
    _refuse_broken_links(root, others)

    counts = []
    classes.sort(key=os.fsencode)

    def class_blocks() -> Iterator[bytes]:
        for name in classes:
            blocks = list(_walk(scan, root, name, wanted_files, inside))
            counts.append(sum(block.count(0) for block in blocks))
            yield from blocks

    paths = PathTable(class_blocks())
    if len(paths) > 0:
        if wanted_loose and wanted_classes is None:
            warnings.warn(
                f"{root} has class folders, so the files beside them are left out: "
                f"{len(wanted_loose)} in all, such as {min(wanted_loose)!r}",
                stacklevel=1,
            )
        return paths, np.repeat(np.arange(len(counts), dtype=np.int32), counts), classes
    if wanted_loose and wanted_classes is None:
        labels = np.zeros(len(wanted_loose), np.int32)
        return PathTable([_sorted_block("", wanted_loose)]), labels, None
    where = f" in folders that match {', '.join(wanted_classes.patterns)}" if wanted_classes else ""
    raise ValueError(f"{root} has no files that match {', '.join(wanted_files.patterns)}{where}")


def list_files(root: str, wanted: NameFilter) -> PathTable:
    """The files at any depth below `root`. Its own come first, named "./name" as in DALI."""
    inside = (os.path.realpath(root),)
    scan = _scan_of_objects(root) if storage.is_url(root) else _scan
    loose, folders = scan(root, inside)
    here = "" if storage.is_url(root) else "./"
    blocks = [_sorted_block(here, files)] if (files := wanted(loose)) else []
    for folder in sorted(folders, key=os.fsencode):
        blocks += _walk(scan, root, folder, wanted, inside)
    if not blocks:
        raise ValueError(f"{root} has no files that match {', '.join(wanted.patterns)}")
    return PathTable(blocks)


def _walk(
    scan: _Scan, root: str, top: str, wanted: NameFilter, inside: tuple[str, ...]
) -> Iterator[bytes]:
    """A block of names for each folder from `top` down, parents first."""
    pending = [(top, inside)]
    while pending:
        folder, inside = pending.pop()
        path = os.path.join(root, folder)
        inside = (*inside, os.path.realpath(path))
        files, folders = scan(path, inside)
        if files := wanted(files):
            yield _sorted_block(f"{folder}/", files)
        folders.sort(key=os.fsencode, reverse=True)
        pending += [(f"{folder}/{name}", inside) for name in folders]


def _scan(path: str, inside: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The names of a folder's files and folders, less links back to a folder that we are in."""
    files, folders = [], []
    with os.scandir(path) as entries:
        for entry in entries:
            name = entry.name
            if name[0] == "." or name in _CLUTTER:
                continue
            if entry.is_file(follow_symlinks=False) or not os.path.isdir(entry):
                files.append(name)
            elif not (entry.is_symlink() and _leads_back(entry.path, inside)):
                folders.append(name)
    return files, folders


def _scan_of_objects(root: str) -> _Scan:
    """A store has keys and no folders. One listing of all the keys gives the whole tree."""
    files: dict[str, list[str]] = {}
    folders: dict[str, set[str]] = {}
    for key in storage.list_files(root):
        *parents, name = parts = key.split("/")
        if not any(part[0] == "." or part in _CLUTTER for part in parts):
            files.setdefault("/".join(parents), []).append(name)
            for depth, parent in enumerate(parents):
                folders.setdefault("/".join(parents[:depth]), set()).add(parent)

    def scan(path: str, inside: tuple[str, ...]) -> tuple[list[str], list[str]]:
        folder = path[len(root) :].lstrip("/" + os.sep)
        below = folders.get(folder, set())
        # Consoles mark a folder with an empty object of its name.
        return [name for name in files.get(folder, []) if name not in below], list(below)

    return scan


def _leads_back(link: str, inside: tuple[str, ...]) -> bool:
    target = os.path.realpath(link)
    return any(PurePath(folder).is_relative_to(target) for folder in inside)


def _refuse_broken_links(root: str, names: list[str]) -> None:
    """A class folder on a disk that is not mounted must not shift the labels in silence."""
    for name in names:
        path = os.path.join(root, name)
        if os.path.islink(path) and not os.path.exists(path):
            raise FileNotFoundError(
                f"{path} is a broken link to {os.readlink(path)}, and may stand for a class "
                "folder; mend it or remove it"
            )


def _sorted_block(folder: str, names: list[str]) -> bytes:
    """Sorts by bytes, as DALI does; text sorts otherwise where a name is not UTF-8."""
    prefix = os.fsencode(folder)
    encoded = sorted(os.fsencode("\0".join(names)).split(b"\0"))
    return prefix + (b"\0" + prefix).join(encoded) + b"\0"


def _expression(pattern: str) -> str:
    """Adds the shell's `[^a]` and backslash escapes, which Python's patterns lack."""

    def rewrite(found: re.Match[str]) -> str:
        escaped = found[1]
        return "[!" if escaped is None else f"[{escaped}]" if escaped in "*?[" else escaped

    return fnmatch.translate(re.sub(r"\\(.)|\[\^", rewrite, pattern))
