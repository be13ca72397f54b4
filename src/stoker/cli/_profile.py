"""Runs a program, and reports where its pipelines spent their time."""

import argparse
import os
import runpy
import sys
import traceback
from contextlib import nullcontext
from pathlib import Path

from stoker._alias import replace_dali
from stoker._engine.profile import meter, stats, timeline
from stoker._util.forking import unless_forked

_MOST_REPORTS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "stoker profile [--trace FILE] [-m] SCRIPT [ARGUMENT ...]"
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write a timeline for Perfetto")
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module")
    parser.add_argument("program", nargs=argparse.PARSER, help="and its own arguments")


def run(arguments: argparse.Namespace) -> None:
    if not arguments.is_module:
        os.stat(arguments.program[0])
    trace, rank = arguments.trace, os.environ.get("RANK")
    if trace is not None and rank is not None:
        trace = trace.with_stem(f"{trace.stem}-{rank}")
    replace_dali()
    meters = list[meter.Meter]()
    report = unless_forked(lambda: print(f"\n{_report(meters)}", file=sys.stderr))
    meter.collected = meters
    with nullcontext() if trace is None else timeline.trace(trace):
        try:
            _run_program(arguments.program, arguments.is_module)
        except Exception:
            traceback.print_exc()  # the program's own, which must not be cut down to a line
            sys.exit(1)
        finally:
            meter.collected = None
            report()


def _run_program(program: list[str], is_module: bool) -> None:
    sys.argv = program
    sys.path.insert(0, os.getcwd() if is_module else str(Path(program[0]).resolve().parent))
    if is_module:
        runpy.run_module(program[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(program[0], run_name="__main__")


def _report(meters: list[meter.Meter]) -> str:
    readings = [it for it in map(stats.read, meters) if it.operators or it.first_batch is not None]
    readings.sort(key=lambda reading: -reading.waited)
    reports = list(map(str, readings[:_MOST_REPORTS]))
    if left_out := len(readings[_MOST_REPORTS:]):
        reports.append(f"{left_out} more pipelines were waited for less.")
    return "\n\n\n".join(reports) or "stoker: this process ran no pipeline and no operator"
