"""Operators that take data from the user's program."""
