"""Labels of any type and shape."""

import csv
import tracemalloc

import numpy as np
import pytest
from data_sets import listed, pipeline_of, read_all
from file_server import serving
from reading import label_pipeline, write_files
from support import assert_same, samples

import stoker
import stoker.dynamic as ndd
from stoker import samplers, types

FILE, NAMES = "readers.file", ["cat/a.jpg", "dog/b.jpg", "dog/c.jpg"]


@pytest.fixture
def root(tmp_path):
    return write_files(tmp_path, NAMES)


@pytest.mark.parametrize(
    ("labels", "dtype", "expected"),
    [
        ([1, 2.0, True], "i4", [[1], [2], [1]]),
        (np.int64([[1], [2], [3]]), "i4", [[1], [2], [3]]),
        ([0.5, 1, 2], "f4", [[0.5], [1], [2]]),
        (np.float64([0.5, 1, 2]), "f8", [[0.5], [1], [2]]),
        (np.eye(3, dtype="f4"), "f4", np.eye(3).tolist()),
        (np.ones((3, 1, 2), "?"), "?", [[[True, True]]] * 3),
        ([[1, 2], [], [3]], "i4", [[1, 2], [], [3]]),
        ([[[0.5, 1]], [], np.ones((2, 2))], "f4", [[[0.5, 1]], [], [[1, 1], [1, 1]]]),
        (["b", "a", "b"], "i4", [[1], [0], [1]]),
        (np.array(["b", "a", "b"]), "i4", [[1], [0], [1]]),
        ([["b", "a"], [], ["c"]], "i4", [[1, 0], [], [2]]),
    ],
)
def test_labels_from_lists_and_arrays(root, labels, dtype, expected):
    data = {"file_root": root, "files": NAMES, "labels": labels}
    found = read_all(FILE, **data)
    assert listed(found)[1] == expected and found[1][0].dtype == dtype
    pipeline = pipeline_of(FILE, 3, **data)
    assert_same(stoker.Pipeline.deserialize(pipeline.serialize()).run(), pipeline.run())


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"labels": [1, "a", 2]}, r"`labels\[0\]` must be a class's name"),
        ({"labels": [1, None, 2]}, r"`labels\[1\]` must be a number"),
        ({"labels": [[[1]], [[1, 2]], []]}, r"`labels\[1\]` has the shape"),
        ({"labels": [[], [1], [2, 300]], "label_types": types.UINT8}, r"\[2\]` is 300"),
        ({"labels": ["a", "b", "cats"], "class_names": ["a", "b", "cat"]}, "Did you mean 'cat'"),
        ({"label_types": [types.FLOAT] * 2}, "2 `label_types` for 1"),
        ({"label_columns": "x"}, "need a `file_list`"),
        ({"class_names": ["a", "a"]}, "'a' twice"),
    ],
)
def test_bad_labels(more, message):
    with pytest.raises(ValueError, match=message):
        pipeline_of(FILE, 1, files=NAMES, **more)


def test_class_folders_have_names_and_can_be_given_an_order(root):
    assert pipeline_of(FILE, 1, file_root=root).class_names() == ["cat", "dog"]
    assert ndd.readers.File(file_root=root).class_names() == ["cat", "dog"]
    assert pipeline_of(FILE, 1, files=NAMES).class_names("reader") is None
    more = {"class_names": ["dog", "emu", "cat"], "file_names": True, "record_indices": True}
    files, labels, names, records = listed(read_all(FILE, file_root=root, **more))
    assert (labels, names, records) == ([[2], [0], [0]], files, [[0], [1], [2]])
    with pytest.raises(stoker.PipelineError, match="the folder 'dog', which is not in"):
        read_all(FILE, file_root=root, class_names=["cat"])


def table(root, text, name="labels.csv", encoding="utf-8", **more):
    (root / name).write_bytes(text.encode(encoding))
    more = {"label_columns": ["kind", ["x", "y"]]} | more
    return listed(read_all(FILE, file_list=root / name, **more))


