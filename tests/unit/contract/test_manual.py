"""Every example in the manual runs, here or in the test that has what its page needs."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import textwrap
import tomllib

import numpy as np
import pytest
from cases.audio import sound_file, voice
from PIL import Image
from support import ROOT, class_folders, python, run_examples, within_levels

import stoker
from stoker.cli import _main, main

PAGES = {
    path.relative_to(ROOT / "docs").with_suffix("").as_posix(): path.read_text("utf-8")
    for path in sorted(ROOT.glob("docs/**/*.md"))
} | {f"../{name}": (ROOT / f"{name}.md").read_text("utf-8") for name in ("README", "CONTRIBUTING")}
RUN_BY_NAME = {
    page
    for path in ROOT.glob("tests/*/**/*.py")
    for page in re.findall(
        r'(?m)^[^#\n]*\b(?:run_examples\(|blocks\()\s*"([^"]+)"', path.read_text("utf-8")
    )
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
        assert set(re.findall(r"```(\w+)", text)) <= {
            "python",
            "sh",
            "toml",
            "dockerfile",
            "diff",
        }, page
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


@pytest.mark.thorough
def test_what_the_architecture_says_to_add_works_where_it_says(tmp_path):
    """It adds files, and changes none. Also, its `flip` must be as the real one."""
    flip, plan, reference, reader = blocks("architecture", "python")
    package = tmp_path / "stoker"
    shutil.copytree(ROOT / "src/stoker", package, ignore=shutil.ignore_patterns("__pycache__"))
    threshold = flip.split("class")[0] + textwrap.dedent("""
        from stoker._compute.threshold.plan import thresholded

        class Threshold(Operator, name="threshold"):
            inputs, level = (Input("input", ""),), per_sample(argtypes.INT, 0, "")

            def plan(self, images):
                return thresholded(images, self.level)
    """)
    for name, text in {
        "_compute/threshold/__init__.py": "",
        "_compute/threshold/plan.py": plan,
        "_compute/threshold/reference.py": reference,
        "_operators/colour/threshold.py": threshold,
        "_operators/geometry/mirror.py": flip.replace('"flip"', '"mirror"'),
        "_features/tables/lines.py": reader,
    }.items():
        (package / name).parent.mkdir(exist_ok=True)
        (package / name).write_text(text)
    (tmp_path / "lines.txt").write_text("azb\nz\n")
    script = """
        import sys, stoker
        from stoker import fn

        @stoker.pipeline_def(batch_size=2)
        def graph():
            lines = fn.reshape(fn.readers.lines(path=sys.argv[1]), shape=[1, -1, 1], layout="HWC")
            return fn.threshold(lines, level=ord("m")), fn.mirror(lines), fn.flip(lines)

        print([[sample.tobytes() for sample in map(output.at, (0, 1))] for output in graph().run()])
    """
    done = python(script, tmp_path / "lines.txt", PYTHONPATH=str(tmp_path))
    expected = [[b"\0\xff\0", b"\xff"], [b"bza", b"z"], [b"bza", b"z"]]
    assert done.stdout == f"{expected}\n", done.stderr


def test_the_speech_example(tmp_path):
    command = [sys.executable, ROOT / "examples" / "speech_features.py", speech(tmp_path / "in")]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert re.fullmatch(r"\(5, 80, \d+\), \d+ real frames; the first says 'number \d'\n", printed)


def test_the_gallery_shows_what_the_operators_do_today(tmp_path):
    runpy.run_path(str(ROOT / "tools" / "make_gallery.py"))["main"](tmp_path / "gallery.jpg")
    fresh, kept = (np.asarray(Image.open(at / "gallery.jpg")) for at in (tmp_path, ROOT / "docs"))
    within_levels(4, 0.01)(fresh, kept)
