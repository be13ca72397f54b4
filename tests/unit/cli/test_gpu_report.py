"""`stoker gpu-report` keeps what it has, whatever befalls a part. The parts here are stand-ins."""

import os
import textwrap
import zipfile
from pathlib import Path

import pytest

from stoker.cli import main
from stoker.cli._gpu_report import settings, tests
from stoker.cli._gpu_report.results import Results

STAND_INS = """
import os, sys, time, types

def versions(settings, results):
    with results.attempt("the first"):
        raise RuntimeError("it broke")
    import carried
    results.row("Found", {"what": "a|b", "found": carried.VALUE})

def train(settings, results):
    results.row("Before the crash", {"images/s": 12345.6})
    os._exit(7)

def resnet(settings, results):
    results.note("It has begun.")
    time.sleep(300)

def scaling(settings, results):
    results.note(f"It ran with {os.environ['MARK']}.")

for run in versions, train, resnet, scaling:
    sys.modules["stoker.cli._gpu_report." + run.__name__] = types.SimpleNamespace(run=run)
"""


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(STAND_INS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("MARK", "one")


def write_wheel(folder, value):
    folder.mkdir()
    with zipfile.ZipFile(folder / "carried-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("carried.py", f"VALUE = {value!r}")
        wheel.writestr(
            "carried-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: carried\nVersion: 1"
        )
        wheel.writestr("carried-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("carried-1.dist-info/RECORD", "")


@pytest.mark.skipif(os.name != "posix", reason="it signals a group of processes")
def test_a_failure_or_a_crash_stops_nothing_else(stand_ins, tmp_path, monkeypatch, capsys):
    write_wheel(tmp_path / "wheels", "the usual one")
    write_wheel(tmp_path / "wheels/spare", "the spare one")
    (tmp_path / "numba.py").write_text("raise ImportError('Numba needs an older NumPy')")
    command = ["gpu-report", str(tmp_path / "out"), "--part=scaling"]
    more = ["--part=train", "--part=versions", f"--wheels={tmp_path / 'wheels'}"]
    assert main([*command[:2], *more, command[2]]) == 1
    assert "had failures: train, versions;" in capsys.readouterr().err
    monkeypatch.setenv("MARK", "two")
    assert main(command) == 0
    report = (tmp_path / "out/report.md").read_text()
    for kept in "| 12,346 |", "status 7", "the first: RuntimeError: it broke", "ran with two":
        assert kept in report
    assert r"| a\|b | the spare one |" in report
    assert "ran with one" not in report and "NOT A MEASUREMENT" not in report
    assert 'raise RuntimeError("it broke")' in (tmp_path / "out/log.txt").read_text()


@pytest.mark.skipif(os.name != "posix", reason="it signals a group of processes")
def test_a_part_is_stopped_at_its_limit(stand_ins, tmp_path):
    assert main(["gpu-report", str(tmp_path), "--part=resnet", "--minutes=0.02"]) == 1
    assert "stopped after 0.02 minutes" in (tmp_path / "report.md").read_text()


def report_of_tests(tmp_path, monkeypatch, clone):
    monkeypatch.setattr(settings.Settings, "clone", clone)
    monkeypatch.setattr(tests.signal, "signal", lambda *_: None)
    monkeypatch.setattr(tests, "on_all_cores", list)
    results = Results(tmp_path, "tests")
    results.begin(False)
    tests.run(settings.Settings(tmp_path, tmp_path, None, False), results)
    return (tmp_path / "report.md").read_text()


def test_without_a_clone_it_says_so(tmp_path, monkeypatch):
    assert "Run this in a clone" in report_of_tests(tmp_path, monkeypatch, None)


def test_failed_broken_and_skipped_tests_are_listed(tmp_path, monkeypatch):
    files = {
        "conftest.py": """
            def pytest_addoption(parser):
                parser.addoption("--real-gpu", action="store_true")
        """,
        "races.py": "def test_a(): pass",
        "test_broken.py": "1 / 0",
        "test_some.py": """
            import pytest
            def test_good(): pass
            @pytest.mark.parametrize("word", ["two words"])
            def test_bad(word): assert not word
            def test_left(): pytest.skip("needs av")
        """,
    }
    Path(tmp_path, "tests").mkdir()
    for name, text in files.items():
        Path(tmp_path, "tests", name).write_text(textwrap.dedent(text))
    monkeypatch.setattr(tests, "_RACES", ["tests/races.py"])
    report = report_of_tests(tmp_path, monkeypatch, tmp_path)
    assert "| races against busy streams | 1 | 0 |\n| all others | 1 | 1 |" in report
    assert "| needs av | 1 |" in report
    assert "::test_bad[two words]`" in report and "collecting `tests/test_broken.py`" in report
