"""`pipeline_def`, with a debug mode."""

from collections.abc import Callable
from typing import Any

from stoker.pipeline._debug import DebugPipeline
from stoker.pipeline._definition import PIPELINE_PARAMETERS, Definition, defined, factory_of
from stoker.pipeline._pipeline import Pipeline

__all__ = ["pipeline_def"]


def pipeline_def(
    fn: Definition | None = None, *, enable_conditionals: bool = False, **pipeline_kwargs: Any
) -> Any:
    """As `stoker.pipeline_def`. With `debug=True`, each `run` calls the function again.

    Operators then run as they are called. Their outputs offer `get()` and `shape()`, and a tensor
    list or a list of arrays can be given to an operator as a batch.
    """
    known = PIPELINE_PARAMETERS | {"debug"}
    return factory_of(fn, _make, enable_conditionals, pipeline_kwargs, known)


def _make(define: Callable[[], Any], debug: bool = False, **options: Any) -> Pipeline:
    return DebugPipeline(define, **options) if debug else defined(define, **options)
