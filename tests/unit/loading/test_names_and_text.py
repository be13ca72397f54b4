"""Outputs with names, and outputs that are text."""

import io
import json
import os
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from container_files import example, tfrecord_bytes

import stoker
from stoker import Loader, Pipeline, fn, tfrecord
from stoker.plugin._iterator import _output_names

CAPTIONS = ["a cat", "", "naïve 猫", "two dogs", "same1", "same2"]


def made(graph, **options):
    return stoker.pipeline_def(graph, **{"batch_size": 2, "num_threads": 2, "seed": 1} | options)()


def column(loader, key=None):
    return [item for step in loader for item in (step if key is None else step[key])]


@pytest.fixture
def files(tmp_path):
    for number, caption in enumerate(CAPTIONS):
        (tmp_path / f"{number}.bin").write_text(caption + "!", "utf-8")
    return {"files": [str(tmp_path / f"{n}.bin") for n in range(6)], "labels": range(6)}


def test_a_dict_gives_dicts_also_once_serialised(files):
    def graph():
        data, labels = fn.readers.file(**files)
        if labels[0] > 2:
            return {"z": labels * 10, "a": data}
        return {"a": data, "z": labels + 0}

    pipeline = made(graph, enable_conditionals=True)
    for each in Pipeline.deserialize(pipeline.serialize()), pipeline:
        assert each.output_names() == ["z", "a"]
        assert each.run()[0].as_array().tolist() == [[0], [1]]
        steps = list(Loader(each, ragged={"a": "list"}, extras=["index"]))
        assert list(steps[0]) == ["z", "a", "index"]
        assert np.ravel(column(steps, "z")).tolist() == [0, 1, 2, 30, 40, 50]
        assert [bytes(it).decode()[:-1] for it in column(steps, "a")] == CAPTIONS
    assert list(next(iter(Loader(made(lambda: {"only": fn.readers.file(**files)[1]}))))) == ["only"]
    assert "names" not in json.loads(made(lambda: fn.random.uniform()).serialize())["graph"]


def test_debug_mode_keeps_the_order_of_the_first_dict():
    results = iter([{"b": 1, "a": 2}, {"a": 2, "b": 1}])
    pipeline = made(lambda: next(results), debug=True)
    assert [it.as_array()[0] for it in pipeline.run()] == [1, 2]
    assert pipeline.output_names() == ["b", "a"]
    with pytest.raises(RuntimeError, match="and now are"):
        pipeline.run()


def test_names_are_never_swapped_in_silence():
    pipeline = made(lambda: {"label": 1, "data": 2})
    with pytest.raises(ValueError, match="'label' would be called 'data'"):
        Loader(pipeline, ["data", "label"])
    with pytest.raises(ValueError, match="'label' would be called 'data'"):
        _output_names(["data", "label"], [pipeline])
    assert next(iter(Loader(pipeline, ["y", "data"])))["y"].tolist() == [1, 1]
    for wrong in {0: 1}, {"a": {"b": 1}}, ({"a": 1}, 2):
        with pytest.raises(TypeError, match=r"name|dict"):
            made(lambda wrong=wrong: wrong)


def archive(path, texts):
    with tarfile.open(path, "w") as tar:
        for number, text in enumerate(texts):
            for extension in "en.txt", "bin":
                member = tarfile.TarInfo(f"{number}.{extension}")
                member.size = len(text)
                tar.addfile(member, io.BytesIO(text))
    return path


