"""Fast loading and preprocessing of data for deep learning, with NVIDIA DALI's API."""

import importlib as _importlib
import typing as _typing

from stoker import backend, data_node, fn, math, pipeline, tensors, types
from stoker._alias import replace_dali
from stoker._core.operands import newaxis
from stoker.pipeline import OperatorConcurrency, Pipeline, PipelineError, StreamPolicy, pipeline_def

__version__ = "0.1.0"
__all__ = [
    "OperatorConcurrency",
    "Pipeline",
    "PipelineError",
    "StreamPolicy",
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

if _typing.TYPE_CHECKING:
    from stoker import auto_aug as auto_aug
    from stoker import custom as custom
    from stoker import dynamic as dynamic
    from stoker import experimental as experimental
    from stoker import limits as limits
    from stoker import ops as ops
    from stoker import pickling as pickling
    from stoker import plugin_manager as plugin_manager
    from stoker import profiling as profiling
    from stoker import samplers as samplers
    from stoker import storage as storage
    from stoker import tfrecord as tfrecord
    from stoker._loading.loader import Loader as Loader
else:
    # To keep this import quick.
    _LOADED_LATE = (
        "auto_aug",
        "custom",
        "dynamic",
        "experimental",
        "limits",
        "ops",
        "pickling",
        "plugin_manager",
        "profiling",
        "samplers",
        "storage",
        "tfrecord",
    )

    def __getattr__(name: str) -> object:
        if name == "Loader":
            return _importlib.import_module(f"{__name__}._loading.loader").Loader
        if name in _LOADED_LATE:
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
