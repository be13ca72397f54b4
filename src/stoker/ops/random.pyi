# Made by `make stubs`. Do not edit.

import builtins
from collections import abc
from typing import Any

from stoker._core.enums import DALIDataType
from stoker._graph.nodes import DataNode
from stoker.ops._classes import OperatorObject

class Beta(OperatorObject):
    """Draws from the beta distribution, between 0 and 1.

    Parameters
    ----------
    shape_like : input
        Gives the output its shape.
    alpha : float, constant or per sample, default 1.0
        Positive; a greater one moves the values towards 1.
    beta : float, constant or per sample, default 1.0
        Positive; a greater one moves the values towards 0.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.FLOAT
        Values are rounded and clamped to it.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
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
        alpha: float | DataNode | None = ...,
        beta: float | DataNode | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        preserve: builtins.bool | int | None = ...,
        seed: int | None = ...,
        shape: int | abc.Sequence[int] | Any | DataNode | None = ...,
    ) -> None: ...

class Choice(OperatorObject):
    """Draws, with replacement, from a tensor's first axis, or from the numbers below a scalar.

    Parameters
    ----------
    a : input
        What to draw from.
    shape_like : input
        Gives the output its shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    p : float or list of float, constant or per sample
        Each choice's probability; by default, they are equal.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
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
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        p: float | abc.Sequence[float] | Any | DataNode | None = ...,
        preserve: builtins.bool | int | None = ...,
        seed: int | None = ...,
        shape: int | abc.Sequence[int] | Any | DataNode | None = ...,
    ) -> None: ...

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
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        preserve: builtins.bool | int | None = ...,
        probability: float | DataNode | None = ...,
        seed: int | None = ...,
        shape: int | abc.Sequence[int] | Any | DataNode | None = ...,
    ) -> None: ...

class Normal(OperatorObject):
    """Draws from a normal distribution.

    Parameters
    ----------
    shape_like : input
        Gives the output its shape.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType, default DALIDataType.FLOAT
        Values are rounded and clamped to it.
    mean : float, constant or per sample, default 0.0
        Its mean.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    shape : int or list of int, constant or per sample
        The output's shape; by default, a scalar.
    stddev : float, constant or per sample, default 1.0
        Its standard deviation.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        mean: float | DataNode | None = ...,
        preserve: builtins.bool | int | None = ...,
        seed: int | None = ...,
        shape: int | abc.Sequence[int] | Any | DataNode | None = ...,
        stddev: float | DataNode | None = ...,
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
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        preserve: builtins.bool | int | None = ...,
        range: float | abc.Sequence[float] | Any | DataNode | None = ...,
        seed: int | None = ...,
        shape: int | abc.Sequence[int] | Any | DataNode | None = ...,
        values: float | abc.Sequence[float] | Any | DataNode | None = ...,
    ) -> None: ...
