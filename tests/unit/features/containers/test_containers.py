"""What holds for the reader of every container."""

import bz2
import gzip
import importlib
import lzma
import os
import re
import zlib

import numpy as np
import pytest
from container_files import WRITERS, pair_arguments, pairs_of, pipeline_of, some_pairs, tar_bytes
from file_server import serving
from support import samples

import stoker
import stoker.dynamic as ndd
from stoker._features.containers.formats import archives, compression
from stoker._features.containers.plans import ReadRanges
from stoker._io import index_cache
from stoker._jit import loading

SHARDS = [some_pairs(7), some_pairs(5, first=7)]
PAIRS = SHARDS[0] + SHARDS[1]
CLASSES = {"tfrecord": "TFRecord", "mxnet": "MXNet"}


@pytest.fixture(params=WRITERS)
def name(request):
    return request.param


@pytest.fixture
def paths(name, tmp_path):
    paths = [tmp_path / f"shard{number}.mdb" for number in range(2)]
    for path, pairs in zip(paths, SHARDS, strict=True):
        path.write_bytes(WRITERS[name](pairs))
    return paths


@pytest.fixture
def make(name, paths):
    def make(batch_size=12, paths=paths, **options):
        return pipeline_of(name, batch_size, **pair_arguments(name, paths), **options)

    return make


def test_every_mode_reads_the_records_in_order(name, paths, make):
    assert pairs_of(make().run()) == PAIRS
    assert pairs_of(stoker.Pipeline.deserialize(make().serialize()).run()) == PAIRS
    title, arguments = CLASSES.get(name, name.capitalize()), pair_arguments(name, paths)
    with stoker.Pipeline(12, 1, None) as pipe:
        outputs = getattr(stoker.ops.readers, title)(**arguments)()
        pipe.set_outputs(
            *(outputs[key] for key in (("data", "label") if "features" in arguments else (0, 1)))
        )
    assert pairs_of(pipe.run()) == PAIRS
    epoch = getattr(ndd.readers, title)(**arguments).next_epoch()
    seen = [(it["data"], it["label"]) if name == "tfrecord" else it for it in epoch]
    assert [(np.asarray(d).tobytes(), np.asarray(n).item()) for d, n in seen] == PAIRS


@pytest.mark.parametrize(
    "options",
    [
        {"random_shuffle": True, "initial_fill": 8, "stick_to_shard": True, "lazy_init": True},
        {"random_shuffle": True, "shuffle_after_epoch": True, "shuffle_after_epoch_seed": 3},
        {"random_shuffle": True, "shuffle_block": 2, "pad_last_batch": True},
        {"sampler": list(range(11, -1, -1))},
    ],
    ids=str,
)
def test_shuffled_shards_cover_the_records(make, options):
    seen = [pairs_of(make(4, num_shards=3, shard_id=n, **options).run()) for n in range(3)]
    seen = [pair for shard in seen for pair in shard]
    assert seen != PAIRS and sorted(seen) == sorted(PAIRS)


def test_the_index_is_kept_until_the_data_changes(name, paths, make, monkeypatch):
    checkpoint = make().checkpoint()
    with monkeypatch.context() as patch:
        patch.setattr(archives, "opened", None)
        assert pairs_of(make().run()) == PAIRS
    assert sorted(paths[0].parent.iterdir()) == paths
    paths[1].write_bytes(WRITERS[name](others := some_pairs(5, first=50)))
    assert pairs_of(make().run()) == SHARDS[0] + others
    with pytest.raises(RuntimeError, match="data set"):
        make(pipeline={"checkpoint": checkpoint}).run()


def zstandard(data):
    """As `pzstd` writes it: frames, each after one that is to be skipped."""
    zstd, skipped = importlib.import_module(compression._ZSTANDARD_MODULE), b"P*M\x18\1\0\0\0x"
    options = {zstd.CompressionParameter.checksum_flag: 1}
    return b"".join(skipped + zstd.compress(it, options=options) for it in (data[:99], data[99:]))


def in_two_streams(data):
    return gzip.compress(data[:99]) + gzip.compress(data[99:]) + bytes(300)


@pytest.mark.parametrize(
    "compress",
    [gzip.compress, zlib.compress, bz2.compress, lzma.compress, in_two_streams, zstandard],
)
def test_compressed_archives(paths, make, compress, monkeypatch):
    monkeypatch.setattr(compression, "_CHUNK", 100)
    paths[0].write_bytes(packed := compress(paths[0].read_bytes()))
    assert pairs_of(make().run()) == PAIRS
    for copy in index_cache.cache_folder().glob("*.data"):
        copy.unlink()
    assert pairs_of(make().run()) == PAIRS
    for broken in (packed[:-1].rstrip(b"\0")[:-1], packed[:40] + b"????" + packed[44:]):
        paths[0].write_bytes(broken)
        with pytest.raises(stoker.PipelineError, match=r"shard0.mdb: its compressed data is"):
            make().run()


