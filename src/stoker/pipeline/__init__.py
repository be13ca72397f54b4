"""Defining and running pipelines."""

from stoker._core.errors import PipelineError
from stoker._engine.placement import GpuFallbackWarning, Placement
from stoker._graph.nodes import DataNode
from stoker.pipeline._definition import pipeline_def
from stoker.pipeline._pipeline import Pipeline

__all__ = [
    "DataNode",
    "GpuFallbackWarning",
    "Pipeline",
    "PipelineError",
    "Placement",
    "pipeline_def",
]
