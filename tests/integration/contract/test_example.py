import re
import runpy
import sys

import pytest
from support import ROOT

EXAMPLE = ROOT / "examples" / "train_classifier.py"


def test_the_classifier_learns(monkeypatch, capsys):
    pytest.importorskip("torch")
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name, "--epochs", "4"])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    losses = [float(loss) for loss in re.findall(r"loss (\S+),", capsys.readouterr().out)]
    assert len(losses) == 4
    assert losses[-1] < losses[0] / 2
