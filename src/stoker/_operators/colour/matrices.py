"""Colour spaces as affine maps, and the plan that applies one."""

import numpy as np

from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.enums import DALIImageType
from stoker._kernels.local.tables import MATRIX
from stoker._plans.local import Local, settings

_LUMA = np.array([0.299, 0.587, 0.114])


def _affine(linear: Array, offsets: Array | float = 0) -> Array:
    """As a 4 by 4 matrix."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, offsets
    return matrix


def _ycbcr() -> Array:
    """ITU-R BT.601, in its limited range."""
    blue, red = ((np.eye(3)[channel] - _LUMA) / (1 - _LUMA[channel]) for channel in (2, 0))
    return _affine(np.array([219 * _LUMA, 112 * blue, 112 * red]) / 255, np.array([16, 128, 128]))


FROM_RGB = {
    DALIImageType.RGB: np.eye(4),
    DALIImageType.BGR: _affine(np.eye(3)[::-1]),
    DALIImageType.YCbCr: _ycbcr(),
    DALIImageType.GRAY: _affine(_LUMA),
}
TO_RGB = {
    space: _affine(np.eye(3)[0]) if space is DALIImageType.GRAY else np.linalg.inv(matrix)
    for space, matrix in FROM_RGB.items()
}


def mixed(images: Value, matrices: Array, dtype: DType, shapes: Array | None = None) -> Local:
    """`matrices` is (samples or 1, 3, 4): for each channel, three weights and an offset."""
    with np.errstate(over="ignore"):
        setting = settings(MATRIX, weights=matrices)
    return Local("mix_colours", images, setting, has_channels=True, dtype=dtype, shapes=shapes)


def scaled(images: Value, factors: Array, offsets: Array, dtype: DType) -> Local:
    """The same for every channel, however many there are."""
    setting = np.zeros(max(len(factors), len(offsets)), MATRIX)
    with np.errstate(over="ignore"):
        setting["weights"][:, 0, 0], setting["weights"][:, 0, 3] = factors, offsets
    return Local("mix_colours", images, setting, has_channels=False, dtype=dtype)
