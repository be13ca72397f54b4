"""Shows what Python does for a batch on the timeline of Nsight, or of any tool that reads NVTX."""

import importlib
import os
from functools import cache

from stoker._core.stopwatch import OBSERVERS, Account


@cache
def attach() -> None:
    # This is how a tool has NVTX load it. Without one, ranges would cost time and go nowhere.
    if not os.environ.get("NVTX_INJECTION64_PATH"):
        return
    try:
        nvtx = importlib.import_module("nvtx")
    except ImportError:
        return

    def observe(ended: Account | None, begun: Account | None, *_: int) -> None:
        if ended is not None:
            nvtx.pop_range("stoker")
        if begun is not None:
            nvtx.push_range(begun.name, domain="stoker")

    OBSERVERS.append(observe)
