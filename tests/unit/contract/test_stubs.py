"""The type stubs serve a type checker. Installing the package generates them."""

import subprocess
import sys

import pytest
from support import ROOT

pytestmark = pytest.mark.thorough

PROGRAM = """
from stoker import dynamic, fn, ops, types

files, labels = fn.readers.file(file_root="photos", random_shuffle=True)
images = fn.resize(fn.decoders.image(files, device="mixed"), size=[9, 9], mode="stretch")
ops.CropMirrorNormalize(dtype=types.FLOAT16, mean=[1, 2, 3])(images, mirror=fn.random.coin_flip())
dynamic.flip(dynamic.tensor([[[1]]]), vertical=True, batch_size=2)

fn.resize(images, resize_sorter=3)  # wrong
fn.resize(images, size=3, mode="strech")  # wrong
ops.readers.File(shard_id="first")  # wrong
dynamic.random.unifrom()  # wrong
"""


def test_mistakes_are_found_and_nothing_else(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, tmp_path / "program.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    errors = [line for line in report.stdout.splitlines() if ": error:" in line]
    wrong = [number for number, line in enumerate(PROGRAM.splitlines(), 1) if "# wrong" in line]
    assert [int(line.split(":")[1]) for line in errors] == wrong, report.stdout
