"""Operators that move each pixel: one kernel family serves them all."""
