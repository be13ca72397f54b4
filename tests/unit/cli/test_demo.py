import re
import signal
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from PIL import Image

import stoker
from stoker.cli import main

QUICK = ["--batches", "2", "--batch-size", "4"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")


def folder_with(tmp_path, name, colour=(200, 30, 90)):
    (tmp_path / name).mkdir(parents=True)
    Image.new("RGB", (40, 30), colour).save(tmp_path / name / "a.png")
    return name


def test_generated_samples_are_used_and_removed(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert main(["demo", *QUICK]) == 0
    assert re.match(r"[\d,]+ images a second \(files: 64,", capsys.readouterr().out)
    assert [path.name for path in tmp_path.iterdir()] == ["stoker-demo.png"]


def test_the_sheet_shows_the_images_in_their_own_colours(tmp_path):
    assert main(["demo", folder_with(tmp_path, "photos"), "-o", "sheet.bmp", *QUICK]) == 0
    pixels = np.asarray(Image.open("sheet.bmp"))
    assert (pixels == (200, 30, 90)).all(axis=2).sum() == 4 * 224 * 224


def test_a_name_is_not_read_as_markup(tmp_path, capsys):
    name = folder_with(tmp_path, "[/bold] {x} :smile:")
    assert main(["demo", name, *QUICK]) == 0
    assert name in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "absent is not a folder"),
        (["two\nlines"], r"two\nlines is not a folder"),
        (["empty"], "empty"),
        (["broken"], "cut.jpg"),
        (["-o", "sheet.txt"], "cannot save sheet.txt"),
        (["-o", "absent/sheet.png"], "there is no folder absent"),
    ],
)
def test_errors_take_one_line(tmp_path, capsys, arguments, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    assert main(["demo", *arguments, *QUICK]) == 1
    last = capsys.readouterr().err.splitlines()[-1]
    assert last.startswith("stoker: error: ")
    assert message in last
    assert "created at" not in last


@pytest.mark.parametrize("arguments", [[], ["dance"], ["demo", "--batches", "0"]])
def test_bad_usage_is_refused(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)


def test_ctrl_c_ends_it_quietly(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(stoker.Pipeline, "outputs", lambda *_: signal.raise_signal(signal.SIGINT))
    assert main(["demo", folder_with(tmp_path, "photos")]) == 130
    assert capsys.readouterr().err.endswith("stoker: interrupted\n")


def test_it_runs_as_a_module():
    command = [sys.executable, "-m", "stoker", "--version"]
    assert subprocess.check_output(command, text=True) == f"stoker {stoker.__version__}\n"
