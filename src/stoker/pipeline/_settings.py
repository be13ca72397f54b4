"""The values that a pipeline's settings may take."""

import enum
from collections.abc import Mapping

from stoker._core import kinds

THREADS, _DEPTH = kinds.between(1, kinds.MOST_WORKERS), kinds.between(1, kinds.MOST_PREFETCHED)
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


def queue_sizes(depth: int | Mapping[str, int] | None) -> tuple[int, int]:
    """For the CPU, and for the GPU."""
    if not isinstance(depth, Mapping):
        size = _USUAL_DEPTH if depth is None else _DEPTH.checked("prefetch_queue_depth", depth)
        return size, size
    if set(depth) != {"cpu_size", "gpu_size"}:
        raise ValueError("as a dict, `prefetch_queue_depth` needs `cpu_size` and `gpu_size`")
    return queue_sizes(depth["cpu_size"])[0], depth["gpu_size"]
