"""The rows that the tensor kernels read. All their fields are int64."""

import numpy as np

from stoker._core.batch import DType


def _words(*names: str) -> DType:
    return np.dtype([(name, np.int64) for name in names])


# Composing. A row is a COMPOSE, the output's shape, and the pieces. A piece is the number of its
# input, the index of its first element there, and a PIECE_AXIS for each axis.

COMPOSE = _words("ndim", "piece_count", "element_size")
PIECE_AXIS = _words("start", "extent", "stride")  # where it lies in the output; the input's stride

# Taking. A row is a TAKE, a TAKE_AXIS for each axis, and the lists of the axes that are LISTED.

LISTED = -1  # any other rule is a border of `local.tables`

TAKE = _words("ndim", "element_size", "block")  # a block is the elements of all later axes
# `start` is the first index or, if LISTED, the place of the axis's list in the row, in words.
TAKE_AXIS = _words("extent", "source_extent", "start", "rule")

# Reducing. A row is a REDUCE and its GROUPs; `reduce.py` explains them.

SUM, SUM_OF_SQUARES, LEAST, GREATEST = range(4)

REDUCE = _words(
    "group_count",
    "length",
    "width",
    "operation",
    "source_type",
    "working_type",  # FLOAT64, INT64 or, for the extremes of bytes, UINT8
    "target_type",
    "divisor",  # -1: none
    "takes_root",
)
GROUP = _words("kept", "reduced")

# Inflating. A row is an INFLATE and a CHUNK for each compressed block.

INFLATE = _words("chunk_count", "only_measures", "inflated_size")
CHUNK = _words("offset", "size")

# One-hot encoding. `inner` is the elements after the class axis; the marks are as bits.

INDICATE = _words("class_count", "inner", "source_type", "element_size", "off", "on")

# Random tensors. A COIN is one with the probability `shift`. The others are `shift + scale * x`,
# but no more than `most`.

UNIFORM, NORMAL, COIN = range(3)

DRAW = np.dtype(
    _words("key", "kind", "target_type").descr
    + [(name, np.float64) for name in ("shift", "scale", "most")]
)
