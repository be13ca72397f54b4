"""The records and declarations of the kernels that unpack and sample volumes."""

import numpy as np

from stoker._core.kernel import declare, record_type

# How a file's bytes become values: those from `offset` to `end`, each times `slope` plus `shift`.
UNPACK = record_type(
    *("is_gzip", "is_swapped", "has_ids", "type", "offset", "end"),
    slope=np.float64,
    shift=np.float64,
)
UNPACK_KERNEL = declare(__package__, "unpack_volume", UNPACK, cpu="unpacking.unpack")
UNPACKED_PADDING = 320  # the inflater may write this far past the end
ID_TOLERANCE = 0.05  # ids that were stored with a scale are not quite whole
LARGEST_ID = 2**31 - 1

# A row is a SAMPLING, three SAMPLED_AXIS, and three int64 for each window: its start on the grid.
# `offset` counts bytes; `first` and the strides count elements from there.
SAMPLING = record_type(
    *("source_type", "target_type", "is_linear", "is_scaled", "offset", "first"),
    *("channels", "channel_stride", "has_channels_last", "windows"),
    slope=np.float64,
    shift=np.float64,
)
# The grid's point (x, y, z) lies at `by_x * x + by_y * y + by_z * z + origin` on this source axis.
SAMPLED_AXIS = record_type(
    *("extent", "source_extent", "stride"),
    **dict.fromkeys(("by_x", "by_y", "by_z", "origin"), np.float64),
)
SAMPLE_KERNEL = declare(
    __package__, "sample_volume", SAMPLING, reference="reference.sample_voxels", cpu="cpu.sample"
)
