"""Runs calls in a fresh process, on behalf of one that was forked.

obstore starts its threads once. A forked child has none of them, and would wait for them for ever.
It also shares the parent's poller, which would hand the parent events that point into the child's
memory. So a child must not use obstore at all if the parent, or the program in it, may have.
"""

import itertools
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any, TypeVar

from stoker._io.storage import threads
from stoker._io.storage.clients import SetupError
from stoker._util.forking import at_fork

T = TypeVar("T")

_COMMAND = "import sys; sys.path[:] = sys.argv[1:]; import {0}; {0}.serve()"
_FORKED_FLAG = 0x40  # Linux's PF_FORKNOEXEC


class _Helper:
    """The process that makes the calls. It ends when its input does, when this process ends."""

    def __init__(self) -> None:
        command = [sys.executable, "-c", _COMMAND.format(__name__), *map(str, sys.path)]
        # In a session of its own, since Ctrl-C is for the program to answer.
        self.process: Any = subprocess.Popen(
            command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self.has_ended = False
        self._waiting: dict[int, Future[Any]] = {}
        self._numbers, self._lock = itertools.count(), threading.Lock()
        threading.Thread(target=self._listen, name="stoker-relay", daemon=True).start()

    def submit(self, task: bytes) -> "Future[Any]":
        with self._lock:
            if self.has_ended:
                raise _ended()
            future = self._waiting[number := next(self._numbers)] = Future()
            _send(self.process.stdin, (number, task))
        return future

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                number, result, error = _receive(self.process.stdout)
                future = self._waiting.pop(number)
                future.set_result(result) if error is None else future.set_exception(error)
        with self._lock:
            self.has_ended = True
        for future in self._waiting.values():
            future.set_exception(_ended())
        self.process.wait()


def _ended() -> ConnectionError:
    return ConnectionError("the process that reads for this forked one has ended")


def _was_forked() -> bool:
    """Whether this process is a fork that has not run another program since."""
    with suppress(OSError, ValueError, IndexError), open("/proc/self/stat") as facts:
        if int(facts.read().rpartition(")")[2].split()[6]) & _FORKED_FLAG:
            return True
    is_child = multiprocessing.parent_process() is not None
    return is_child and multiprocessing.get_start_method(allow_none=True) != "spawn"


_helper: _Helper | None = None
_starting = threading.Lock()
is_needed = "obstore" in sys.modules and _was_forked()  # stoker may be imported after the fork


def call(task: Callable[[], T]) -> T:
    import cloudpickle

    global _helper
    with _starting:
        if _helper is None or _helper.has_ended:
            _helper = _Helper()
        helper = _helper
    try:
        pickled = cloudpickle.dumps(task)
    except Exception as error:
        raise SetupError(f"a forked process needs settings that can be pickled: {error}") from None
    threads.wait(future := helper.submit(pickled))
    return future.result()


def _after_fork() -> None:
    global _helper, _starting, is_needed
    is_needed = "obstore" in sys.modules
    if _helper is not None:
        _helper.process.stdin.close()
        _helper.process.stdout.close()
    _helper, _starting = None, threading.Lock()


at_fork(after_in_child=_after_fork)


def serve() -> None:
    replies, lock = os.fdopen(os.dup(1), "wb", 0), threading.Lock()
    os.dup2(2, 1)  # a credential provider may print

    def answer(number: int, task: bytes) -> None:
        reply: tuple[int, object, Exception | None]
        try:
            reply = number, pickle.loads(task)(), None
        except Exception as error:
            reply = number, None, error
        with lock:
            _send(replies, reply)

    with suppress(EOFError):
        while True:
            threading.Thread(target=answer, args=_receive(sys.stdin.buffer)).start()
    os._exit(0)


def _send(pipe: IO[bytes], message: object) -> None:
    data = pickle.dumps(message)
    rest = memoryview(len(data).to_bytes(8) + data)
    while rest:
        rest = rest[pipe.write(rest) :]


def _receive(pipe: IO[bytes]) -> Any:
    return pickle.loads(_read(pipe, int.from_bytes(_read(pipe, 8))))


def _read(pipe: IO[bytes], size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not (more := pipe.read(min(size - len(data), 1 << 16))):
            raise EOFError
        data += more
    return data
