"""TensorFlow starts a data set afresh for each iterator, so each runs a copy of the pipeline."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from stoker._core.arrays import Array
from stoker._core.batch import Stored
from stoker._loading.export import as_one, on_host, to_tensorflow
from stoker.pipeline import Pipeline
from stoker.pipeline._pipeline import graph_of


def given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value not in (None, -1)}


def specs_of(pipeline: Pipeline, dtypes: Sequence[Any], shapes: Sequence[Any]) -> list[Any]:
    count = len(graph_of(pipeline).outputs)
    for what, declared in ("types", dtypes), ("shapes", shapes):
        if len(declared) != count:
            raise ValueError(f"the pipeline has {count} outputs, but the {what} are {declared}")
    return list(map(tf.TensorSpec, shapes, dtypes))


def check_type(number: int, batch: Stored, spec: tf.TensorSpec) -> None:
    if batch.dtype != spec.dtype.as_numpy_dtype:
        raise TypeError(f"output {number} is declared as {spec.dtype.name}, but has {batch.dtype}")


def dense(number: int, batch: Stored, spec: tf.TensorSpec) -> tf.Tensor:
    """On the host, which is where TensorFlow runs Python functions and input pipelines."""
    check_type(number, batch, spec)
    try:
        array = on_host(as_one(batch))
    except ValueError as error:
        raise ValueError(f"output {number} cannot be one tensor: {error}") from None
    return to_tensorflow(_fitted(number, array, spec.shape))


def _fitted(number: int, array: Array, declared: tf.TensorShape) -> Array:
    if declared.is_compatible_with(array.shape):
        return array
    shape = _matched(array.shape, tuple(declared.as_list()))
    if shape is None or (shape[:1] != array.shape[:1] and len(array) != 1):
        raise ValueError(
            f"output {number} is declared with shape {declared.as_list()}, but has "
            f"{list(array.shape)}"
        )
    return np.reshape(array, shape)


def _matched(found: tuple[int, ...], declared: tuple[int | None, ...]) -> tuple[int, ...] | None:
    """The declared shape with its blanks filled in, if only axes of extent 1 set the two apart."""
    if not found and not declared:
        return ()
    if found and declared and declared[0] in (None, found[0]):
        rest = _matched(found[1:], declared[1:])
        if rest is not None:
            return found[0], *rest
    if found[:1] == (1,) and (rest := _matched(found[1:], declared)) is not None:
        return rest
    if declared[:1] == (1,) and (rest := _matched(found, declared[1:])) is not None:
        return 1, *rest
    return None
