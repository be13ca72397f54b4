"""Runs cases of one target, and writes a line of JSON for each."""

import faulthandler
import importlib
import json
import logging
import os
import random
import re
import resource
import shutil
import signal
import sys
import time
import traceback
import warnings
from pathlib import Path

from fuzzing import TARGETS
from fuzzing.verdicts import Refused
from stoker._io.storage import remote
from stoker._jit import loading

_BUSY_SECONDS, _STALLED_SECONDS = 20, 900  # for one case: of CPU time, and of any
_MOST_MEMORY = 6 << 30  # of address space
# Within the usual limits, one case could take minutes.
_LIMITS = {"IMAGE_PIXELS": 1 << 21, "UNPACKED_BYTES": 1 << 26}


class _Clock:
    """CPU time, less that of compiling. A case that takes too much ends the process."""

    def __init__(self):
        self._compiling, self._load = 0.0, loading._link
        loading._link = self._paused
        faulthandler.enable()
        faulthandler.register(signal.SIGPROF, chain=True)

    def now(self):
        return time.process_time() - self._compiling

    def restart(self):
        signal.setitimer(signal.ITIMER_PROF, _BUSY_SECONDS)
        faulthandler.dump_traceback_later(_STALLED_SECONDS, exit=True)

    def _paused(self, kernel):
        signal.setitimer(signal.ITIMER_PROF, 0)
        start = time.process_time()
        try:
            return self._load(kernel)
        finally:
            self._compiling += time.process_time() - start
            self.restart()


def _offline(url, send):
    raise OSError(f"{url} is a name that damage has made, and is not followed")


def _finding(error):
    """Its kind, by which repeats are known, and its details."""
    details = "".join(traceback.format_exception(error, limit=-5))[-3000:]
    while error.__cause__ is not None:
        error = error.__cause__
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    words = re.sub(r"[^a-z ]+", "", str(error).rpartition("/")[2].lower()).split()[:4]
    return f"{type(error).__name__}{place}: {' '.join(words[: 2 if frames else 4])}", details


def run(target, name, folder, cases, seconds, clock):
    for case in cases:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        os.chdir(folder)
        start, outcome, finding = clock.now(), "accepted", None
        clock.restart()
        try:
            target(random.Random(f"{name} {case}"), folder)
        except Refused:
            outcome = "refused"
        except Exception as error:
            outcome, finding = "findings", _finding(error)
        took = clock.now() - start
        print(json.dumps([outcome, took, finding]), flush=True)
        if (seconds := seconds - took) <= 0:
            return


def main(name, root, first, end, seconds):
    folder = Path(root, "case")
    os.environ |= {f"STOKER_MAX_{key}": str(most) for key, most in _LIMITS.items()}
    os.environ["STOKER_INDEX_DIR"] = str(folder)
    remote._request = _offline
    warnings.simplefilter("ignore")
    logging.disable()
    try:
        target = getattr(importlib.import_module(f"fuzzing.{TARGETS[name]}"), name)
    except Exception:
        traceback.print_exc()
        sys.exit(2)
    resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    run(target, name, folder, range(int(first), int(end)), float(seconds), _Clock())


if __name__ == "__main__":
    main(*sys.argv[1:])
