"""The codes and records that all kernels share. Importing this loads no Numba.

Every kernel has the C signature `int64 kernel(row, operands, workspace)`, with three addresses:
its sample's row of the step's table, an array of `BUFFER`s (the output, then the inputs), and the
worker's `SCRATCH`. It returns a status.
"""

from stoker._core.enums import DALI_TYPES, DALIDataType
from stoker._core.kernel import record_type

# Borders: what lies beyond the ends of an axis. Before `abcd` comes a constant, or `aa`, `ba`, `cb`
# or `cd`. The borders after CLAMP can read far from the edge.
CONSTANT, CLAMP, REFLECT, REFLECT_101, WRAP = range(5)

OPENCV_NAMES = {
    "constant": CONSTANT,
    "replicate": CLAMP,
    "reflect": REFLECT,
    "reflect_101": REFLECT_101,
    "wrap": WRAP,
}


# Statuses. Numba returns zero from a kernel that raised, so zero must not mean success.
ABORTED, DONE, DECLINED, FAILED, OUT_OF_MEMORY, CUT_SHORT = range(6)

# Element types, numbered as in DALIDataType.
UINT8, UINT16, UINT32, UINT64, INT8, INT16, INT32, INT64, FLOAT16, FLOAT32, FLOAT64, BOOL = range(
    DALIDataType.BOOL.value + 1
)
TYPE_CODES = {dtype: dali_type.value for dtype, dali_type in DALI_TYPES.items()}

MAX_OPERANDS = 32

BUFFER = record_type("address", "size")
# Beside its working memory, it has what a kernel keeps from one sample to the next.
SCRATCH = record_type("address", "capacity", "kept", "kept_size")

# A launch on a GPU. `operands` holds each sample's BUFFERs, in `operands_size` bytes.
LAUNCH = record_type("samples", "table", "row_size", "operands", "operands_size")
