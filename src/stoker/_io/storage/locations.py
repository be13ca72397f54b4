"""Paths and URLs as text."""

import os
import posixpath
import re
import secrets
from typing import NamedTuple
from urllib.parse import quote, unquote

from stoker._util.redaction import redacted

WEB_SCHEMES = ("https", "http")
_SCHEMES = ("s3", "gs", "az", *WEB_SCHEMES)
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+]+)://([^/?]*)/?(.*)", re.DOTALL)
_USUAL_PORTS = {"http": ":80", "https": ":443"}
_NO_VERSION = "unknown "


class Status(NamedTuple):
    """The size and version of a file or a remote object."""

    size: int
    version: str  # changes whenever the contents do
    modified: int = 0  # of a local file, in nanoseconds

    @classmethod
    def of_object(cls, size: int, version: str | None) -> "Status":
        """Returns an object's status.

        Without a version it gets a random one, which no cache has.
        """
        return cls(size, version or _NO_VERSION + secrets.token_hex(8))

    @property
    def has_version(self) -> bool:
        return not self.version.startswith(_NO_VERSION)

    def differs_from(self, other: "Status") -> bool:
        is_told = self.has_version and other.has_version
        return self.size != other.size or (is_told and self.version != other.version)


class Url(NamedTuple):
    scheme: str
    user: str  # "name:password@", or empty
    host: str  # or bucket, or container
    path: str  # on the web it is percent-encoded; in a bucket it is the key as it stands
    query: str  # with its question mark

    @classmethod
    def parse(cls, url: str) -> "Url":
        check_scheme(url)
        found = _URL.match(url)
        if found is None or not found[2].rpartition("@")[2]:
            raise ValueError(f"{redacted(url)!r} names no bucket or host")
        scheme, (user, at, host) = found[1].lower(), found[2].rpartition("@")
        if scheme in WEB_SCHEMES:
            path, mark, query = found[3].partition("?")
            return cls(scheme, user + at, host, path, mark + query)
        if at or ":" in host:
            raise ValueError(
                f"{redacted(url)!r} must name a bucket alone; give its keys and endpoint to "
                "`stoker.storage.configure`"
            )
        return cls(scheme, "", host, found[3], "")

    @property
    def server(self) -> tuple[str, str]:
        """The scheme and the host, equal for all spellings of one server or bucket."""
        if self.scheme not in WEB_SCHEMES:
            return self.scheme, self.host
        return self.scheme, self.host.lower().removesuffix(_USUAL_PORTS[self.scheme])

    def __str__(self) -> str:
        return f"{self.scheme}://{self.user}{self.host}/{self.path}{self.query}"


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def check_scheme(location: str) -> None:
    if (found := _URL.match(location)) and found[1].lower() not in _SCHEMES:
        known = ", ".join(f"{scheme}://" for scheme in _SCHEMES)
        raise ValueError(f"a URL must begin with one of {known}; got {redacted(location)!r}")


def join(folder: str, name: str) -> str:
    """Joins as `os.path.join` does: a name that is absolute, or a URL, stands for itself.

    A leading `~` is a home folder, unless a local `folder` really has a file of that name.
    """
    if is_url(name):
        return name
    if name.startswith("~") and not is_url(folder):
        first = re.split(r"[/\\]", name)[0]
        name = name if os.path.lexists(os.path.join(folder, first)) else os.path.expanduser(name)
    if not is_url(folder) or os.path.isabs(name):
        return os.path.join(folder, name)
    url = Url.parse(folder)
    name = quote(os.fsencode(name)) if url.scheme in WEB_SCHEMES else name
    # Not `normpath`: to a server, a doubled slash is part of the name.
    segments = url.path.removesuffix("/").split("/") if url.path else []
    for segment in name.removesuffix("/").split("/") if name else ():
        if segment == "..":
            del segments[-1:]
        elif segment != ".":
            segments.append(segment)
    return str(url._replace(path="/".join(segments)))


def base_name(location: str) -> str:
    """Returns the file's own name, without the query or the escapes of a URL on the web."""
    if not is_url(location):
        return os.path.basename(location)
    url = Url.parse(location)
    name = posixpath.basename(url.path)
    return unquote(name) if url.scheme in WEB_SCHEMES else name


def parent(location: str) -> str:
    if not is_url(location):
        return os.path.dirname(location)
    url = Url.parse(location)
    return str(url._replace(path=posixpath.dirname(url.path)))
