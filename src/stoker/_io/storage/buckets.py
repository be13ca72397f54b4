"""The client of s3://, gs:// and az://, on obstore, which transfers an object without the GIL."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from stoker._io.storage import s3, web
from stoker._io.storage.clients import (
    Client,
    RequestFailure,
    ResponsePart,
    SetupError,
    check_record,
    library,
)
from stoker._io.storage.locations import Status, Url
from stoker._io.storage.settings import StorageSettings, settings_for
from stoker._util.forking import at_fork
from stoker._util.threads import check_wanted

T = TypeVar("T")

_LONGEST_REQUEST = timedelta(hours=1)  # a stalled one ends far sooner, by the user's `timeout`
_STORES = {"s3": "S3Store", "gs": "GCSStore", "az": "AzureStore"}
_THROTTLED_SECONDS = 10.0  # obstore does not show a reply's Retry-After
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
}

_opening = threading.Lock()


def attempt(
    url: Url, settings: StorageSettings, send: Callable[[Client, Url], T], is_repeat: bool
) -> T:
    """Makes one attempt. On S3, botocore takes over where obstore has failed.

    It sees the headers that tell a bucket's region or how long to wait, and takes any key.
    """
    if url.scheme != "s3":
        return send(_store(url.server, settings, ()), url)
    with _opening:
        boto_client = s3.client_for(url.host, settings)
        extra = boto_client.store_options()
    # obstore would take the user's headers along to wherever a redirect leads.
    if not (boto_client.is_usable and (is_repeat or settings.headers)):
        try:
            return send(_store(url.server, settings, extra), url)
        except RequestFailure as failure:
            if not (boto_client.is_usable and (failure.lasting is OSError or failure.wait)):
                raise
    with _opening:
        boto_client.connect()
    try:
        return send(boto_client, url)
    except s3.Redirected as redirect:
        target = web.redirected(url, str(redirect))
    return send(web.WebClient(settings_for(str(target))), target)


class _Store:
    """A `Client` on one of obstore's stores."""

    def __init__(self, store: Any, settings: StorageSettings) -> None:
        self._store, self._settings = store, settings

    def status(self, url: Url) -> Status:
        with self._explaining():
            return _status(self._store.head(url.path))

    def get(self, url: Url, ends: tuple[int, int] | None, is_record: bool) -> ResponsePart:
        with self._explaining():
            reply = self._store.get(url.path, options=ends and {"range": ends})
            status = _status(reply.meta)
            if is_record:
                check_record(status.size)
            return ResponsePart(status, np.frombuffer(reply.bytes(), np.uint8))

    def list(self, url: Url) -> list[str]:
        prefix, names = url.path.strip("/"), []
        with self._explaining():
            for page in self._store.list(prefix or None, chunk_size=1000):
                check_wanted()
                names += [entry["path"][len(prefix) :].lstrip("/") for entry in page]
        return names

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except RequestFailure:
            raise
        except Exception as error:
            raise _failure(error, self._settings) from None


def _status(facts: dict[str, Any]) -> Status:
    date = facts["last_modified"]  # 1970 stands for none
    return Status.of_object(
        facts["size"], facts["e_tag"] or (date.timestamp() and date.isoformat())
    )


def _failure(error: Exception, settings: StorageSettings) -> RequestFailure:
    cause = _summary(error, settings)
    if lasting := _LASTING_ERRORS.get(type(error).__name__):
        return RequestFailure(cause, lasting)
    if "redirect without LOCATION" in cause:
        return RequestFailure("the bucket is in another region; give its `region`", OSError)
    if found := re.search(r"status code: (\d+)", cause):
        code = int(found[1])
        return RequestFailure(
            cause, RequestFailure.of_reply(code, "").lasting, _THROTTLED_SECONDS * (code == 429)
        )
    return RequestFailure(cause)


def _summary(error: Exception, settings: StorageSettings) -> str:
    """Returns an error's text with only the code from its XML, since the rest may hold a secret."""
    text = str(error).partition("Debug source:")[0]
    text = text.partition("<")[0] + "".join(re.findall(r"<Code>(\w+)</Code>", text))
    return " ".join(settings.without_secrets(text).split())[:500]


@lru_cache(maxsize=64)
def _opened(server: tuple[str, str], settings: StorageSettings, extra: Any) -> _Store:
    (scheme, bucket), timeout = server, timedelta(seconds=settings.timeout)
    kind, options = getattr(library("obstore.store"), _STORES[scheme]), settings.store_options
    if scheme == "s3":
        options = s3.client_for(bucket, settings).merged(extra)
    client = {
        "allow_http": True,  # it is used only if the endpoint says so
        "connect_timeout": timeout,
        "read_timeout": timeout,
        "timeout": _LONGEST_REQUEST,
        **settings.client_options,
    }
    try:
        store = kind(bucket, client_options=client, retry_config={"max_retries": 0}, **options)
    except Exception as error:
        problem = _summary(error, settings)
    else:
        return _Store(store, settings)
    raise SetupError(f"the settings for {scheme}://{bucket} are refused: {problem}")


def _store(server: tuple[str, str], settings: StorageSettings, extra: Any) -> _Store:
    with _opening:
        return _opened(server, settings, extra)


def _after_fork() -> None:
    """Makes a new lock, but keeps the stores.

    Closing their sockets here would take them from the parent's poller.
    """
    global _opening
    _opening = threading.Lock()


at_fork(after_in_child=_after_fork)
