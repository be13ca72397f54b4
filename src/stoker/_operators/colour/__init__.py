"""Operators that change colours and levels."""