@pytest.fixture
def makers(tmp_path, files):
    tar = archive(tmp_path / "a.tar", [it.encode() for it in CAPTIONS])
    pq.write_table(pa.table({"c": CAPTIONS}), tmp_path / "a.parquet")
    rows = "".join(f"{n}.bin,{caption}\n" for n, caption in enumerate(CAPTIONS))
    (tmp_path / "a.csv").write_text(f"file_name,c\n{rows}", "utf-8")
    table = {"file_root": tmp_path, "file_list": tmp_path / "a.csv", "label_columns": "c"}
    (tmp_path / "a.rec").write_bytes(tfrecord_bytes([example(c=[it.encode()]) for it in CAPTIONS]))
    records = {"path": tmp_path / "a.rec", "features": {"c": tfrecord.FixedLenFeature((), str, "")}}
    batches = [CAPTIONS[:2], CAPTIONS[2:4], CAPTIONS[4:]]

    def sample(info):
        if info.idx_in_epoch >= 6:
            raise StopIteration
        return CAPTIONS[info.idx_in_epoch]

    def function(function, **options):
        return fn.python_function(fn.readers.file(**files)[1], function=function, **options)

    return {
        "webdataset": lambda: fn.readers.webdataset(paths=tar, ext="en.txt"),
        "decoder": lambda: fn.decoders.text(fn.readers.webdataset(paths=tar, ext="bin")),
        "tfrecord": lambda: fn.decoders.text(fn.readers.tfrecord(**records)["c"]),
        "mix": lambda: fn.readers.mix([fn.readers.dataset(it) for it in batches]),
        "parquet": lambda: fn.readers.parquet(files=[tmp_path / "a.parquet"], columns="c"),
        "table": lambda: fn.readers.file(**table, label_types=str)[1],
        "labels": lambda: fn.readers.file(files=files["files"], labels=CAPTIONS, label_types=str)[
            1
        ],
        "data set": lambda: fn.readers.dataset(CAPTIONS),
        "workers": lambda: fn.readers.dataset(CAPTIONS, num_workers=1),
        "batches": lambda: fn.external_source(batches),
        "arrays": lambda: fn.external_source(list(map(np.array, batches))),
        "parallel": lambda: fn.external_source(
            lambda n: batches[n] if n < 3 else next(iter(())), parallel=True
        ),
        "samples": lambda: fn.external_source(sample, batch=False),
        "function": lambda: function(lambda n: CAPTIONS[n[0]]),
        "on batches": lambda: function(
            lambda ns: [CAPTIONS[n[0]] for n in ns], batch_processing=True
        ),
    }


def test_text_comes_as_strings_wherever_it_is_from(makers):
    for name, graph in makers.items():
        assert column(Loader(made(graph))) == CAPTIONS, name


def test_text_survives_branches_but_not_work_on_its_bytes(makers):
    def graph():
        text = other = makers["webdataset"]()
        if text.shape()[0] == 5:
            other = fn.python_function(text, function=lambda x: bytes(x).decode().upper())
        same = fn.python_function(text, function=lambda x: np.resize(x, 2))
        return {"other": other, "padded": fn.pad(text), "same": same, "raw": text}

    steps = list(Loader(made(graph, enable_conditionals=True), ragged={"raw": "list"}))
    assert column(steps, "other") == [it.upper() if len(it) == 5 else it for it in CAPTIONS]
    assert bytes(steps[0]["padded"]) == b"a cat" + bytes(5) and bytes(steps[2]["same"]) == b"sasa"
    assert [bytes(it).decode() for it in column(steps, "raw")] == CAPTIONS


def test_lists_of_strings_and_file_names(tmp_path):
    lists = [["a", "long one"], [], ["猫"]]
    pq.write_table(pa.table({"c": lists}), tmp_path / "a.parquet")
    pipeline = made(lambda: fn.readers.parquet(files=[tmp_path / "a.parquet"], columns="c"))
    assert column(Loader(pipeline)) == lists
    names = [str(tmp_path / os.fsdecode(name)) for name in (b"caf\xe9", b"b")]
    for name in names:
        with open(name, "w") as file:
            file.write("x")
    assert column(Loader(made(lambda: fn.readers.file(files=names)[0].source_info()))) == names


def test_what_is_not_utf8_is_named_or_passed_over(tmp_path):
    tar = archive(tmp_path / "a.tar", [b"one", b"caf\xe9", b"three", b"four"])

    def read(ext="en.txt"):
        return fn.readers.webdataset(paths=tar, ext=ext)

    with pytest.raises(RuntimeError, match=r"not UTF-8 in sample 1 .*1\.en\.txt"):
        list(Loader(made(read)))
    with pytest.raises(RuntimeError, match=r"fn\.decoders\.text"):
        list(Loader(made(lambda: read("bin"))))
    checked = made(lambda: fn.decoders.text(read()), on_error="drop")
    assert column(Loader(checked)) == ["one", "three", "four"]
    with pytest.raises(Exception, match="a list of str, got one str"):
        made(lambda: fn.external_source(lambda: "ab")).run()