@pytest.mark.parametrize("damage", ["empty", "text", "cut", "missing", "folder"])
def test_a_broken_archive_is_named(name, paths, make, damage):
    data = paths[1].read_bytes()
    paths[1].unlink()
    contents = {"empty": b"", "text": b"<html>gone</html>" * 99, "cut": data.rstrip(b"\0")[:-3]}
    if damage in contents:
        paths[1].write_bytes(contents[damage])
    elif damage == "folder":
        paths[1].mkdir()
    if damage == "empty" and name in ("tfrecord", "mxnet"):  # a valid shard, if others have records
        del paths[2:], paths[0]
    with pytest.raises(stoker.PipelineError, match=r"shard1\.mdb"):
        make().build()


@pytest.mark.parametrize("fault", ["deleted", "truncated"])
def test_an_archive_that_goes_in_mid_epoch_fails_only_its_batches(paths, make, fault):
    pipe = make(1)
    assert pairs_of(pipe.run()) == PAIRS[:1]
    paths[1].unlink() if fault == "deleted" else os.truncate(paths[1], 20)
    assert [pairs_of(pipe.run())[0] for _ in range(6)] == PAIRS[1:7]
    for _ in range(5):
        with pytest.raises(stoker.PipelineError, match=r"sample 0 \(.*shard1\.mdb"):
            pipe.run()
    assert pairs_of(pipe.run()) == PAIRS[:1]


@pytest.mark.parametrize("how", ["in place", "replaced"])
def test_a_rewrite_at_the_same_size_is_noticed_and_a_new_mode_is_not(paths, make, how):
    os.utime(paths[0], ns=(0, 10**18))  # the clock is coarse
    pipe, data = make(7, pipeline={"exec_pipelined": False}, paths=paths[:1]), paths[0].read_bytes()
    assert pairs_of(pipe.run()) == SHARDS[0]
    paths[0].chmod(0o600)
    assert pairs_of(pipe.run()) == SHARDS[0]
    if how == "replaced":
        paths[0].unlink()
    paths[0].write_bytes(data.replace(SHARDS[0][0][0], SHARDS[0][0][0][::-1]))
    with pytest.raises(stoker.PipelineError, match=r"shard0\.mdb has changed since it was opened"):
        pipe.run()


def test_an_unchanged_archive_is_read_without_python(make, monkeypatch):
    monkeypatch.setattr(ReadRanges, "_read", None)
    assert pairs_of(make().run()) == PAIRS


def test_the_first_shuffled_batch_of_a_sorted_archive_has_all_classes(name, tmp_path):
    paths = [tmp_path / f"{label}.mdb" for label in range(20) for _ in range(2)]
    for label, path in enumerate(paths[::2]):
        pairs = [(b"x", label)] * 100
        members = [(f"{n}.{kind}", bytes([label])) for n in range(100) for kind in ("jpg", "cls")]
        path.write_bytes(tar_bytes(members) if name == "webdataset" else WRITERS[name](pairs))
    pipe = pipeline_of(name, 256, **pair_arguments(name, paths), random_shuffle=True)
    assert {label for _, label in pairs_of(pipe.run())} == set(range(20))


def test_bad_records_are_replaced_with_their_labels(paths, make):
    pipe = make(pipeline={"on_error": "replace"}, lazy_init=True)
    pipe.epoch_size("records")
    paths[1].unlink()
    seen = [pair for _ in range(6) for pair in pairs_of(pipe.run())][-12:]
    assert seen[:7] == SHARDS[0] and set(seen[7:]) <= set(SHARDS[0])
    assert pipe.bad_samples() and all("shard1" in bad.source for bad in pipe.bad_samples())


def test_no_damage_crashes_or_goes_unnamed(name, paths, make):
    rng, data = np.random.default_rng(0), paths[0].read_bytes()
    for at in rng.choice(np.flatnonzero(np.frombuffer(data, np.uint8)), 40):
        paths[0].write_bytes(data[:at] + rng.choice([b"\xff" * 3, b"\1\1\1"]) + data[at + 3 :])
        try:
            outputs = make().run()
        except stoker.PipelineError as error:
            assert "shard0.mdb" in str(error)
        else:
            assert name != "tfrecord" and len(samples(outputs[0])) == 12


@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_remote_archives(paths, make, scheme):
    folder = paths[0].parent
    with serving(folder.parent) as server:
        root = f"{server.url}/{folder.name}" if scheme == "http" else f"s3://{folder.name}"
        urls = [f"{root}/{path.name}" for path in paths]
        server.faults.extend([500, "short", None, "cut"])
        assert pairs_of(make(paths=[urls[0], paths[1]]).run()) == PAIRS
        pipe = make(4, urls, random_shuffle=True)
        pipe.build()
        assert sorted(p for _ in range(3) for p in pairs_of(pipe.run())) == sorted(PAIRS)
        pipe = make(12, urls)
        pipe.epoch_size("records")
        os.utime(paths[1], (1, 1))
        with pytest.raises(
            stoker.PipelineError,
            match=re.escape(f"{urls[1]} has changed since it was opened") + "$",
        ):
            pipe.run()


def test_without_posix_calls(make, monkeypatch):
    monkeypatch.setattr(loading, "CAN_READ_FILES", False)
    assert pairs_of(make().run()) == PAIRS


@pytest.mark.parametrize("wrong", [[], [""], ["ftp://127.0.0.1/a"]], ids=str)
def test_wrong_paths_are_refused_at_once(make, wrong):
    with pytest.raises(ValueError, match="must"):
        make(paths=wrong)
