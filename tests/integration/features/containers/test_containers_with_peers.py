"""Containers as TensorFlow, webdataset, lmdb and tar write them, read as DALI reads them."""

import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from container_files import (
    MAGIC,
    WRITERS,
    field,
    pair_arguments,
    pairs_of,
    pipeline_of,
    read_all,
    recordio_bytes,
    some_pairs,
    tar_bytes,
    tensor,
)
from file_server import configure_buckets, isolated, serving
from reading import listing
from support import ROOT, assert_same, encode, picture, python, run_examples

import stoker
from stoker.cli import main

JPEGS = [encode(picture(20 + n, 30, seed=n)).tobytes() for n in range(6)]


def tool(name, *arguments):
    subprocess.run([Path(sys.executable).with_name(name), *arguments], check=True)


def agree(dali, name, arguments, batch_size=4, batches=4):
    """`arguments` is a function of the library."""
    ours, theirs = (pipeline_of(name, batch_size, lib, **arguments(lib)) for lib in (stoker, dali))
    assert ours.reader_meta("records") == theirs.reader_meta("records")
    for _ in range(batches):
        mine, other = ours.run(), theirs.run()
        assert_same(mine, other)
        assert [it.source_info() for it in mine[0]] == [it.source_info() for it in other[0]]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    webdataset = pytest.importorskip("webdataset")
    for name in ("train-0.tar", "train-1.tar.gz"):
        with webdataset.TarWriter(str(folder / name)) as writer:
            for n, jpeg in enumerate(JPEGS):
                writer.write({"__key__": f"d/{n}", "jpg": jpeg, "cls": n, "left.txt": "é" * n})
    script = """
        import sys, tarfile
        import tensorflow as tf

        jpegs = tarfile.open(sys.argv[1] + "/train-0.tar")
        for kind in ("", "GZIP", "ZLIB"):
            with tf.io.TFRecordWriter(f"{sys.argv[1]}/train.tfrecord{kind}", kind) as writer:
                for n in range(6):
                    example = tf.train.Example()
                    feature = example.features.feature
                    jpeg = jpegs.extractfile(f"d/{n}.jpg").read()
                    feature["image/encoded"].bytes_list.value.append(jpeg)
                    feature["image/class/label"].int64_list.value.append(n - 3)
                    feature["image/boxes"].float_list.value.extend(range(4 * n + 4))
                    feature["wide"].int64_list.value.extend([-(2**63), 2**63 - 1, n, 300])
                    feature["padding"].bytes_list.value.append(jpeg * 40 * n)
                    writer.write(example.SerializeToString())
    """
    result = python(script, folder)
    assert result.returncode == 0, result.stderr
    return folder


def features(lib):
    kinds = lib.tfrecord
    return {
        "image/encoded": kinds.FixedLenFeature((), kinds.string, ""),
        "image/class/label": kinds.FixedLenFeature((), kinds.int64, -1),
        "image/boxes": kinds.VarLenFeature([4], kinds.float32, 0.0),
        "wide": kinds.FixedLenFeature([2, 2], kinds.int64, 0),
    }


def test_tensorflows_files(dali, written, tmp_path):
    pytest.importorskip("nvidia.dali.tfrecord")
    path, ours, theirs = str(written / "train.tfrecord"), tmp_path / "ours", tmp_path / "theirs"
    tool("tfrecord2idx", path, theirs)
    assert main(["index", path, str(ours)]) == 0 and ours.read_bytes() == theirs.read_bytes()
    files = {"path": [path] * 2, "index_path": [str(theirs)] * 2}
    agree(dali, "tfrecord", lambda lib: files | {"features": features(lib)})
    for kind in ("", "GZIP", "ZLIB"):
        jpegs, labels, *_ = read_all("tfrecord", path=path + kind, features=features(stoker))
        assert [jpeg.tobytes() for jpeg in jpegs] == JPEGS and labels == list(range(-3, 3))


