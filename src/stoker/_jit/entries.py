"""A kernel's entry point on each device, made from its declaration.

On a GPU, one launch takes a whole ragged batch. Each row of blocks takes a sample, and its threads
stride through that sample's items, so a sample of any size fits any grid.
"""

from collections.abc import Callable

from stoker._core.kernel import Kernel
from stoker._jit.compiling import inline
from stoker._jit.dialect import record
from stoker._jit.records import DONE, LAUNCH

# Takes the address of a LAUNCH, the block's x and y, the grid's x and y, the thread's index in its
# block, and the block's size.
Thread = Callable[..., None]


def cpu_entry(kernel: Kernel) -> Callable[..., int]:
    """Returns the tuned version or, failing that, one that runs the reference on every item."""
    if kernel.cpu is not None:
        return kernel.function(kernel.cpu)
    assert kernel.reference is not None
    do_items = kernel.function(kernel.reference)

    def whole_sample(row: int, operands: int, workspace: int) -> int:
        do_items(row, operands, 0, 1)
        return DONE

    return whole_sample


def gpu_thread(kernel: Kernel) -> Thread:
    """Returns the function that each thread of a launch runs."""
    version = kernel.gpu or kernel.reference
    assert version is not None
    do_items = kernel.function(version)

    @inline
    def thread(
        address: int, block_x: int, block_y: int, grid_x: int, grid_y: int, index: int, size: int
    ) -> None:
        launch = record(address, LAUNCH)
        for sample in range(block_y, launch.samples, grid_y):
            row = launch.table + sample * launch.row_size
            operands = launch.operands + sample * launch.operands_size
            do_items(row, operands, block_x * size + index, grid_x * size)

    return thread
