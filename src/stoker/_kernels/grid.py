"""How a family's plain definition is spread over a GPU's grid of threads.

One launch takes a whole ragged batch. Each row of blocks takes a sample, and its threads stride
through that sample's items, so a sample of any size fits any grid.
"""

import importlib
from collections.abc import Callable

from stoker._kernels.compiling import inline
from stoker._kernels.library import GPU_DEFINITIONS
from stoker._kernels.native import record
from stoker._kernels.tables import LAUNCH

# Takes the address of a LAUNCH, the block's x and y, the grid's x and y, the thread's place in its
# block, and the block's size.
Thread = Callable[..., None]


def thread_of(name: str) -> Thread:
    """What each thread of the named kernel does."""
    module, _, function = GPU_DEFINITIONS[name].rpartition(".")
    do_items = getattr(importlib.import_module(f"stoker._kernels.{module}"), function)

    @inline
    def thread(
        address: int, block_x: int, block_y: int, grid_x: int, grid_y: int, place: int, size: int
    ) -> None:
        launch = record(address, LAUNCH)
        for sample in range(block_y, launch.samples, grid_y):
            row = launch.table + sample * launch.row_size
            operands = launch.operands + sample * launch.operands_size
            do_items(row, operands, block_x * size + place, grid_x * size)

    return thread
