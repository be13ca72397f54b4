"""The client of http:// and https://, on urllib3.

obstore's would rewrite the path, need a client for each query, refuse a reply of unknown length,
and take the user's headers along to wherever a redirect leads.
"""

import re
import ssl
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from http.client import HTTPException
from typing import IO, Any
from urllib.parse import quote, unquote, urljoin, urlsplit
from xml.etree import ElementTree

import numpy as np

from stoker._io.storage.clients import (
    NoRangesError,
    RequestFailure,
    ResponsePart,
    check_record,
    library,
)
from stoker._io.storage.locations import WEB_SCHEMES, Status, Url
from stoker._io.storage.settings import StorageSettings, settings_for
from stoker._io.storage.threads import MOST_THREADS
from stoker._util.forking import at_fork
from stoker._util.threads import check_wanted

_MOST_REDIRECTS = 10
_CHUNK = 8 << 20
_LONGEST_DRAINED = 1 << 16  # reading more than this costs more than a new connection
_LEFT_AS_WRITTEN = "%/:@!$&'()*+,;=?"
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")


class WebClient:
    def __init__(self, settings: StorageSettings) -> None:
        self._settings = settings

    def status(self, url: Url) -> Status:
        if not url.query:  # a signature holds for GET alone
            try:
                with self._reply("HEAD", url) as reply:
                    if size := _stated_size(reply):  # some servers say 0 for what they cannot tell
                        return _status(reply, size)
            except RequestFailure as failure:
                if failure.lasting is None:
                    raise
        with self._reply("GET", url, {"Range": "bytes=0-0"}, also=416) as reply:
            size = 0 if reply.status == 416 else _stated_size(reply)
            return _status(reply, sum(map(len, _chunks(reply))) if size is None else size)

    def get(self, url: Url, ends: tuple[int, int] | None, is_record: bool) -> ResponsePart:
        start, end = ends or (0, None)
        with self._reply("GET", url, {"Range": f"bytes={start}-{end - 1}"} if end else {}) as reply:
            if start != _first_byte(reply):
                raise RequestFailure("its server does not give ranges of a file", NoRangesError)
            size = _stated_size(reply)
            if is_record and size is not None:
                check_record(size)
            kept, count = [], 0
            for chunk in _chunks(reply, None if size is None or end is None else end - start):
                if end is None or count < end - start:
                    kept.append(chunk)
                count += len(chunk)
                if is_record and size is None:
                    check_record(count)
            contents = np.frombuffer(b"".join(kept), np.uint8)[: end and end - start]
            return ResponsePart(_status(reply, count if size is None else size), contents)

    def download(self, url: Url, file: IO[bytes]) -> Status:
        """Writes the whole object to a file, in place of what is there."""
        file.truncate(file.seek(0))
        with self._reply("GET", url) as reply:
            return _status(reply, sum(map(file.write, _chunks(reply))))

    def list(self, url: Url) -> list[str]:
        folder = url._replace(path=url.path.rstrip("/") + "/" * bool(url.path))
        with self._reply("PROPFIND", folder, {"Depth": "infinity"}) as reply:
            try:
                entries = ElementTree.fromstring(b"".join(_chunks(reply))).iter("{DAV:}response")
            except ElementTree.ParseError:
                raise RequestFailure("the reply is no listing", OSError) from None
        paths = [
            unquote(urlsplit(entry.findtext("{DAV:}href", "")).path)
            for entry in entries
            if entry.find(".//{DAV:}collection") is None
        ]
        return [path.removeprefix("/" + unquote(folder.path)) for path in paths]

    @contextmanager
    def _reply(
        self, method: str, url: Url, headers: dict[str, str] | None = None, also: int = 200
    ) -> Iterator[Any]:
        """Yields the successful reply at the end of any redirects, with its body still unread."""
        settings, errors = self._settings, library("urllib3").exceptions
        try:
            for _ in range(_MOST_REDIRECTS + 1):
                with _sent(method, url, settings, headers or {}) as reply:
                    if 200 <= reply.status < 300 or reply.status == also:
                        yield reply
                        return
                    if not (location := reply.get_redirect_location()):
                        wait = reply.headers.get("Retry-After")
                        raise RequestFailure.of_reply(reply.status, reply.reason or "", wait)
                target = redirected(url, location)
                if target.server != url.server:  # it gets what is configured for it, and no more
                    settings = settings_for(str(target))
                url = target
        except (errors.HTTPError, HTTPException) as error:
            is_lasting = isinstance(error, ValueError) or "CERTIFICATE_VERIFY_FAILED" in str(error)
            raise RequestFailure(str(error), OSError if is_lasting else None) from None
        raise RequestFailure(f"it is redirected more than {_MOST_REDIRECTS} times", OSError)


