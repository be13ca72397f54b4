"""Element types, colour spaces, filters and layouts."""

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._core import enums as _enums
from stoker._core import scalars as _scalars
from stoker._core import spellings as _spellings
from stoker._core.enums import DALIDataType, DALIImageType, DALIInterpType
from stoker._core.operator import REGISTRY as _REGISTRY
from stoker._core.scalars import ScalarConstant
from stoker._graph import nodes as _nodes
from stoker._stream.source import BatchInfo, SampleInfo

__all__ = [
    "ANY_DATA",
    "BGR",
    "BOOL",
    "CPU_ONLY_DEVICE_ID",
    "DATA_TYPE",
    "FEATURE",
    "FLOAT",
    "FLOAT16",
    "FLOAT64",
    "GRAY",
    "IMAGE_TYPE",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "INTERP_CUBIC",
    "INTERP_GAUSSIAN",
    "INTERP_LANCZOS3",
    "INTERP_LINEAR",
    "INTERP_NN",
    "INTERP_TRIANGULAR",
    "INTERP_TYPE",
    "NCHW",
    "NFCHW",
    "NFHWC",
    "NHWC",
    "NO_TYPE",
    "PYTHON_OBJECT",
    "RGB",
    "SAME",
    "STRING",
    "TENSOR_LAYOUT",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "BatchInfo",
    "CUDAStream",
    "Constant",
    "ConstantNode",
    "DALIDataType",
    "DALIImageType",
    "DALIInterpType",
    "PipelineAPIType",
    "SampleInfo",
    "ScalarConstant",
    "TensorLayout",
    "YCbCr",
    "to_dali_type",
    "to_numpy_type",
]

NO_TYPE = DALIDataType.NO_TYPE
UINT8 = DALIDataType.UINT8
UINT16 = DALIDataType.UINT16
UINT32 = DALIDataType.UINT32
UINT64 = DALIDataType.UINT64
INT8 = DALIDataType.INT8
INT16 = DALIDataType.INT16
INT32 = DALIDataType.INT32
INT64 = DALIDataType.INT64
FLOAT16 = DALIDataType.FLOAT16
FLOAT = DALIDataType.FLOAT
FLOAT64 = DALIDataType.FLOAT64
BOOL = DALIDataType.BOOL
STRING = DALIDataType.STRING
FEATURE = DALIDataType.FEATURE
IMAGE_TYPE = DALIDataType.IMAGE_TYPE
DATA_TYPE = DALIDataType.DATA_TYPE
INTERP_TYPE = DALIDataType.INTERP_TYPE
TENSOR_LAYOUT = DALIDataType.TENSOR_LAYOUT
PYTHON_OBJECT = DALIDataType.PYTHON_OBJECT

RGB = DALIImageType.RGB
BGR = DALIImageType.BGR
GRAY = DALIImageType.GRAY
YCbCr = DALIImageType.YCbCr
ANY_DATA = DALIImageType.ANY_DATA

INTERP_NN = DALIInterpType.INTERP_NN
INTERP_LINEAR = DALIInterpType.INTERP_LINEAR
INTERP_CUBIC = DALIInterpType.INTERP_CUBIC
INTERP_LANCZOS3 = DALIInterpType.INTERP_LANCZOS3
INTERP_TRIANGULAR = DALIInterpType.INTERP_TRIANGULAR
INTERP_GAUSSIAN = DALIInterpType.INTERP_GAUSSIAN

# Older names for layouts. The N stands for the batch, which is no axis of a sample.
NCHW = "CHW"
NHWC = "HWC"
NFCHW = "FCHW"
NFHWC = "FHWC"
SAME = ""

CPU_ONLY_DEVICE_ID = -99999


class TensorLayout(str):
    """The names of a sample's axes, a letter each. Any string serves as well."""


class PipelineAPIType(enum.Enum):
    """The ways of running a pipeline: by `run`, by an iterator, or by `schedule_run`."""

    BASIC = 0
    ITERATOR = 1
    SCHEDULED = 2


class CUDAStream:
    """A CUDA stream, given by its raw handle."""

    def __init__(self, ptr: int = 0) -> None:
        self._ptr = ptr

    @property
    def ptr(self) -> int:
        return self._ptr


_BY_NAME = {dtype.name: dali_type for dtype, dali_type in _enums.DALI_TYPES.items()} | {
    "half": FLOAT16,
    "float": FLOAT,
    "double": FLOAT64,
    "short": INT16,
    "long": INT64,
}


def to_dali_type(framework_type: Any) -> DALIDataType:
    """The element type for one of NumPy's or PyTorch's, or for its name. `float` means FLOAT."""
    name = framework_type.__name__ if isinstance(framework_type, type) else str(framework_type)
    try:
        return _BY_NAME[name.removeprefix("torch.")]
    except KeyError:
        raise TypeError(f"no DALIDataType corresponds to {framework_type!r}") from None


def to_numpy_type(dali_type: DALIDataType) -> type[np.generic]:
    """NumPy's scalar type for a numeric element type. Raises KeyError for any other."""
    return _enums.NUMPY_TYPES[dali_type].type


def Constant(
    value: Any,
    dtype: Any = None,
    shape: int | Sequence[int] | None = None,
    layout: str | None = None,
    device: str | None = None,
    **keywords: Any,
) -> Any:
    """A value that is the same for every sample.

    A number with at most a `dtype` gives a `ScalarConstant`; anything else, a `ConstantNode`.
    """
    value = _spellings.own_filters(value)
    is_bare = layout is None and device is None and not keywords
    has_no_shape = shape is None or np.ravel(shape).tolist() in ([], [1])
    if is_bare and has_no_shape and _scalars.is_scalar(value):
        return ScalarConstant(value, dtype)
    return ConstantNode(device, value, dtype, shape, layout, **keywords)


def ConstantNode(
    device: str | None,
    value: Any,
    dtype: Any,
    shape: int | Sequence[int] | None,
    layout: str | None,
    **keywords: Any,
) -> Any:
    """A node that repeats a number, a list or an array for every sample.

    Without a `dtype`, 64-bit elements become 32-bit ones, unless they are integers that need more.
    """
    if dtype is None:
        dtype = value.dtype if isinstance(value, ScalarConstant) else _enums.enumeration_of(value)
    arguments = {"value": value, "dtype": dtype, "shape": shape, "layout": layout, "device": device}
    return _nodes.call(_REGISTRY["_constant"], (), arguments | keywords)[0]
