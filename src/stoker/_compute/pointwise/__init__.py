"""Kernels that compute each pixel from the source pixel at the same position."""
