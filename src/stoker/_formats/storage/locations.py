"""Paths and URLs as text."""

import os
import posixpath
import re
from typing import NamedTuple
from urllib.parse import quote

WEB_SCHEMES = ("https", "http")
_SCHEMES = ("s3", "gs", "az", *WEB_SCHEMES)
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+]+)://([^/]*)/?(.*)", re.DOTALL)


class Status(NamedTuple):
    size: int
    version: str  # changes whenever the contents do
    modified: int = 0  # of a local file, in nanoseconds


class Url(NamedTuple):
    scheme: str
    host: str  # or bucket, or container
    path: str  # on the web it is percent-encoded; in a bucket it is the key as it stands
    query: str

    @classmethod
    def parse(cls, url: str) -> "Url":
        check_scheme(url)
        found = _URL.match(url)
        if found is None or not found[2]:
            raise ValueError(f"{url!r} names no bucket or host")
        scheme = found[1].lower()
        path, mark, query = found[3].partition("?") if scheme in WEB_SCHEMES else (found[3], "", "")
        return cls(scheme, found[2], path, mark + query)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}/{self.path}{self.query}"


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def check_scheme(location: str) -> None:
    if (found := _URL.match(location)) and found[1].lower() not in _SCHEMES:
        known = ", ".join(f"{scheme}://" for scheme in _SCHEMES)
        raise ValueError(f"a URL must begin with one of {known}; got {location!r}")


def join(folder: str, name: str) -> str:
    """As `os.path.join`: a name that is absolute, or a URL, stands for itself."""
    if is_url(name):
        return name
    if not is_url(folder) or os.path.isabs(name):
        return os.path.join(folder, name)
    url = Url.parse(folder)
    name = quote(os.fsencode(name)) if url.scheme in WEB_SCHEMES else name
    return str(url._replace(path=posixpath.normpath(posixpath.join("/", url.path, name))[1:]))


def parent(location: str) -> str:
    if not is_url(location):
        return os.path.dirname(location)
    url = Url.parse(location)
    return str(url._replace(path=posixpath.dirname(url.path)))
