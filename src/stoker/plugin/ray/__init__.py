"""Computes a pipeline's batches on a Ray cluster."""

from stoker._util.lazy import needing as _needing

with _needing("stoker.plugin.ray", "ray"):
    from stoker.plugin.ray._trainer import distribute

__all__ = ["distribute"]
