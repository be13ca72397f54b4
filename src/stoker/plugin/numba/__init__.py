"""Operators that Numba compiles, under the names that DALI has for them."""

from stoker.plugin.numba import experimental, fn
from stoker.plugin.numba.experimental import NumbaFunction

__all__ = ["NumbaFunction", "experimental", "fn"]
