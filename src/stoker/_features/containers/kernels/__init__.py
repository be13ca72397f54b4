"""The records and declarations of the kernels that read containers."""

from stoker._core.kernel import declare, record_type

# `name` is the address of an absolute path. If it is zero, the bytes are at `memory` already.
# `describe` is the address of `fstat` or zero; `time_word` is where its result has `modified`.
# Unless `header` is zero, a tar header begins that many bytes earlier, and must state the size.
READ_RANGE = record_type(
    "name", "file_size", "modified", "describe", "time_word", "offset", "memory", "header"
)
TAR_SIZE_AT, TAR_SIZE_BYTES = 124, 12
READ_RANGE_KERNEL = declare(
    __package__, "read_range", READ_RANGE, cpu="ranges.read_range", reads_files=True
)

# How a protobuf's values are written: its wire types.
VARINT, FIXED_64, DELIMITED, FIXED_32 = 0, 1, 2, 5
# What a TFRecord's feature holds: the field numbers of `tf.train.Feature`.
ABSENT, BYTES_LIST, FLOAT_LIST, INT64_LIST = range(4)

# A parser's row, which points to the NAMEs or FIELDs that are wanted.
SEARCH = record_type("queries", "count")
NAME = record_type("address", "size")
FIND_FEATURES_KERNEL = declare(__package__, "find_features", SEARCH, cpu="tfrecord.find_features")
FIND_FIELDS_KERNEL = declare(__package__, "find_fields", SEARCH, cpu="protobuf.find_fields")
FIND_PAYLOAD_KERNEL = declare(__package__, "find_payload", SEARCH, cpu="protobuf.find_payload")
# A field of the record's message or, if `item` is not negative, of that repeat of its field 1.
FIELD = record_type("item", "number", "wire")

# A parser gives a FOUND for each query. The range is that of the first string, or of the message
# that has the numbers. `first` has the bits of the first number.
FOUND = record_type("kind", "start", "size", "count", "first")
# A parser that declines a record leaves one of these in the first `kind`.
BAD_LENGTH, BAD_CHECKSUM, BAD_PROTOBUF, BAD_MAGIC, BAD_LABELS = range(1, 6)

# Numbers to take from a message. If there are none, the output is filled with the bits `fill`.
UNPACK = record_type("start", "size", "number", "wire", "item_size", "fill")
UNPACK_NUMBERS_KERNEL = declare(
    __package__, "unpack_numbers", UNPACK, cpu="protobuf.unpack_numbers"
)

RECORDIO_MAGIC = 0xCED7230A
CRC32C_POLYNOMIAL, CRC_MASK = 0x82F63B78, 0xA282EAD8
