# Made by `make stubs`. Do not edit.

import builtins
from collections import abc
from typing import Any

from stoker.dynamic._data import Batch, Tensor
from stoker.dynamic._rng import RNG as RNG
from stoker.dynamic._rng import get_default_rng as get_default_rng
from stoker.dynamic._rng import set_seed as set_seed

def beta(
    shape_like: Any = ...,
    /,
    *,
    device: Any = ...,
    alpha: float | Batch | Tensor | None = ...,
    beta: float | Batch | Tensor | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def choice(
    a: Any,
    shape_like: Any = ...,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    p: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def coin_flip(
    shape_like: Any = ...,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    probability: float | Batch | Tensor | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def normal(
    shape_like: Any = ...,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    mean: float | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    stddev: float | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def uniform(
    shape_like: Any = ...,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dtype: Any = ...,
    preserve: builtins.bool | int | None = ...,
    range: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    shape: int | abc.Sequence[int] | Any | Batch | Tensor | None = ...,
    values: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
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
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """
