"""Numba's operators as functions."""

from stoker.plugin.numba.fn import experimental
from stoker.plugin.numba.fn.experimental import numba_function

__all__ = ["experimental", "numba_function"]
