"""The particulars of TFRecord, RecordIO and Caffe's records."""

import gzip
import struct

import numpy as np
import pytest
from container_files import (
    MAGIC,
    WRITERS,
    example,
    field,
    lmdb_bytes,
    pair_arguments,
    pipeline_of,
    read_all,
    recordio_bytes,
    tensor,
    tfrecord_bytes,
)
from support import python

import stoker
from stoker.cli import main
from stoker.tfrecord import FixedLenFeature, VarLenFeature, float32, int64, string

TEXT = FixedLenFeature((), string, "")


def lists(outputs):
    return [[sample.tolist() for sample in output] for output in outputs]


def features_of(path, messages, **features):
    path.write_bytes(tfrecord_bytes(messages))
    return read_all("tfrecord", path=path, features=features)


@pytest.mark.parametrize("packed", [True, False])
def test_features_of_every_kind(tmp_path, packed):
    messages = [
        example(
            packed,
            i=[1, -2, 2**62, 4],
            f=[0.5, 2.0],
            one=[-5],
            s=[b"ab"],
            t=[b"ab", b"", b"c"],
            x=[1.5],
        ),
        example(packed, i=[5, 6], f=[], s=[b""], grid=[7, 8]) + field(9, b"unknown"),
        b"",
    ]
    outputs = features_of(
        tmp_path / "a",
        messages,
        i=VarLenFeature([2], int64, 0),
        f=FixedLenFeature([1, 2], float32, -1.0),
        one=FixedLenFeature([], int64, 9),
        s=FixedLenFeature([1], string, b"\xff"),
        x=VarLenFeature(float32, 0.0),
        grid=FixedLenFeature([2], int64, -3),
        t=VarLenFeature(string, ""),
    )
    assert lists(outputs) == [
        [[[1, -2], [2**62, 4]], [[5, 6]], []],
        [[[0.5, 2.0]], [[-1, -1]], [[-1, -1]]],
        [-5, 9, 9],
        [[97, 98], [], [255]],
        [[1.5], [], []],
        [[-3, -3], [7, 8], [-3, -3]],
        [[[97, 98], [0, 0], [99, 0]], [], []],
    ]
    assert "".join(output[0].dtype.str[1:] for output in outputs) == "i8f4i8u1f4i8u1"


@pytest.mark.parametrize(
    ("message", "feature", "complaint"),
    [
        (example(a=[1.0]), VarLenFeature(int64, 0), "'a' is float32, not int64"),
        (example(a=[1]), TEXT, "'a' is int64, not string"),
        (example(a=[1, 2, 3]), FixedLenFeature([2], int64, 0), "3 values, which do not make"),
        (example(a=[1, 2]), FixedLenFeature([4], int64, 0), "2 values, .*VarLenFeature"),
        (example(a=[b"x", b"y"]), TEXT, "2 values, .*VarLenFeature"),
        (example(a=[1, 2, 3]), VarLenFeature([2], int64, 0), "not a whole number"),
        (example(a=[b"abc"])[:-1], TEXT, "protocol buffer"),
        (b"\xff\xd8\xff\xe0", TEXT, "protocol buffer"),
    ],
)
def test_a_record_that_does_not_fit_is_named(tmp_path, message, feature, complaint):
    with pytest.raises(stoker.PipelineError, match=rf"sample 1 \(.*a at index 16\).*{complaint}"):
        features_of(tmp_path / "a", [b"", message], a=feature)


