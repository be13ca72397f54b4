"""The user's settings for stores. They belong to the process, so no graph holds a secret."""

import multiprocessing
import os
import pickle
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from stoker._io.storage.clients import SetupError
from stoker._io.storage.disk_cache import DiskCache
from stoker._io.storage.locations import WEB_SCHEMES, Url, check_scheme, is_url
from stoker._util.lazy import lazy
from stoker._util.redaction import redacted

_RETRIES, _TIMEOUT = 6, 30.0
_SECRET_OPTION = re.compile(r"key|secret|token|password")


@dataclass(frozen=True, repr=False)
class StorageSettings:
    """The settings from one call of `configure`. Their copies are equal, in any process."""

    retries: int
    timeout: float
    cache: DiskCache | None = field(compare=False)
    client_options: Mapping[str, Any] = field(compare=False)
    store_options: Mapping[str, Any] = field(compare=False)
    identity: bytes = field(default_factory=lambda: os.urandom(16))

    @lazy
    def headers(self) -> dict[str, str]:
        given = self.client_options.get("default_headers", {})
        return {k: v.decode("latin-1") if isinstance(v, bytes) else v for k, v in given.items()}

    def without_secrets(self, text: str) -> str:
        """Returns a library's message less any key or header that it repeats."""
        keys = [it for name, it in self.store_options.items() if _SECRET_OPTION.search(name)]
        for secret in [*keys, *self.headers.values()]:
            if isinstance(secret, str) and len(secret) > 5:  # less could be any word's letters
                text = text.replace(secret, "***")
        return redacted(text)

    @lazy
    def pickled(self) -> bytes | str:
        """These settings for another process, or else the reason why they cannot be sent."""
        import cloudpickle

        try:
            return cloudpickle.dumps(replace(self))
        except Exception as error:
            return str(error)


_Prefix = tuple[str, ...]  # a scheme, a host and the segments of a path, as far as they are given

# Settings from another process stay as `StorageSettings.pickled` until they are needed.
_by_prefix: dict[_Prefix, StorageSettings | bytes | str] = {}
_received: set[bytes] = set()  # the identities of the settings from other processes


def configure(
    prefix: str = "",
    *,
    retries: int = _RETRIES,
    timeout: float = _TIMEOUT,
    cache_dir: str | os.PathLike[str] | None = None,
    cache_size: int = 10 << 30,
    credential_provider: Callable[[], Any] | None = None,
    client_options: Mapping[str, Any] | None = None,
    **store_options: Any,
) -> None:
    """Says how to reach the URLs that begin with `prefix`, such as "s3://" or "s3://bucket/".

    A prefix matches whole hosts, buckets and segments of a path, and the longest that matches
    decides alone. A later call with the same prefix replaces an earlier one. What is not given here
    comes from each cloud's usual environment variables, and for S3 from `~/.aws`. Worker processes
    and Ray's actors get these settings too.

    Parameters
    ----------
    retries
        How often to repeat a request that fails in a way that may pass, with growing pauses.
    timeout
        The seconds to wait for a connection, or for more of a reply.
    cache_dir, cache_size
        A folder that keeps what has been fetched, and the most bytes to keep there.
    credential_provider, client_options, store_options
        Passed to obstore's store: `endpoint`, `region`, `access_key_id`, `skip_signature` and so
        on; for S3 also `profile`. Headers go in `client_options={"default_headers": {...}}`.
    """
    check_scheme(prefix)
    if prefix and not is_url(prefix):
        raise ValueError(f"`prefix` must be the beginning of a URL, like 's3://'; got {prefix!r}")
    if not (retries >= 0 and retries % 1 == 0):
        raise ValueError(f"`retries` must be a whole number and at least 0, got {retries}")
    if not 0 < timeout < 1e6:
        raise ValueError(f"`timeout` must be between 0 and a million seconds, got {timeout}")
    if credential_provider is not None:
        store_options["credential_provider"] = credential_provider
    cache = None if cache_dir is None else DiskCache(Path(cache_dir).absolute(), cache_size)
    _by_prefix[_segments(prefix)] = StorageSettings(
        retries, timeout, cache, {**(client_options or {})}, store_options
    )
    _pass_to_children()


def _segments(location: str) -> _Prefix:
    if not location.partition("://")[2]:
        return (location.removesuffix("://").lower(),) if location else ()
    url = Url.parse(location)
    path = posixpath.normpath("/" + unquote(url.path)) if url.scheme in WEB_SCHEMES else url.path
    return *url.server, *filter(None, path.split("/"))


def settings_for(url: str) -> StorageSettings:
    segments = _segments(url)
    prefix = max((it for it in list(_by_prefix) if segments[: len(it)] == it), key=len)
    settings = _by_prefix[prefix]
    if isinstance(settings, bytes):
        try:
            settings = _by_prefix[prefix] = pickle.loads(settings)
        except Exception as error:
            settings = str(error)
    if not isinstance(settings, StorageSettings):
        raise SetupError(
            f"the settings for {redacted(url)} cannot be sent to this process: {settings}. Call "
            "`stoker.storage.configure` here too"
        )
    return settings


class SettingsCarrier:
    """A token that takes this process's settings along in a pickle, and then applies them."""

    def __reduce__(self) -> Any:
        own = [(prefix, it) for prefix, it in _by_prefix.items() if it is not _DEFAULTS]
        return _receive, ([(prefix, *_packed(it)) for prefix, it in own],)


def _packed(settings: StorageSettings | bytes | str) -> tuple[bytes, bytes | str]:
    if isinstance(settings, StorageSettings):
        return settings.identity, settings.pickled
    return repr(settings).encode(), settings


def _receive(entries: list[tuple[_Prefix, bytes, bytes | str]]) -> SettingsCarrier:
    """Applies another process's settings, each once, so that `configure` here can replace them."""
    for prefix, identity, settings in entries:
        is_worse = isinstance(settings, str) and _by_prefix.get(prefix, _DEFAULTS) is not _DEFAULTS
        if identity not in _received and not is_worse:
            _by_prefix[prefix] = settings
        _received.add(identity)
    return SettingsCarrier()


def _pass_to_children() -> None:
    """Puts a carrier in the dict that `multiprocessing` pickles for each process that it spawns.

    That includes a DataLoader's workers.
    """
    getattr(multiprocessing.current_process(), "_config", {})[__name__] = SettingsCarrier()


_DEFAULTS = _by_prefix[()] = StorageSettings(_RETRIES, _TIMEOUT, None, {}, {})
