"""Kernels whose every result depends on the pixel at its own place, or on those near it."""
