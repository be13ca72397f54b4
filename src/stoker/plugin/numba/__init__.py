"""Operators that Numba compiles, under the names that DALI has for them."""

from stoker.plugin.numba import experimental, fn

__all__ = ["experimental", "fn"]
