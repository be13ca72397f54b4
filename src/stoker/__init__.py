"""Fast loading and preprocessing of data for deep learning, with NVIDIA DALI's API."""

import importlib as _importlib
import typing as _typing

from stoker import backend, data_node, fn, math, pipeline, tensors, tfrecord, types
from stoker._alias import replace_dali
from stoker._core.operands import newaxis
from stoker._util.lazy import offer_submodules as _offer_submodules
from stoker.pipeline import OperatorConcurrency, Pipeline, PipelineError, StreamPolicy, pipeline_def

__version__ = "0.1.0"
__all__ = [
    "Loader",
    "OperatorConcurrency",
    "Pipeline",
    "PipelineError",
    "StreamPolicy",
    "auto_aug",
    "backend",
    "custom",
    "data_node",
    "dynamic",
    "experimental",
    "fn",
    "limits",
    "math",
    "newaxis",
    "ops",
    "pickling",
    "pipeline",
    "pipeline_def",
    "plugin_manager",
    "profiling",
    "replace_dali",
    "samplers",
    "storage",
    "sysconfig",
    "tensors",
    "tfrecord",
    "types",
]

_offer_submodules(__name__, backend_impl=backend)
_offer_submodules(f"{__name__}.backend_impl", types=types, tfrecord=tfrecord)

if _typing.TYPE_CHECKING:
    from stoker import (
        auto_aug,
        custom,
        dynamic,
        experimental,
        limits,
        ops,
        pickling,
        plugin_manager,
        profiling,
        samplers,
        storage,
        sysconfig,
    )
    from stoker._dataloader.loader import DataLoader as DataLoader
    from stoker._loading.loader import Loader
else:
    # To keep this import quick.

    def __getattr__(name: str) -> object:
        if name == "Loader":
            return _importlib.import_module(f"{__name__}._loading.loader").Loader
        if name == "DataLoader":  # not in `__all__`, since it needs PyTorch
            return _importlib.import_module(f"{__name__}._dataloader.loader").DataLoader
        if name in (*__all__, "plugin"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
