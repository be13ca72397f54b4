"""What the clients of the web and of buckets have in common."""

import importlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from time import time
from typing import Any, NamedTuple, Protocol

from stoker._core.arrays import Array
from stoker._io import limits
from stoker._io.storage.locations import Status, Url
from stoker._util.lazy import how_to_install

# These log each request with its query, its headers or the keys that sign it.
_TALKATIVE_LOGGERS = [
    *(f"urllib3.{name}" for name in ("connection", "connectionpool", "poolmanager", "response")),
    "urllib3.util.retry",
    *(f"botocore.{name}" for name in ("auth", "endpoint", "hooks", "parsers", "regions", "utils")),
]
_is_requesting = ContextVar("is_requesting", default=False)


class ChangedError(OSError):
    """An object is no longer the one that was opened."""


class NoRangesError(OSError):
    """A server answers a request for a range with the whole object."""


class SetupError(ValueError):
    """A library is missing or a setting is wrong, which is no sample's fault."""


class RequestFailure(Exception):
    """The failure of one attempt. Unlike the libraries' errors, it can be pickled."""

    def __init__(self, cause: str, lasting: type[OSError] | None = None, wait: float = 0) -> None:
        """`lasting` is what to raise if a repeat would not help. `wait` is the server's request."""
        super().__init__(cause, lasting, wait)
        self.cause, self.lasting, self.wait = cause, lasting, wait

    @classmethod
    def of_reply(cls, code: int, reason: str, retry_after: str | None = None) -> "RequestFailure":
        cause = f"the server replied {code} {reason}".rstrip()
        if code in (408, 429) or (code >= 500 and code not in (501, 505)):
            return cls(cause, None, _seconds(retry_after or "0"))
        return cls(cause, _LASTING_REPLIES.get(code, OSError))


_LASTING_REPLIES: dict[int, type[OSError]] = {
    401: PermissionError,
    403: PermissionError,
    404: FileNotFoundError,
    410: FileNotFoundError,
    416: ChangedError,  # the range lies past the end
}


def _seconds(retry_after: str) -> float:
    try:
        if retry_after.strip().replace(".", "", 1).isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time()
    except ValueError:
        return 0


class ResponsePart(NamedTuple):
    """Some bytes of an object, and the object's status when they were read."""

    status: Status
    contents: Array


class Client(Protocol):
    """The requests that every kind of store takes.

    Each makes one attempt, or raises RequestFailure.
    """

    def status(self, url: Url) -> Status: ...

    def get(self, url: Url, ends: tuple[int, int] | None, is_record: bool) -> ResponsePart:
        """Returns the whole object, or as much of a range as there is."""

    def list(self, url: Url) -> list[str]:
        """Returns the names below a folder, relative to it."""


def check_record(size: int) -> None:
    try:
        limits.RECORD_BYTES.check(size, "it has {}")
    except limits.LimitError as error:
        raise RequestFailure(str(error), OSError) from None


def library(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise SetupError(
            f"reading from a URL needs the {package} package; {how_to_install('remote')}"
        ) from None


@contextmanager
def unlogged() -> Iterator[None]:
    """Drops what the libraries log on this thread meanwhile. The program's own use is logged."""
    token = _is_requesting.set(True)
    try:
        yield
    finally:
        _is_requesting.reset(token)


def _is_foreign(record: logging.LogRecord) -> bool:
    return not _is_requesting.get()


for _name in _TALKATIVE_LOGGERS:
    logging.getLogger(_name).addFilter(_is_foreign)
