"""Parquet's columns, and what shuffling costs."""

import itertools
import json

import numpy as np
import pyarrow as pa
import pytest
from data_sets import listed, pipeline_of, read_all
from file_server import serving
from image_files import encode
from pyarrow import parquet
from support import picture, run

import stoker
from stoker import fn, samplers
from stoker._features.tables.formats import ParquetFiles

PARQUET = "readers.parquet"


def written(path, columns, rows=2):
    parquet.write_table(pa.table(columns), path, row_group_size=rows, write_page_checksum=True)
    return {"files": [path]}


@pytest.mark.parametrize("rows", [1, 3])
def test_columns_of_every_kind(tmp_path, rows):
    (tmp_path / "b.jpg").write_bytes(b"linked")
    columns = {
        "image": [{"bytes": b, "path": "b.jpg"} for b in (b"one", None, b"")],
        "text": pa.array(["é", "", "é"]).dictionary_encode(),
        "score": pa.array([0.5, 1, 2], pa.float32()),
        "flag": [True, False, True],
        "vector": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int16(), 2)),
        "objects": [[{"box": [1, 2]}, {"box": [3, 4]}], [], [{"box": [5, 6]}]],
    }
    titles = ["image", "text", "score", "flag", "vector", "objects.box", "image.path"]
    data = written(tmp_path / "a.parquet", columns, rows)
    outputs = read_all(PARQUET, **data, columns=titles, file_names=True, record_indices=True)
    images, texts, *numbers, paths, names, records = listed(outputs)
    assert list(map(bytes, images + texts)) == [
        b"one",
        b"linked",
        b"",
        *map(str.encode, ["é", "", "é"]),
    ]
    assert numbers == [
        [[0.5], [1], [2]],
        [[True], [False], [True]],
        [[1, 2], [3, 4], [5, 6]],
        [[[1, 2], [3, 4]], [], [[5, 6]]],
    ]
    assert [output[0].dtype for output in outputs[2:5]] == [np.float32, np.bool_, np.int16]
    assert bytes(paths[0]) == b"b.jpg" and bytes(names[2]).endswith(b"a.parquet:2")
    assert records == [[0], [1], [2]]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 2, None], "null"),
        ([b"a", b"b", None], "null"),
        ([[1], [2], [3, None]], "null"),
        ([[[1]], [[2]], [[1], [2, 3]]], "differ in length"),
        ([{"bytes": b, "path": "none.jpg"} for b in (b"a", b"b", None)], "No such file"),
    ],
)
def test_a_bad_row_is_named_or_dropped(tmp_path, values, message):
    data = written(tmp_path / "a.parquet", {"x": values}, 3) | {"columns": "x"}
    with pytest.raises(stoker.PipelineError, match=rf"a\.parquet:2\).*'x'.*{message}"):
        read_all(PARQUET, **data)
    assert len(read_all(PARQUET, **data, options={"on_error": "drop"})[0]) == 2


def test_bad_files_and_columns(tmp_path):
    good = written(tmp_path / "train-0-of-1.parquet", {"x": [b"needle"], "s": [{"a": 1}]})
    written(other := tmp_path / "test-0-of-1.parquet", {"x": [1]})
    contents = good["files"][0].read_bytes()
    (tmp_path / "cut").write_bytes(contents[:-9])
    (tmp_path / "altered").write_bytes(contents.replace(b"needle", b"noodle"))
    for arguments, message in [
        (good | {"columns": "xx"}, "no 'xx'.*Did you mean 'x'"),
        (good | {"columns": "s"}, r"choose among \['s.a'\]"),
        ({"file_root": tmp_path}, "holds the splits"),
        ({"files": [*good["files"], other]}, "holds int64 with 0 axes in .*test-0"),
        ({"files": [tmp_path / "cut"]}, "cut cannot be read as Parquet"),
        ({"files": [tmp_path / "altered"]}, "altered:0.*cannot be read as Parquet"),
    ]:
        with pytest.raises(stoker.PipelineError, match=message):
            read_all(PARQUET, **{"columns": "x"} | arguments)


