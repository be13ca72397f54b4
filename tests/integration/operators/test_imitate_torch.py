"""The kernels that imitate torchvision's functions for tensors give their pixels."""

import numpy as np
import pytest
import torch
from planned import run_plan
from support import picture
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional

from stoker._compute.imitate.plan import projected, sharpened

SIZES = [(1, 1, 3), (2, 9, 3), (7, 5, 1), (40, 57, 3), (33, 70, 1), (64, 48, 3)]
ACTIVE = np.array([True])
each_type = pytest.mark.parametrize("dtype", ["uint8", "float32"])


def images_of(dtype):
    images = [picture(*size, seed=n) for n, size in enumerate(SIZES)]
    return images if dtype == "uint8" else [np.float32(it / 255) for it in images]


def assert_close(results, images, change):
    for n, (ours, image) in enumerate(zip(results, images, strict=True)):
        theirs = change(n, torch.from_numpy(image).permute(2, 0, 1)).permute(1, 2, 0).numpy()
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        errors = np.abs(ours.astype(float) - theirs)
        assert errors.max() <= (1 if ours.dtype == np.uint8 else 1e-4)
        assert errors.mean() < 0.01


@each_type
@pytest.mark.parametrize("like", ["torch", "torch-nofill"])
@pytest.mark.parametrize("filter", [0, 2])
def test_projections(dtype, like, filter):
    images, sizes = images_of(dtype), np.array(SIZES)[:, :2]
    maps = np.random.default_rng(0).uniform(-1, 1, (6, 8)) * [
        0.3,
        0.3,
        1,
        0.3,
        0.3,
        1,
        0.004,
        0.004,
    ]
    maps[:, [0, 4]] += 1
    maps[::2, 6:] = 0
    fill = np.array([[200, 30, 90]]) / (1 if dtype == "uint8" else 255)
    mode = InterpolationMode.BILINEAR if filter else InterpolationMode.NEAREST

    def change(n, image):
        given = fill[0, : len(image)].tolist() if like == "torch" else None
        return functional.perspective(image, None, None, mode, given, maps[n].tolist())

    def plan(batch):
        return projected(batch, sizes, maps, np.array([filter]), fill, ACTIVE, like)

    assert_close(run_plan(plan, images), images, change)


@each_type
def test_sharpness(dtype):
    images, factors = images_of(dtype), np.array([2, 2, 0, 0.37, 1.9, 6.1])
    results = run_plan(lambda x: sharpened(x, factors, ACTIVE, "torch"), images)
    assert_close(results, images, lambda n, it: functional.adjust_sharpness(it, factors[n]))
