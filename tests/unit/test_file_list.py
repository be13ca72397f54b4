import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import write_files

from stoker._formats import file_list

RECORDS = [("cat/a.jpg", 0), ("dog/my dog (2).jpg", 12), ("dog/é.png", 1234)]


def read(root, contents):
    path = root / "list.txt"
    path.write_bytes(os.fsencode(contents))
    names, labels = file_list.read_file_list(str(path), str(root))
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
    "comments": "# made by make.py\n" + CLEAN + "# old.jpg 3\n",
    "label first": "label,path\n" + lines("{1},{0}\n"),
    "more columns": ",filename,class,width\n" + lines('7,"{}",{},640\n'),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_same_records(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == RECORDS


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        ("a.jpg\nb.jpg 1\n", "line 1: 'a.jpg' must be a file name and then a whole number"),
        ("a (1).jpg cat\nb.jpg 1\n", "line 1: .* whole number"),
        ("bare cat\nb.jpg 1\n", "line 1: .* whole number"),
        ("a.jpg 1\n\nb.jp", "line 3: .* whole number"),
        ("a.jpg 1\npath label\n", "line 2: .* whole number"),
        ("a.jpg 0.5\n", "line 1: .* whole number"),
        ("a.jpg 1.000\n", "line 1: .* whole number"),
        ("a.jpg 1,000\n", "line 1: .* more than two columns"),
        ("a.jpg 1 2\n", "line 1: .* more than two columns"),
        ("0,a.jpg,1\n", "line 1: .* more than two columns"),
        ('"a.jpg,1\n', "line 1: .* stray quote"),
        ("Training set 2024\na.jpg 1\n", "line 1: .* a title"),
        ("a.jpg,1\nTotal,1\n", "line 2: .* a total"),
        ("a.jpg 2147483648\n", "line 1: .* 32 bits"),
        ("a\0b.jpg 1\n", "line 1: .* NUL"),
        ("label,path\n1,a.jpg,x\n", "line 2: .* 3 columns, but the header has 2"),
        ("label,path\ncat,a.jpg\n", "line 2: .* whole number in column 1"),
        (CLEAN.encode("utf-16")[:-1], "cut short"),
        ("", "no line with a file name"),
        ("path,label\n", "no line with a file name"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_line_and_the_cause(tmp_path, contents, complaint):
    write_files(tmp_path, ["bare"])
    with pytest.raises(ValueError, match=f"list.txt.*{complaint}"):
        read(tmp_path, contents)


@pytest.mark.parametrize("name", ["a,b.jpg", "a.jpg 1", "bare", 'a"b.jpg', "# a.jpg", "a\\b.jpg"])
def test_an_odd_name_is_taken_as_written_if_the_file_exists(tmp_path, name):
    write_files(tmp_path, [name])
    assert read(tmp_path, f"{name},3\n") == [(name, 3)]


def test_names_need_not_be_utf8_and_labels_may_be_negative(tmp_path):
    assert read(tmp_path, b"caf\xe9.jpg -1\n") == [(os.fsdecode(b"caf\xe9.jpg"), -1)]


def test_a_long_list_keeps_its_records_and_line_numbers(tmp_path):
    records = [(f"class {number % 7}/{number}.jpg", number) for number in range(20_000)]
    text = "path label\n" + "".join(f"{name} {label}\n" for name, label in records)
    assert read(tmp_path, text) == records
    with pytest.raises(ValueError, match="line 20002"):
        read(tmp_path, text + "last.jpg\n")


_ODD = st.text('a1. #",;\t\xa0é', max_size=3)
_LINES = st.builds(
    "{}{}{}{}\n".format,
    st.just("a") | _ODD,
    st.sampled_from([".jpg", ".jp2", ""]),
    st.sampled_from(" ,;|\t"),
    st.integers(0, 10**10),
)


@given(st.lists(_LINES, min_size=1, max_size=3).map("".join))
def test_the_quick_path_agrees_with_the_careful_one(text):
    if (quick := file_list._parse_plain(text.encode())) is not None:
        names, labels = file_list._Parser("list.txt", "nowhere")._parse_lines(text)
        assert (quick[0], quick[1].tolist()) == (names, labels.tolist())
