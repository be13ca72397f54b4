"""The records that describe a search in a mask."""

from functools import cache

import numpy as np

from stoker._core.arrays import DType
from stoker._kernels.tables import record_type

# Foreground is what lies from `low` to `high`. The output is one int64: the pixel's flat index.
PIXEL_SEARCH = record_type("key", "type", "wants_foreground", low=np.float64, high=np.float64)

# A row is an OBJECT_SEARCH, an OBJECT_AXIS for each axis, then the CLASSes. The output is int32:
# the object's start, its end, and its label.
OBJECT_SEARCH = record_type(
    "key",
    "type",
    "ndim",
    "wants_foreground",
    "background",
    "ignores_class",
    "class_count",  # -1: every label but the background is a class
    "most_objects",  # to choose among, the largest first
)
OBJECT_AXIS = record_type("extent", "least_extent")
CLASS = record_type("label", weight=np.float64)


@cache
def object_row(ndim: int, class_count: int) -> DType:
    return record_type(
        head=OBJECT_SEARCH, axes=(OBJECT_AXIS, (ndim,)), classes=(CLASS, (class_count,))
    )


# Addresses of an image's annotations. `run_bounds` has one more entry than there are masks.
PAINTING = record_type(
    *("height", "width", "labels", "label_count"),
    *("polygons", "polygon_count", "vertices", "vertex_count"),
    *("encoded", "encoded_count", "run_bounds", "runs", "run_count"),
)
