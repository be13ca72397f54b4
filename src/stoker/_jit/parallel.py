"""Compiles several kernels at once, in this process and in helpers that it starts.

Numba compiles one function at a time in a process. Every process goes down the same list, the
longest first, and takes the kernels whose cache entries it can lock. So the ranks of a job share
the work too. The helpers only save time: this process compiles whatever they leave undone.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from stoker._jit import cache
from stoker._util.cores import default_threads

Recipe = tuple[str, Callable[[], bytes]]

_MOST_HELPERS = 7  # each takes 300 MB
_HELPER = """
import pickle, sys
sys.path[:], work = pickle.load(sys.stdin.buffer)
from stoker._jit.parallel import help_with
help_with(work)
"""


def compile_missing(recipes: Sequence[Recipe]) -> None:
    """Puts the code of the recipes, which must pickle, in the cache."""
    missing = [recipe for recipe in recipes if not cache.has(recipe[0])]
    if len(missing) < 2 or cache.cache_folder() is None:
        return
    count = min(default_threads() - 1, len(missing) - 1, _MOST_HELPERS)
    with _helpers(missing, count), _progress([name for name, _ in missing]) as update:
        for waits in False, True:
            for name, make in missing:
                cache.ensure(name, make, waits)
                update()


def help_with(work: bytes) -> None:
    """Runs in a helper."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for name, make in pickle.loads(work):
        cache.ensure(name, make, waits=False)


@contextmanager
def _helpers(recipes: Sequence[Recipe], count: int) -> Iterator[None]:
    # Where Python is embedded, `sys.executable` is some other program.
    is_python = os.path.basename(sys.executable or "").lower().startswith("python")
    message, started = pickle.dumps((sys.path, pickle.dumps(recipes))), []
    try:
        for _ in range(count * is_python):
            with suppress(OSError):
                command, none = [sys.executable, "-c", _HELPER], subprocess.DEVNULL
                helper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=none, stderr=none)
                started.append(helper)
                assert helper.stdin is not None
                with helper.stdin:
                    helper.stdin.write(message)
        yield
    finally:
        for helper in started:
            helper.kill()
            helper.wait()


@contextmanager
def _progress(names: Sequence[str]) -> Iterator[Callable[[], None]]:
    """Yields what updates a bar of the kernels that are done. Only a terminal gets one."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    cache.announce()
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("kernels", total=len(names))
        yield lambda: bar.update(task, completed=sum(map(cache.has, names)))
