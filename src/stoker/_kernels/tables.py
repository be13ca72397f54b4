"""The records through which plans, the driver and kernels talk. Importing this loads no Numba.

Every kernel has the C signature `int64 kernel(row, operands, workspace)`, with three addresses:
its sample's row of the step's table, an array of `BUFFER`s (the output, then the inputs), and the
worker's `SCRATCH`. It returns a status.
"""

from functools import cache
from typing import Any

import numpy as np

from stoker._core.arrays import DType
from stoker._core.enums import DALI_TYPES, DALIDataType, DALIImageType, DALIInterpType


def record_type(*integers: str, **others: Any) -> DType:
    return np.dtype([(name, np.int64) for name in integers] + list(others.items()), align=True)


def word_count(record: DType) -> int:
    """The fields of a record of integers, for those who fill it in as a row of int64."""
    return record.itemsize // 8


# Statuses. Numba returns zero from a kernel that raised, so zero must not mean success.
ABORTED, DONE, DECLINED, FAILED, OUT_OF_MEMORY, CUT_SHORT = range(6)

# Element types, numbered as in DALIDataType.
UINT8, UINT16, UINT32, UINT64, INT8, INT16, INT32, INT64, FLOAT16, FLOAT32, FLOAT64, BOOL = range(
    DALIDataType.BOOL.value + 1
)
TYPE_CODES = {dtype: dali_type.value for dtype, dali_type in DALI_TYPES.items()}

# The driver

SERVE, PUBLISH, POLL, AWAIT, STOP, RUN_HERE, SHARE, HELP = range(8)

MAX_OPERANDS = 32
UNFINISHED = -1  # from POLL, AWAIT and HELP, which otherwise return how many samples failed

BUFFER = record_type("address", "size")
SCRATCH = record_type("address", "capacity")
SIGNAL = record_type("lock", "waiting")
STEP = record_type("kernel", "table", "row_size", "has_fallback", "operand_count", "tally")
TALLY = record_type("samples", "nanoseconds", "fallback_nanoseconds")
EVENT = record_type("worker", "start", "end")
COLUMN = record_type("addresses", "sizes")  # without addresses, workers place it in their scratch
OUTCOME = record_type("status", "step")
JOB = record_type(
    "unclaimed",
    "unfinished",
    "failures",
    "rank",
    "samples",
    "steps",
    "step_count",
    "operands",  # the columns of all steps, one after another
    "columns",
    "column_count",
    "outcomes",
    "events",  # for each sample and step; zero unless a timeline is being recorded
    "signal",
)
WORKER = record_type("signal", "intermediates", "workspace", "operands")
POOL = record_type(
    "stopping", "lent", "jobs", "job_count", "workers", "worker_count", "fallback", "is_shared"
)

FOREIGN_CALL = record_type("function", "argument", "result")

# A launch on a GPU. `operands` holds each sample's BUFFERs, in `operands_size` bytes.

LAUNCH = record_type("samples", "table", "row_size", "operands", "operands_size")

# Reading files. The batch shares one arena, and files take their room from it as they come.

READ_FILE = record_type("name", "batch")
FILE_BATCH = record_type("root", "arena", "capacity", "used", "largest")

# Images

RGB, BGR, GRAY, YCBCR, ANY_DATA = (image_type.value for image_type in DALIImageType)

# A plain file is of a common kind and ends in its end marker, so a GPU's decoders may have it.
OTHER_FILE, PLAIN_JPEG, PLAIN_JPEG_2000, UNENDED_JPEG = range(4)

HEADER = record_type("height", "width", "channels", "orientation", "kind")  # before any turning
DECODE = record_type(
    *("top", "left", "height", "width", "channels", "orientation", "colours", "type"),
    "marks",  # a MARK_CACHE, or zero
    "is_skipped",
    "halvings",  # of the image's size, rounding up, before the window is cut from it
    "is_damaged",  # set by the kernel, when that is why it declines the file
)
MARK_CACHE = record_type("slots", "slot_count", "words", "capacity", "used")
MARK_SLOT = record_type("claims", "first_key", "second_key", "count", "end")

RANDOM_WINDOWS = record_type(
    "samples",
    "keys",
    "attempts",
    least_area=np.float64,
    most_area=np.float64,
    narrowest=np.float32,
    widest=np.float32,
)

# Copying and resampling. A row is a GATHER, an AXIS for each axis, then CHANNELs.

NEAREST, LINEAR, CUBIC, LANCZOS, TRIANGULAR, GAUSSIAN = (kind.value for kind in DALIInterpType)
# Pillow's and OpenCV's. AREA weighs each source pixel by its overlap with the resampled one.
FINE_LANCZOS, LANCZOS_4, FINE_CUBIC, SHARP_CUBIC, AREA = range(GAUSSIAN + 1, GAUSSIAN + 6)

GATHER = record_type(
    "ndim",
    "source_type",
    "rounded_type",  # what a resampled value is rounded to, before anything else is done to it
    "target_type",
    "is_scaled",  # whether `scale` and `shift` apply
    "channel_axis",  # -1 if there is none
    "channel_count",  # of CHANNEL records: 1 serves all channels
    "first_spatial",  # resampled axes: the first, and how many
    "spatial_count",
)
AXIS = record_type(
    "start",  # the window to write: of the source in a copy, of the result in a resampling
    "extent",
    "gap",  # in a copy, the elements that are passed over after each one that is taken
    "stored_start",  # the part of the source that is in memory
    "stored_extent",
    "limit",  # unless zero, taps outside this many source pixels count for nothing
    "place",  # this axis's position among the output's
    origin=np.float32,  # result pixel i is centred on the source at origin + (i + 0.5) * step
    step=np.float32,
    radius=np.float32,
    filter=np.int16,
    is_flipped=np.int16,
)
CHANNEL = record_type(scale=np.float32, shift=np.float32, fill=np.float64)


# Expressions. A row is an EXPRESSION, the INSTRUCTIONs, the output's shape, and then for each input
# the index of its first element and its stride along each of the output's axes.

MAX_REGISTERS = 96  # a GPU's thread keeps them within its default stack

# CONVERT saturates as `cast` does; TRUNCATE keeps an integer's low bits.
LOAD, CONSTANT, CONVERT, TRUNCATE = range(4)
# The rest take operands of one type: INT32, INT64, UINT64, FLOAT32 or FLOAT64.
EQUAL, UNEQUAL, LESS, AT_MOST = range(4, 8)
ADD, SUBTRACT, MULTIPLY, DIVIDE, MINIMUM, MAXIMUM, NEGATE, MAGNITUDE = range(8, 16)
AND, OR, XOR, SHIFT_LEFT, SHIFT_RIGHT = range(16, 21)  # for integers
SQRT, FLOOR, CEIL = range(21, 24)  # for reals
REMAINDER, POWER = range(24, 26)  # for integers and FLOAT64
# For FLOAT64: the C library's functions, numbered from here.
ATAN2 = 26
FUNCTIONS = (
    *("atan2", "cbrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)

EXPRESSION = record_type("ndim", "instruction_count", "register_count", "target_type")
INSTRUCTION = record_type(
    "argument",  # the input that is loaded, a constant's bits, or 1 if float32's precision will do
    "code",
    "type",
    "operand_type",
    # Registers. Each LOAD and CONSTANT has its own, and no target is also an operand.
    "target",
    "left",
    "right",
)


@cache
def gather_row(ndim: int, channel_count: int) -> DType:
    return record_type(head=GATHER, axes=(AXIS, (ndim,)), channels=(CHANNEL, (channel_count,)))
