"""Dynamic mode: operators as plain calls on tensors and batches, with no pipeline."""

import numpy as _np

from stoker.dynamic import _types, capture, checkpoint, math, pytorch, random
from stoker.dynamic._context import EvalContext, EvalMode
from stoker.dynamic._data import Batch, Tensor, as_batch, as_tensor, batch, tensor
from stoker.dynamic._devices import (
    Device,
    Stream,
    device,
    get_current_stream,
    get_default_stream,
    set_current_stream,
    set_default_stream,
    stream,
)
from stoker.dynamic._functions import imread
from stoker.dynamic._functions import install as _install
from stoker.dynamic._sources import ExternalSource
from stoker.dynamic._threads import ThreadPool, get_num_threads, set_num_threads, stats
from stoker.dynamic._types import DType, dtype, type_id

bool = dtype(_np.bool_)
bfloat16 = _types.BFLOAT16
float16, float32, float64 = dtype(_np.float16), dtype(_np.float32), dtype(_np.float64)
int8, int16, int32, int64 = dtype(_np.int8), dtype(_np.int16), dtype(_np.int32), dtype(_np.int64)
uint8, uint16 = dtype(_np.uint8), dtype(_np.uint16)
uint32, uint64 = dtype(_np.uint32), dtype(_np.uint64)
ImageType, DataType, InterpType = _types.ENUMERATIONS.values()

# Without the types and the operators, whose names would hide Python's own in `import *`.
__all__ = [
    "Batch",
    "DType",
    "Device",
    "EvalContext",
    "EvalMode",
    "ExternalSource",
    "Stream",
    "Tensor",
    "ThreadPool",
    "as_batch",
    "as_tensor",
    "batch",
    "capture",
    "checkpoint",
    "device",
    "dtype",
    "get_current_stream",
    "get_default_stream",
    "get_num_threads",
    "imread",
    "math",
    "pytorch",
    "random",
    "set_current_stream",
    "set_default_stream",
    "set_num_threads",
    "stats",
    "stream",
    "tensor",
    "type_id",
]

_install(__name__)
