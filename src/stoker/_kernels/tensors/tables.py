"""The rows that the tensor kernels read. Importing this loads no Numba."""

import numpy as np

from stoker._kernels.tables import record_type

# Composing. A row is a COMPOSE, the output's shape, and the pieces. A piece is the number of its
# input, the index of its first element there, and a PIECE_AXIS for each axis.

COMPOSE = record_type("ndim", "piece_count", "element_size")
PIECE_AXIS = record_type(
    "start", "extent", "stride"
)  # where it lies in the output; the input's stride

# Taking. A row is a TAKE, a TAKE_AXIS for each axis, and the lists of the axes that are LISTED.

LISTED = -1  # any other rule is one of the `borders`

TAKE = record_type("ndim", "element_size", "block")  # a block is the elements of all later axes
# `start` is the first index or, if LISTED, the place of the axis's list in the row, in words.
TAKE_AXIS = record_type("extent", "source_extent", "start", "rule")

# Reducing. A row is a REDUCE and its GROUPs; `reduce.py` explains them.

SUM, SUM_OF_SQUARES, LEAST, GREATEST = range(4)

REDUCE = record_type(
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
GROUP = record_type("kept", "reduced")

# Inflating. A row is an INFLATE and a CHUNK for each compressed block.

INFLATE = record_type("chunk_count", "only_measures", "inflated_size")
CHUNK = record_type("offset", "size")

# One-hot encoding. `inner` is the elements after the class axis; the marks are as bits.

INDICATE = record_type("class_count", "inner", "source_type", "element_size", "off", "on")

# Random tensors. A COIN is one with the probability `shift`. The others are `shift + scale * x`,
# but no more than `most`.

UNIFORM, NORMAL, COIN = range(3)

DRAW = record_type(
    "key", "kind", "target_type", shift=np.float64, scale=np.float64, most=np.float64
)
