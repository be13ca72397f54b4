"""The report's parts that measure, rehearsed on the mock of CUDA."""

import json

import pytest
from support import python


def test_a_rehearsal_gives_every_figure_and_says_that_it_is_none(tmp_path):
    pytest.importorskip("cupy"), pytest.importorskip("torchvision")
    script = "from stoker.cli import main; raise SystemExit(main())"
    done = python(script, "gpu-report", tmp_path, "--rehearse", "--part=versions", "--part=train")
    assert done.returncode == 0, done.stdout + (tmp_path / "log.txt").read_text()
    assert (tmp_path / "report.md").read_text().count("NOT A MEASUREMENT") == 2
    lines = list(map(json.loads, (tmp_path / "results.jsonl").read_text().splitlines()))

    def table(name):
        return [line["cells"] for line in lines if line.get("table") == name]

    assert table("Kernels")[-1]["ms a batch"] > 0
    assert [row["ratio"] > 0 for row in table("Medians")] == [True] * 6
    shares = {
        row["hw_decoder_load"]: row["decoded by the GPU"] for row in table("stoker, by round")
    }
    assert (shares[0], shares[1]) == ("0%", "100%")
