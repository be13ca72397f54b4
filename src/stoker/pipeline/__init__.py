"""Defining and running pipelines."""

from stoker._core.errors import PipelineError
from stoker._device.routes import Route
from stoker._engine.program import GpuFallbackWarning, Placement
from stoker._graph.nodes import DataNode
from stoker.pipeline import experimental
from stoker.pipeline._definition import do_not_convert, pipeline_def
from stoker.pipeline._pipeline import Pipeline
from stoker.pipeline._settings import OperatorConcurrency, StreamPolicy

__all__ = [
    "DataNode",
    "GpuFallbackWarning",
    "OperatorConcurrency",
    "Pipeline",
    "PipelineError",
    "Placement",
    "Route",
    "StreamPolicy",
    "do_not_convert",
    "experimental",
    "pipeline_def",
]
