"""Runs a kernel's GPU version on the CPU, with checks."""

from contextvars import copy_context
from functools import cache

from stoker._jit.compiling import object_code
from stoker._jit.loading import ReleasingGil
from stoker._jit.machine import link
from stoker._jit.records import DONE
from stoker._jit.sources import sources_of


class DeviceFault(RuntimeError):
    pass


@cache
def _grid_runner(kernel):
    from stoker._jit import cache as kernel_cache
    from stoker._jit.entries import gpu_thread
    from stoker._jit.machine import CHECKS_BOUNDS

    thread = gpu_thread(kernel)
    sources = sources_of(kernel, kernel.gpu or kernel.reference, "stoker._jit.entries")

    def run_grid(launch, grid, block):
        grid_x, grid_y = grid >> 32, grid & 0xFFFFFFFF
        for y in range(grid_y - 1, -1, -1):
            for x in range(grid_x - 1, -1, -1):
                for place in range(block):
                    thread(launch, x, y, grid_x, grid_y, place, block)
        return DONE

    def load():
        CHECKS_BOUNDS.set(True)
        return link(
            kernel_cache.stored(
                f"emulated_{kernel.name}-{sources.digest}", lambda: object_code(run_grid)
            )
        )

    return copy_context().run(load)


def runner(kernel):
    """Returns a function of a grid, a block's size, and a LAUNCH whose addresses are the host's."""
    code = _grid_runner(kernel)

    def run(grid, block, launch):
        if ReleasingGil(code.address)(launch, grid[0] << 32 | grid[1], block) != DONE:
            raise DeviceFault("a kernel went out of bounds")

    return run
