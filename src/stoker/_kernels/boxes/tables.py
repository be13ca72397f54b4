"""The records that describe work on boxes and points."""

from functools import cache

import numpy as np

from stoker._core.arrays import DType
from stoker._kernels.tables import record_type

# Transforming points. A row is a POINTS, then a float32 matrix whose last column is added.

POINTS = record_type("source_type", "target_type", "source_size", "target_size")  # of one point


@cache
def points_row(source_size: int, target_size: int) -> DType:
    return record_type(head=POINTS, matrix=(np.float32, (target_size, source_size + 1)))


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

# Searching for a window that suits a sample's boxes. All coordinates are relative, x first.

NO_CROP = -1.0  # among the thresholds
CENTRE_INSIDE = -1.0  # as the least share

CROP_SEARCH = record_type(
    "samples",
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
    "key",
    "boxes",  # the address of float32: each box's start, then its end
    "box_count",
    "is_kept",  # the address of a byte for each box
    "outcome",
    input_shape=(np.float64, (3,)),  # ones if it is not known
    start=(np.float64, (3,)),
    extent=(np.float64, (3,)),  # given, if it is fixed
)
FOUND, UNCROPPED, GAVE_UP = range(3)