EXPECTED = [[list(name.encode()) for name in NAMES[:2]], [[1], [0]], [[0.5, 1], [-2, 3]]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "file_name,kind,x,y\ncat/a.jpg,wild,0.5,1\ndog/b.jpg,tame,-2,3",
        "sep=;\r\nPets, 2024\r\n\r\nX;Y;Kind ;Path;;\r\n0,5;1;wild;cat\\a.jpg;;\r\n;;;;;\r\n"
        "-2;3,0;tame;dog\\b.jpg;;\r\n",
        '\tnote\timage\tkind\tx\ty\n0\t"a\nb"\t"cat/a.jpg"\twild\t5e-1\tTRUE\n'
        "1\t\tdog/b.jpg\t tame\t-2\t+3\n",
        '{"file": "cat/a.jpg", "kind": "wild", "x": 0.5, "y": 1}\r\n\r\n'
        '{"y": "3", "x": -2, "kind": "tame", "file": "dog/b.jpg", "more": null}\r\n',
    ],
)
def test_tables_as_people_save_them(root, text, encoding):
    assert table(root, text, encoding=encoding) == EXPECTED


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("cat/a.jpg,a,1,2\ncat/a.jpg,a,,2", "line 3: 'x' has no value"),
        ("cat/a.jpg,a,1,2\ncat/a.jpg,a,l,2", "line 3: 'x' is 'l', which is not a plain number"),
        ("cat/a.jpg,a,NaN,2", "line 2: 'x' is nan"),
        ("cat/a.jpg,a,50%,2", "line 2: 'x' is '50%'"),
        ('cat/a.jpg,a,"1,234",2', "line 2: 'x' is '1,234', whose mark may part thousands"),
        ("cat/a.jpg,a,1,5,2", "line 2 has 5 columns"),
        ("cat/a.jpg,a,1,2\ncat/a.jpg,a", "line 3 has 2 columns"),
        ('cat/a.jpg,a,1,"2\ncat/a.jpg,a,1,2', "line 2: 'y' is '\"2'"),
        ('cat/a.jpg,a,1,"2\ncat/a.jpg,a,1,2"', "line 2 has a quote that runs on"),
        ("cat/a.jpg,a,1,2\n# cat/a.jpg", "line 3 has 1 column"),
        (",a,1,2", "line 2: '' is not the name of a file"),
        ("", "has no line with a file name"),
    ],
)
def test_a_doubtful_row_is_named(root, rows, message):
    with pytest.raises(stoker.PipelineError, match=f"labels.csv,? {message}"):
        table(root, f"file,kind,x,y\n{rows}\n")


def test_titles_that_are_missing_or_doubtful(root):
    with pytest.raises(
        stoker.PipelineError, match=r"line 1 is a header that has no 'kind'.*'kinds'"
    ):
        table(root, "file,kinds,x,y\n")
    text = "left,right,kind,x,y\ncat/a.jpg,dog/b.jpg,a,1,2\n"
    with pytest.raises(stoker.PipelineError, match="say with `name_column`"):
        table(root, text)
    assert bytes(table(root, text, name_column="right")[0][0]) == b"dog/b.jpg"


def test_json_lines_with_text_and_boxes(root):
    text = (
        '{"file_name": "cat/a.jpg", "text": "é", "objects": {"bbox": [[1, 2]]}, "label": "7"}\n'
        '{"file_name": "dog/b.jpg", "text": "", "objects": [], "label": "x"}\n'
    )
    more = {
        "label_columns": ["text", "objects.bbox", "label"],
        "label_types": [types.STRING, types.FLOAT, types.INT64],
        "class_names": ["x", "7"],
    }
    expected = [[list("é".encode()), []], [[[1, 2]], []], [[1], [0]]]
    assert table(root, text, "metadata.jsonl", **more)[1:] == expected
    with serving(root) as server:
        assert (
            listed(read_all(FILE, file_list=f"{server.url}/metadata.jsonl", **more))[1:] == expected
        )
    with pytest.raises(stoker.PipelineError, match="line 2 is cut short"):
        table(root, text[:-5], "metadata.jsonl", **more)


def test_classes_from_a_table_can_be_balanced_and_bind_a_checkpoint(root):
    rows = "file,score,kind\n" + "cat/a.jpg,0.5,common\n" * 199 + "dog/b.jpg,0.5,rare\n"
    (root / "labels.csv").write_text(rows)
    data = {"file_list": root / "labels.csv", "label_columns": ["score", "kind"]}
    data["sampler"] = samplers.ClassBalanced()
    pipeline = pipeline_of(FILE, 200, **data)
    assert 0.35 < pipeline.run()[2].as_array().mean() < 0.65
    assert pipeline.class_names() == ["common", "rare"]
    (root / "labels.csv").write_text(rows.replace("0.5", "0.7"))
    with pytest.raises(RuntimeError, match="does not fit"):
        pipeline_of(FILE, 200, options={"checkpoint": pipeline.checkpoint()}, **data).run()


@pytest.mark.parametrize("slip", ["Café", "café.", " café"])
def test_a_slip_in_a_name_needs_class_names(slip):
    arguments = {"files": list("abc"), "labels": ["café", slip, "café"]}
    with pytest.raises(ValueError, match=r"`labels\[1\]` is .*`class_names`"):
        pipeline_of(FILE, 1, **arguments)
    for names, expected in (["café", slip], [0, 1, 0]), (["bar", "café"], [1, 1, 1]):
        assert labels(label_pipeline(3, **arguments, class_names=names)) == expected


