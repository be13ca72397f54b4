"""Boxes, points and masks."""

import numpy as np

from cases import EMPTY, IMAGES, fraction
from stoker import fn, types


def _boxes(count):
    corners = np.random.default_rng(count).random((count, 2, 2), np.float32)
    return np.sort(corners, axis=1).reshape(count, 4)


BOXES = [_boxes(count) for count in (3, 0, 1, 9)]
POLYGONS = [np.int32([[7, 0, 3], [2, 3, 5], [7, 5, 9]][:count]) for count in (3, 1, 2, 3)]
PICTURE = IMAGES[0]


def labels(boxes):
    return fn.cast(boxes[:, 0] * 90, dtype=types.INT32)


def coin():
    return fn.random.coin_flip()


def joint(x):
    return fn.random_affine(
        PICTURE,
        PICTURE[..., 0].copy(),
        boxes=x,
        labels=labels(x),
        keypoints=x[:, :3],
        rotation=40,
        size=[20, 24],
        mask_fill_value=255,
        output_matrix=True,
    )


CASES = {
    "bb_flip": (BOXES, lambda x: fn.bb_flip(x, vertical=coin())),
    "bbox_paste": (BOXES, lambda x: fn.bbox_paste(x, ratio=2, paste_x=fraction(fn))),
    "bbox_rotate": (
        BOXES,
        lambda x: fn.bbox_rotate(
            x, labels(x), angle=fraction(fn) * 90, input_shape=[30, 90], keep_size=True
        ),
    ),
    "box_encoder": (BOXES, lambda x: fn.box_encoder(x, labels(x), anchors=_boxes(43))),
    "coord_flip": (BOXES, lambda x: fn.coord_flip(x[:, :3], flip_z=coin())),
    "coord_transform": (EMPTY, lambda x: fn.coord_transform(x, M=[1, 2, 3], T=fraction(fn))),
    "random_affine": (BOXES, joint),
    "random_bbox_crop": (BOXES, lambda x: fn.random_bbox_crop(x, labels(x), scaling=[0.3, 1])),
    "random_crop_generator": (IMAGES, lambda x: fn.random_crop_generator(fn.shapes(x))),
    "roi_random_crop": (
        IMAGES,
        lambda x: fn.roi_random_crop(x, crop_shape=[1] * 3, roi_start=[0] * 3, roi_end=x.shape()),
    ),
    "segmentation.random_mask_pixel": (
        IMAGES,
        lambda x: fn.segmentation.random_mask_pixel(x, foreground=coin(), threshold=200),
    ),
    "segmentation.random_object_bbox": (
        EMPTY,
        lambda x: fn.segmentation.random_object_bbox(x // 64, output_class=True),
    ),
    "segmentation.select_masks": (
        POLYGONS,
        lambda x: fn.segmentation.select_masks(np.int32([7]), x, BOXES[3]),
    ),
    "ssd_random_crop": (BOXES, lambda x: fn.ssd_random_crop(PICTURE, x, labels(x))),
}
