"""Affine transforms as float64 arrays of shape (samples or 1, n, n + 1), on (x, y, z) columns."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch
from stoker._core.errors import of_sample, require
from stoker._core.schema import Argument

NESTED_FLOATS = kinds.Kind("float, list or matrix", kinds.array_of(kinds.FLOAT).parse, np.float32)


class _Matrix(Argument[Array | None]):
    per_frame = True

    def from_batch(self, batch: Batch) -> Array:
        return batch.array().astype(np.float32, copy=False)


def matrix_argument(doc: str) -> Argument[Array | None]:
    """An optional per-frame argument that keeps its shape."""
    return _Matrix(NESTED_FLOATS, None, doc, True)


def as_matrices(values: Array, rows: int, columns: int, name: str) -> Array:
    """From matrices, or from their rows one after another."""
    if values.shape[1:] not in ((rows, columns), (rows * columns,)):
        raise ValueError(
            f"`{name}` must be a {rows} by {columns} matrix, got shape {list(values.shape[1:])}"
        )
    return values.reshape(-1, rows, columns).astype(np.float64)


def apply(linear: Array, points: Array) -> Array:
    """One point for each sample."""
    return (linear * points[:, None]).sum(axis=2)


def affine(linear: Array, offset: Array) -> Array:
    _, rows, columns = linear.shape
    matrices = np.empty((max(len(linear), len(offset)), rows, columns + 1))
    matrices[..., :-1], matrices[..., -1] = linear, offset
    return matrices


def taking(linear: Array, start: Array, end: Array) -> Array:
    """The transforms with these linear parts that take the point `start` to `end`."""
    return affine(linear, end - apply(linear, start))


def diagonal(factors: Array) -> Array:
    return np.where(np.eye(factors.shape[1], dtype=bool), factors[:, None], np.float64(0))


def chained(first: Array, second: Array) -> Array:
    """`first`, and then `second`."""
    matrices = second[..., :-1] @ first
    matrices[..., -1] += second[..., -1]
    return matrices


def inverse_of_square(matrices: Array) -> Array:
    determinants = np.linalg.det(matrices)
    require(determinants != 0, lambda i: f"the matrix {matrices[i].tolist()} has no inverse")
    return np.linalg.inv(matrices)


def inverse(matrices: Array) -> Array:
    linear = inverse_of_square(matrices[..., :-1])
    return affine(linear, -apply(linear, matrices[..., -1]))


def rotation(radians: Array, axis: Array | None = None) -> Array:
    """Linear parts. In the plane, a positive angle turns x towards y."""
    # Rounded, so that a right angle moves pixels exactly onto pixels.
    cos, sin = (function(radians)[:, None, None].round(14) for function in (np.cos, np.sin))
    if axis is None:
        return cos * np.eye(2) + sin * np.array([[0, -1], [1, 0]])
    if axis.shape[1] != 3:
        raise ValueError(f"`axis` must have 3 values, got {axis.shape[1]}")
    length = np.linalg.norm(axis.astype(np.float64), axis=1, keepdims=True)
    require(
        (length > 0) & (length < np.inf),
        lambda i: f"`axis` must be finite and not zero, got {of_sample(axis, i)}",
    )
    unit = axis / length
    across = np.cross(np.eye(3), unit[:, None])
    return cos * np.eye(3) + sin * across + (1 - cos) * unit[:, :, None] * unit[:, None]


def radians(degrees: Array) -> Array:
    return np.radians(degrees.astype(np.float64) % 360)
