# Made by `make stubs`. Do not edit.

import builtins
from collections.abc import Sequence
from typing import Any

from stoker._core.enums import DALIDataType
from stoker._graph.nodes import DataNode
from stoker.ops._classes import OperatorObject

class CoinFlip(OperatorObject):
    """Draws ones and zeros.

    Parameters
    ----------
    shape_like : input
        Gives the output its shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.INT32
        The output's type.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    probability : float, constant or per sample, default 0.5
        The probability of a one.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    shape : int or list of int, constant or per sample
        The output's shape; by default, a scalar.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        preserve: builtins.bool | int | None = ...,
        probability: float | DataNode | None = ...,
        seed: int | None = ...,
        shape: int | Sequence[int] | Any | DataNode | None = ...,
    ) -> None: ...

class Uniform(OperatorObject):
    """Draws evenly from a range, or from a list of values.

    Parameters
    ----------
    shape_like : input
        Gives the output its shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.FLOAT
        Values are rounded and clamped to it.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    range : float or list of float, constant or per sample, default [-1.0, 1.0]
        From the first up to, but without, the second. For an integer `dtype` the ends are
        truncated, and rounding can reach the second.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    shape : int or list of int, constant or per sample
        The output's shape; by default, a scalar.
    values : float or list of float, constant or per sample
        The values to choose from, instead of a range.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        preserve: builtins.bool | int | None = ...,
        range: float | Sequence[float] | Any | DataNode | None = ...,
        seed: int | None = ...,
        shape: int | Sequence[int] | Any | DataNode | None = ...,
        values: float | Sequence[float] | Any | DataNode | None = ...,
    ) -> None: ...
