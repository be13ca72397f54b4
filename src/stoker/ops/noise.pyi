# Made by `make stubs`. Do not edit.

import builtins
from collections import abc
from typing import Any

from stoker._graph.nodes import DataNode
from stoker.ops._classes import OperatorObject

class Gaussian(OperatorObject):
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
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        mean: float | DataNode | None = ...,
        preserve: builtins.bool | int | None = ...,
        seed: int | None = ...,
        stddev: float | DataNode | None = ...,
    ) -> None: ...

class SaltAndPepper(OperatorObject):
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
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        pepper_val: float | DataNode | None = ...,
        per_channel: builtins.bool | int | None = ...,
        preserve: builtins.bool | int | None = ...,
        prob: float | DataNode | None = ...,
        salt_val: float | DataNode | None = ...,
        salt_vs_pepper: float | DataNode | None = ...,
        seed: int | None = ...,
    ) -> None: ...

class Shot(OperatorObject):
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
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        factor: float | DataNode | None = ...,
        preserve: builtins.bool | int | None = ...,
        seed: int | None = ...,
    ) -> None: ...
