"""Lists a data set that has a folder for each class, and tells classes from splits."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._io import storage
from stoker._io.packed import PathTable

# Hugging Face's words for each split.
_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "dev", "val"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}
_WORDS = "|".join(_SPLITS)
_CAMEL = r"(?<=[a-z])(?=[A-Z])"  # as in "trainA"; and "=" is in partitions such as "split=test"
_WITHIN = re.compile(
    rf"(?:(?<![^-._= 0-9])|{_CAMEL})((?i:{_WORDS}))(?:(?![^-._ 0-9])|{_CAMEL})", re.ASCII
)
_ALONE = re.compile(rf"({_WORDS})[-._ ]?(set|data|images|imgs|[0-9]+)?", re.IGNORECASE)
_SHARD = re.compile(r"(\w+(?:\.\w+)*)-[0-9]{5}-of-[0-9]{5}")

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

IMAGE_EXTENSIONS = (
    "jpg jpeg jpe jfif jif mpo png apng bmp tif tiff pnm ppm pgm pbm jp2 j2k j2c jpc jpf jpx webp "
    "gif avif"
)
SOUND_EXTENSIONS = (
    "wav wave bwf rf64 w64 flac ogg oga opus mp3 mp2 m4a m4b aac aif aiff aifc au snd caf sph nist "
    "wma mka weba amr ac3"
)
VIDEO_EXTENSIONS = "mp4 m4v mov mkv webm avi mpg mpeg ts mts m2ts flv wmv ogv 3gp ivf y4m"
IMAGE_PATTERNS = [f"*.{extension}" for extension in IMAGE_EXTENSIONS.split()]
SOUND_PATTERNS = [f"*.{extension}" for extension in SOUND_EXTENSIONS.split()]
VIDEO_PATTERNS = [f"*.{extension}" for extension in VIDEO_EXTENSIONS.split()]
_METADATA, _FOLDERS_SEARCHED = ("metadata.csv", "metadata.jsonl"), 8
_UNDECODED_IMAGES = (".heic", ".heif", ".jxl", ".dcm")

# Gives the files and the folders in a folder, as `_scan` does.
_Scan = Callable[[str, tuple[str, ...]], tuple[list[str], list[str]]]


def splits_of_files(names: Iterable[str]) -> list[str]:
    """Returns the splits, by Hugging Face's rules: from shards' names, folders or files' names."""
    paths = [name.split("/") for name in names]
    shards = {found[1] for path in paths if (found := _SHARD.match(path[-1]))}
    outermost = {split for path in paths for split in _splits_in(path)[:1]}
    readings = [outermost, {*_splits_in(path[-1] for path in paths)}, shards]
    if not all(map(_splits_in, paths)):  # as "data.parquet" beside "test.parquet"
        readings.append(outermost | {"train"})
    return sorted(next((splits for splits in readings if len(splits) > 1), outermost))


def split_folders(names: Sequence[str]) -> list[str]:
    """Returns the folders that seem to be splits. A lone `train` among others is a class."""
    plain = [name for name in names if _ALONE.fullmatch(name)]
    if len(plain) > 1 or len(plain) == len(names):
        return plain
    likely = [name for name in names if _WITHIN.search(name)]
    return likely if len({*_splits_in(likely)}) > 1 and 2 * len(likely) > len(names) else []


def _splits_in(names: Iterable[str]) -> list[str]:
    return [_SPLITS[found[1].lower()] for name in names if (found := _WITHIN.search(name))]


class NameFilter:
    """Keeps the names that match any of some shell patterns."""

    def __init__(self, patterns: Sequence[str], case_sensitive: bool) -> None:
        self.patterns = patterns
        self._fold = str if case_sensitive else str.lower
        folded = [self._fold(pattern) for pattern in patterns]
        # Nearly all patterns are like "*.jpg", and `endswith` is several times faster.
        self._endings = tuple(p[1:] for p in folded if re.fullmatch(r"\*[^*?[\\]*", p))
        others = [
            pattern for pattern in folded if pattern[1:] not in self._endings or pattern[0] != "*"
        ]
        self._match = re.compile("|".join(map(_expression, others)) or "(?!)").match

    def __call__(self, names: list[str]) -> list[str]:
        endings, match = self._endings, self._match
        return [
            name
            for name, folded in zip(names, map(self._fold, names), strict=True)
            if folded.endswith(endings) or match(folded)
        ]


