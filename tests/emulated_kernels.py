"""Runs a kernel's GPU version on the CPU, with checks.

Every access is checked against its bounds. Blocks run last to first. The threads of a `blocks`
version are fibres that change at each barrier, and each of their accesses is noted. So these are
faults: a race on shared memory or on the output, a read of shared memory that the block has not
written, and a barrier that only some threads reach. The fibres need glibc.
"""

import ctypes
import threading
from contextvars import copy_context
from functools import cache

import numpy as np

from stoker._core.arrays import address_of, aligned_empty
from stoker._core.kernel import fill, record_type
from stoker._jit.loading import ReleasingGil
from stoker._jit.machine import CHECKS_BOUNDS, link
from stoker._jit.records import BUFFER, DONE, LAUNCH
from stoker._jit.sources import sources_of

OUT_OF_BOUNDS, RACE, UNWRITTEN, DIVERGED, TOO_MUCH_SHARED = range(1, 6)
_FAULTS = {
    OUT_OF_BOUNDS: "went out of bounds",
    RACE: "has a race",
    UNWRITTEN: "read shared memory before writing it",
    DIVERGED: "has a barrier that only some threads reach",
    TOO_MUCH_SHARED: "uses more shared memory than it declares",
}
STATE = record_type(
    *("kernel", "launch", "x", "y", "blocks", "threads", "thread", "finished", "fault"),
    *("epoch", "first_epoch"),  # an epoch lasts from one barrier to the next; the block's first
    *("shared", "shared_size", "output", "output_size", "notes", "contexts", "stacks"),
)
NOTE = np.dtype([(name, np.int32) for name in ("writer", "written", "reader", "read")])
CONTEXT_SIZE, STACK_SIZE = 8192, 32 << 10

_lock = threading.Lock()  # since there is one state
_linking = threading.Lock()  # a second state would take the first one's symbols


class DeviceFault(RuntimeError):
    pass


def _compiled(name, make, *, checks=False, target="cpu"):
    from stoker._jit import cache as kernel_cache
    from stoker._jit.compiling import TARGET, object_code

    def load():
        CHECKS_BOUNDS.set(checks), TARGET.set(target)
        return link(kernel_cache.stored(f"emulated_{name}", lambda: object_code(make())))

    return copy_context().run(load)


@cache
def _code(kernel):
    from stoker._jit.cuda import gpu_thread
    from stoker._jit.dialect import record

    def whole_grid():
        thread = gpu_thread(kernel)

        def run_grid(launch, grid, block):
            grid_x, grid_y = grid >> 32, grid & 0xFFFFFFFF
            for y in range(grid_y - 1, -1, -1):
                for x in range(grid_x - 1, -1, -1):
                    for place in range(block):
                        thread(launch, y, x, grid_x, place)
            return DONE

        return run_grid

    def one_thread():
        thread = gpu_thread(kernel)

        def run_thread(address, _, __):
            at = record(address, STATE)
            thread(at.launch, at.y, at.x, at.blocks, at.thread)
            return DONE

        return run_thread

    name = f"{kernel.name}-{sources_of(kernel, kernel.gpu_version, 'stoker._jit.cuda').digest}"
    if kernel.blocks is None:
        return _compiled(name, whole_grid, checks=True)
    _scheduler()  # which defines what the threads call
    return _compiled(name, one_thread, checks=True, target="emulated")


def _scheduler():
    """Returns the state, and the code of `emulated_fibres` by name."""
    with _linking:
        return _linked_scheduler()


@cache
def _linked_scheduler():
    import hashlib
    from pathlib import Path

    from llvmlite import binding as llvm

    texts = (Path(__file__).with_name(f"emulated_{it}.py") for it in ("fibres", "kernels"))
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, texts))).hexdigest()[:16]
    state, codes = np.zeros((), STATE), {}
    llvm.add_symbol("stoker_state", address_of(state))
    for name in "access", "barrier", "shared", "fibre", "run_block":

        def make(name=name):
            import emulated_fibres

            return getattr(emulated_fibres, name)

        codes[name] = _compiled(f"{name}-{digest}", make)
        llvm.add_symbol(f"stoker_{name}", codes[name].address)
    return state, codes


def outputs_of(launch):
    """Returns the start and the size of the memory that holds a launch's outputs."""
    [head] = np.frombuffer(ctypes.string_at(launch, LAUNCH.itemsize), LAUNCH)
    samples, address = int(head["samples"]), int(head["operands"])
    operands = ctypes.string_at(address, samples * int(head["operands_size"]))
    outputs = np.frombuffer(operands, BUFFER).reshape(samples, -1)[:, 0]
    outputs = outputs[outputs["size"] > 0]
    start = int(outputs["address"].min())
    return start, int((outputs["address"] + outputs["size"]).max()) - start


def _run_blocks(kernel, code, grid, block, launch):
    state, codes = _scheduler()
    output, output_size = outputs_of(launch)
    shared = aligned_empty(kernel.block.shared + 1)
    memory = {
        "shared": shared,
        "notes": np.zeros(kernel.block.shared + output_size, NOTE),
        "contexts": aligned_empty((block + 1) * CONTEXT_SIZE),
        "stacks": aligned_empty(block * STACK_SIZE),
    }
    run = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 4)(codes["run_block"].address)
    with _lock:
        fill(state, **{name: address_of(it) for name, it in memory.items()}, epoch=1, fault=0)
        fill(state, kernel=code.address, launch=launch, blocks=grid[0])
        fill(state, threads=block, shared_size=kernel.block.shared)
        fill(state, output=output, output_size=output_size)
        for y, x in reversed([*np.ndindex(grid[::-1])]):
            run(x, y, codes["fibre"].address)
        return int(state["fault"])


def runner(kernel):
    """Returns a function of a grid, a block's size, and a LAUNCH whose addresses are the host's."""
    code = _code(kernel)

    def run(grid, block, launch):
        if kernel.blocks is not None:
            fault = _run_blocks(kernel, code, grid, block, launch)
        else:
            status = ReleasingGil(code.address)(launch, grid[0] << 32 | grid[1], block)
            fault = OUT_OF_BOUNDS * (status != DONE)
        if fault:
            raise DeviceFault(f"the kernel {kernel.name} {_FAULTS[fault]}")

    return run
