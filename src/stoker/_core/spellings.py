"""Other libraries' names for element types and filters. None of those libraries is imported."""

import enum
from typing import Any

import numpy as np

from stoker._core.enums import DALI_TYPES, DALIInterpType
from stoker._core.errors import suggestion

_FILTERS = {member.name.removeprefix("INTERP_").lower(): member for member in DALIInterpType}
_FILTERS |= dict.fromkeys(("nearest", "nearest_exact"), DALIInterpType.INTERP_NN)
_FILTERS |= {"bilinear": _FILTERS["linear"], "bicubic": _FILTERS["cubic"]}
_FILTERS |= {"lanczos": _FILTERS["lanczos3"]}
_TYPES = {dtype.name: member for dtype, member in DALI_TYPES.items()}


def own_type(value: Any, argument: str = "") -> Any:
    """Returns the DALIDataType for a dtype of NumPy's or PyTorch's, and other values as given."""
    if isinstance(value, type) and issubclass(value, np.generic):
        value = np.dtype(value)
    elif isinstance(value, type) and isinstance(getattr(value, "dtype", None), np.dtype):
        value = np.dtype(value)  # as `jax.numpy.float32` is
    is_torch = (type(value).__module__, type(value).__name__) == ("torch", "dtype")
    if not is_torch and not isinstance(value, np.dtype):
        return value
    if (name := str(value).removeprefix("torch.")) in _TYPES:
        return _TYPES[name]
    advice = "; use float32 or float16, and convert the batch afterwards" * (name == "bfloat16")
    subject = argument and f"`{argument}` "
    raise ValueError(f"{subject}cannot be {name}, which stoker has no element type for{advice}")


def filter_named(name: str) -> DALIInterpType:
    key = name.lower().removeprefix("interp_").replace("-", "_")
    if key not in _FILTERS:
        names = ", ".join(sorted(_FILTERS))
        raise ValueError(f"must be one of {names}; got {name!r}.{suggestion(key, _FILTERS)}")
    return _FILTERS[key]


def own_filters(value: Any) -> Any:
    """Returns the value with Pillow's and torchvision's filters, also in lists, as DALI's.

    They go by name, since Pillow's members are integers that mean other filters here.
    """
    if isinstance(value, list | tuple) and any(isinstance(it, enum.Enum) for it in value[:1]):
        return list(map(own_filters, value))
    is_foreign = type(value).__name__ in ("Resampling", "InterpolationMode")
    return filter_named(value.name) if is_foreign and isinstance(value, enum.Enum) else value
