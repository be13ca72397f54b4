"""Endpoints, credentials and caching for `s3://`, `gs://`, `az://` and `https://` paths."""

from stoker._io.storage.settings import configure

__all__ = ["configure"]
