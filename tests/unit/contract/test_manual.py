"""Every example in the manual runs, here or in the test that has what its page needs."""

import json
import re
import runpy
import shlex
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from cases.audio import sound_file, voice
from PIL import Image
from support import ROOT, class_folders, run_examples, samples, within_levels

import stoker
from stoker._core.operator import REGISTRY, Operator
from stoker.cli import _main, main

PAGES = {
    path.relative_to(ROOT / "docs").with_suffix("").as_posix(): path.read_text("utf-8")
    for path in sorted(ROOT.glob("docs/**/*.md"))
} | {"../README": (ROOT / "README.md").read_text("utf-8")}
RUN_BY_NAME = {
    page
    for path in ROOT.glob("tests/**/test_*.py")
    for page in re.findall(r'(?m)^[^#\n]*\brun_examples\(\s*"([^"]+)"', path.read_text("utf-8"))
}


def blocks(page, language):
    fenced = re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```$", PAGES[page])
    return [text for found, text in fenced if found == language]


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def speech(folder):
    folder.mkdir()
    for number in range(5):
        (folder / f"{number}.flac").write_bytes(
            sound_file(voice(8000 + 900 * number), format="FLAC")
        )
    entries = [{"audio_filepath": f"{n}.flac", "text": f"number {n}"} for n in range(5)]
    (folder / "train.json").write_text("\n".join(map(json.dumps, entries)))
    return folder / "train.json"


@pytest.fixture
def photos(tmp_path, monkeypatch):
    class_folders(tmp_path / "photos", 14)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python") and p not in RUN_BY_NAME])
def test_examples_that_no_other_test_runs(page, photos, tmp_path):
    speech(tmp_path / "speech")
    run_examples(page)


def test_no_block_of_python_escapes():
    for page, text in PAGES.items():
        assert set(re.findall(r"```(\w+)", text)) <= {"python", "sh", "toml", "dockerfile"}, page
        assert text.count("```python") == text.count("\n```python\n"), page
        assert not re.search(r"(?m)^(from \S+ )?import ", "".join(blocks(page, ""))), page


def test_commands_exist_and_take_those_arguments():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    targets = " ".join(re.findall(r"(?m)^\.PHONY:(.*)", (ROOT / "Makefile").read_text("utf-8")))
    for page, text in PAGES.items():
        for program, *arguments in commands(page):
            if program == "stoker":
                _main._parser().parse_args(arguments)
        for listed in re.findall(r'"(?:\.|stoker)\[([\w,]+)\]', text):
            assert {*listed.split(",")} <= extras["optional-dependencies"].keys(), page
        assert {*re.findall(r"(?m)(?:^|`)make ([a-z][\w-]*)", text)} <= {*targets.split()}, page


def test_the_tests_that_are_cited_exist():
    cited = set(re.findall(r"`(\w+)::(\w+)`", PAGES["reliability"])) - {("file", "name")}
    assert cited
    for file, name in cited:
        assert f"def test_{name}(" in next(ROOT.glob(f"tests/unit/**/test_{file}.py")).read_text(
            "utf-8"
        )


def test_getting_started_from_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples("getting-started")
    for program, *arguments in commands("getting-started"):
        quick = ["--batches=1", "--batch-size=2"] * (arguments == ["demo"])
        assert program == "pip" or main([*arguments, *quick]) == 0


def test_the_gpus_example(photos, gpu):
    assert isinstance(run_examples("gpu")["images"], stoker.tensors.TensorListGPU)


def test_the_operator_to_add_is_as_the_real_one(monkeypatch):
    real, image = REGISTRY["flip"], np.arange(12, dtype=np.uint8).reshape(2, 2, 3)
    monkeypatch.delitem(REGISTRY, "flip")
    written = run_examples("architecture")["Flip"]
    assert issubclass(written, Operator) and written is not real
    flip = stoker.fn._functions.function_of(written, "stoker.fn", "flip")
    define = stoker.pipeline_def(lambda: flip(stoker.types.Constant(image, layout="HWC")))
    np.testing.assert_array_equal(samples(define(batch_size=1).run()[0]), [image[:, ::-1]])


def test_the_speech_example(tmp_path):
    command = [sys.executable, ROOT / "examples" / "speech_features.py", speech(tmp_path / "in")]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert re.fullmatch(r"\(5, 80, \d+\), \d+ real frames; the first says 'number \d'\n", printed)


def test_the_gallery_shows_what_the_operators_do_today(tmp_path):
    runpy.run_path(str(ROOT / "tools" / "make_gallery.py"))["main"](tmp_path / "gallery.jpg")
    fresh, kept = (np.asarray(Image.open(at / "gallery.jpg")) for at in (tmp_path, ROOT / "docs"))
    within_levels(255, 1)(fresh, kept)
