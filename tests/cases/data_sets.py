"""Readers of annotations, arrays and tables. Their files are written beside the images."""

import json
from functools import cache

import numpy as np
import pyarrow as pa
from astropy.io import fits
from data_sets import random_coco
from pyarrow import parquet

from cases import EMPTY
from stoker import fn


@cache
def beside(folder):
    root = folder.with_name(f"{folder.name}-data-sets")
    root.mkdir()
    names = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.jpg"))
    (root / "notes.json").write_text(json.dumps(random_coco(names)))
    for number in range(10):
        np.save(root / f"{number}.npy", EMPTY[number % 4] + number)
        fits.writeto(root / f"{number}.fits", np.full((2, number + 1), number, np.int16))
    columns = {"file": [bytes(range(n)) for n in range(10)], "label": list(range(10))}
    parquet.write_table(pa.table(columns), root / "rows.parquet", row_group_size=3)
    return root


def coco(folder):
    notes = beside(folder) / "notes.json"
    more = {"pixelwise_masks": True, "keypoints": True, "image_ids": True, "random_shuffle": True}
    return tuple(fn.readers.coco(file_root=folder, annotations_file=notes, **more))


def rows(folder):
    more = {"buffer_size": 100, "random_shuffle": True}
    return tuple(fn.readers.parquet(file_root=beside(folder), columns=["file", "label"], **more))


CASES = {
    "experimental.readers.fits": (
        None,
        lambda folder: fn.experimental.readers.fits(
            file_root=beside(folder), hdu_indices=1, random_shuffle=True
        ),
    ),
    "readers.coco": (None, coco),
    "readers.numpy": (
        None,
        lambda folder: fn.readers.numpy(
            file_root=beside(folder), rel_roi_start=[0.2, 0.3, 0], random_shuffle=True
        ),
    ),
    "readers.parquet": (None, rows),
}
