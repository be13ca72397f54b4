"""Runs some of a clone's tests under NVIDIA's compute-sanitizer."""

import shutil

from stoker.cli._gpu_report.results import Results
from stoker.cli._gpu_report.settings import Settings
from stoker.cli._gpu_report.tests import Suite, can_test, on_all_cores

_PIPELINES = "tests/unit/device/test_gpu_pipelines.py"


def run(settings: Settings, results: Results) -> None:
    if not can_test(settings, results):
        return
    suite, program = Suite(settings, results), shutil.which("compute-sanitizer")
    if settings.is_rehearsal:
        results.note("compute-sanitizer needs a GPU, so one of its tests runs without it.")
        return suite.run("without the sanitizer", [_PIPELINES, "-k", "cross_in_both"])
    if program is None:
        return results.note("Not run: compute-sanitizer is not on the PATH.")

    def under(tool: str) -> list[str]:
        # Tests provoke errors of the API on purpose, and check those themselves.
        options = "--error-exitcode=9", "--target-processes=all", "--report-api-errors=no"
        return [program, f"--tool={tool}", *options]

    training = [_PIPELINES, "-k", "training or cross_in_both"]
    for tool in "memcheck", "racecheck", "synccheck":
        suite.run(f"{tool}, training", training, under(tool))
    operators = ["tests/unit", "-k", "devices_agree", *on_all_cores()]
    for tool in "memcheck", "racecheck":
        suite.run(f"{tool}, every operator", operators, under(tool))