def test_webdatasets_files(dali, written):
    options = {"paths": str(written / "train-0.tar"), "ext": ["png;jpg", "cls", "left.txt", "no"]}
    options["missing_component_behavior"] = "empty"
    agree(dali, "webdataset", lambda lib: options)
    jpegs, labels = read_all("webdataset", paths=written / "train-1.tar.gz", ext=["jpg", "cls"])
    assert [(a.tobytes(), int(b.tobytes())) for a, b in zip(jpegs, labels, strict=True)] == [
        (jpeg, n) for n, jpeg in enumerate(JPEGS)
    ]


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_the_index_of_a_tar_is_that_of_wds2idx(tmp_path, format):
    names = ["./a.jpg", "./._a.cls", "./a.cls", "README", "d.e/b c.x.JPG", "x" * 120 + ".jpg", "q."]
    path = tmp_path / "a.tar"
    members = [("d.e", tarfile.DIRTYPE, ""), *((name, name.encode()) for name in names)]
    path.write_bytes(tar_bytes(members, format))
    tool("wds2idx", path, tmp_path / "theirs")
    assert main(["index", str(path)]) == 0
    # wds2idx points at a long name of GNU's, two blocks before its member's data.
    theirs = (tmp_path / "theirs").read_text().replace("jpg 6144 124", "jpg 7168 124")
    assert (tmp_path / "a.idx").read_text() == theirs
    for index in ("a.idx", "theirs"):
        (found,) = read_all("webdataset", paths=path, index_paths=tmp_path / index, ext="jpg")
        assert [it.tobytes().decode() for it in found] == [names[0], "", names[5], ""]


@pytest.mark.parametrize("format", ["v7", "oldgnu", "gnu", "ustar", "posix"])
def test_gnu_tars_files(tmp_path, format):
    folder = tmp_path / "data" / ("d" if format == "v7" else "d" * 95)
    folder.mkdir(parents=True)
    for n, jpeg in enumerate(JPEGS):
        (folder / f"image{n}.jpg").write_bytes(jpeg)
    command = ["tar", f"--format={format}", "--sort=name", "-czf", tmp_path / "a.tgz", "."]
    subprocess.run(command, cwd=folder.parent, check=True)
    (found,) = read_all("webdataset", paths=tmp_path / "a.tgz", ext="jpg")
    assert [jpeg.tobytes() for jpeg in found] == JPEGS


def test_dali_reads_recordio_alike_with_our_index(dali, tmp_path):
    items = [(b"hello", [3]), (b"abcd" + MAGIC * 2 + b"efg", [4, 5]), (JPEGS[0], [6])]
    (tmp_path / "a.rec").write_bytes(b"".join(recordio_bytes(*item) for item in items))
    assert main(["index", str(tmp_path / "a.rec")]) == 0
    files = {"path": str(tmp_path / "a.rec"), "index_path": str(tmp_path / "a.idx")}
    agree(dali, "mxnet", lambda lib: files)


@pytest.mark.parametrize("sticks", [False, True])
@pytest.mark.parametrize("pads", [False, True])
def test_shards_are_dalis(dali, tmp_path, sticks, pads):
    paths = [tmp_path / "a.tar", tmp_path / "b.tar"]
    for path, pairs in zip(paths, (some_pairs(4), some_pairs(7, 4)), strict=True):
        path.write_bytes(WRITERS["webdataset"](pairs))
    options = {"num_shards": 3, "shard_id": 1, "stick_to_shard": sticks, "pad_last_batch": pads}
    agree(dali, "webdataset", lambda lib: pair_arguments("webdataset", paths) | options, 3, 9)


def database(path, values, **options):
    """Written in no order and in several transactions, with entries that are later deleted."""
    lmdb = pytest.importorskip("lmdb")
    order = np.random.default_rng(0).permutation(len(values))
    with lmdb.open(str(path), map_size=1 << 28, sync=False, **options) as environment:
        for numbers in np.array_split(order, 3):
            with environment.begin(write=True) as transaction:
                for n in numbers:
                    transaction.put(b"%06d" % n + b"k" * (n % 150), values[n])
                    transaction.put(b"%06dz" % n, b"to be deleted")
        with environment.begin(write=True) as transaction:
            for n in order:
                transaction.delete(b"%06dz" % n)
    return str(path)


