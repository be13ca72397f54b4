"""Expands `~`, braces and stars in a location, as a shell does."""

import glob
import os
import re
from contextlib import suppress
from urllib.parse import quote

from stoker._core.redaction import redacted
from stoker._formats.storage import files
from stoker._formats.storage.locations import WEB_SCHEMES, Url, is_url, join

_CHOICE = r"(?:[^{},]|\{[^{}]*\})*"  # which may have braces of its own
_BRACES = re.compile(rf"\{{(?:(\d+)\.\.(\d+)|({_CHOICE}(?:,{_CHOICE})+))\}}")
_MOST_NAMES = 10_000_000


def expand(location: str, root: str = "") -> list[str]:
    """Returns the names that a location stands for, which is itself if such a file exists.

    Relative ones are in `root`. Braces keep their order, and the matches of a star are sorted.
    """
    address, query = _split(location)
    is_pattern = "*" in address or _BRACES.search(address)
    if not is_pattern or _exists(join(root, location)):
        return [_at_home(location, root)]
    names = [_at_home(name, root) + query for name in _without_braces(address)]
    return [found for name in names for found in _matches(name, root)]


def _at_home(name: str, root: str) -> str:
    is_moved = name.startswith("~") and not is_url(root) and not join(root, name).endswith(name)
    return join(root, name) if is_moved else name


def _split(location: str) -> tuple[str, str]:
    """A query is no part of a pattern."""
    query = Url.parse(location).query if is_url(location) else ""
    return location.removesuffix(query), query


def _exists(location: str) -> bool:
    if not is_url(location):
        return os.path.lexists(location)
    with suppress(PermissionError):  # what a bucket says of a missing key to one who may not list
        return files.is_file(location)
    return False


def _without_braces(pattern: str) -> list[str]:
    done, pending = [], [pattern]
    while pending:
        if (found := _BRACES.search(text := pending.pop())) is None:
            done.append(text)
            continue
        if found[3] is not None:
            choices = re.findall(f"({_CHOICE}),", found[3] + ",")
        else:
            first, last = int(found[1]), int(found[2])
            if len(done) + abs(last - first) > _MOST_NAMES:
                raise ValueError(f"stands for more than {_MOST_NAMES:,} names")
            is_padded = any(len(end) > 1 and end[0] == "0" for end in found.group(1, 2))
            width, step = is_padded * max(map(len, found.group(1, 2))), 1 - 2 * (last < first)
            choices = [str(number).zfill(width) for number in range(first, last + step, step)]
        pending += [text[: found.start()] + it + text[found.end() :] for it in reversed(choices)]
    return done


def _matches(pattern: str, root: str) -> list[str]:
    if "*" not in _split(pattern)[0]:
        return [pattern]
    if is_url(pattern) or (is_url(root) and not os.path.isabs(pattern)):
        found = _remote_matches(pattern, root)
    else:
        only_stars = "*".join(map(glob.escape, pattern.split("*")))
        found = glob.glob(only_stars, root_dir=root or None, recursive=True)
    if not found:
        place = redacted(pattern) + (
            f" in {redacted(root)}" if root and not is_url(pattern) else ""
        )
        raise ValueError(f"matches no file: {place}")
    return sorted(found)


def _remote_matches(pattern: str, root: str) -> list[str]:
    address, query = _split(pattern)
    folder = address[: address.rfind("/", 0, address.index("*")) + 1]
    if folder.endswith("://"):
        raise ValueError(f"has a star in the name of its bucket or host: {redacted(pattern)}")
    segments = [
        r"(?:[^./][^/]*/)*" if it == "**/" else _segment(it)
        for it in re.findall(r"[^/]*/|[^/]+", address[len(folder) :])
    ]
    names = files.list_files(join(root, folder + query))
    if is_url(pattern) and Url.parse(pattern).scheme in WEB_SCHEMES:
        names = list(map(quote, names))
    matches = re.compile("".join(segments)).fullmatch
    # As on a disk, a doubled slash counts as one. The key keeps it.
    return [
        folder + (name.removeprefix("./") if folder else name) + query
        for name in names
        if matches(re.sub("//+", "/", name).removeprefix("./"))
    ]


def _segment(pattern: str) -> str:
    """As on a disk, a star matches neither a slash nor the dot that hides a file."""
    return r"(?!\.)" * pattern.startswith("*") + "[^/]*".join(map(re.escape, pattern.split("*")))
