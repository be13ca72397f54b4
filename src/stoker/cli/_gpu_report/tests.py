"""Runs a clone's tests on the GPU: the races against busy streams, and then all the others."""

import importlib.util
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence

from stoker._util.cores import usable_cores
from stoker.cli._gpu_report.results import Results
from stoker.cli._gpu_report.settings import Settings

_RACES = "tests/unit/device/test_gpu_streams.py", "tests/integration/plugin/test_pytorch_on_gpu.py"
_MOST_PROCESSES = 12  # each has a context on the GPU
_OUTCOME = re.compile(r"(?:(\S+::.*?) )?\b(PASSED|FAILED|ERROR|SKIPPED)\b(?: (\S+::.*))?")
_SKIPPED = re.compile(r"SKIPPED \[(\d+)\] \S+: (.*)")
_LACKING = re.compile(r"the cases for \w+ need \w+")
_BROKEN = re.compile(r"_+ ERROR collecting (\S+)")
_MOST_LISTED = 40


def run(settings: Settings, results: Results) -> None:
    if not can_test(settings, results):
        return
    suite = Suite(settings, results)
    suite.run(
        "races against busy streams", _RACES
    )  # alone, so that the streams are as busy as meant
    others = ["tests", *(f"--ignore={path}" for path in _RACES)]
    if settings.is_rehearsal:
        results.note("All tests are collected, but only a few are run, since the mock is slow.")
        others += ["-k", "test_gpu_pipelines and (training_equals or out_of_memory)"]
    suite.run("all others", [*others, *on_all_cores()])


def can_test(settings: Settings, results: Results) -> bool:
    if settings.clone is None:
        results.note("Not run: the tests are not installed. Run this in a clone of stoker.")
    elif missing := [it for it in ("pytest", "hypothesis") if not importlib.util.find_spec(it)]:
        results.fail(f"the tests need {' and '.join(missing)}")
    else:
        return True
    return False


def on_all_cores() -> list[str]:
    if not importlib.util.find_spec("xdist"):
        return []
    return ["-p", "xdist.plugin", f"-n{min(usable_cores(), _MOST_PROCESSES)}", "--dist=worksteal"]


class Suite:
    """Runs pytest. When the part is out of time, pytest is left to print what it has found."""

    def __init__(self, settings: Settings, results: Results) -> None:
        self._settings, self._results, self._is_late = settings, results, False
        signal.signal(signal.SIGINT, lambda *_: setattr(self, "_is_late", True))

    def run(self, title: str, arguments: Sequence[str], prefix: Sequence[str] = ()) -> None:
        if self._is_late:
            return
        options = ["--real-gpu", "-v", "-rs", "--tb=short", "-p", "no:cacheprovider"]
        options += ["--continue-on-collection-errors", "--color=no"]
        options += ["--mock-cuda=compiling"] * self._settings.is_rehearsal
        process = subprocess.Popen(
            [*prefix, sys.executable, "-m", "pytest", *options, *arguments],
            cwd=self._settings.clone,
            env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},  # the machine's may be any
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        counts, skips, summary = Counter[str](), Counter[str](), ""
        for line in process.stdout or ():
            sys.stderr.write(line)
            if skipped := _SKIPPED.match(line):
                skips[skipped[2]] += int(skipped[1])
            elif lacking := _LACKING.search(line):
                skips[lacking[0]] = 1
            elif broken := _BROKEN.match(line):
                self._results.fail(f"collecting `{broken[1]}`")
            elif " SUMMARY: " in line:  # compute-sanitizer's
                summary = line.strip("= \n")
            elif (outcome := _OUTCOME.search(line)) and (test := outcome[1] or outcome[3]):
                counts[outcome[2]] += 1
                has_failed = outcome[2] in ("FAILED", "ERROR")
                if has_failed and counts["FAILED"] + counts["ERROR"] <= _MOST_LISTED:
                    self._results.fail(f"`{test.strip()}`")
        failed = counts["FAILED"] + counts["ERROR"]
        cells = {"tests": title, "passed": counts["PASSED"], "failed": failed}
        self._results.row("Runs", cells | ({"sanitizer": summary} if prefix else {}))
        for reason, count in skips.most_common():
            self._results.row(
                "Skipped tests and files", {"in": title, "why": reason, "count": count}
            )
        if status := process.wait():
            self._results.fail(f"{title}: the run ended with status {status}")
        elif not counts["PASSED"]:
            self._results.fail(f"{title}: no test ran")