@pytest.fixture(scope="module")
def sorted_rows(tmp_path_factory):
    """200 row groups of 20 rows, sorted into 20 classes. A tenth of them fit in the buffer."""
    root, rng = tmp_path_factory.mktemp("rows"), np.random.default_rng(0)
    for part, rows in enumerate(np.arange(4000).reshape(2, -1)):
        columns = {"file": [rng.bytes(500) for _ in rows], "label": rows // 200}
        written(root / f"{part}.parquet", columns, 20)
    more = {"buffer_size": 420_000, "record_indices": True}
    return {"file_root": root, "columns": ["file", "label"], **more}


@pytest.mark.parametrize("shards", [1, 2])
@pytest.mark.parametrize("how", ["random_shuffle", "shuffle_after_epoch"])
def test_a_shuffled_epoch_reads_each_group_about_once(sorted_rows, monkeypatch, shards, how):
    held, load = [], ParquetFiles.load

    def noting(files, group):
        with files._lock:
            held.append(files._held)
        return load(files, group)

    monkeypatch.setattr(ParquetFiles, "load", noting)
    records = []
    for shard in range(shards):
        more = {how: True, "num_shards": shards, "shard_id": shard}
        with_depth = {"prefetch_queue_depth": 1, "seed": shard}
        pipeline = pipeline_of(PARQUET, 50, options=with_depth, **sorted_rows, **more)
        for _ in range(80 // shards):
            _, labels, places = pipeline.run()
            classes = places.as_array() // 200
            assert (labels.as_array() == classes).all() and len(np.unique(classes)) >= 8
            records += places.as_array().ravel().tolist()
        pipeline.close()
    assert sorted(records) == list(range(4000))
    assert len(held) < 200 * (1 + 0.25 * shards) and max(held) <= sorted_rows["buffer_size"]


def rank_of(rows, rank, ranks, size=25, shuffle=True):
    pipeline = pipeline_of(PARQUET, size, options={"prefetch_queue_depth": 1}, **rows)
    return stoker.Loader(pipeline, shuffle=shuffle, rank=rank, world_size=ranks)


def places_in(steps):
    return [place for step in steps for place in step[2].ravel().tolist()]


@pytest.mark.parametrize("shuffle", [True, False])
def test_each_rank_of_a_loader_reads_its_own_groups(sorted_rows, monkeypatch, shuffle):
    loads, load = [], ParquetFiles.load
    monkeypatch.setattr(ParquetFiles, "load", lambda *given: loads.append(1) or load(*given))
    ranks = [list(rank_of(sorted_rows, rank, 3, shuffle=shuffle)) for rank in range(3)]
    assert sorted(places_in(step for steps in ranks for step in steps)) == list(range(4000))
    assert len(loads) < 330  # of 200 groups; prefetching has begun the next epoch
    assert not shuffle or all(len(np.unique(steps[0][1])) >= 5 for steps in ranks)


def test_a_loader_resumes_its_groups_on_other_ranks(sorted_rows):
    before = [rank_of(sorted_rows, rank, 3) for rank in range(3)]
    seen = places_in(step for loader in before for step in itertools.islice(loader, 40))
    for rank in range(2):
        resumed = rank_of(sorted_rows, rank, 2, size=30)
        resumed.load_state_dict(before[0].state_dict())
        seen += places_in(resumed)
    assert sorted(seen) == list(range(4000))
    next(iter(resumed))
    assert resumed.state_dict()["split"] == {"ranks": 2, "run": 30}


def test_the_loader_and_samplers(sorted_rows):
    loader = stoker.Loader(pipeline_of(PARQUET, 64, **sorted_rows), shuffle=True)
    first, second = (np.concatenate([step[2] for step in loader]).ravel() for _ in range(2))
    assert sorted(first) == sorted(second) == list(range(4000)) and (first != second).any()
    with pytest.warns(UserWarning, match="`buffer_size` is at least"):
        labels = pipeline_of(PARQUET, 99, **sorted_rows, sampler=samplers.ClassBalanced()).run()[1]
    assert len(np.unique(labels.as_array())) > 15


def test_urls(tmp_path):
    (tmp_path / "bucket").mkdir()
    written(tmp_path / "bucket/a.parquet", {"x": [1, 2, 3]})
    (tmp_path / "list").write_text("bucket/a.parquet")
    with serving(tmp_path) as server:
        for data in (
            {"file_root": "s3://bucket", "file_filter": "a.*"},
            {"file_list": f"{server.url}/list"},
        ):
            assert listed(read_all(PARQUET, **data, columns="x")) == [[[1], [2], [3]]]


@pytest.mark.parametrize(
    "names",
    [
        ["train", "test"],
        ["data/train-00000-of-00001", "data/val-00000-of-00001"],
        ["data/train-00000-of-00001", "data/unsupervised-00000-of-00001"],
        ["my_training_set", "dev.0"],
        ["default/partial-train/0000", "default/test/0000"],
        ["train/0000", "eval"],
        ["split=train/part-0", "split=test/part-0"],
        ["mnistTrain", "mnistTest"],
        ["data", "test"],
        ["my-eval-set/train1", "my-eval-set/test1"],
    ],
)
def test_splits_are_not_merged(tmp_path, names):
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        written(tmp_path / f"{name}.parquet", {"x": [1]})
    with pytest.raises(stoker.PipelineError, match=r"splits.*`file_filter"):
        read_all(PARQUET, file_root=tmp_path, columns="x")
    assert len(read_all(PARQUET, file_root=tmp_path, columns="x", file_filter="*.parquet")[0]) == 2


def test_names_that_are_not_splits(tmp_path):
    for name in "train-00000-of-00002", "train-00001-of-00002", "contest", "devices":
        written(tmp_path / f"{name}.parquet", {"x": [1]})
    assert len(read_all(PARQUET, file_root=tmp_path, columns="x")[0]) == 4
    (tmp_path / "list").write_text("contest\ndevices\n")
    assert (
        len(read_all(PARQUET, file_list=tmp_path / "list", suffix=".parquet", columns="x")[0]) == 2
    )


def test_lists_of_images_and_texts(tmp_path):
    (tmp_path / "b.jpg").write_bytes(b"linked")
    held, linked = ({"bytes": b, "path": "b.jpg"} for b in (b"one", None))
    columns = {"images": [[held, linked], [held]], "texts": [[], ["é", ""]], "n": [[1, 2], [3]]}
    data = written(tmp_path / "a.parquet", columns)
    images, texts, last, number = read_all(
        PARQUET, **data, columns=["images", "texts", "images[-1]", "n[0]"]
    )
    assert [list(map(bytes, rows)) for rows in images] == [[b"one\0\0\0", b"linked"], [b"one"]]
    assert [list(map(bytes, rows)) for rows in texts] == [[], ["é".encode(), b"\0\0"]]
    assert list(map(bytes, last)) == [b"linked", b"one"] and listed([number]) == [[[1], [3]]]
    with pytest.raises(stoker.PipelineError, match=r"a\.parquet:1\).*only 1 items"):
        read_all(PARQUET, **data, columns="images[1]")


def test_an_image_of_a_list_can_be_decoded(tmp_path):
    images = [picture(4, 5), picture(20, 30)]
    data = written(tmp_path / "a.parquet", {"x": [[encode(it, "PNG").tobytes() for it in images]]})
    files, first = fn.readers.parquet(**data, columns=["x", "x[0]"])
    for source in files[0], first:
        [image] = run(lambda _, source=source: fn.decoders.image(source), batch_size=1)
        np.testing.assert_array_equal(image, images[0])


def test_class_labels_agree_between_readers(tmp_path):
    def split(name, **classes):
        features = {title: {"_type": "ClassLabel", "names": it} for title, it in classes.items()}
        facts = {"huggingface": json.dumps({"info": {"features": features}})}
        table = pa.table(dict.fromkeys(classes, (1, -1)), metadata=facts)
        parquet.write_table(table, tmp_path / name)
        return {"files": tmp_path / name, "columns": list(classes)}

    train = pipeline_of(PARQUET, 1, **split("a", kind=["cat", "dog", "fox"], age=["1", "2", "3"]))
    names, val = train.class_names(), split("b", kind=["cat", "fox"], age=["2", "3"])
    with pytest.raises(stoker.PipelineError, match="'fox' has the label 1"):
        read_all(PARQUET, **val)
    with pytest.raises(stoker.PipelineError, match=r"`class_names=\{'age'"):
        read_all(PARQUET, **val, class_names=names)
    found = read_all(PARQUET, **val, class_names={"kind": names, "age": ["1", "2", "3"]})
    assert listed(found) == [[[2], [-1]]] * 2
