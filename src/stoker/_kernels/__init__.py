"""Arithmetic, compiled by Numba. `tables` describes its inputs and `library` loads it."""
