import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import write_files

from stoker._io import storage
from stoker._io.tables import file_list
from stoker._io.tables.layout import TableLayout
from stoker._io.tables.reading import plain_columns

RECORDS = [("cat/a.jpg", 0), ("dog/my dog (2).jpg", 12), ("dog/é.png", 1234)]


def read(root, contents, suffix=""):
    path = root / "list.txt"
    path.write_bytes(os.fsencode(contents))
    names, labels = file_list.read_file_list(str(path), str(root), suffix)
    return [(names[record], label) for record, label in enumerate(labels.tolist())]


def lines(form):
    return "".join(form.format(name, label) for name, label in RECORDS)


CLEAN = lines("{} {}\n")
FORMS = {
    "clean": CLEAN,
    "no last newline": CLEAN.rstrip(),
    "crlf": lines("{} {}\r\n"),
    "cr": lines("{} {}\r"),
    **{code: f"\ufeff{CLEAN}".encode(code) for code in ("utf-8", "utf-16-le", "utf-16-be")},
    "utf-32": CLEAN.encode("utf-32"),
    "joined files": lines("\ufeff{} {}\n"),
    "commas": lines("{},{}\n"),
    "commas and spaces": lines("{} , {}\n"),
    "semicolons": "sep=;\n" + lines("{};{}\n"),
    "tabs": lines("{}\t{}\n"),
    "aligned": lines("  {:30}{:5} \n\n"),
    "backslashes": CLEAN.replace("/", "\\"),
    "quotes": '"path","label"\n' + lines('"{}","{}"\n'),
    "header": "file name\tclass id\n" + CLEAN,
    "title": "Training set,\n,\npath,label\n" + lines("{},{}\n"),
    "empty cells": lines("{},{},,\n") + ",,,\n\x1a",
    "floats": lines("{},{}.0\n"),
    "exponents": lines("{} {:.18e}\n"),
    "comments": "# made by make.py\n" + CLEAN + "# version 3\n#end\n",
    "joined with headers": lines("path,label\n{},{}\n"),
    "code fence above": "```text\n" + CLEAN,
    "spaces and tabs": "cat/a.jpg\t0\n" + CLEAN.partition("\n")[2],
    "unknown header": "sample,breed\n" + lines("{},{}\n"),
    "title like a header": "Class list\n" + CLEAN,
    "label first": "label,path\n" + lines("{1},{0}\n"),
    "more columns": ",filename,class,width\n" + lines('7,"{}",{},640\n'),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_same_records(tmp_path, form, monkeypatch):
    monkeypatch.delattr(storage, "is_file")  # the text alone says what a line means
    assert read(tmp_path, FORMS[form]) == RECORDS


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        ("a.jpg\nb.jpg 1\n", "line 1 has 1 column.* a file name and a whole number"),
        ("a (1).jpg cat\nb.jpg 1\n", "line 1: the label 'cat' .*`label_columns`"),
        ("a1 cat\nb2 1\n", "line 1 is neither a row nor a header"),
        ("a.jpg 1\n\nb.jp", "line 3 has 1 column"),
        ("a.jpg 1\npath label\n", "line 2: the label 'label'"),
        ("a.jpg 0.5\n", "line 1: the label '0.5' .*`label_columns`"),
        ("a.jpg,cat\n", "line 1: the label 'cat'.*`label_columns`"),
        ("a.jpg 1.000\n", "line 1: .* whole number"),
        ("a.jpg 1,000\n", "line 1: .* whole number"),
        ("a.jpg 1 2\n", "line 1 .* too many columns.*`label_columns`"),
        ("a.jpg 1\nb.jpg 1 2\n", "line 2 .* too many columns"),
        ("a.jpg,1\nb.jpg,1,2\n", "line 2 has 3 columns"),
        ("0,a.jpg,1\n", "line 1 .*`label_columns`"),
        ("0\ta.jpg\t1\n", "line 1 .* too many columns"),
        ("Training set 2024\na.jpg 1\n", "line 1: .* a title"),
        ("a.jpg,1\nTotal,1\n", "line 2: .* a total"),
        ("a.jpg 1\n# b.jpg 2\n", "line 2 may be a row or a comment"),
        ("# b.jpg 2\na.jpg 1\n", "line 1 may be a row or a comment"),
        ("a.jpg 2147483648\n", "line 1: .* 32 bits"),
        ("a.jpg " + "9" * 30, "line 1: .* 32 bits"),
        ("abcd\0b.jpg 1\n", "line 1: .* not the name of a file"),
        ("label,path\n1,a.jpg\n1,a.jpg,x\n", "line 3 has 3 columns, but the header has 2"),
        ("label,path\ncat,a.jpg\n", "line 2: the label 'cat'.*`label_columns`"),
        ("a1,1\npath,label\na2,2\n", "line 1 is a row, but is above the header"),
        (CLEAN.encode("utf-16")[:-1], "cut short"),
        ("", "no line with a file name"),
        ("path,label\n", "no line with a file name"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_line_and_the_cause(tmp_path, contents, complaint):
    write_files(tmp_path, ["a1", "a2", "b2", "# b.jpg", "a.jpg 1"])
    with pytest.raises(ValueError, match=f"list.txt.*{complaint}"):
        read(tmp_path, contents)


@pytest.mark.parametrize("name", ["a,b.jpg", "a.jpg 1", "bare", 'a"b.jpg', "# a.jpg", "#a.jpg"])
@pytest.mark.parametrize("separator", " ,\t")
def test_any_name_can_be_quoted(tmp_path, name, separator):
    write_files(tmp_path, [name])
    quoted = name.replace('"', '""')
    assert read(tmp_path, f'"{quoted}"{separator}3\n') == [(name, 3)]


@pytest.mark.parametrize(
    "line", ["a,b.jpg 3", "bare 3", 'a"b.jpg,3', "# a.jpg,3", "#a.jpg 3", "my.old a.jpg 3"]
)
def test_an_odd_name_is_taken_as_written(tmp_path, line):
    write_files(tmp_path, ["bare"])
    assert read(tmp_path, f"{line}\n{line}\n") == [(line[:-2], 3)] * 2


@pytest.mark.parametrize("text", ["0001 3\n0002 4\n", "id,label\n0001,3\n0002,4\n"])
def test_ids_need_a_suffix(tmp_path, text):
    write_files(tmp_path, ["0001.png", "0002.png"])
    assert read(tmp_path, text, ".png") == [("0001.png", 3), ("0002.png", 4)]
    for suffix in "", ".jpg":
        with pytest.raises(ValueError, match=f"no file .*0001{suffix}.*`suffix`"):
            read(tmp_path, text, suffix)


@pytest.mark.parametrize("top", ["", "Scans of May\n", "id\n", "sep=,\n"])
def test_a_list_of_names_keeps_those_without_an_extension(tmp_path, top):
    write_files(tmp_path, ["scan1"])
    (tmp_path / "list").write_text(f"{top}scan1\nb c.npy\n")
    assert list(file_list.read_name_list(str(tmp_path / "list"), str(tmp_path))) == [
        "scan1",
        "b c.npy",
    ]


def test_names_need_not_be_utf8_and_labels_may_be_negative(tmp_path):
    assert read(tmp_path, b"caf\xe9.jpg -1\n") == [(os.fsdecode(b"caf\xe9.jpg"), -1)]


def test_a_long_list_keeps_its_records_and_line_numbers(tmp_path):
    records = [(f"class {number % 7}/{number}.jpg", number) for number in range(20_000)]
    text = "path label\n" + "".join(f"{name} {label}\n" for name, label in records)
    assert read(tmp_path, text) == records
    with pytest.raises(ValueError, match="line 20002"):
        read(tmp_path, text + "last.jpg\n")


_CELLS = st.text('a1. #",;\t\xa0é', max_size=2).flatmap(
    lambda odd: st.sampled_from(["a.jpg", "1", f"a{odd}.jpg", f"{odd}a", f"a.jpg{odd}", f'"{odd}"'])
)


@given(
    st.sampled_from(" ,\t"),
    st.booleans(),
    st.lists(st.tuples(_CELLS, _CELLS), min_size=1, max_size=2),
)
def test_the_quick_path_agrees_with_the_careful_one(separator, has_header, rows):
    layout = TableLayout(separator, [0, 1], 2, 2, ["path", "label"] * has_header)
    texts = [separator.join(row) for row in rows]
    if (quick := plain_columns(layout, "\n".join([*texts, ""]))) is not None:
        assert list(map(list, zip(*quick, strict=True))) == list(map(layout.row, texts))
