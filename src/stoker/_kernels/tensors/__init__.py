"""Kernels for tensors of any meaning: composing, taking, reducing and inflating."""