def redirected(url: Url, location: str) -> Url:
    if not (target := urljoin(str(url), location).partition("#")[0]).startswith(WEB_SCHEMES):
        raise RequestFailure("it is redirected to something other than a web server", OSError)
    try:
        found = Url.parse(target)
    except ValueError:
        raise RequestFailure("it is redirected to a malformed URL", OSError) from None
    return found._replace(user=found.user or url.user) if found.server == url.server else found


@contextmanager
def _sent(
    method: str, url: Url, settings: StorageSettings, headers: dict[str, str]
) -> Iterator[Any]:
    urllib3, options = library("urllib3"), settings.client_options
    own = urllib3.HTTPHeaderDict({"User-Agent": options.get("user_agent", "stoker")})
    if url.user:
        own.update(_basic(urllib3, "basic_auth", url.user[:-1]))
    own.update(settings.headers | headers)
    target = quote(f"/{url.path}{url.query}", _LEFT_AS_WRITTEN, errors="surrogateescape")
    reply = _pools(url.server, settings).urlopen(
        method,
        f"{url.scheme}://{url.host}{target}",
        headers=own,
        redirect=False,
        retries=False,
        preload_content=False,
        decode_content=False,
    )
    try:
        yield reply
    finally:
        if reply.length_remaining is not None and reply.length_remaining <= _LONGEST_DRAINED:
            reply.drain_conn()
        else:
            reply.close()
        reply.release_conn()


def _basic(urllib3: Any, header: str, user: str) -> dict[str, str]:
    # Latin-1 turns each escape into the byte that it stands for.
    pair = unquote(quote(user if ":" in user else f"{user}:", "%:"), "latin-1")
    return urllib3.make_headers(**{header: pair})


@lru_cache(maxsize=64)
def _pools(server: tuple[str, str], settings: StorageSettings) -> Any:
    """Returns the connection pool for one server, whatever the paths and signatures."""
    urllib3, options = library("urllib3"), settings.client_options
    common: dict[str, Any] = {"maxsize": MOST_THREADS, "timeout": settings.timeout}
    if server[0] == "https":
        common["ssl_context"] = _ssl_context(settings)
    if (proxy := _proxy_for(server, settings)) is None:
        return urllib3.PoolManager(**common)
    if user := urllib3.util.parse_url(proxy).auth:
        common["proxy_headers"] = _basic(urllib3, "proxy_basic_auth", user)
    if authority := options.get("proxy_ca_certificate"):
        common["proxy_ssl_context"] = ssl.create_default_context(cadata=authority)
    return urllib3.ProxyManager(proxy, **common)


at_fork(after_in_child=_pools.cache_clear)  # the parent goes on using those sockets


def _ssl_context(settings: StorageSettings) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if root := settings.client_options.get("root_certificate"):
        context.load_verify_locations(cadata=root.decode() if isinstance(root, bytes) else root)
    if settings.client_options.get("allow_invalid_certificates"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _proxy_for(server: tuple[str, str], settings: StorageSettings) -> str | None:
    (scheme, host), options = server, settings.client_options
    proxies = urllib.request.getproxies_environment()
    if "proxy_url" in options:
        proxies = {"all": options["proxy_url"], "no": options.get("proxy_excludes", "")}
    proxy = proxies.get(scheme, proxies.get("all"))
    if proxy is None or urllib.request.proxy_bypass_environment(host, proxies):  # type: ignore[attr-defined]
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _chunks(reply: Any, most: int | None = None) -> Iterator[bytes]:
    """Yields the body as it is stored, without undoing any content encoding."""
    while most != 0 and (chunk := reply.read(min(_CHUNK, most or _CHUNK), decode_content=False)):
        check_wanted()
        most = most and most - len(chunk)
        yield chunk


def _range(reply: Any) -> tuple[int, int]:
    """Returns the offset of a partial reply, and the size of the whole object."""
    if found := _CONTENT_RANGE.fullmatch(reply.headers.get("Content-Range", "")):
        return int(found[1]), int(found[2])
    raise RequestFailure("the server does not say which part of it was sent", NoRangesError)


def _first_byte(reply: Any) -> int:
    return _range(reply)[0] if reply.status == 206 else 0


def _stated_size(reply: Any) -> int | None:
    if reply.status == 206:
        return _range(reply)[1]
    length = reply.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() and not reply.chunked else None


def _status(reply: Any, size: int) -> Status:
    return Status.of_object(size, reply.headers.get("ETag") or reply.headers.get("Last-Modified"))
