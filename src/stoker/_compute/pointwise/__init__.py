"""Kernels whose result depends on the source at the same place."""
