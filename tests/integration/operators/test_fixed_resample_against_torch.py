"""The fixed-point resize equals PyTorch's on uint8 tensors."""

import numpy as np
import pytest
import torch
from fixed_resizing import cases, resized

from stoker._compute.fixed_resample import plan

MODES = [
    ("nearest", plan.NEAREST, False),
    ("nearest-exact", plan.NEAREST_EXACT, False),
    ("bilinear", plan.BILINEAR, False),
    ("bilinear", plan.BILINEAR, True),
    ("bicubic", plan.BICUBIC, False),
    ("bicubic", plan.BICUBIC, True),
    ("lanczos", plan.LANCZOS, True),
]


@pytest.mark.parametrize(("mode", "code", "antialias"), MODES)
def test_each_mode_equals_torchs(mode, code, antialias):
    images, sizes = cases(4, 60)
    sizes[sizes.prod(axis=1) == 1] = 1, 2  # PyTorch can fail an assertion on a single pixel
    results = resized(images, sizes, code, "torch", antialias)
    for ours, image, size in zip(results, images, sizes.tolist(), strict=True):
        planes = torch.from_numpy(image).permute(2, 0, 1)[None].contiguous()
        theirs = torch.nn.functional.interpolate(planes, size, mode=mode, antialias=antialias)
        np.testing.assert_array_equal(ours, theirs[0].permute(1, 2, 0).numpy())
