"""The records and declarations of the kernels that read and inflate arrays."""

from stoker._core.kernel import declare, record_type

# What is to be done with a sample.
READ_NATIVELY, LEAVE_TO_PYTHON, SKIP = range(3)

START = record_type("name", "root", "action")
START_BYTES = 248  # follow the file's size, in the output
READ_START_KERNEL = declare(
    __package__, "read_start", START, cpu="regions.read_start", reads_files=True
)

# A row is a REGION, and then a REGION_AXIS for each axis. `first` is the offset of the first byte.
# The file must still begin with the `header_size` bytes at `header`.
REGION = record_type(
    "name",
    "root",
    "action",
    "is_uncached",
    "file_size",
    "first",
    "item_size",
    "ndim",
    "header",
    "header_size",
)
REGION_AXIS = record_type("extent", "stride")
READ_REGION_KERNEL = declare(
    __package__, "read_region", REGION, cpu="regions.read_region", reads_files=True
)

# Inflating. A row is an INFLATE and a CHUNK for each compressed block.

INFLATE = record_type("chunk_count", "only_measures", "inflated_size")
CHUNK = record_type("offset", "size")
INFLATE_KERNEL = declare(__package__, "inflate", INFLATE, reference="lz4.inflate_chunks")
