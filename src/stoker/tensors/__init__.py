"""Batches and samples as users get them. Each keeps its memory alive, as does any view of it."""

from stoker.tensors._cpu import TensorCPU, TensorListCPU
from stoker.tensors._gpu import TensorGPU, TensorListGPU

__all__ = ["TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU"]
