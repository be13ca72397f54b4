"""Boxes, points and masks."""

from functools import cache
from typing import Any

import numpy as np

from benchmarks.operators import BATCH_SIZE, Case

_TO_YUV = [0.3, 0.59, 0.11, -0.17, -0.33, 0.5, 0.5, -0.42, -0.08]
_ANCHORS = np.random.default_rng(0).uniform(0, 0.5, (8732, 4)) + np.array([0, 0, 0.5, 0.5])


@cache
def boxes() -> list[np.ndarray]:
    """About as many as COCO's images have."""
    rng = np.random.default_rng(0)
    starts = [rng.uniform(0, 0.6, (1 + index, 2)) for index in range(BATCH_SIZE)]
    ends = [start + rng.uniform(0.05, 0.4, start.shape) for start in starts]
    return [np.hstack(pair, dtype=np.float32) for pair in zip(starts, ends, strict=True)]


@cache
def masks() -> list[np.ndarray]:
    """Volumes with a few small objects."""
    volumes = np.zeros((BATCH_SIZE, 96, 96, 96), np.uint8)
    for index, volume in enumerate(volumes):
        for label, corner in enumerate(np.random.default_rng(index).integers(0, 86, (5, 3))):
            volume[tuple(slice(start, start + 10) for start in corner)] = 1 + label % 2
    return list(volumes)


def _labels(lib: Any) -> Any:
    labels = [np.ones(len(sample), np.int32) for sample in boxes()]
    return lib.fn.external_source([labels], cycle=True, no_copy=True)


CASES = {
    "box_encoder": Case(
        lambda lib, x: lib.fn.box_encoder(x, _labels(lib), anchors=_ANCHORS.ravel().tolist()),
        boxes,
        "",
    ),
    "coord_transform": Case(lambda lib, x: lib.fn.coord_transform(x, M=_TO_YUV)),
    "coord_transform, to bytes": Case(
        lambda lib, x: lib.fn.coord_transform(x, M=_TO_YUV, dtype=lib.types.UINT8)
    ),
    "random_bbox_crop": Case(
        lambda lib, x: lib.fn.random_bbox_crop(
            x,
            _labels(lib),
            aspect_ratio=[0.5, 2.0],
            thresholds=[0, 0.1, 0.3, 0.5],
            scaling=[0.3, 1.0],
            num_attempts=50,
        ),
        boxes,
        "",
    ),
    "random_mask_pixel": Case(
        lambda lib, x: lib.fn.segmentation.random_mask_pixel(x, foreground=1), masks, "DHW"
    ),
    "random_object_bbox": Case(
        lambda lib, x: lib.fn.segmentation.random_object_bbox(x), masks, "DHW"
    ),
}
