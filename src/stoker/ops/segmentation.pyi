# Made by `make stubs`. Do not edit.

import builtins
from collections import abc
from typing import Any, Literal

from stoker._graph.nodes import DataNode
from stoker.ops._classes import OperatorObject

class AsMask(OperatorObject):
    """Marks its input as ids, so that resizing and warping take the nearest one by default.

    It is for masks that do not come from `decoders.mask`, such as uint8 arrays in .npy files.
    No element changes. DALI lacks this operator.

    Parameters
    ----------
    input : input
        Masks of any type and rank.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        preserve: builtins.bool | int | None = ...,
    ) -> None: ...

class RandomMaskPixel(OperatorObject):
    """Returns the coordinates of a random pixel, as INT64, outermost axis first.

    Parameters
    ----------
    input : input
        Masks of any rank.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    foreground : bool, constant or per sample, default False
        Choose among the foreground's pixels only, if there are any.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    threshold : float, constant or per sample, default 0.0
        The foreground is what is above this.
    value : int, constant or per sample
        The foreground is what equals this.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        foreground: builtins.bool | int | DataNode | None = ...,
        preserve: builtins.bool | int | None = ...,
        seed: int | None = ...,
        threshold: float | DataNode | None = ...,
        value: int | DataNode | None = ...,
    ) -> None: ...

class RandomObjectBBox(OperatorObject):
    """Returns the box around a random object in a mask, as INT32, outermost axis first.

    An object is a set of pixels with one label that are joined by their faces. A class is drawn
    from those that have a suitable object, and then one of its objects. Without any, the box is
    the whole mask.

    Parameters
    ----------
    input : input
        Masks of any rank, with labels that fit in INT32.
    background : int, constant or per sample
        The label of no object: 0, or if that is among `classes`, one below them.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    cache_objects : bool, default False
        Has no effect. Objects are found anew each time.
    class_weights : float or list of float, constant or per sample
        Each class's relative chance. Without `classes`, they are for the labels from 0 upwards
        other than the background.
    classes : int or list of int, constant or per sample
        The labels to choose from; by default all but the background.
    foreground_prob : float, constant or per sample, default 1.0
        The chance of an object, not the whole mask.
    format : 'anchor_shape' or 'start_end' or 'box', default anchor_shape
        Two outputs, the start and the shape or the end; or one, the start and then the end.
    ignore_class : bool, default False
        Draw from the objects of all classes together.
    k_largest : int
        Draw from only this many boxes, the largest.
    output_class : bool, default False
        Also return the object's label, or the background.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    seed : int, default -1
        Operators with equal seeds draw alike. -1 derives a seed from the pipeline's.
    threshold : int or list of int, constant or per sample
        The least extent of a box: for each axis, or for all.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        background: int | DataNode | None = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        cache_objects: builtins.bool | int | None = ...,
        class_weights: float | abc.Sequence[float] | Any | DataNode | None = ...,
        classes: int | abc.Sequence[int] | Any | DataNode | None = ...,
        foreground_prob: float | DataNode | None = ...,
        format: Literal["anchor_shape", "start_end", "box"] | None = ...,
        ignore_class: builtins.bool | int | None = ...,
        k_largest: int | None = ...,
        output_class: builtins.bool | int | None = ...,
        preserve: builtins.bool | int | None = ...,
        seed: int | None = ...,
        threshold: int | abc.Sequence[int] | Any | DataNode | None = ...,
    ) -> None: ...

class SelectMasks(OperatorObject):
    """Keeps the polygons of some masks, in the order asked for. Returns them and their vertices.

    Parameters
    ----------
    mask_ids : input
        The masks to keep, each at most once.
    polygons : input
        Rows of (mask, first vertex, end vertex).
    vertices : input
        A row of coordinates for each vertex.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    reindex_masks : bool, default False
        Number the masks by their places in `mask_ids`.
    """
    def __init__(
        self,
        *,
        device: Any = ...,
        name: Any = ...,
        bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
        preserve: builtins.bool | int | None = ...,
        reindex_masks: builtins.bool | int | None = ...,
    ) -> None: ...
