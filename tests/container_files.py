"""Writes TFRecord, RecordIO and tar files and protocol buffers, and reads them with a pipeline."""

import io
import struct
import tarfile

import numpy as np
from support import samples

import stoker

MAGIC = struct.pack("<I", 0xCED7230A)
_CRC_TABLE = list(range(256))
for _ in range(8):
    _CRC_TABLE = [crc >> 1 ^ (crc & 1) * 0x82F63B78 for crc in _CRC_TABLE]


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    """Of an integer, a float or bytes."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def repeated_field(number, values, packed=True):
    if not packed or not values or isinstance(values[0], bytes):
        return b"".join(field(number, value) for value in values)
    return field(number, b"".join(field(1, value)[1:] for value in values))


def example(packed=True, **features):
    def entry(name, values):
        kind = {bytes: 1, float: 2, int: 3}[type(values[0]) if values else int]
        feature = field(kind, repeated_field(1, values, packed))
        return field(1, field(1, name.encode()) + field(2, feature))

    return field(1, b"".join(entry(*item) for item in features.items()))


def tensor(values, dims=(), code=None):
    """One item of Caffe2's `TensorProtos`."""
    code = code or {float: 1, int: 2, bytes: 4}[type(values[0])]
    number = {1: 3, 2: 4, 3: 5, 4: 6, 10: 10}[code]
    return field(
        1, repeated_field(1, dims, False) + field(2, code) + repeated_field(number, values)
    )


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CRC_TABLE[(crc ^ byte) & 255] ^ crc >> 8
    return crc ^ 0xFFFFFFFF


def tfrecord_bytes(messages):
    def checked(data):
        crc = crc32c(data)
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    return b"".join(checked(struct.pack("<Q", len(it))) + checked(it) for it in messages)


def recordio_bytes(payload, labels):
    """One record, in several parts if the magic number is among its words."""
    head = struct.pack("<IfQQ", 0, labels[0], 0, 0)
    if len(labels) > 1:
        head = struct.pack(f"<IfQQ{len(labels)}f", len(labels), 0, 0, 0, *labels)
    data = head + payload
    cuts = [at for at in range(0, len(data), 4) if data[at : at + 4] == MAGIC]
    parts = [data[a + 4 : b] for a, b in zip([-4, *cuts], [*cuts, len(data)], strict=True)]
    roles = [1, *[2] * (len(parts) - 2), 3] if cuts else [0]
    return b"".join(
        MAGIC + struct.pack("<I", role << 29 | len(part)) + part + bytes(-len(part) % 4)
        for role, part in zip(roles, parts, strict=True)
    )


def tar_bytes(members, format=tarfile.USTAR_FORMAT):
    """A member is a name and then its contents, or a type and what it links to."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=format) as archive:
        for name, contents, *target in members:
            info = tarfile.TarInfo(name)
            if target:
                info.type, info.linkname = contents, target[0]
            else:
                info.size = len(contents)
            archive.addfile(info, io.BytesIO(contents))
    return file.getvalue()


def lmdb_bytes(values):
    """The smallest database: two pages that describe the tree, and its one leaf."""
    nodes, places, end = b"", [], 4096
    for number, value in enumerate(values):
        node = (
            struct.pack("<IHH", len(value), 0, 4) + b"%04d" % number + value + bytes(len(value) % 2)
        )
        nodes, end = node + nodes, end - len(node)
        places.append(end)
    leaf = struct.pack(f"<QHHHH{len(values)}H", 2, 0, 2, 16 + 2 * len(values), end, *places)
    trees = struct.pack("<IHH4Qq", 4096, 8, 0, 0, 0, 0, 0, -1)
    trees += struct.pack("<IHH5Q", 0, 0, 1, 0, 1, 0, len(values), 2)
    meta = struct.pack("<II2Q", 0xBEEFC0DE, 1, 0, 1 << 20) + trees + struct.pack("<2Q", 2, 1)
    pages = [(struct.pack("<QHHI", page, 0, 8, 0) + meta).ljust(4096, b"\0") for page in (0, 1)]
    return b"".join(pages) + leaf.ljust(end, b"\0") + nodes


def pair_features(lib):
    kinds = lib.tfrecord
    return {
        "data": kinds.FixedLenFeature((), kinds.string, ""),
        "label": kinds.FixedLenFeature([1], kinds.int64, -1),
    }


# For each reader, the bytes of an archive of pairs: some data, and a label below 256.
WRITERS = {
    "tfrecord": lambda pairs: tfrecord_bytes(example(data=[d], label=[n]) for d, n in pairs),
    "mxnet": lambda pairs: b"".join(recordio_bytes(d, [n]) for d, n in pairs),
    "webdataset": lambda pairs: tar_bytes(
        [member for d, n in pairs for member in [(f"{n}.jpg", d), (f"{n}.cls", bytes([n]))]]
    ),
    "caffe": lambda pairs: lmdb_bytes([field(4, d) + field(5, n) for d, n in pairs]),
    "caffe2": lambda pairs: lmdb_bytes([tensor([d]) + tensor([n]) for d, n in pairs]),
}


def pair_arguments(name, paths, lib=stoker):
    paths = list(map(str, paths))
    if name == "webdataset":
        return {"paths": paths, "ext": ["jpg", "cls"]}
    return {"path": paths} | ({"features": pair_features(lib)} if name == "tfrecord" else {})


def pipeline_of(name, batch_size=1, lib=stoker, pipeline=None, **arguments):
    """Of one reader, named "records"."""
    pipe = lib.Pipeline(batch_size, 2, None, **{"seed": 7} | (pipeline or {}))
    with pipe:
        outputs = getattr(lib.fn.readers, name)(name="records", **arguments)
        outputs = list(outputs.values()) if isinstance(outputs, dict) else outputs
        pipe.set_outputs(*outputs if isinstance(outputs, list) else [outputs])
    return pipe


def pairs_of(outputs):
    return [(d.tobytes(), int(n.item())) for d, n in zip(*map(samples, outputs), strict=True)]


def read_all(name, **arguments):
    """For each output, the samples of one epoch."""
    size = pipeline_of(name, **arguments).epoch_size("records")
    return list(map(samples, pipeline_of(name, size, **arguments).run()))


def some_pairs(count, first=0, longest=60):
    rng = np.random.default_rng(first)
    return [(rng.bytes(rng.integers(1, longest)), first + number) for number in range(count)]
