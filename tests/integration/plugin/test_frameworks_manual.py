"""The manual's examples run, with all the frameworks in one process."""

import frameworks  # noqa: F401, for its settings
import pytest
from support import class_folders, run_examples


def test_examples(tmp_path, monkeypatch):
    for module in "jax", "tensorflow", "paddle":
        pytest.importorskip(module)
    class_folders(tmp_path / "photos", 14)
    monkeypatch.chdir(tmp_path)
    run_examples("frameworks")
