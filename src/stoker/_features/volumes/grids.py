"""The grid that gives a volume an orientation and a spacing, by MONAI's conventions."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._io import limits

DIRECTIONS = "LRPAIS"  # each axis of the world, backwards and forwards
_SAME = 1e-3  # spacings and affines that are this close count as equal
_LOWEST_CORNER = 1e-8
_NEGLIGIBLE_SHEAR = 1e-4  # voxels, over the whole volume; float32 affines leave less


class Grid(NamedTuple):
    """A volume's axes are put in `order` and flipped. `matrix` then maps the grid into it."""

    order: Array
    flips: Array
    shape: Array
    matrix: Array  # (3, 4)
    affine: Array  # from the grid to the world
    is_moved: bool  # if not, the points are the voxels themselves


def grid_for(
    shape: Array, affine: Array, orientation: str | None, spacing: Sequence[float] | None
) -> Grid:
    is_affine = np.isfinite(affine).all() and np.allclose(affine[3], [0, 0, 0, 1])
    if not is_affine or np.linalg.matrix_rank(affine[:3, :3], rtol=1e-7) < 3:
        raise ValueError(f"the affine must be finite and invertible, got {affine.tolist()}")
    order, flips = np.arange(3), np.zeros(3, np.bool_)
    if orientation is not None:
        order, flips = _axes_for(affine[:3, :3], orientation)
    turn, shape = np.eye(4)[:, [*order, 3]], shape[order]
    turn[order, 3] = flips * (shape - 1)
    turn[:, :3] *= np.where(flips, -1, 1)
    affine = affine @ turn
    if spacing is not None:
        new_shape, new = _spaced(shape, affine, np.array(spacing))
        matrix = np.linalg.solve(affine, new)
        is_same = np.allclose(affine, new, atol=_SAME) or np.allclose(matrix, np.eye(4), atol=_SAME)
        if not (is_same and np.array_equal(shape, new_shape)):
            is_noise = np.abs(matrix[:3, :3]) * new_shape < _NEGLIGIBLE_SHEAR
            matrix[:3, :3][is_noise & ~np.eye(3, dtype=np.bool_)] = 0
            return Grid(order, flips, new_shape, matrix[:3], new, True)
    return Grid(order, flips, shape, np.eye(4)[:3], affine, False)


def _axes_for(columns: Array, orientation: str) -> tuple[Array, Array]:
    """Returns the volume's axis for each letter, and whether that runs the other way."""
    left, _, right = np.linalg.svd(columns / np.linalg.norm(columns, axis=0))
    rotation = left @ right  # the nearest one, without shear
    free, along = np.abs(rotation), np.empty(3, np.int64)
    for axis in np.argsort(-free.max(0), kind="stable"):  # the best aligned axis chooses first
        world = free[:, axis].argmax()
        along[world], free[world] = axis, -1
    worlds, is_forwards = np.divmod([DIRECTIONS.index(letter) for letter in orientation], 2)
    return along[worlds], (rotation[worlds, along[worlds]] > 0) != is_forwards


def _spaced(shape: Array, affine: Array, spacing: Array) -> tuple[Array, Array]:
    """Returns the shape and affine of a grid without shear that spans the voxels' centres."""
    columns = affine[:3, :3]
    present = np.linalg.norm(columns, axis=0)
    spacing = np.where(np.abs(present - spacing) <= _SAME, present, spacing)
    new = np.eye(4)
    new[:3, :3] = columns @ np.linalg.inv(np.linalg.cholesky(columns.T @ columns).T) * spacing
    corners = np.array(list(product(*([0, n - 1] for n in shape.tolist()), [1])), np.float64).T
    on_grid = (np.linalg.solve(new, affine) @ corners)[:3]
    extents = np.round(np.ptp(on_grid, axis=1) + 1)
    limits.RECORD_BYTES.check(4 * int(extents.prod()), "at that spacing it would have {}")
    is_lowest = (on_grid - on_grid.min(1, keepdims=True) <= _LOWEST_CORNER).all(0)
    if is_lowest.any():
        new[:, 3] = affine @ corners[:, is_lowest.argmax()]
    else:
        new[:3, 3] = columns @ (shape / 2) + affine[:3, 3] - new[:3, :3] @ (extents / 2)
    return extents.astype(np.int64), new
