# Made by `make stubs`. Do not edit.

import builtins
from collections import abc
from typing import Any

from stoker.dynamic._data import Batch, Tensor

def gaussian(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    mean: float | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    stddev: float | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """Adds a normally distributed number to each element.

    Parameters
    ----------
    input : input
        Numbers in any shape. Results are rounded and clamped to their type.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    mean : float, constant or per sample, default 0.0
        The noise's mean.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    stddev : float, constant or per sample, default 1.0
        The noise's standard deviation.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def salt_and_pepper(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    pepper_val: float | Batch | Tensor | None = ...,
    per_channel: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    prob: float | Batch | Tensor | None = ...,
    salt_val: float | Batch | Tensor | None = ...,
    salt_vs_pepper: float | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """Sets random pixels to one of two values.

    Parameters
    ----------
    input : input
        Numbers in any shape. Results are rounded and clamped to their type.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    pepper_val : float, constant or per sample
        By default, an integer type's least value, or -1.
    per_channel : bool, default False
        Draw for each channel of a pixel separately. Without a layout, the last axis is
        channels.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    prob : float, constant or per sample, default 0.05
        The chance that a pixel is changed.
    salt_val : float, constant or per sample
        By default, an integer type's largest value, or 1.
    salt_vs_pepper : float, constant or per sample, default 0.5
        The chance that a changed pixel is salt.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """

def shot(
    input: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    factor: float | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
    rng: Any = ...,
) -> Any:
    """Gives `factor` times a Poisson number whose mean is `max(input / factor, 0)`.

    Parameters
    ----------
    input : input
        Numbers in any shape. Results are rounded and clamped to their type.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    factor : float, constant or per sample, default 12.0
        What one event adds; 0 for no noise.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    rng : random.RNG
        Takes the place of `seed`; by default, the calling thread's generator.
    """