class UsualFiles(NameFilter):
    """Keeps the images and sounds that stoker decodes, and refuses to pass over other images."""

    def __call__(self, names: list[str]) -> list[str]:
        kept = super().__call__(names)
        if len(kept) < len(names):
            foreign = {_stem(it): it for it in names if it.lower().endswith(_UNDECODED_IMAGES)}
            for stem in sorted(foreign.keys() - map(_stem, kept)) if foreign else ():
                raise ValueError(
                    f"{foreign[stem]} is an image of a format that stoker does not decode; convert "
                    "it, or say with `file_filters` which files to read"
                )
        return kept


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


class Classes(NamedTuple):
    """The files in class folders, the index of each one's folder, and those folders, sorted."""

    paths: PathTable
    labels: Array
    folders: list[str] | None  # None if the files are in the root itself


def list_classes(root: str, wanted_files: NameFilter, wanted_classes: NameFilter | None) -> Classes:
    """Returns the files below `root`. If no folder has any, those in `root` form the one class.

    Without `wanted_classes`, a root whose folders may be something other than classes is refused.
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
        if wanted_classes is None:
            _refuse_loose_files(root, wanted_loose, classes)
            _refuse_splits(root, classes, 'give `dir_filters="*"`')
        return Classes(paths, np.repeat(np.arange(len(counts), dtype=np.int32), counts), classes)
    if wanted_loose and wanted_classes is None:
        labels = np.zeros(len(wanted_loose), np.int32)
        return Classes(PathTable([_sorted_block("", wanted_loose)]), labels, None)
    where = f" in folders that match {', '.join(wanted_classes.patterns)}" if wanted_classes else ""
    patterns = ", ".join(wanted_files.patterns[:6]) + " or the like" * (
        len(wanted_files.patterns) > 6
    )
    raise ValueError(f"{root} has no files that match {patterns}{where}")


def find_metadata(root: str) -> str | None:
    """Returns the table of a folder in Hugging Face's layout. One in a subfolder is refused."""

    def tables_in(folder: str) -> list[str]:
        names = _METADATA if storage.is_url(folder) else os.listdir(folder)
        paths = (storage.join(folder, it) for it in names if it.lower() in _METADATA)
        return list(filter(storage.is_file, paths))

    if not (storage.is_url(root) or os.path.isdir(root)):
        return None  # the listing will explain
    if len(found := tables_in(root)) > 1:
        raise ValueError(f"{root} has both {' and '.join(_METADATA)}; give one as `file_list`")
    folders = [] if found or storage.is_url(root) else _scan(root, ())[1]
    for path in (
        it
        for name in sorted(folders)[:_FOLDERS_SEARCHED]
        for it in tables_in(os.path.join(root, name))
    ):
        raise ValueError(
            f'{path} holds labels; give its folder as `file_root`, or give `dir_filters="*"` if '
            "the folders are the classes"
        )
    return found[0] if found else None


def check_classes(root: str, classes: Classes) -> None:
    """Refuses folders that would make doubtful labels, for a program that has not chosen them."""
    paths, labels, folders = classes
    if folders is None:
        return
    counts = np.bincount(labels, minlength=len(folders))
    if empty := [folder for folder, count in zip(folders, counts, strict=True) if count == 0]:
        raise ValueError(
            f"{root} has no sample in {_some(empty)}; name the classes with `dir_filters`, or "
            'give `dir_filters="*"` to keep a label for every folder'
        )
    first, last = (paths[at].split("/")[1:-1] for at in (0, len(paths) - 1))
    if len(folders) == 1 and first and first[0] != last[0]:
        raise ValueError(
            f"{root} has only the folder {folders[0]!r}, which holds others such as {first[0]!r}; "
            'give it as `file_root`, or give `dir_filters="*"` if all is one class'
        )


def _refuse_loose_files(root: str, names: list[str], folders: list[str]) -> None:
    if names:
        raise ValueError(
            f"{root} has files in no class, {len(names)} in all, such as {min(names)!r}, beside "
            f'{_some(folders)}; give `dir_filters="*"` to read only the folders, or `files` to '
            "read others"
        )


def _refuse_splits(root: str, folders: list[str], remedy: str) -> None:
    if splits := split_folders(folders):
        raise ValueError(
            f"{root} holds splits of a data set, in {_some(splits)}; give one as `file_root`, or "
            f"{remedy} to read all the folders"
        )


def _some(folders: list[str]) -> str:
    more = f" and {len(folders) - 5} more" if len(folders) > 5 else ""
    return f"the folder{'s' * (len(folders) > 1)} {', '.join(map(repr, folders[:5]))}{more}"


def list_files(root: str, wanted: NameFilter, allows_splits: bool = True) -> PathTable:
    """Returns the files at any depth below `root`. Its own come first, as "./name" as in DALI."""
    inside = (os.path.realpath(root),)
    scan = _scan_of_objects(root) if storage.is_url(root) else _scan
    loose, folders = scan(root, inside)
    here = "" if storage.is_url(root) else "./"
    blocks = [_sorted_block(here, files)] if (files := wanted(loose)) else []
    filled = []
    for folder in sorted(folders, key=os.fsencode):
        if found := list(_walk(scan, root, folder, wanted, inside)):
            blocks += found
            filled.append(folder)
    if not blocks:
        raise ValueError(f"{root} has no files that match {', '.join(wanted.patterns)}")
    if len(filled) > 1 and not allows_splits:
        _refuse_splits(root, filled, f"give `file_filter={wanted.patterns[0]!r}`")
    return PathTable(blocks)


def _walk(
    scan: _Scan, root: str, top: str, wanted: NameFilter, inside: tuple[str, ...]
) -> Iterator[bytes]:
    """Yields a block of names for each folder from `top` down, parents first."""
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
    """Returns a folder's files and folders, less links back to a folder in `inside`."""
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
    """Returns a `_Scan` of a store, which has no folders: one listing gives the tree."""
    files: dict[str, list[str]] = {}
    folders: dict[str, set[str]] = {}
    for key in storage.list_files(root):
        *parents, name = _segments(key)
        for depth, parent in enumerate(parents):
            if _is_hidden(parent):
                break
            folders.setdefault("/".join(parents[:depth]), set()).add(parent)
        else:
            if not _is_hidden(name):
                files.setdefault("/".join(parents), []).append(name)

    # A folder's marker is listed without its slash, so that no object has the name that is listed.
    tops = folders.setdefault("", set())
    bare = [it for it in files.get("", []) if it not in tops and not re.search(r"\.\w{1,4}$", it)]
    if tops:
        are_files = storage.map_concurrently(storage.is_file, [storage.join(root, n) for n in bare])
        tops.update(name for name, is_file in zip(bare, are_files, strict=True) if not is_file)

    def scan(path: str, inside: tuple[str, ...]) -> tuple[list[str], list[str]]:
        folder = path[len(root) :].lstrip("/" + os.sep)
        below = folders.get(folder, set())
        # Consoles mark a folder with an empty object of its name.
        return [name for name in files.get(folder, []) if name not in below], list(below)

    return scan


def _segments(key: str) -> list[str]:
    """Splits a key at slashes. A doubled one stays with the next name, so the key can be rebuilt.

    The folder in ".//cat/1.jpg" belongs to the class `cat`, so it is listed as "cat/..//cat".
    """
    first, *rest = re.findall(r"(/*[^/]+|/+$)/?", key)
    if not key.startswith(".//"):
        return [first, *rest]
    top, *below = rest
    return [top.lstrip("/"), f"../{top}", *below] if below else [f"./{top}"]


def _is_hidden(name: str) -> bool:
    return (bare := name.rpartition("/")[2])[:1] in "." or bare in _CLUTTER


def _leads_back(link: str, inside: tuple[str, ...]) -> bool:
    target = os.path.realpath(link)
    return any(PurePath(folder).is_relative_to(target) for folder in inside)


def _refuse_broken_links(root: str, names: list[str]) -> None:
    """Refuses broken links: a class folder on an unmounted disk would shift the labels silently."""
    for name in names:
        path = os.path.join(root, name)
        if os.path.islink(path) and not os.path.exists(path):
            raise FileNotFoundError(
                f"{path} is a broken link to {os.readlink(path)}, and may stand for a class "
                "folder; mend it or remove it"
            )


def _sorted_block(folder: str, names: list[str]) -> bytes:
    """Returns a block of names, sorted by bytes as in DALI.

    Text that is not UTF-8 sorts otherwise.
    """
    prefix = os.fsencode(folder)
    encoded = sorted(os.fsencode("\0".join(names)).split(b"\0"))
    return prefix + (b"\0" + prefix).join(encoded) + b"\0"


def _expression(pattern: str) -> str:
    """Returns a shell pattern as a regex, with the `[^a]` and backslashes that `fnmatch` lacks."""

    def rewrite(found: re.Match[str]) -> str:
        escaped = found[1]
        return "[!" if escaped is None else f"[{escaped}]" if escaped in "*?[" else escaped

    return fnmatch.translate(re.sub(r"\\(.)|\[\^", rewrite, pattern))
