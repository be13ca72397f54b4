"""Operators that run the user's own code: Python, Numba and native libraries."""
