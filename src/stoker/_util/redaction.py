"""Keeps the secrets that URLs carry out of all that is shown or stored.

Two questions are answered, and a doubt falls on opposite sides. `unsigned` tells which object a URL
names, so it drops only what is known to be a credential. `redacted` tells what may be shown, so it
also hides whatever could be one.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from urllib.parse import unquote

_CREDENTIAL = re.compile(
    r"x-(amz|goog|oss|obs|tos)-.*|q-(sign-.*|ak|key-time|header-list|url-param-list|signature)"
    r"|.*(signature|token|secret|passw(or)?d|credentials?|hmac|api[-_]?key|access[-_]?key(id)?)"
    r"|sig|auth(orization|[-_]?key)?|jwt|hdnts|googleaccessid|key-pair-id"
    r"|expires(_?at)?|expiry|expiration|temp_url_.*",
    re.IGNORECASE,
)
# Such short or common names are part of a signature only where they stand beside one.
_BESIDE_A_CREDENTIAL = re.compile(
    r"s(v|s|r|rt|p|t|e|i|ip|pr|es|dd|cid|[au]*oid|k(oid|tid|t|e|s|v))|rsc[cdelt]|policy|keyname|exp",
    re.IGNORECASE,
)
_NAMES_AN_OBJECT = re.compile(
    r"(.*[-_])?(id|name|file|filename|path|format|type)|version(id)?|generation|rev(ision)?|ref",
    re.IGNORECASE,
)
_MAY_BE_SECRET = re.compile(r"key|pass|pw|auth|session|client", re.IGNORECASE)
_SHORTEST_SECRET = 8

# The second alternative is a password with a slash in it, unlike a port followed by a path.
_USER = re.compile(r"(:/+)(?:[^/\s?]*|[^/\s?:\[]+:(?![\d{]*[/?.,])\S*?)@(?=[^/\s@]*(?:/|\s|$))")
# In a message, a URL may be followed by a record's offset (":512:a.jpg") and by punctuation.
_QUERY = re.compile(r"\?([^\s'\"]+?)(?=(?::\d+(?::[^\s&=]*)?)?[)\],.:;]*(?:[\s'\"]|$))")
_WEB = re.compile(r"https?:/", re.IGNORECASE)  # `pathlib` makes one slash of the two
_START = re.compile(rf"://|{_WEB.pattern}", re.IGNORECASE)

DIGESTS_AS_WRITTEN = ContextVar("digests_as_written", default=False)


@contextmanager
def digests_as_written() -> Iterator[None]:
    """Makes readers' digests those of version 1 of saved states, which took URLs as they came."""
    token = DIGESTS_AS_WRITTEN.set(True)
    try:
        yield
    finally:
        DIGESTS_AS_WRITTEN.reset(token)


def unsigned(location: str) -> str:
    """Returns a location less its credentials: the same for each signing of one object."""
    if not _WEB.match(location):
        return location
    address, _, query = _USER.sub(r"\1", location, count=1).partition("?")
    return address + _joined(_without_credentials(query))


def redacted(text: str) -> str:
    """Returns a location, or a message, without the secrets of any URL in it."""
    if ":/" not in text or (found := _START.search(text)) is None:
        return text
    start, is_web = found.start(), _WEB.search(text) is not None

    def shown(query: re.Match[str]) -> str:
        if not (is_web or "=" in query[1]):  # a key in a bucket may have a question mark
            return query[0]
        return _joined(list(map(_masked, _without_credentials(query[1]))))

    return text[:start] + _QUERY.sub(shown, _USER.sub(r"\1", text[start:]))


def redact_error(error: BaseException | None) -> None:
    """Redacts an exception in place, and those that led to it, since a traceback prints all."""
    pending, seen = [error], set()
    while pending:
        if (error := pending.pop()) is None or id(error) in seen:
            continue
        seen.add(id(error))
        pending += error.__cause__, error.__context__
        with suppress(AttributeError):  # another library's error may be read-only
            error.args = tuple(redacted(it) if isinstance(it, str) else it for it in error.args)
            if isinstance(error, OSError) and isinstance(error.filename, str):
                error.filename = redacted(error.filename)


def _without_credentials(query: str) -> list[str]:
    fields = [(unquote(field.partition("=")[0]), field) for field in query.split("&") if field]
    kept = [(name, field) for name, field in fields if not _CREDENTIAL.fullmatch(name)]
    is_signed = len(kept) < len(fields)
    return [it for name, it in kept if not (is_signed and _BESIDE_A_CREDENTIAL.fullmatch(name))]


def _masked(field: str) -> str:
    name, _, value = field.partition("=")
    if not value.strip("="):
        return field if len(name) < _SHORTEST_SECRET or name == "download" else "***"
    is_harmless = len(value) < _SHORTEST_SECRET or _NAMES_AN_OBJECT.fullmatch(name)
    return field if is_harmless and not _MAY_BE_SECRET.search(name) else f"{name}=***"


def _joined(fields: list[str]) -> str:
    return "?" + "&".join(fields) if fields else ""