@pytest.mark.parametrize(
    "make",
    [
        lambda: FixedLenFeature([-1], int64, 0),
        lambda: FixedLenFeature([2**40, 2**40], int64, 0),
        lambda: FixedLenFeature([2], string, ""),
        lambda: FixedLenFeature([], 7, 0),
        lambda: FixedLenFeature([], int64, 0.5),
        lambda: FixedLenFeature([], int64, 2**63),
        lambda: VarLenFeature([2], string, ""),
        lambda: VarLenFeature([0], int64, 0),
        lambda: VarLenFeature(int64),
        lambda: pipeline_of("tfrecord", path="a", features={}),
        lambda: pipeline_of("tfrecord", path="a", features={"a": 3}),
        lambda: pipeline_of("tfrecord", path="a", index_path=["a", "b"], features={"a": TEXT}),
        lambda: pipeline_of("caffe", path="a", image_available=False, label_available=False),
        lambda: pipeline_of("caffe2", path="a", label_type=5),
    ],
)
def test_wrong_arguments(make):
    with pytest.raises((TypeError, ValueError)):
        make()


def test_checksums_cover_every_byte_at_every_length(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "a"
    values = [rng.bytes(size) for size in [*range(20), *range(3040, 3075), 20_000]]
    (found,) = features_of(path, [example(a=[value]) for value in values], a=TEXT)
    assert [sample.tobytes() for sample in found] == values
    good = tfrecord_bytes([example(a=[values[-1]])])
    for at in [12, 1500, 2500, 9000, 19_990, len(good) - 5, len(good) - 1]:
        path.write_bytes(good + good[:at] + bytes([good[at] ^ 16]) + good[at + 1 :])
        with pytest.raises(stoker.PipelineError, match=rf"index {len(good)}\): its checksum"):
            read_all("tfrecord", path=path, features={"a": TEXT})


@pytest.mark.parametrize("name", ["labl", "Label", "labels", "lable", "x/label", "image_id", "id"])
def test_a_misspelt_feature_is_not_made_up(tmp_path, name):
    messages, number = [example(label=[7], **{"image/id": [1]})], FixedLenFeature([], int64, -1)
    with pytest.raises(stoker.PipelineError, match=f"has '{name}', but the records .* have '"):
        features_of(tmp_path / "a", messages, **{name: number})
    wanted = dict.fromkeys([name, "label", "image/id"], number)
    assert lists(features_of(tmp_path / "a", messages, **wanted)) == [[-1], [7], [1]]


def test_a_feature_that_some_or_all_records_lack_has_its_default(tmp_path):
    messages, number = [example(label=[7]), example(labels=[8])], FixedLenFeature([], int64, -1)
    found = features_of(tmp_path / "a", messages, labels=number, weight=number)
    assert lists(found) == [[-1, 8], [-1, -1]]
    rare = features_of(tmp_path / "b", [messages[at == 50] for at in range(100)], labels=number)
    assert lists(rare) == [[8 if at == 50 else -1 for at in range(100)]]


@pytest.mark.parametrize("name", ["tfrecord", "mxnet"])
def test_a_shard_may_have_no_records(tmp_path, name):
    paths = [tmp_path / f"{number}.data" for number in range(3)]
    for path, contents in zip(
        paths, [b"", WRITERS[name]([(b"x", 7)]), gzip.compress(b"")], strict=True
    ):
        path.write_bytes(contents)
    assert lists(read_all(name, **pair_arguments(name, paths))) == [[[120]], [[7]]]
    assert [main(["index", str(path)]) for path in paths[:2]] == [0, 0]
    indexes = [path.with_suffix(".idx") for path in paths[:2]]
    assert len(read_all(name, **pair_arguments(name, paths[:2]), index_path=indexes)[0]) == 1


def test_tfrecord_index_files(tmp_path):
    path, index = tmp_path / "a.tfrecord", tmp_path / "a.idx"
    path.write_bytes(tfrecord_bytes([example(a=[b"x"]), example(a=[b"yz"])]))
    assert main(["index", str(path)]) == 0 and index.read_text() == "0 30\n30 31\n"
    assert main(["index", str(path), str(path)]) == main(["index", str(index), "out"]) == 1

    def read(text, encoding="utf-8"):
        index.write_bytes(text.encode(encoding))
        return lists(read_all("tfrecord", path=path, index_path=index, features={"a": TEXT}))

    assert read("30 31\r\n\r\n0\t30", "utf-16") == [[[121, 122], [120]]]
    for text, complaint in [
        ("0 30", "a.tfrecord leaves out 31 of its bytes.*`index_path`"),
        ("30 31\n30 31", "leaves out 30 of its bytes"),
        ("0 30\n30 32", "a.idx, line 2: there is no such record"),
        ("-5 30", "line 1: there is no such record"),
        ("0 30\n\n30", "a.idx, line 3: '30' must be"),
        ("0 58\n30 3", r"index 0\): its length does not agree"),
        ("", "a.idx is empty"),
    ]:
        with pytest.raises(stoker.PipelineError, match=complaint):
            read(text)


def test_recordio(tmp_path):
    items = [(b"hello", [3]), (b"abcd" + MAGIC * 2 + b"efg", [4, 5]), (b"", [6]), (MAGIC, [7])]
    records = [recordio_bytes(*item) for item in items]
    paths = [tmp_path / "a.rec", tmp_path / "b.rec"]
    for path, half in zip(paths, (records[:2], records[2:]), strict=True):
        path.write_bytes(b"".join(half))
        assert main(["index", str(path)]) == 0
    assert (tmp_path / "a.idx").read_text() == "0\t0\n1\t40\n"
    offsets = np.cumsum([0, *map(len, records)])
    (tmp_path / "all").write_text("".join(f"{n}\t{offsets[n]}\n" for n in (3, 1, 0, 2)))
    (tmp_path / "some").write_text(f"0\t0\n1\t{offsets[3]}\n")

    def read(*indexes):
        data, labels = read_all("mxnet", path=paths, index_path=[tmp_path / i for i in indexes])
        return [(d.tobytes(), n.tolist()) for d, n in zip(data, labels, strict=True)]

    assert read() == read("a.idx", "b.idx") == read("all") == items
    with pytest.raises(stoker.PipelineError, match=r"a\.rec leaves out"):
        read("some")
    with pytest.raises(stoker.PipelineError, match=r"b\.rec"):
        read("a.idx", "a.idx")
    paths[0].write_bytes(records[0][:8] + struct.pack("<I", 2**31) + records[0][12:])
    with pytest.raises(stoker.PipelineError, match=r"a.rec at index 0\): it is too short"):
        read()


def test_a_record_in_several_parts_keeps_every_byte(tmp_path):
    """The parts are moved over themselves as they are joined."""
    rng = np.random.default_rng(0)
    payloads = [MAGIC.join(rng.bytes(size) for _ in range(4)) for size in (4, 8, 12, 400, 70_000)]
    (tmp_path / "a").write_bytes(b"".join(recordio_bytes(it, [1]) for it in payloads))
    assert [it.tobytes() for it in read_all("mxnet", path=tmp_path / "a")[0]] == payloads


def database(folder, *values):
    (folder / "data.mdb").write_bytes(lmdb_bytes(values))
    return folder


def test_caffe(tmp_path):
    path = database(tmp_path, field(1, 3) + field(4, b"ab") + field(5, -2), field(4, b"c"))
    images, labels = [[97, 98], [99]], [[-2], []]
    assert lists(read_all("caffe", path=path)) == [images, labels]
    assert lists(read_all("caffe", path=path, image_available=False)) == [labels]
    assert lists(read_all("caffe", path=path, label_available=False)) == [images]


IMAGE = tensor([b"a"])


@pytest.mark.parametrize(
    ("record", "options", "expected"),
    [
        (tensor([b"ab"], [1, 2], 3) + tensor([2.5]), {}, [[[[97], [98]]], [2.5]]),
        (IMAGE + tensor([1, 3]), {"label_type": 1, "num_labels": 4}, [[97], [0, 1, 0, 1]]),
        (IMAGE + tensor([1.5, 3.0]), {"label_type": 2}, [[97], [1.5, 3]]),
        (
            tensor([2, 0]) + tensor([0.5, 2.0]),
            {"label_type": 3, "num_labels": 3, "image_available": False},
            [[2, 0, 0.5]],
        ),
        (
            IMAGE + tensor([2**40], code=10) + tensor([1.0, 2.0]) + tensor([1, -2, 3, 4]),
            {"label_type": 4, "additional_inputs": 2, "bbox": True},
            [[97], [2**40], [1, 2], [1, -2, 3, 4]],
        ),
        (IMAGE, {}, "no tensor for the label"),
        (IMAGE + IMAGE, {}, "must be FLOAT or INT32"),
        (IMAGE + tensor([1, 2]), {}, "2 values for the label"),
        (IMAGE + tensor([4]), {"label_type": 1, "num_labels": 4}, "below `num_labels`"),
        (tensor([b""], [2**32, 2**32], 3) + tensor([1]), {}, "do not agree with its bytes"),
    ],
)
def test_caffe2(tmp_path, record, options, expected):
    path = database(tmp_path, record, record)
    if isinstance(expected, str):
        with pytest.raises(stoker.PipelineError, match=rf"at key 0000\).*{expected}"):
            read_all("caffe2", path=path, **options)
    else:
        assert lists(read_all("caffe2", path=path, **options)) == [[it, it] for it in expected]


def test_mutated_records_stay_within_bounds_with_the_plain_checksum():
    script = """
        import numpy as np
        from container_files import MAGIC, example, recordio_bytes, tensor, tfrecord_bytes
        from stoker._core.kernel import KERNELS
        from stoker._jit import cache
        from stoker._jit import loading
        from stoker._features.containers.kernels import tfrecord

        cache.cache_folder = lambda: None
        tfrecord._add_word = tfrecord._add_word_by_table
        rng, name = np.random.default_rng(0), np.frombuffer(b"ab", np.uint8)

        def call(kernel, row, output, data):
            row, data = np.int64(row), np.frombuffer(bytearray(data), np.uint8)
            operands = np.int64([output.ctypes.data, output.nbytes, data.ctypes.data, data.size])
            status = loading.load(KERNELS[kernel]).call(row.ctypes.data, operands.ctypes.data, 0)
            assert status in (1, 2)
            return status == 1

        def mutated(data):
            data = bytearray(data)
            data[rng.integers(len(data))] = rng.choice([0, 1, 10, 127, 128, 255, rng.integers(256)])
            return bytes(data[: rng.integers(4 * len(data))])

        names = np.int64([[name.ctypes.data, 1], [name.ctypes.data, 2]])
        fields, found = np.int64([[0, 4, 0], [1, 3, 5]]), np.zeros((2, 5), np.int64)
        long = tfrecord_bytes([example(c=[rng.bytes(7001)])])
        assert call("find_features", [names.ctypes.data, 2], found, long)
        for kernel, queries, good in [
            ("find_features", names, example(a=[1, -1, 300], c=[b"xy"], ab=[1.0, 2.0])),
            ("find_fields", fields, tensor([1, -1]) + tensor([1.0, 2.0])),
            ("find_payload", fields, recordio_bytes(b"abcd" + MAGIC + b"x", [1, 2])),
        ]:
            accepted = 0
            for _ in range(4000):
                data = mutated(good)
                data = tfrecord_bytes([data]) if queries is names else data
                if call(kernel, [queries.ctypes.data, 2], found, data):
                    accepted += 1
                    for _, start, size, count, _ in found.tolist():
                        assert 0 <= start <= start + size <= len(data) and count <= len(data)
                        row = [start, size, 1, rng.choice([0, 1, 5]), 8, 0]
                        call("unpack_numbers", row, np.zeros(2, np.int64), data)
            assert 400 < accepted < 3600, accepted
    """
    result = python(script, STOKER_CHECK_BOUNDS="1")
    assert result.returncode == 0, result.stderr[-2000:]
