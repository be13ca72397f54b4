"""Which way up an image was annotated, going by the size that its annotations assume."""

import numpy as np

from stoker._core.arrays import Array
from stoker._core.errors import require

FIRST_SIDEWAYS = 5  # of EXIF's orientations


def upright_sizes(stored: Array, orientations: Array) -> Array:
    """Each stored (H, W) after the image is turned."""
    return np.where(orientations[:, None] >= FIRST_SIDEWAYS, stored[:, ::-1], stored)


def as_annotated(stored: Array, orientations: Array, annotated: Array) -> Array:
    """The orientations, with 1 where only the stored (H, W) agrees with the annotations.

    `annotated` has the rows of `AnnotatedSources`. An image that agrees neither way is bad.
    """
    sizes, is_relative = annotated[:, :2], annotated[:, 2] != 0
    upright = upright_sizes(stored, orientations)
    upright_fit, stored_fit = (_fit(own, sizes, is_relative) for own in (upright, stored))
    is_unknown = (sizes == 0).any(axis=1)
    require(
        (upright_fit > 0) | (stored_fit > 0) | is_unknown,
        lambda i: (
            f"it has {upright[i, 1]} × {upright[i, 0]} pixels, but was annotated as "
            f"{sizes[i, 1]} × {sizes[i, 0]}, so its boxes or its mask would not lie on it; if "
            "that is intended, give the reader `check_sizes=False`"
        ),
    )
    return np.where((stored_fit > upright_fit) & ~is_unknown, 1, orientations)


def _fit(own: Array, sizes: Array, is_relative: Array) -> Array:
    """2 for the same size, 1 for the same aspect ratio where that is enough, and otherwise 0."""
    skew = np.abs(own[:, 0] * sizes[:, 1] - own[:, 1] * sizes[:, 0])
    is_similar = skew <= np.maximum(own, sizes).max(axis=1)  # to within a pixel of the smaller
    return np.where((own == sizes).all(axis=1), 2, is_similar & is_relative)
