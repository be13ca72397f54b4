"""Serving a pipeline on Triton Inference Server. `stoker triton export` writes the model."""

from stoker.plugin.triton._serving import TritonPythonModel, autoserialize

__all__ = ["TritonPythonModel", "autoserialize"]
