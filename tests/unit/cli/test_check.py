"""`stoker check`."""

import json
import os

import numpy as np
import pytest
from cases.audio import sound_file, voice
from container_files import WRITERS
from file_server import serving
from support import class_folders, encode, picture

from stoker.cli import main

GOOD = encode(picture(40, 50)).tobytes()


@pytest.fixture
def check(capsys):
    def run(*arguments):
        status, printed = main(["check", *map(str, arguments)]), capsys.readouterr()
        found = dict(line.split("\t") for line in printed.out.splitlines())
        assert status == bool(found), printed.err
        return found, printed.err

    return run


def test_a_good_folder(check, tmp_path):
    class_folders(tmp_path, 21)
    assert check(tmp_path)[1].endswith("all 21 samples are good\n")


def test_every_bad_file_is_listed_once_with_its_cause(check, tmp_path):
    paths = class_folders(tmp_path, 40)
    for path in paths[16:33]:  # more than a whole batch
        path.write_bytes(b"text")
    paths[-1].write_bytes(GOOD[:-200])
    np.save(tmp_path / "good.npy", np.zeros(3))
    (tmp_path / "bad.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:-1])
    (tmp_path / "good.flac").write_bytes(sound_file(voice(4000), format="FLAC"))
    others = [tmp_path / name for name in ("bad.flac", "bad.mp4", "bad.tar")]
    for path in others:
        path.write_bytes(b"text" * 200)
    found, summary = check(tmp_path)
    found = {os.path.normpath(name): cause for name, cause in found.items()}
    assert set(found) == set(map(str, [*paths[16:33], paths[-1], tmp_path / "bad.npy", *others]))
    assert found[str(paths[-1])] != found[str(paths[16])]
    assert "22 bad, with 45 samples checked" in summary


def test_damage_is_bad_and_a_deep_mask_is_not(check, tmp_path):
    (tmp_path / "hurt.jpg").write_bytes(GOOD[:800] + GOOD[1000:])
    (tmp_path / "mask.png").write_bytes(encode(np.uint16([[[1], [26]]]), "PNG"))
    [(source, cause)] = check(tmp_path)[0].items()
    assert source.endswith("hurt.jpg") and "damaged" in cause


@pytest.mark.parametrize(
    ("reader", "name"),
    [
        ("tfrecord", "a.tfrecord"),
        ("mxnet", "a.rec"),
        ("webdataset", "a.tar"),
        ("caffe", "data.mdb"),
        ("caffe2", "data.mdb"),
    ],
)
def test_containers(check, reader, name, tmp_path):
    small = encode(picture(8, 8), "PNG").tobytes()
    (tmp_path / name).write_bytes(WRITERS[reader]([(small, 0), (b"text", 1), (small, 2)]))
    found, summary = check(tmp_path, "--field", "data")
    [source] = found
    assert str(tmp_path) in source
    assert "1 bad, with 3 samples checked" in summary


@pytest.mark.parametrize("name", ["a.tar.zst", "a.tgz", "a.mpg", "a.M4V", "a.avif"])
def test_whatever_a_reader_would_take_is_checked(check, name, tmp_path):
    (tmp_path / name).write_bytes(b"text" * 200)
    [source] = check(tmp_path)[0]
    assert name in source


@pytest.mark.parametrize("name", ["a.tar", "a.tfrecord", "a.rec", "a%20b.jpg", "a.txt", "a.json"])
def test_a_signed_url_is_known_by_its_path(check, name, tmp_path):
    for reader, archive in ("webdataset", "a.tar"), ("tfrecord", "a.tfrecord"), ("mxnet", "a.rec"):
        (tmp_path / archive).write_bytes(WRITERS[reader]([(b"text", 0)]))
    (tmp_path / "a b.jpg").write_bytes(b"text")
    (tmp_path / "a.txt").write_text("data,label\na b.jpg,0\n")
    (tmp_path / "a.json").write_text(json.dumps({"audio_filepath": "a b.jpg", "text": ""}))
    with serving(tmp_path) as server:
        found, summary = check(f"{server.url}/{name}?Signature=hid/den.idx", "--field", "data")
    assert "1 bad, with 1 samples checked" in summary
    assert "den.idx" not in f"{found} {summary}"


def test_parquet(check, tmp_path):
    import pyarrow.parquet

    table = pyarrow.table({"image": [GOOD, b"text", GOOD]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert "1 bad, with 3 samples checked" in check(tmp_path / "a.parquet")[1]


def test_lists_name_their_missing_files(check, tmp_path):
    (tmp_path / "a.jpg").write_bytes(GOOD)
    (tmp_path / "list.txt").write_text("a.jpg 0\nb.jpg 1\n")
    images = [
        {"id": n, "file_name": f"{name}.jpg", "width": 50, "height": 40}
        for n, name in enumerate("ab")
    ]
    coco = {"images": images, "annotations": [], "categories": []}
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    for name in ("list.txt", "coco.json"):
        [source] = check(tmp_path / name)[0]
        assert source.endswith("b.jpg")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "kind,photo,x\ncat,a.jpg,0.5\ndog,b.jpg,1\n"),
        ("a.tsv", "photo\tcaption\na.jpg\tA cat, asleep\nb.jpg\tA dog\n"),
        ("a.jsonl", '{"photo": "a.jpg", "y": [1]}\n{"photo": "b.jpg", "y": []}\n'),
    ],
)
def test_a_table_of_labels(check, name, text, tmp_path, capsys):
    (tmp_path / "a.jpg").write_bytes(GOOD)
    (tmp_path / name).write_text(text)
    [source] = check(tmp_path / name, "--field", "photo")[0]
    assert source.endswith("b.jpg")
    assert main(["check", str(tmp_path / name)]) == 1
    assert "`--field`" in capsys.readouterr().err


def test_a_folder_without_samples(tmp_path, capsys):
    assert main(["check", str(tmp_path)]) == 1
    assert "no samples" in capsys.readouterr().err
