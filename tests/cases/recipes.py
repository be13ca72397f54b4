"""Operators that prepare images for today's models."""

import numpy as np

from cases import IMAGES
from cases.boxes import BOXES
from stoker import fn, types

WHOLE_PATCHES = [np.resize(it, (4 * (n + 1), 8, 3)) for n, it in enumerate(IMAGES)]


def yolo(folder):
    labels = folder.with_name(f"{folder.name}-labels")
    for number, path in enumerate(sorted(folder.rglob("*.jpg"))[1:]):
        text = labels / path.relative_to(folder).with_suffix(".txt")
        if not text.exists():
            text.parent.mkdir(parents=True, exist_ok=True)
            text.write_text("1 0.5 0.4 0.2 0.3\n" * (number % 3))
    settings = {"bbox_layout": "xyWH", "class_names": ["a", "b"], "random_shuffle": True}
    return tuple(fn.readers.yolo(image_root=folder, label_root=labels, **settings))


CASES = {
    "bbox_convert": (BOXES, lambda x: fn.bbox_convert(x, from_layout="xyXY", to_layout="cxcyWH")),
    "letterbox": (IMAGES, lambda x: tuple(fn.letterbox(x, size=[12, 15], boxes=BOXES[3]))),
    "patchify": (
        WHOLE_PATCHES,
        lambda x: tuple(fn.patchify(x, patch_size=2, merge_size=2, temporal_patch_size=2)),
    ),
    "readers.yolo": (None, yolo),
    "resize_to_bucket": (
        IMAGES,
        lambda x: fn.resize_to_bucket(
            x,
            sizes=[[8, 8], [6, 12], [12, 6]],
            crop_pos=fn.random.uniform(range=[0, 1]),
            interp_type="cubic",
            min_filter="linear",
            mag_filter="lanczos",
            antialias=False,
            dtype=types.FLOAT,
        ),
    ),
    "resize_to_budget": (
        IMAGES,
        lambda x: fn.resize_to_budget(
            x, multiple=4, min_pixels=64, max_pixels=400, interp_type="linear"
        ),
    ),
}
