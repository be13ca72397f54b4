"""The settings that choose and tune DALI's executors. They can be read back; most do nothing."""

import enum
from collections.abc import Mapping
from typing import Any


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
    _prefetch_queue_depth: int | Mapping[str, int]

    concurrency = _as_given("concurrency")
    default_cuda_stream_priority = _as_given("default_cuda_stream_priority")
    exec_dynamic = _as_given("exec_dynamic")
    max_streams = _as_given("max_streams")
    set_affinity = _as_given("set_affinity")
    stream_policy = _as_given("stream_policy")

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
        return self._queue_size("cpu_size")

    @property
    def gpu_queue_size(self) -> int:
        return self._queue_size("gpu_size")

    def _queue_size(self, key: str) -> int:
        depth = self._prefetch_queue_depth
        return depth[key] if isinstance(depth, Mapping) else depth or 2

    def enable_api_check(self, enable: bool) -> None:
        """Has no effect: `run`, `schedule_run` and the iterators can be mixed freely."""
