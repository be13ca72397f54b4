"""NIfTI files, resampling by affines, and patches."""

from functools import cache

import numpy as np
from volume_files import affine_of, write_pairs

from stoker import fn

_SHAPES = [(9, 7, 12), (3, 3, 3), (5, 20, 4), (6, 6, 6)]
VOLUMES = [np.random.default_rng(0).integers(0, 9, shape, np.uint8) for shape in _SHAPES]
AFFINE = affine_of([-1, 2, 1.3], (1, 0, 2), 0.2)


@cache
def beside(folder):
    return write_pairs(folder.with_name(f"{folder.name}-volumes"), [AFFINE] * 10, (4, 5, 6))


CASES = {
    "random_patches": (VOLUMES, lambda x: fn.random_patches(x, size=3, count=2, foreground=0.5)),
    "readers.nifti": (
        None,
        lambda folder: tuple(fn.readers.nifti(**beside(folder), affine=True, random_shuffle=True)),
    ),
    "resample_volume": (
        VOLUMES,
        lambda x: tuple(fn.resample_volume(x, AFFINE, spacing=1.1, orientation="RAS")),
    ),
}
