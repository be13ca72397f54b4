"""Serving a pipeline on Triton Inference Server. `stoker triton export` writes the model."""

from stoker.plugin.triton._marking import autoserialize
from stoker.plugin.triton._serving import TritonPythonModel

__all__ = ["TritonPythonModel", "autoserialize"]
