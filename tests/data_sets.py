"""Small annotated data sets, and a way to read all of one."""

import json
import pkgutil

import numpy as np
from support import samples

import stoker


def pipeline_of(reader, size, lib=stoker, options=None, **arguments):
    """One reader, called "reader", whose name in `fn` is given."""
    pipeline = lib.Pipeline(size, 2, None, **{"seed": 7} | (options or {}))
    with pipeline:
        outputs = pkgutil.resolve_name(f"{lib.__name__}.fn:{reader}")(name="reader", **arguments)
        pipeline.set_outputs(*outputs if isinstance(outputs, list | tuple) else [outputs])
    return pipeline


def read_all(reader, **arguments):
    """For each output, the samples of one epoch."""
    size = pipeline_of(reader, 1, **arguments).epoch_size("reader")
    return list(map(samples, pipeline_of(reader, size, **arguments).run()))


def listed(outputs):
    return [[sample.tolist() for sample in output] for output in outputs]


def run_lengths(mask):
    flat = mask.ravel("F")
    changes = np.flatnonzero(np.diff(flat, prepend=0))
    return np.diff([0, *changes, flat.size]).tolist()


def random_coco(names, seed=0):
    """Annotations with polygons that cross themselves and the border, crowds and key points."""
    rng = np.random.default_rng(seed)
    images, notes = [], []
    for name, number in zip(names, rng.permutation(len(names)).tolist(), strict=True):
        height, width = rng.integers(1, 60, 2).tolist()
        images.append({"id": 3 * number, "file_name": name, "height": height, "width": width})
        for _ in range(rng.integers(0, 5)):
            outlines = [
                (rng.uniform(-0.3, 1.3, (rng.integers(3, 9), 2)) * [width, height])
                .round(rng.integers(0, 3))
                .ravel()
                .tolist()
                for _ in range(rng.integers(1, 3))
            ]
            is_crowd = rng.random() < 0.25
            runs = {
                "size": [height, width],
                "counts": run_lengths(rng.random((height, width)) < 0.2),
            }
            notes.append(
                {
                    "id": len(notes),
                    "image_id": 3 * number,
                    "category_id": int(rng.choice([7, 3, 20])),
                    "bbox": (rng.random(4) * [width, height, width, height]).round(2).tolist(),
                    "iscrowd": int(is_crowd),
                    "segmentation": runs if is_crowd else outlines,
                    "keypoints": rng.integers(0, 3, 6).tolist(),
                }
            )
    categories = [{"id": 7, "name": "cat"}, {"id": 3, "name": "dog"}, {"id": 20, "name": "emu"}]
    notes = [notes[place] for place in rng.permutation(len(notes))]
    return {"images": images, "annotations": notes, "categories": categories}


def write_coco(root, document):
    """Each image's file holds its name. Returns the reader's arguments."""
    for image in document["images"]:
        path = root / image["file_name"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(image["file_name"])
    (root / "notes.json").write_text(json.dumps(document))
    return {"file_root": str(root), "annotations_file": str(root / "notes.json")}
