"""Limits on what a file may ask for: pixels, frames, samples, bytes and nesting."""

from stoker._formats.limits import configure, current

__all__ = ["configure", "current"]
