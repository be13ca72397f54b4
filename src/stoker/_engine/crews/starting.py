"""Starts worker processes.

`multiprocessing.Process` is not used: a daemon may not start one, and a forked child that exits
would end its parent's.
"""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, Protocol

from stoker._engine.crews import worker
from stoker._engine.crews.pickling import pickled
from stoker._engine.crews.slots import nameless_file
from stoker._engine.crews.work import POLL_SECONDS, CrewError, CrewSettings, Work
from stoker._formats import storage
from stoker._kernels import library

_BOOTSTRAP = """\
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = {path!r}
from stoker._engine.crews.worker import run_spawned
run_spawned(*{arguments!r})
"""


class Process(Protocol):
    pid: int

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...

    def kill(self) -> None: ...


def _idle_compiler() -> AbstractContextManager[object]:
    """If another thread had Numba's lock, the child would find it taken for good."""
    while library.is_loading():
        time.sleep(POLL_SECONDS / 10)
    module = sys.modules.get("numba.core.compiler_lock")
    return getattr(module, "global_compiler_lock", None) or nullcontext()


class _Forked:
    def __init__(self, work: Work, wiring: worker.Wiring) -> None:
        self._status: int | None = None
        worker.flush_output()
        with _idle_compiler():
            self.pid = os.fork()
        if self.pid == 0:
            worker.run_forked(work, wiring)

    def poll(self, flags: int = os.WNOHANG) -> int | None:
        if self._status is None:
            try:
                pid, status = os.waitpid(self.pid, flags)
                self._status = os.waitstatus_to_exitcode(status) if pid else None
            except ChildProcessError:  # the program reaps its children itself
                self._status = self._status or 0
        return self._status

    def wait(self) -> int:
        return self.poll(0) or 0

    def kill(self) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


@contextmanager
def starter(work: Work, settings: CrewSettings) -> Iterator[Callable[[worker.Wiring], Process]]:
    if settings.start_method == "fork":
        yield partial(_Forked, work)
        return
    if worker.is_importing_main:
        raise CrewError(
            "a spawned worker imports the main script, which then starts workers of its own; put "
            "the script's work under `if __name__ == '__main__':`"
        )
    function = pickled(work.function, settings.pickler)
    with open(nameless_file(), "w+b") as payload:
        settings_of_stores = pickle.dumps(storage.SettingsCarrier())
        parts = _preparation(), settings_of_stores, work._replace(function=list), function
        pickle.dump(parts, payload)
        payload.flush()
        yield partial(_spawn, payload.fileno())


def _spawn(payload: int, wiring: worker.Wiring) -> Process:
    script = _BOOTSTRAP.format(path=list(map(str, sys.path)), arguments=(payload, *wiring))
    descriptors = payload, wiring.tasks, wiring.replies, *wiring.slots
    command = [sys.executable, "-c", script]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=descriptors)


def _preparation() -> dict[str, Any]:
    """For `multiprocessing.spawn.prepare`, which imports the main script as its own workers do."""
    facts = {"sys_argv": sys.argv, "authkey": bytes(multiprocessing.current_process().authkey)}
    main = sys.modules["__main__"]
    if name := getattr(getattr(main, "__spec__", None), "name", None):
        return facts | {"init_main_from_name": name}
    path = getattr(main, "__file__", None) or ""
    return facts | ({"init_main_from_path": os.path.abspath(path)} if os.path.isfile(path) else {})
