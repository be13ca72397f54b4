"""Kernels that search masks, on the CPU."""