@pytest.mark.parametrize("options", [{"lib_version": 0}, {"lib_version": 1}, {"subdir": False}])
def test_lmdbs_files(tmp_path, options):
    pairs = some_pairs(3000, longest=6000)
    path = database(tmp_path / "db", [field(4, d) + field(5, n) for d, n in pairs], **options)
    assert pairs_of(pipeline_of("caffe", 3000, path=path).run()) == pairs


@pytest.mark.parametrize(
    ("name", "record", "options"),
    [
        ("caffe", lambda n: field(1, 3) + field(4, JPEGS[n]) + field(5, n - 2), {}),
        ("caffe", lambda n: field(4, JPEGS[n]), {}),
        ("caffe", lambda n: field(4, JPEGS[n]), {"label_available": False}),
        ("caffe2", lambda n: tensor([JPEGS[n]]) + tensor([n]), {}),
        ("caffe2", lambda n: tensor([b"ab" * (n + 1)], [n + 1, 2], 3) + tensor([n / 2]), {}),
        (
            "caffe2",
            lambda n: (
                tensor([b"a"]) + tensor([0.5] * (n + 1)) + tensor([n], code=10) + tensor([n] * 4)
            ),
            {"label_type": 2, "additional_inputs": 1, "bbox": True},
        ),
    ],
)
def test_databases_are_read_as_by_dali(dali, tmp_path, name, record, options):
    paths = [database(tmp_path / str(size), list(map(record, range(size)))) for size in (6, 3)]
    agree(dali, name, lambda lib: options | {"path": paths})


def test_an_s3_server(written):
    servers, boto3 = pytest.importorskip("moto.server"), pytest.importorskip("boto3")
    backends = pytest.importorskip("moto.s3.models")
    with isolated():
        server = servers.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        try:
            endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
            configure_buckets(endpoint)
            keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
            client = boto3.client("s3", "us-east-1", endpoint_url=endpoint, **keys)
            client.create_bucket(Bucket="pictures")
            # More than a page of a listing, with the wanted keys at both ends.
            wanted = ["ant/é +%20.jpg", "bee/x/1.jpg", "cat/2.jpg"]
            for n in range(1000):
                backends.s3_backends["123456789012"]["aws"].put_object(
                    "pictures", f"set/bee/{n}", b""
                )
            for name in [*wanted, "cat/"]:
                client.put_object(Bucket="pictures", Key=f"set/{name}", Body=name.encode())
            found = listing(file_root="s3://pictures/set")
            assert found == [(name, name, label) for label, name in enumerate(wanted)]
            for name in ("train-0.tar", "train-1.tar.gz"):
                client.put_object(Bucket="pictures", Key=name, Body=(written / name).read_bytes())
                (jpegs,) = read_all("webdataset", paths=f"s3://pictures/{name}", ext="jpg")
                assert [jpeg.tobytes() for jpeg in jpegs] == JPEGS
        finally:
            server.stop()


def test_the_manuals_examples_run(written, tmp_path, monkeypatch):
    text = (ROOT / "docs/containers.md").read_text()
    (tmp_path / "pictures").symlink_to(written)
    monkeypatch.chdir(written)
    assert len(run_examples("containers")["images"]) == 4
    with serving(tmp_path) as server:
        names = run_examples("remote", ENDPOINT=server.url, KEY="dummy", SECRET="dummy")
        assert server.gets() > 0 and len(names["images"]) == 4
    for command in re.findall(r"^stoker (index .*)", text, re.M):
        assert main(command.split()) == 0
    assert {"train.idx", "train-0.idx", "blocks"} <= {*os.listdir()}
