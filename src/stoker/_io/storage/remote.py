"""Requests for remote objects: the choice of a client, retries, checks and the cache."""

import itertools
import random
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import IO, Any, TypeVar

import numpy as np

from stoker._core.arrays import Array
from stoker._io import limits
from stoker._io.storage import relay, threads
from stoker._io.storage.clients import (
    ChangedError,
    Client,
    NoRangesError,
    RequestFailure,
    ResponsePart,
    unlogged,
)
from stoker._io.storage.locations import WEB_SCHEMES, Status, Url
from stoker._io.storage.settings import StorageSettings, settings_for
from stoker._util.redaction import redacted, unsigned
from stoker._util.threads import check_wanted

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 10.0
_LONGEST_WAIT = 900  # that a server may ask for

_jitter = random.SystemRandom()  # draws nothing from the user's generator, and differs by rank


def changed(location: str) -> ChangedError:
    return ChangedError(f"{redacted(location)} has changed since it was opened")


def status(url: str) -> Status:
    return _request(url, lambda client, url: client.status(url))


def list_files(url: str) -> list[str]:
    try:
        names = _request(url, lambda client, url: client.list(url))
    except OSError as error:
        if Url.parse(url).scheme in WEB_SCHEMES:
            error.args = (
                f"{error}. Only WebDAV servers can list a folder; name the files instead",
            )
        raise
    # After a doubled slash, a name would pass for a local path.
    return sorted("./" * name.startswith("/") + name for name in names if name.strip("/"))


def read(url: str, is_record: bool = False) -> Array:
    """Returns a whole object. A record, unlike a list or annotations, is subject to a limit."""
    if settings_for(url).cache is None:
        return _request(url, partial(_get, None, None, is_record)).contents
    current = status(url)
    if is_record:
        limits.RECORD_BYTES.check(current.size, "it has {}")
    return read_range(url, 0, current.size, current)


def read_start(url: str, size: int) -> ResponsePart:
    """Returns the status of an object and up to `size` of its first bytes, in one request."""
    if settings_for(url).cache is None:
        try:
            return _request(url, partial(_get, (0, size), None, False))
        except ChangedError:  # it is empty, and so has no range at all
            pass
    current = status(url)
    return ResponsePart(current, read_range(url, 0, min(size, current.size), current))


def read_range(url: str, start: int, size: int, expected: Status) -> Array:
    """Returns a range, which must lie within the object that `expected` describes."""

    def fetch(start: int, size: int) -> Array:
        return _request(url, partial(_get, (start, start + size), expected, False)).contents

    if size == 0:  # HTTP cannot ask for that
        return np.empty(0, np.uint8)
    cache = settings_for(url).cache
    if cache is None or not expected.has_version:
        return fetch(start, size)
    try:
        return cache.read(url, expected, start, size, fetch)
    except NoRangesError:  # for the blocks after the first
        return fetch(start, size)


def download(url: str, file: IO[bytes], expected: Status) -> None:
    """Writes a whole object from the web to a file."""
    if _request(url, lambda client, url: client.download(url, file)).differs_from(expected):
        raise changed(url)


def _get(
    ends: tuple[int, int] | None, expected: Status | None, is_record: bool, client: Client, url: Url
) -> ResponsePart:
    found, contents = part = client.get(url, ends, is_record)
    if expected is not None and found.differs_from(expected):
        raise RequestFailure("", ChangedError)
    wanted = found.size if ends is None else min(ends[1], found.size) - ends[0]
    if len(contents) != wanted:
        raise RequestFailure(f"the reply has {len(contents)} bytes instead of {wanted}")
    return part


def _request(url: str, send: Callable[[Any, Url], T]) -> T:
    try:
        return threads.interruptibly(partial(_with_retries, url, send))
    except FileNotFoundError:
        scheme, _, rest = url.partition("://")
        if scheme in WEB_SCHEMES or "//" not in rest:
            raise
    # A list may double a slash by mistake, which on a disk does no harm.
    return _request(f"{scheme}://{re.sub('//+', '/', rest)}", send)


def _with_retries(url: str, send: Callable[[Any, Url], T]) -> T:
    """Sends a request, with one retry policy for all clients; docs/remote.md says why."""
    settings, parsed, name = settings_for(url), Url.parse(url), redacted(url)
    for attempt in itertools.count(1):
        check_wanted()
        try:
            if relay.is_needed and parsed.scheme not in WEB_SCHEMES:
                portable = replace(settings, cache=None)
                return relay.call(partial(_attempt, parsed, portable, send, attempt > 1))
            return _attempt(parsed, settings, send, attempt > 1)
        except RequestFailure as error:
            cause, lasting, wait = settings.without_secrets(error.cause), error.lasting, error.wait
        except ConnectionError as error:  # of the relay
            cause, lasting, wait = str(error), None, 0
        if lasting is ChangedError:
            raise changed(url)
        if lasting is FileNotFoundError:
            raise FileNotFoundError(f"{name} does not exist")
        if lasting is PermissionError and unsigned(url) != url:
            cause += "; the credentials in its URL are wrong, or have expired"
        if lasting is not None:
            raise lasting(f"{name} cannot be read: {cause}")
        if wait > _LONGEST_WAIT:
            raise OSError(f"{name} cannot be read: {cause}, and asks for a wait of {wait:.0f} s")
        if attempt > settings.retries:
            break
        backoff = min(_FIRST_PAUSE * 2 ** min(attempt - 1, 16), _LONGEST_PAUSE)
        threads.pause(max(wait, 0) + backoff * _jitter.uniform(0.5, 1))
    raise OSError(f"{name} cannot be read; attempt {attempt} was the last: {cause}")


def _attempt(
    url: Url, settings: StorageSettings, send: Callable[[Any, Url], T], is_repeat: bool
) -> T:
    # Imported here, since a program that reads only its disk need not load ssl, http and asyncio.
    from stoker._io.storage import buckets, web

    with unlogged():
        if url.scheme in WEB_SCHEMES:
            return send(web.WebClient(settings), url)
        return buckets.attempt(url, settings, send, is_repeat)
