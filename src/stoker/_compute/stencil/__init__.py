"""Kernels that read a box around each element."""
