"""Operators that corrupt or hide part of the data."""
