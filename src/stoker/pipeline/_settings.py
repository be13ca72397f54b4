"""A pipeline's settings, checked and read back. Those that tune DALI's executors do nothing."""

import enum
from collections.abc import Mapping
from typing import Any

from stoker._core import kinds
from stoker._engine.cores import default_threads
from stoker.types import CPU_ONLY_DEVICE_ID

_THREADS, _DEPTH = kinds.between(1, kinds.MOST_WORKERS), kinds.between(1, kinds.MOST_PREFETCHED)
_USUAL_DEPTH = 2


class StreamPolicy(enum.Enum):
    """How DALI shares CUDA streams among operators. Has no effect."""

    UNSPECIFIED = 0
    SINGLE = 16
    PER_BACKEND = 32
    PER_OPERATOR = 48


class OperatorConcurrency(enum.Enum):
    """Which operators DALI may run at once. Has no effect."""

    UNSPECIFIED = 0
    NONE = 2
    BACKEND = 4
    FULL = 6


def _as_given(name: str) -> Any:
    return property(lambda self: self._settings[name], doc="As given. Has no effect.")


class Settings:
    _settings: dict[str, Any]

    concurrency = _as_given("concurrency")
    default_cuda_stream_priority = _as_given("default_cuda_stream_priority")
    exec_dynamic = _as_given("exec_dynamic")
    max_streams = _as_given("max_streams")
    set_affinity = _as_given("set_affinity")
    stream_policy = _as_given("stream_policy")

    def __init__(
        self,
        batch_size: int | None,
        num_threads: int | None,
        device_id: int | None,
        seed: int | None,
        depth: int | Mapping[str, int],
    ) -> None:
        self._max_batch_size = kinds.at_least(1).checked("batch_size", batch_size)
        is_chosen = num_threads not in (None, -1)
        self._num_threads = (
            _THREADS.checked("num_threads", num_threads) if is_chosen else default_threads()
        )
        has_device = device_id not in (None, CPU_ONLY_DEVICE_ID)
        self._device_id = kinds.at_least(-1).checked("device_id", device_id) if has_device else None
        seed = -1 if seed is None else kinds.INT.checked("seed", seed)
        self._seed = None if seed < 0 else seed
        self._prefetch_queue_depth, self._queue_sizes = depth, _queue_sizes(depth)

    @property
    def batch_size(self) -> int:
        return self._max_batch_size

    @property
    def max_batch_size(self) -> int:
        return self._max_batch_size

    @property
    def num_threads(self) -> int:
        return self._num_threads

    @property
    def device_id(self) -> int | None:
        return self._device_id

    @property
    def seed(self) -> int | None:
        return self._seed

    @property
    def prefetch_queue_depth(self) -> int | Mapping[str, int]:
        return self._prefetch_queue_depth

    @property
    def enable_memory_stats(self) -> bool:
        return self._settings["enable_memory_stats"]

    @property
    def exec_async(self) -> bool:
        return self._settings["exec_async"]

    @property
    def exec_pipelined(self) -> bool:
        return self._settings["exec_pipelined"]

    @property
    def exec_separated(self) -> bool:
        """Whether `prefetch_queue_depth` was given as a dict."""
        return isinstance(self._prefetch_queue_depth, Mapping)

    @property
    def cpu_queue_size(self) -> int:
        return self._queue_sizes[0]

    @property
    def gpu_queue_size(self) -> int:
        return self._queue_sizes[1]

    def enable_api_check(self, enable: bool) -> None:
        """Has no effect: `run`, `schedule_run` and the iterators can be mixed freely."""


def _queue_sizes(depth: int | Mapping[str, int] | None) -> tuple[int, int]:
    """For the CPU, and for the GPU."""
    if not isinstance(depth, Mapping):
        size = _USUAL_DEPTH if depth is None else _DEPTH.checked("prefetch_queue_depth", depth)
        return size, size
    if set(depth) != {"cpu_size", "gpu_size"}:
        raise ValueError("as a dict, `prefetch_queue_depth` needs `cpu_size` and `gpu_size`")
    return _queue_sizes(depth["cpu_size"])[0], depth["gpu_size"]
