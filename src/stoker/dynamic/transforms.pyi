# Made by `make stubs`. Do not edit.

import builtins
from collections import abc
from typing import Any

from stoker.dynamic._data import Batch, Tensor

def combine(
    first: Any,
    /,
    *others: Any,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    preserve: builtins.bool | int | None = ...,
    reverse_order: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Makes one affine transform that applies several, from first to last.

    Parameters
    ----------
    first : input
        Matrices of shape (n, n + 1).
    others : input
        One or more further matrices.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reverse_order : bool, default False
        Apply the transforms from last to first.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def crop(
    input: Any = ...,
    /,
    *,
    device: Any = ...,
    absolute: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    from_end: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    from_start: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    reverse_order: builtins.bool | int | None = ...,
    to_end: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    to_start: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Makes the affine transform that maps one box onto another.

    Parameters
    ----------
    input : input
        A transform to apply before this one.
    absolute : bool, default False
        Put each start before its end, so that nothing flips.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    from_end : float or list of float, constant or per sample or per frame, default [1.0]
        The corner that goes to `to_end`.
    from_start : float or list of float, constant or per sample or per frame, default [0.0]
        The corner that goes to `to_start`.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reverse_order : bool, default False
        Apply the transforms from last to first.
    to_end : float or list of float, constant or per sample or per frame, default [1.0]
        Where `from_end` goes.
    to_start : float or list of float, constant or per sample or per frame, default [0.0]
        Where `from_start` goes.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def rotation(
    input: Any = ...,
    /,
    *,
    device: Any = ...,
    angle: float | Batch | Tensor | None,
    axis: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    center: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    reverse_order: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Makes the affine transform that turns points in the plane or, with `axis`, in space.

    Parameters
    ----------
    input : input
        A transform to apply before this one.
    angle : float, constant or per sample or per frame, required
        In degrees. A positive angle turns x towards y.
    axis : float or list of float, constant or per sample or per frame
        The (x, y, z) direction to turn about.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    center : float or list of float, constant or per sample or per frame, default [0.0]
        The point that stays where it is.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reverse_order : bool, default False
        Apply the transforms from last to first.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def scale(
    input: Any = ...,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    center: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    ndim: int | None = ...,
    preserve: builtins.bool | int | None = ...,
    reverse_order: builtins.bool | int | None = ...,
    scale: float | abc.Sequence[float] | Any | Batch | Tensor | None,
    batch_size: int | None = ...,
) -> Any:
    """Makes the affine transform that stretches each axis.

    Parameters
    ----------
    input : input
        A transform to apply before this one.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    center : float or list of float, constant or per sample or per frame, default [0.0]
        The point that stays where it is.
    ndim : int
        The number of axes, if `scale` is a single factor.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reverse_order : bool, default False
        Apply the transforms from last to first.
    scale : float or list of float, constant or per sample or per frame, required
        The factor for (x, y, ...), or one for all.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def shear(
    input: Any = ...,
    /,
    *,
    device: Any = ...,
    angles: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    center: float | abc.Sequence[float] | Any | Batch | Tensor | None = ...,
    preserve: builtins.bool | int | None = ...,
    reverse_order: builtins.bool | int | None = ...,
    shear: Any = ...,
    batch_size: int | None = ...,
) -> Any:
    """Makes the affine transform that moves each coordinate in proportion to the others.

    Parameters
    ----------
    input : input
        A transform to apply before this one.
    angles : float, list or matrix, constant or per sample or per frame
        The same as angles, from -90 to 90 degrees.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    center : float or list of float, constant or per sample or per frame, default [0.0]
        The point that stays where it is.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reverse_order : bool, default False
        Apply the transforms from last to first.
    shear : float, list or matrix, constant or per sample or per frame
        The matrix's rows without its diagonal: (xy, yx), or (xy, xz, yx, yz, zx, zy).
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """

def translation(
    input: Any = ...,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    offset: float | abc.Sequence[float] | Any | Batch | Tensor | None,
    preserve: builtins.bool | int | None = ...,
    reverse_order: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Makes the affine transform that moves points.

    Parameters
    ----------
    input : input
        A transform to apply before this one.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    offset : float or list of float, constant or per sample or per frame, required
        What to add to (x, y, ...).
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reverse_order : bool, default False
        Apply the transforms from last to first.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """
