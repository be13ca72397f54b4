"""Containers of records, their index files, and the cache of indexes."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import container_files as files
from container_files import MAGIC, WRITERS, pair_arguments, pipeline_of, some_pairs

from fuzzing import mutations
from fuzzing.verdicts import Refused, epoch, refusal
from stoker import tfrecord as features
from stoker._features.containers.formats import recordio as recordio_format
from stoker._features.containers.formats import tar as tar_format
from stoker._features.containers.formats import tfrecord as tfrecord_format
from stoker._features.containers.formats import webdataset
from stoker._io import index_cache

_STORED = Path(__file__).parents[1] / "stored"
_PAIRS = some_pairs(6)
_FEATURES = {
    "data": features.FixedLenFeature((), features.string, ""),
    "label": features.FixedLenFeature([1], features.int64, -1),
    "box": features.FixedLenFeature([2, 2], features.float32, 0.0),
    "ids": features.VarLenFeature(features.int64, 0),
    "points": features.VarLenFeature([2], features.float32, 0.0),
}


def _read(reader, path, contents, **arguments):
    path.write_bytes(contents)
    pipeline = pipeline_of(reader, **pair_arguments(reader, [path]) | arguments)
    return epoch(pipeline, path.parent)


def _maybe_compressed(rng, contents):
    if rng.random() < 0.9:
        return contents
    compress = rng.choice([gzip.compress, zlib.compress, bz2.compress, _quick_xz])
    packed = compress(contents)
    return mutations.of_bytes(rng, packed) if rng.random() < 0.6 else packed


def _quick_xz(contents):
    return lzma.compress(contents, preset=0)


def _places(pattern, contents):
    return [found.start() for found in re.finditer(re.escape(pattern), contents)]


def _example(rng, number):
    ids = [mutations.integer(rng) % 2**63 for _ in range(rng.randrange(4))]
    lists = {"box": [0.5] * 4, "ids": ids, "points": [1.5] * rng.choice([2, 6]), "other": [b"x"]}
    return files.example(rng.random() < 0.5, data=[b"%d" % number * 9], label=[number], **lists)


def tfrecord(rng, folder):
    """Either the frames are damaged, or the messages are and their checksums are right."""
    messages, damaged = [_example(rng, number) for number in range(16)], range(16)
    if rng.random() < 0.3:
        contents = mutations.of_bytes(rng, files.tfrecord_bytes(messages[:5]), [0], 12)
        damaged = ()
    else:
        changed = [mutations.of_bytes(rng, it) if n else it for n, it in enumerate(messages)]
        contents = files.tfrecord_bytes(changed)
    records = _read("tfrecord", folder / "a", _maybe_compressed(rng, contents), features=_FEATURES)
    for data, label, *_ in filter(None, records[: 1 if damaged else None]):
        assert data.tobytes() == b"%d" % label.item() * 9


def recordio(rng, folder):
    records = [
        files.recordio_bytes(MAGIC.join([rng.randbytes(8)] * rng.randint(1, 3)), [1.0] * count)
        for count in rng.choices([1, 1, 3], k=12)
    ]
    more = {}
    if rng.random() < 0.6:  # with an index, no scan turns the damage away from the kernel
        records = [mutations.of_bytes(rng, it, _places(MAGIC, it), 12) for it in records[1:]] + [
            records[0]
        ]
        starts = [sum(map(len, records[:number])) for number in range(len(records))]
        (folder / "a.idx").write_text("".join(f"0\t{start}\n" for start in starts))
        contents, more = MAGIC + b"".join(records)[4:], {"index_path": folder / "a.idx"}
    else:
        contents = mutations.of_bytes(rng, whole := b"".join(records), _places(MAGIC, whole), 12)
    read = _read("mxnet", folder / "a", _maybe_compressed(rng, contents), **more)
    for payload, _ in filter(None, read):
        assert all(part in contents for part in payload.tobytes().split(MAGIC))


@cache
def _tars():
    plain = [("./a.jpg", b"a" * 9), ("./a.cls", b"1"), ("._b.jpg", b"x"), ("b.jpg", b"b" * 600)]
    plain += [("d", tarfile.DIRTYPE, ""), ("c.jpg", tarfile.LNKTYPE, "b.jpg")]
    long = [("d/" * 60 + "e.jpg", b"e"), ("f.jpg", tarfile.LNKTYPE, "d/" * 60 + "e.jpg")]
    archives = [files.tar_bytes(plain + long[:1]), files.tar_bytes(long[:1]) * 2]
    archives += [files.tar_bytes(plain + long, f) for f in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT)]
    archives *= 2
    archives += [lzma.decompress(it.read_bytes()) for it in sorted(_STORED.glob("sparse-*"))]
    return [it[: -(-len(it.rstrip(b"\0")) // 512) * 512 + 1024] for it in archives]


def _with_checksum(header):
    rest = header[:148] + b" " * 8 + header[156:512]
    return header[:148] + b"%06o\0 " % sum(rest) + rest[156:]


def tar(rng, folder):
    """Whatever both we and `tarfile` find in the archive must be the same."""
    contents = bytearray(rng.choice(_tars()))
    headers = [at - 257 for at in _places(b"ustar", contents)]
    for at in rng.sample(headers, rng.choice([1, 1, 2])):
        match rng.randrange(5):
            case 0:
                contents[at + 156] = rng.choice(b"\x000123457gxXLKSDMV")
            case 1:
                size = rng.choice([mutations.integer(rng), rng.randrange(2000)])
                forms = b"%011o" % size, b"\x80" + (size % 2**88).to_bytes(11)
                contents[at + 124 : at + 136] = rng.choice(forms)[:12].ljust(12, b"\0")
            case 2:  # an extension, if this header has one
                text = mutations.of_text(rng, bytes(contents[at + 512 : at + 700]))
                contents[at + 512 : at + 700] = text[:188].ljust(188, b"\0")
            case _:
                header = mutations.of_bytes(
                    rng, contents[at : at + 512], [0, 124, 157, 345, 386, 482], 12
                )
                contents[at : at + 512] = header[:512].ljust(512, b"\0")
        contents[at : at + 512] = _with_checksum(contents[at : at + 512])
    contents = mutations.of_bytes(rng, contents) if rng.random() < 0.2 else bytes(contents)
    if rng.random() < (0.9 if len(contents) > 50_000 else 0.3):  # sparse ones are unpacked
        _read("webdataset", folder / "a", _maybe_compressed(rng, contents))
        return
    with refusal():
        ours = list(tar_format.members(io.BytesIO(contents), len(contents), lambda share: None))
    theirs = {}
    with suppress(Exception), tarfile.open(fileobj=io.BytesIO(contents), mode="r:") as archive:
        theirs = {it.offset_data: it.size for it in archive if it.isreg() and not it.issparse()}
    for _, start, size, *_ in ours:
        assert 0 < start <= start + size <= len(contents) and theirs.get(start, size) == size


def lmdb(rng, folder):
    reader = rng.choice(["caffe", "caffe2"])
    tensors = [
        files.tensor([b"abcdef"], rng.choice([(1, 2, 3), (2, 3)]), rng.choice([3, 4])),
        files.tensor([1, 3], code=rng.choice([2, 10])),
        files.tensor([0.5, 2.0]),
        files.tensor([1, 2, 3, 4]),
    ]
    value = b"".join(tensors) if reader == "caffe2" else files.field(4, b"abc") + files.field(5, 7)
    if rng.random() < 0.5:
        contents = files.lmdb_bytes([mutations.of_bytes(rng, value)[:300] for _ in range(10)])
    else:
        contents = bytearray(files.lmdb_bytes([value] * 6))
        if rng.random() < 0.3:  # a branch, which leads to the leaf or to itself
            contents += b"\3\0\0\0\0\0\0\0\0\0\1\0\x14\0\0\0\x20\0\x20\0".ljust(32, b"\0")
            contents += bytes([rng.choice([2, 2, 3])]).ljust(4064, b"\0")
            for at in (0, 4096):
                contents[at + 120], contents[at + 128] = 12, 3
        landmarks = [16, 120, 4112, 4216, 8192, 8208, 12288 - len(value) - 13, 12288, 12320]
        contents = mutations.of_bytes(rng, contents, landmarks, 16)
    more = {"label_type": rng.randrange(5), "num_labels": 4, "bbox": rng.random() < 0.3}
    _read(reader, folder / "a.mdb", contents, **more if reader == "caffe2" else {})


def _whole_records(reader, contents):
    """In a tar, an index may also give a member another name, or none."""
    if reader != "webdataset":
        return dict(_PAIRS)
    with tarfile.open(fileobj=io.BytesIO(contents)) as archive:
        return [b"", *(archive.extractfile(it).read() for it in archive if it.isreg())]


def indexes(rng, folder):
    """Index files, and the cache. Neither may lead to other data than the archive's."""
    forms = {"tfrecord": tfrecord_format, "mxnet": recordio_format, "webdataset": webdataset}
    reader = rng.choice(list(forms))
    contents, path = WRITERS[reader](_PAIRS), folder / "a"
    if rng.random() < 0.6:
        lines = forms[reader].index_lines(io.BytesIO(contents), len(contents), lambda share: None)
        (folder / "a.idx").write_bytes(mutations.of_text(rng, "\n".join(lines).encode()))
        argument = "index_paths" if reader == "webdataset" else "index_path"
        records = _read(reader, path, contents, **{argument: folder / "a.idx"})
        for data, _ in filter(None, records):
            assert data.tobytes() in _whole_records(reader, contents)
        return
    expected = _read(reader, path, contents)
    (entry,) = folder.glob("*/*.index")
    stored = entry.read_bytes()
    entry.write_bytes(mutations.of_bytes(rng, stored))
    assert repr(epoch(pipeline_of(reader, **pair_arguments(reader, [path])), "")) == repr(expected)
    stamp, outcomes = re.search(rb'"stamp": "(\w+)"', stored)[1].decode(), []
    for _ in range(20):  # with the right checksum
        forged = mutations.of_text(rng, stored[:-4])
        outcomes += [index_cache.decode(forged + zlib.crc32(forged).to_bytes(4, "little"), stamp)]
    assert not any(it.dtype.hasobject for found in outcomes for it in (found or {}).values())
    if not any(outcomes):
        raise Refused
