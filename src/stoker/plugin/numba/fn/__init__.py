"""Numba's operators as functions."""

from stoker.plugin.numba.fn import experimental

__all__ = ["experimental"]
