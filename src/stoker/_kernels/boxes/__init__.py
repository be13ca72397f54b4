"""Kernels for boxes and points."""
