"""What the user has said about stores. It belongs to the process, so no graph holds a secret."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stoker._formats.storage.disk_cache import DiskCache
from stoker._formats.storage.locations import check_scheme, is_url


@dataclass(frozen=True)
class Settings:
    """Copies are equal, in any process, if they come from one call of `configure`."""

    retries: int
    timeout: float
    cache: DiskCache | None = field(compare=False)
    client_options: Mapping[str, Any] = field(compare=False)
    store_options: Mapping[str, Any] = field(compare=False)
    identity: bytes = field(default_factory=lambda: os.urandom(16))


_by_prefix: dict[str, Settings] = {}


def configure(
    prefix: str = "",
    *,
    retries: int = 6,
    timeout: float = 30.0,
    cache_dir: str | os.PathLike[str] | None = None,
    cache_size: int = 10 << 30,
    credential_provider: Callable[[], Any] | None = None,
    client_options: Mapping[str, Any] | None = None,
    **store_options: Any,
) -> None:
    """Says how to reach the URLs that begin with `prefix`, such as "s3://" or "s3://bucket/".

    The longest prefix that matches a URL decides alone. A later call with the same prefix replaces
    an earlier one. What is not given here comes from each cloud's usual environment variables.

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
        on. Headers go in `client_options={"default_headers": {...}}`.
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
    _by_prefix[prefix] = Settings(
        retries, timeout, cache, {**(client_options or {})}, store_options
    )


def settings_for(url: str) -> Settings:
    return _by_prefix[max(filter(url.startswith, list(_by_prefix)), key=len)]


configure()
