"""Limits on what a file may ask for: pixels, frames, samples, bytes and nesting."""

from stoker._io.limits import configure, current

__all__ = ["configure", "current"]
