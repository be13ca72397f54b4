"""The tensor classes, under the name by which DALI programs also import them."""

from stoker.tensors import TensorCPU, TensorListCPU

__all__ = ["TensorCPU", "TensorListCPU"]
