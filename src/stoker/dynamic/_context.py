"""When, and with what, the calls of each thread are evaluated."""

import enum
import threading
import weakref
from typing import Any, Protocol, Self

from stoker.dynamic import _devices
from stoker.dynamic._checkpoint import Checkpoint
from stoker.dynamic._devices import Device, Stream, current_gpu_id
from stoker.dynamic._threads import ThreadPool, default_pool


class EvalMode(enum.Enum):
    """A mode that says when kernels run, within `with mode:`. Calls validate and draw at once.

    `eager`, the default, and `deferred` let kernels wait until a result is needed. With `sync_cpu`
    the host's work is done when the call returns, and with `sync_full` the GPU's too.
    """

    deferred = 1
    eager = 2
    sync_cpu = 3
    sync_full = 4
    default = eager

    @staticmethod
    def current() -> "EvalMode":
        return THREAD.modes[-1]

    def __enter__(self) -> Self:
        THREAD.modes.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        THREAD.modes.pop()


class Deferred(Protocol):
    def evaluate_if_held(self) -> None: ...


class EvalContext:
    """The threads, GPU, stream and checkpoint of the calls that are made within `with context:`.

    `num_threads` gives it a pool of its own. What is not given follows the calling thread.
    """

    def __init__(
        self,
        *,
        num_threads: int | None = None,
        device_id: int | None = None,
        cuda_stream: Any = None,
        thread_pool: ThreadPool | None = None,
    ) -> None:
        self._stream = _devices.stream(stream=cuda_stream, device_id=device_id)
        if self._stream is not None:
            device_id = self._stream.device_id
        if thread_pool is not None:
            if num_threads is not None:
                raise ValueError("`num_threads` and `thread_pool` cannot be given together")
            if not isinstance(thread_pool, ThreadPool):
                raise TypeError(f"`thread_pool` must be a ThreadPool, got {thread_pool!r}")
            if device_id is None:
                device_id = thread_pool.device_id
            elif thread_pool.device_id not in (None, device_id):
                raise ValueError(f"the pool is for GPU {thread_pool.device_id}, not {device_id}")
        elif num_threads is not None:
            thread_pool = ThreadPool(num_threads, device_id=device_id)
        self._pool = thread_pool
        self._device = None if device_id is None else Device("gpu", device_id)
        self._checkpoint = Checkpoint()
        self._deferred: dict[weakref.ref[Deferred], None] = {}  # in order of creation

    @staticmethod
    def current() -> "EvalContext":
        return THREAD.contexts[-1]

    @staticmethod
    def default() -> "EvalContext":
        """The calling thread's context outside any `with`."""
        return THREAD.contexts[0]

    @property
    def thread_pool(self) -> ThreadPool:
        return self._pool or default_pool()

    @property
    def num_threads(self) -> int:
        return self.thread_pool.num_threads

    @property
    def device_id(self) -> int | None:
        return current_gpu_id() if self._device is None else self._device.device_id

    @property
    def cuda_stream(self) -> Stream | None:
        """The stream on which evaluated results may be used; None without a GPU."""
        return self._stream or _devices.ensure_stream(
            None if current_gpu_id() is None else self.device_id
        )

    @property
    def checkpoint(self) -> Checkpoint:
        return self._checkpoint

    def evaluate_all(self) -> None:
        """Evaluates every result of this context's calls that the program still holds."""
        for reference in list(self._deferred):
            if (deferred := reference()) is not None:
                deferred.evaluate_if_held()

    def cache_results(self, invocation: object, results: object) -> None:
        """Has no effect, as in DALI: a result lives in its tensor or batch."""

    def cached_results(self, invocation: object) -> None:
        """Is always None; see `cache_results`."""

    def _stream_in_use(self, device_id: int) -> int | None:
        is_own = self._stream is not None and self._stream.device_id == device_id
        stream = self._stream if is_own else _devices.stream_in_use(device_id)
        return None if stream is None else stream._handle

    def __enter__(self) -> Self:
        THREAD.contexts.append(self)
        if self._device is not None:
            self._device.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        if self._device is not None:
            self._device.__exit__()
        THREAD.contexts.pop()


class _Thread(threading.local):
    def __init__(self) -> None:
        self.modes = [EvalMode.default]
        self.contexts = [EvalContext()]


THREAD = _Thread()
