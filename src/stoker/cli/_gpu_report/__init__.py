"""Test and measure this machine's GPU, with no network, and write a report into a folder."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from stoker.cli._gpu_report.environment import environment_for
from stoker.cli._gpu_report.results import NO_MEASUREMENT, Results
from stoker.cli._gpu_report.settings import PARTS, Settings

_SECONDS_TO_END = 20  # that a part has to save what it knows, once it is out of time


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="gets report.md and its data")
    parser.add_argument(
        "--part", action="append", choices=list(PARTS), help="may be repeated (default: all)"
    )
    parser.add_argument(
        "--data", type=Path, metavar="FOLDER", help="JPEGs in class folders (default: generated)"
    )
    parser.add_argument(
        "--wheels", type=Path, metavar="FOLDER", help="wheels to use for this run alone"
    )
    parser.add_argument("--minutes", type=float, default=9, help="for each part (default: 9)")
    parser.add_argument(
        "--rehearse",
        action="store_true",
        help="check this command without a GPU: on a clone's mock of CUDA, with tiny sizes",
    )


def run(arguments: argparse.Namespace) -> None:
    folder, failed = arguments.folder.absolute(), []
    for given in filter(None, (arguments.data, arguments.wheels)):
        if not given.is_dir():
            raise ValueError(f"{given} is not a folder")
    with tempfile.TemporaryDirectory(prefix="stoker-") as scratch:
        data = arguments.data and arguments.data.absolute()
        settings = Settings(folder, Path(scratch), data, arguments.rehearse)
        if settings.is_rehearsal and settings.clone is None:
            raise ValueError("`--rehearse` needs the tests; run it in a clone of stoker")
        environment = environment_for(settings, arguments.wheels)
        folder.mkdir(parents=True, exist_ok=True)
        for part in dict.fromkeys(arguments.part or PARTS):
            results, began = Results(folder, part), time.monotonic()
            print(f"== {part}", flush=True)
            results.begin(settings.is_rehearsal)
            if problem := _run_part(part, settings, environment, 60 * arguments.minutes):
                results.fail(problem)
            results.end(time.monotonic() - began)
            failed += [part] * results.has_failed()
    print(f"The report is {folder / 'report.md'}", *[NO_MEASUREMENT] * arguments.rehearse, sep="\n")
    if failed:
        raise ValueError(f"these parts had failures: {', '.join(failed)}; see {folder / 'log.txt'}")


def _run_part(
    part: str, settings: Settings, environment: dict[str, str], seconds: float
) -> str | None:
    """Runs a part in its own process, so that it may crash. Returns what went wrong with that."""
    command = [sys.executable, "-X", "faulthandler", "-m", __name__, part, settings.as_text()]
    with open(settings.folder / "log.txt", "a") as log:
        print(f"\n== {part}", file=log, flush=True)
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stderr=log, env=environment, process_group=0
        )
    try:
        status = process.wait(seconds)
        return f"its process ended with status {status}" if status else None
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_END)
        return f"it was stopped after {seconds / 60:g} minutes"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
