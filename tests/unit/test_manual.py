"""The manual's examples run."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cases.audio import sound_file, voice
from PIL import Image
from support import class_folders, run_examples, within_levels

ROOT = Path(__file__).parents[2]


def speech(folder):
    folder.mkdir()
    for number in range(5):
        (folder / f"{number}.flac").write_bytes(
            sound_file(voice(8000 + 900 * number), format="FLAC")
        )
    entries = [{"audio_filepath": f"{n}.flac", "text": f"number {n}"} for n in range(5)]
    (folder / "train.json").write_text("\n".join(map(json.dumps, entries)))
    return folder / "train.json"


@pytest.mark.parametrize("page", ["audio", "augmentation", "data-sets", "epochs"])
def test_examples(page, tmp_path, monkeypatch):
    class_folders(tmp_path / "photos", 14)
    speech(tmp_path / "speech")
    monkeypatch.chdir(tmp_path)
    run_examples(page)


def test_the_speech_example(tmp_path):
    command = [sys.executable, ROOT / "examples" / "speech_features.py", speech(tmp_path / "in")]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert re.fullmatch(r"\(5, 80, \d+\), \d+ real frames; the first says 'number \d'\n", printed)


def test_the_gallery_shows_what_the_operators_do_today(tmp_path):
    runpy.run_path(str(ROOT / "tools" / "make_gallery.py"))["main"](tmp_path / "gallery.jpg")
    fresh, kept = (np.asarray(Image.open(at / "gallery.jpg")) for at in (tmp_path, ROOT / "docs"))
    within_levels(255, 1)(fresh, kept)
