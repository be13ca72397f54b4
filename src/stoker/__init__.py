"""Fast loading and preprocessing of data for deep learning, with NVIDIA DALI's API."""

from stoker import backend, data_node, fn, math, pipeline, tensors, types
from stoker._alias import replace_dali
from stoker._core.operands import newaxis
from stoker.pipeline import Pipeline, PipelineError, pipeline_def

__version__ = "0.1.0"
__all__ = [
    "Pipeline",
    "PipelineError",
    "backend",
    "data_node",
    "fn",
    "math",
    "newaxis",
    "pipeline",
    "pipeline_def",
    "replace_dali",
    "tensors",
    "types",
]
