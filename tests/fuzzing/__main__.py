"""Runs each target in a process of its own, and starts another after a crash or a hang."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter

from fuzzing import TARGETS

_CHECKED = {"STOKER_CHECK_BOUNDS": "1", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}


def fuzz(target, first, cases, seconds):
    """Prints each kind of finding once, and returns their number."""
    outcomes, findings, spent, case = Counter(), Counter(), 0.0, first
    while spent < seconds and case < first + cases:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as errors:
            limits = map(str, (case, first + cases, seconds - spent))
            command = [sys.executable, "-m", "fuzzing.worker", target, folder, *limits]
            options = {"env": os.environ | _CHECKED, "stdout": subprocess.PIPE, "stderr": errors}
            begun = case
            with subprocess.Popen(command, **options) as worker:
                for outcome, took, finding in map(json.loads, worker.stdout):
                    outcomes[outcome] += 1
                    if finding:
                        _note(findings, target, case, *finding)
                    case, spent = case + 1, spent + took
            if worker.returncode != 0:
                errors.seek(0)
                if worker.returncode == 2 and case == begun:
                    sys.exit(errors.read())
                kind = "crash" if worker.returncode not in (1, -signal.SIGPROF) else "hang"
                outcomes[kind] += 1
                _note(findings, target, case, f"{kind} {case}", errors.read()[-3000:])
                case += 1
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())
    print(f"{target}: {case - first:,} cases in {spent:.0f} s of CPU time: {counts}", flush=True)
    return len(findings)


def _note(findings, target, case, kind, details):
    findings[kind] += 1
    if findings[kind] == 1:
        print(f"--- {target} --first {case} --cases 1: {kind}\n{details}", flush=True)


def main():
    parser = argparse.ArgumentParser("fuzzing", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"by default, all of {', '.join(TARGETS)}")
    parser.add_argument("--minutes", type=float, default=10, help="of CPU time, for each target")
    parser.add_argument("--first", type=int, default=0, help="the first case; each is its own seed")
    parser.add_argument("--cases", type=int, default=1 << 60, help="stop after this many")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)!r}")
    limits = options.first, options.cases, 60 * options.minutes
    sys.exit(sum(fuzz(target, *limits) for target in options.targets or TARGETS) > 0)


main()
