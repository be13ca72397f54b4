"""The manual's examples run."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import class_folders, run_examples, within_levels

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["augmentation", "epochs"])
def test_examples(page, tmp_path, monkeypatch):
    class_folders(tmp_path / "photos", 14)
    monkeypatch.chdir(tmp_path)
    run_examples(page)


def test_the_gallery_shows_what_the_operators_do_today(tmp_path):
    runpy.run_path(str(ROOT / "tools" / "make_gallery.py"))["main"](tmp_path / "gallery.jpg")
    fresh, kept = (np.asarray(Image.open(at / "gallery.jpg")) for at in (tmp_path, ROOT / "docs"))
    within_levels(255, 1)(fresh, kept)