def test_an_accent_is_the_same_however_it_is_stored():
    pipeline = label_pipeline(2, files=["a", "b"], labels=["caf\xe9", "cafe\u0301"])
    assert labels(pipeline) == [0, 0] and pipeline.class_names() == ["caf\xe9"]


def labels(pipeline):
    return pipeline.run()[0].as_array().ravel().tolist()


@pytest.mark.parametrize("row", ["{0}\t{1}", "{1}\t{0}", "{0},{1}", "{1};{0}"])
@pytest.mark.parametrize(
    "captions",
    [
        ["a dog", "# 1 dad mug", "#hashtag"],
        ["One.", '"Stop" she said.', 'A 5" nail'],
        ["One.", '"It begins here.', "Three."],
        ['"It begins', "goes on", 'and "ends" here'],
    ],
)
def test_every_row_is_read_as_written(root, row, captions):
    rows = map(row.format, ["file_name", *NAMES], ["caption", *captions])
    more = {"label_columns": "caption", "label_types": types.STRING}
    assert [bytes(text).decode() for text in table(root, "\n".join(rows), **more)[1]] == captions


@pytest.mark.parametrize("names", [NAMES, ["1", "2", "3"], ["ant", "bee", "cow"]])
def test_stray_quotes_in_a_tsv_swallow_no_row(root, names):
    write_files(root, names)
    captions = ['"It begins', "goes on", 'and ends."']
    text = "id\tcaption\n" + "".join(map("{}\t{}\n".format, names, captions))
    found = table(root, text, label_columns="caption", label_types=types.STRING)[1]
    assert [bytes(text).decode() for text in found] == captions


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("step", [1, -1])
def test_what_the_csv_module_writes_is_read_back(root, delimiter, step):
    """Over several blocks, with cells that span lines and look like rows."""
    forms = ['say "{}"', "one, two\nthree, {}", '"{}"', "a\n\n# b,{}", "{}"]
    captions = [forms[n % 5].format(n) for n in range(12_000)]
    with open(root / "t.csv", "w", newline="") as file:
        rows = [("path", "caption"), *((NAMES[0], caption) for caption in captions)]
        csv.writer(file, delimiter=delimiter).writerows(row[::step] for row in rows)
    data = {"file_list": root / "t.csv", "label_columns": "caption", "label_types": types.STRING}
    found = label_pipeline(len(captions), **data)
    assert found.epoch_size("files") == len(captions)
    assert [text.tobytes().decode() for text in samples(found.run()[0])] == captions


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("cat/a.jpg 0.25\ndog/b.jpg 1\n", ["score"], [[0.25], [1]]),
        ("cat/a.jpg\ttabby cat\ndog/b.jpg\tgreat dane\n", ["kind"], [[1], [0]]),
        ("cat/a.jpg 1 4 7\ndog/b.jpg 2 5 8\n", [list("abc")], [[1, 4, 7], [2, 5, 8]]),
        ("path a b\ncat/a.jpg  1 -1\ndog/b.jpg -1  1\n", ["b"], [[-1], [1]]),
    ],
)
def test_label_columns_also_reads_a_plain_list(root, text, columns, expected):
    assert table(root, text, label_columns=columns)[1] == expected


def test_ids_in_a_table_need_a_suffix(root):
    text, more = "id,label\ncat/a,3\ndog/b,4\n", {"label_columns": "label"}
    with pytest.raises(stoker.PipelineError, match=r"line 2: there is no file .*`suffix`"):
        table(root, text, **more)
    assert table(root, text, **more, suffix=".jpg") == [EXPECTED[0], [[3], [4]]]


def test_a_header_that_was_sorted_among_the_rows(root):
    with pytest.raises(stoker.PipelineError, match="line 1 is a row, but is above the header"):
        table(root, "cat/a.jpg,a,1,2\nfile,kind,x,y\ndog/b.jpg,a,1,2\n")


def test_a_long_table_takes_little_more_memory_than_its_text(tmp_path):
    rows = (f"images/{n}.jpg,c{n % 2000},0.{n}\n" for n in range(200_000))
    (path := tmp_path / "table.csv").write_text("file_name,label,x\n" + "".join(rows))
    pipeline = pipeline_of(FILE, 1, file_list=path, label_columns=["label", "x"])
    tracemalloc.start()
    try:
        assert pipeline.epoch_size("reader") == 200_000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3.5 * path.stat().st_size
