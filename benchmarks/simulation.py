"""Stand-ins for kernels, which sleep for the real ones' time, so that few cores can act as many.

The planner, the queue, the worker loop and its threads are real. Memory bandwidth, caches and the
file system, which a large host would share among its cores, are left out.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from numba import types
from PIL import Image

from stoker._compute.files.plan import READ_FILE
from stoker._core.arrays import address_of
from stoker._core.kernel import Kernel, fill, record_type
from stoker._engine import job
from stoker._features.images.kernels import HEADER, JPEG
from stoker._jit.compiling import inline, object_code
from stoker._jit.dialect import address_of as address_in_kernel
from stoker._jit.dialect import part, record, stack_bytes, view
from stoker._jit.machine import link
from stoker._jit.records import DONE, SCRATCH
from stoker._jit.system import copy_bytes, fill_bytes, operand, operand_bytes, reserve
from stoker._jit.worker_loop import _now

_sleep = types.ExternalFunction("nanosleep", types.intc(types.int64, types.int64))
_SHORTEST_SLEEP, _MOST_CREDIT = 300_000, 2_000_000  # nanoseconds
_FIRST_STAGE = "read_file", "read_image_header"
_FILE = record_type(header=HEADER, size=np.int64)
_HEADER_SIZE, _FILE_SIZE = HEADER.itemsize, _FILE.itemsize


def kernel_seconds(pipeline: Any, batches: int) -> tuple[dict[str, float], float]:
    """Returns each kernel's mean time for a call, and the time of all of them for a sample."""
    calls, seconds = defaultdict(int), defaultdict(float)
    for sign in -1, 1:
        for _ in range(batches * (sign > 0)):
            pipeline.run()
        for kernel in pipeline.stats().kernels:
            calls[kernel.kernel] += sign * kernel.samples
            seconds[kernel.kernel] += sign * kernel.seconds
    means = {name: seconds[name] / count for name, count in calls.items() if count}
    # Reading runs a varying way ahead, but each sample is read once in the end.
    first = sum(means[name] - seconds[name] / calls["decode_jpeg"] for name in _FIRST_STAGE)
    return means, sum(seconds.values()) / calls["decode_jpeg"] + first


@inline
def _take(workspace: int, nanoseconds: int) -> None:
    """Sleeps off a worker's debt of time. Sleeping too long is paid back, and idling is not."""
    is_new = record(workspace, SCRATCH).capacity == 0
    clock, now = view(reserve(workspace, 16), np.int64), _now()
    debt = nanoseconds + (0 if is_new else clock[0])
    if debt > _SHORTEST_SLEEP:
        duration = view(stack_bytes(16), np.int64)
        duration[0], duration[1] = debt // 1_000_000_000, debt % 1_000_000_000
        _sleep(address_in_kernel(duration), 0)
    clock[0] = max(debt - (_now() - now), -_MOST_CREDIT)


def _stand_in(name: str, nanoseconds: int, files: int, count: int) -> Callable[..., int]:
    """A file is only its header, but has its real size, by which the engine judges its memory."""

    def read_file(row: int, operands: int, workspace: int) -> int:
        target, own = operand(operands, 0), record(row, READ_FILE)
        target.address = files + (own.name * 40503 >> 8) % count * _FILE_SIZE
        target.size = own.size = record(target.address, _FILE).size
        _take(workspace, nanoseconds)
        return DONE

    def read_image_header(row: int, operands: int, workspace: int) -> int:
        copy_bytes(operand_bytes(operands, 0), operand_bytes(operands, 1), _HEADER_SIZE)
        _take(workspace, nanoseconds)
        return DONE

    def other(row: int, operands: int, workspace: int) -> int:
        target = operand_bytes(operands, 0)
        fill_bytes(part(target, 0, target.size * (target.size <= 64)), 0)  # a plan may read these
        _take(workspace, nanoseconds)
        return DONE

    return {"read_file": read_file, "read_image_header": read_image_header}.get(name, other)


@contextmanager
def sleeping_kernels(seconds: dict[str, float], root: Path) -> Iterator[None]:
    """Within this, jobs on the JPEG files in `root` run stand-ins."""
    paths = sorted(root.glob("*/*"))[:512]
    files = np.zeros(len(paths), _FILE)
    widths, heights = np.transpose([Image.open(path).size for path in paths])
    fill(files["header"], height=heights, width=widths, channels=3, orientation=1, codec=JPEG)
    files["size"] = [path.stat().st_size for path in paths]

    @cache
    def load(kernel: Kernel) -> Any:
        nanoseconds = round(1e9 * seconds.get(kernel.name, 0))
        return link(object_code(_stand_in(kernel.name, nanoseconds, address_of(files), len(files))))

    with patch.object(job, "load", load):
        yield
