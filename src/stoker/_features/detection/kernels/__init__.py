"""The records and declarations of the kernels on boxes and masks."""

from functools import cache

import numpy as np

from stoker._core.arrays import DType
from stoker._core.kernel import declare, record_type

# Matching boxes with anchors. Every step takes the same row.

MATCHING = record_type(
    "is_offset",
    least_overlap=np.float32,
    mean_x=np.float32,
    mean_y=np.float32,
    mean_width=np.float32,
    mean_height=np.float32,
    std_x=np.float32,
    std_y=np.float32,
    std_width=np.float32,
    std_height=np.float32,
)
UNMATCHED = -1
CLAIM_ANCHORS_KERNEL = declare(__package__, "claim_anchors", MATCHING, gpu="anchors.claim_anchors")
MATCH_ANCHORS_KERNEL = declare(
    __package__, "match_anchors", MATCHING, cpu="anchors.match_anchors", gpu="anchors.choose_boxes"
)
ENCODE_BOXES_KERNEL = declare(
    __package__,
    "encode_boxes",
    MATCHING,
    reference="anchors.encode_each_box",
    cpu="anchors.encode_boxes",
)
ENCODE_LABELS_KERNEL = declare(
    __package__, "encode_labels", MATCHING, reference="anchors.encode_each_label"
)

# Searching for a window that suits a sample's boxes. All coordinates are relative, x first.

NO_CROP = -1.0  # among the thresholds
CENTRE_INSIDE = -1.0  # as the least share

CROP_SEARCH = record_type(
    "ndim",
    "threshold_count",
    "attempts",  # for one threshold
    "total_attempts",
    "is_iou",  # otherwise the measure is the share of a box that is inside
    "needs_all",  # boxes to reach the threshold, not just one
    "is_fixed",  # the window's size
    "thresholds",  # the address of float64
    "ratios",  # likewise: the least and the most x/y, x/z and y/z
    least_extent=np.float64,
    most_extent=np.float64,
    least_share=np.float64,  # of a box that must be inside for it to be kept
)
CROP_SAMPLE = record_type(
    "search",  # the address of the batch's CROP_SEARCH
    "key",
    "boxes",  # the address of float32: each box's start, then its end
    "box_count",
    "is_kept",  # the address of a byte for each box, which the kernel sets
    input_shape=(np.float64, (3,)),  # ones if it is not known
    extent=(np.float64, (3,)),  # if it is fixed
)
# The output is seven float64: three starts, three extents, and one of these outcomes.
FOUND, UNCROPPED, GAVE_UP = range(3)
SEARCH_CROP_KERNEL = declare(__package__, "search_crop", CROP_SAMPLE, cpu="crops.search_crop")

# Foreground is what lies from `low` to `high`. The output is one int64: the pixel's flat index.
PIXEL_SEARCH = record_type("key", "type", "wants_foreground", low=np.float64, high=np.float64)
PICK_PIXEL_KERNEL = declare(__package__, "pick_pixel", PIXEL_SEARCH, cpu="picking.pick_pixel")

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
PICK_OBJECT_KERNEL = declare(__package__, "pick_object", OBJECT_SEARCH, cpu="picking.pick_object")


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
PAINT_OBJECTS_KERNEL = declare(__package__, "paint_objects", PAINTING, cpu="painting.paint_objects")
