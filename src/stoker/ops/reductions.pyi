# Made by `make stubs`. Do not edit.

import builtins
import os
from collections import abc
from typing import Any

from stoker._core.enums import DALIDataType
from stoker.ops._classes import OperatorObject

class Max(OperatorObject):
    """Finds the greatest element. NaN is passed over; of no elements, it is the least possible.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    axes : int or list of int
        The axes to work along; -1 is the last. By default, all.
    axis_names : str
        The same, as letters of the layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    keep_dims : bool, default False
        Keep the reduced axes, with an extent of one.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        axes: int | abc.Sequence[int] | Any | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        keep_dims: builtins.bool | int | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class Mean(OperatorObject):
    """Averages the elements. The mean of none is NaN.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    axes : int or list of int
        The axes to work along; -1 is the last. By default, all.
    axis_names : str
        The same, as letters of the layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type, by default FLOAT; see `cast`.
    keep_dims : bool, default False
        Keep the reduced axes, with an extent of one.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        axes: int | abc.Sequence[int] | Any | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        keep_dims: builtins.bool | int | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class MeanSquare(OperatorObject):
    """Averages the elements' squares.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    axes : int or list of int
        The axes to work along; -1 is the last. By default, all.
    axis_names : str
        The same, as letters of the layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type, by default FLOAT; see `cast`.
    keep_dims : bool, default False
        Keep the reduced axes, with an extent of one.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        axes: int | abc.Sequence[int] | Any | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        keep_dims: builtins.bool | int | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class Min(OperatorObject):
    """Finds the least element. NaN is passed over; of no elements, it is the greatest possible.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    axes : int or list of int
        The axes to work along; -1 is the last. By default, all.
    axis_names : str
        The same, as letters of the layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    keep_dims : bool, default False
        Keep the reduced axes, with an extent of one.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        axes: int | abc.Sequence[int] | Any | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        keep_dims: builtins.bool | int | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class RMS(OperatorObject):
    """Takes the square root of the average of the elements' squares.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    axes : int or list of int
        The axes to work along; -1 is the last. By default, all.
    axis_names : str
        The same, as letters of the layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type, by default FLOAT; see `cast`.
    keep_dims : bool, default False
        Keep the reduced axes, with an extent of one.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        axes: int | abc.Sequence[int] | Any | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        keep_dims: builtins.bool | int | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class StdDev(OperatorObject):
    """Takes the square root of the average squared distance from a given mean.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    mean : input
        A scalar, or `reductions.mean` along the same axes.
    axes : int or list of int
        The axes to work along; -1 is the last. By default, all.
    axis_names : str
        The same, as letters of the layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    ddof : int, default 0
        Divide by this many fewer than the elements.
    keep_dims : bool, default False
        Keep the reduced axes, with an extent of one.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        axes: int | abc.Sequence[int] | Any | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        ddof: int | None = ...,
        keep_dims: builtins.bool | int | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class Sum(OperatorObject):
    """Adds the elements, in 64 bits.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    axes : int or list of int
        The axes to work along; -1 is the last. By default, all.
    axis_names : str
        The same, as letters of the layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dtype : DALIDataType
        The output's type, reached as by `cast`. By default, integers give 64 bits.
    keep_dims : bool, default False
        Keep the reduced axes, with an extent of one.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        axes: int | abc.Sequence[int] | Any | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        dtype: DALIDataType | None = ...,
        keep_dims: builtins.bool | int | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class Variance(OperatorObject):
    """Averages the squared distances from a given mean.

    Parameters
    ----------
    input : input
        Tensors of any shape.
    mean : input
        A scalar, or `reductions.mean` along the same axes.
    axes : int or list of int
        The axes to work along; -1 is the last. By default, all.
    axis_names : str
        The same, as letters of the layout.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    ddof : int, default 0
        Divide by this many fewer than the elements.
    keep_dims : bool, default False
        Keep the reduced axes, with an extent of one.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        axes: int | abc.Sequence[int] | Any | None = ...,
        axis_names: str | os.PathLike[str] | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        ddof: int | None = ...,
        keep_dims: builtins.bool | int | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...
