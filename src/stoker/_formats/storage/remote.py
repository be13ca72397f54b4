"""Requests to object stores. This is the one module that uses obstore."""

import importlib
import itertools
import os
import random
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache, partial
from types import ModuleType
from typing import Any, TypeVar
from urllib.parse import unquote

import numpy as np

from stoker._core.arrays import Array
from stoker._core.cancelling import check_wanted
from stoker._core.forking import at_fork
from stoker._core.frameworks import how_to_install
from stoker._formats import limits
from stoker._formats.storage import relay
from stoker._formats.storage.locations import WEB_SCHEMES, Status, Url
from stoker._formats.storage.settings import Settings, settings_for
from stoker._formats.storage.threads import interruptibly

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 10.0
_LONGEST_REQUEST = timedelta(hours=1)  # a stalled one ends far sooner, by the user's `timeout`
_STORES = {"s3": "S3Store", "gs": "GCSStore", "az": "AzureStore"}
# Repeating a request would not mend these.
_LASTING_ERRORS: dict[str, type[OSError]] = {
    "FileNotFoundError": FileNotFoundError,
    "NotFoundError": FileNotFoundError,
    "PermissionDeniedError": PermissionError,
    "UnauthenticatedError": PermissionError,
    "InvalidPathError": OSError,
    "NotImplementedError": OSError,
    "NotSupportedError": OSError,
    "ValueError": OSError,
    "LimitError": OSError,
}

_opening = threading.Lock()
_jitter = random.SystemRandom()  # draws nothing from the user's generator, and differs by rank
_owner: int | None = None  # the process in which obstore's threads run


class ChangedError(OSError):
    @classmethod
    def of(cls, location: str) -> "ChangedError":
        return cls(f"{location} has changed since it was opened")


class _Failure(Exception):
    """The name of an attempt's error, and its summary. Unlike obstore's own, it can be pickled."""


def status(url: str) -> Status:
    return _request(url, lambda store, key: _status(store.head(key)))


def list_files(url: str) -> list[str]:
    def request(store: Any, key: str) -> list[str]:
        prefix, names = key.strip("/"), []
        for page in store.list(prefix or None, chunk_size=1000):
            check_wanted()
            names += [entry["path"][len(prefix) :].lstrip("/") for entry in page]
        return sorted(filter(None, names))

    try:
        return _request(url, request)
    except OSError as error:
        if Url.parse(url).scheme in WEB_SCHEMES:
            error.args = (
                f"{error}. Only WebDAV servers can list a folder; name the files instead",
            )
        raise


def read(url: str, is_record: bool = False) -> Array:
    """A record, unlike a list or annotations, is subject to a limit."""
    if settings_for(url).cache is None:
        return _request(url, partial(_get, None, None, is_record=is_record))
    current = status(url)
    if is_record:
        limits.RECORD_BYTES.check(current.size, "it has {}")
    return read_range(url, 0, current.size, current)


def read_range(url: str, start: int, size: int, expected: Status) -> Array:
    """The range must lie within the object, which must be the one that `expected` describes."""

    def fetch(start: int, size: int) -> Array:
        return _request(url, partial(_get, (start, start + size), expected))

    if size == 0:  # HTTP cannot ask for that
        return np.empty(0, np.uint8)
    cache = settings_for(url).cache
    return fetch(start, size) if cache is None else cache.read(url, expected, start, size, fetch)


def _get(
    ends: tuple[int, int] | None,
    expected: Status | None,
    store: Any,
    key: str,
    is_record: bool = False,
) -> Array:
    reply = store.get(key, options=ends and {"range": ends})
    found = _status(reply.meta)
    if expected not in (None, found):
        raise ChangedError
    if is_record:
        limits.RECORD_BYTES.check(found.size, "it has {}")
    contents = np.frombuffer(reply.bytes(), np.uint8)
    wanted = found.size if ends is None else ends[1] - ends[0]
    if len(contents) != wanted:
        raise ConnectionError(f"the reply has {len(contents)} bytes instead of {wanted}")
    return contents


def _status(facts: dict[str, Any]) -> Status:
    return Status(facts["size"], facts["e_tag"] or facts["last_modified"].isoformat())


def _request(url: str, send: Callable[[Any, str], T]) -> T:
    return interruptibly(partial(_with_retries, url, send))


def _with_retries(url: str, send: Callable[[Any, str], T]) -> T:
    """obstore's own retries would cover neither a short reply nor a caller who has given up."""
    settings = settings_for(url)
    task = partial(_attempt, Url.parse(url), replace(settings, cache=None), send)
    for attempt in itertools.count(1):
        check_wanted()
        try:
            return task() if _owner in (None, os.getpid()) else relay.call(task)
        except ChangedError:
            raise ChangedError.of(url) from None
        except _Failure as failure:
            kind, cause = _LASTING_ERRORS.get(failure.args[0]), failure.args[1]
        except ConnectionError as error:  # of the relay
            kind, cause = None, error
        if kind is FileNotFoundError:
            raise FileNotFoundError(f"{url} does not exist")
        if kind is not None:
            raise kind(f"{url} cannot be read: {cause}")
        if attempt > settings.retries:
            break
        pause = min(_FIRST_PAUSE * 2 ** min(attempt - 1, 16), _LONGEST_PAUSE)
        time.sleep(pause * _jitter.uniform(0.5, 1))
    raise OSError(f"{url} cannot be read; attempt {attempt} was the last: {cause}")


def _attempt(url: Url, settings: Settings, send: Callable[[Any, str], T]) -> T:
    with _opening:
        store = _store(url._replace(path=""), settings)
    try:
        return send(store, unquote(url.path) if url.scheme in WEB_SCHEMES else url.path)
    except ChangedError:
        raise
    except Exception as error:
        raise _Failure(type(error).__name__, _summary(error)) from None


def _summary(error: Exception) -> str:
    return " ".join(str(error).partition("Debug source:")[0].split())[:500]


@lru_cache(maxsize=64)  # each signed URL has a store of its own
def _store(root: Url, settings: Settings) -> Any:
    global _owner
    stores, patience = _obstore(root), timedelta(seconds=settings.timeout)
    _owner = os.getpid()
    client = {
        "allow_http": root.scheme != "https",  # a bucket uses it only if its endpoint says so
        "connect_timeout": patience,
        "read_timeout": patience,
        "timeout": _LONGEST_REQUEST,
        **settings.client_options,
    }
    common = {"client_options": client, "retry_config": {"max_retries": 0}}
    try:
        if root.scheme in WEB_SCHEMES:
            return stores.HTTPStore.from_url(str(root), **common)
        return getattr(stores, _STORES[root.scheme])(root.host, **common, **settings.store_options)
    except Exception as error:
        raise ValueError(f"the settings for {root} are refused: {_summary(error)}") from None


def _obstore(root: Url) -> ModuleType:
    try:
        return importlib.import_module("obstore.store")
    except ImportError:
        raise ValueError(
            f"reading from {root} needs the obstore package; {how_to_install('remote')}"
        ) from None


def _after_fork() -> None:
    global _opening
    _opening = threading.Lock()


at_fork(after_in_child=_after_fork)
