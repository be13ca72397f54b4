"""The records of the kernels that read parts of files."""

from stoker._kernels.tables import record_type

# What is to be done with a sample.
READ_NATIVELY, LEAVE_TO_PYTHON, SKIP = range(3)

START = record_type("name", "root", "action")
START_BYTES = 248  # follow the file's size, in the output

# A row is a REGION, and then a REGION_AXIS for each axis. `first` is the offset of the first byte.
REGION = record_type(
    "name", "root", "action", "is_uncached", "file_size", "first", "item_size", "ndim"
)
REGION_AXIS = record_type("extent", "stride")
