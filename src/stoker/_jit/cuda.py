"""Compiles kernels for a GPU. None of this needs a driver.

The dialect becomes LLVM's code as it does for the CPU, and LLVM's NVPTX target makes PTX of that.
NVIDIA's libdevice supplies the mathematical functions, and nvJitLink assembles. Every product and
sum has an explicit rounding in that PTX, so the assembler cannot fuse them.

One launch takes a whole ragged batch. Each row of blocks takes a sample, and its threads stride
through that sample's items, so a sample of any size fits any grid.
"""

import re
from collections.abc import Callable
from contextvars import copy_context
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm

from stoker._core.kernel import Kernel
from stoker._jit.blocks import grid_index, narrow
from stoker._jit.compiling import CUDA, TARGET, compiler_enabled, inline, kernel_module, optimise
from stoker._jit.dialect import record
from stoker._jit.machine import CHECKS_BOUNDS, ENTRY
from stoker._jit.records import DONE, LAUNCH

_TRIPLE = "nvptx64-nvidia-cuda"
# PTX for an old GPU assembles for any later one, so one text serves all.
_PROCESSOR, _FEATURES = "sm_75", "+ptx70"
_FUNCTIONS = "a?(?:sin|cos|tan)h?|atan2|cbrt|erf|exp2?|expm1|fmod|hypot|log(?:2|10|1p)?|pow|sqrt"
_LIBRARY_CALL = re.compile(rf"@(?:llvm\.({_FUNCTIONS})\.f(32|64)|((?:{_FUNCTIONS})f?))\(")
_LAUNCH = """
declare i64 @{entry}(i64, i64, i64)
define ptx_kernel void @{name}(i64 %launch) "nvvm.maxntid"="{threads}" "nvvm.minctasm"="{blocks}" {{
  call i64 @{entry}(i64 %launch, i64 0, i64 0) alwaysinline
  ret void
}}
"""


# Takes a LAUNCH's address, the sample, which of how many blocks this is, and the thread's index.
Thread = Callable[..., None]


def gpu_thread(kernel: Kernel) -> Thread:
    """Returns the function that each thread of a launch runs."""
    assert kernel.gpu_version is not None
    version, size = kernel.function(kernel.gpu_version), kernel.block.threads
    constants = kernel.constants or (0,)

    def alone(row: int, operands: int, block: int, blocks: int, index: int) -> None:
        version(row, operands, block * size + index, blocks * size)

    def together(row: int, operands: int, block: int, blocks: int, index: int) -> None:
        version(row, operands, narrow(block), narrow(blocks), narrow(index), constants)

    do_sample = inline(together if kernel.blocks else alone)

    @inline
    def thread(address: int, sample: int, block: int, blocks: int, index: int) -> None:
        launch = record(address, LAUNCH)
        operands = launch.operands + sample * launch.operands_size
        do_sample(launch.table + sample * launch.row_size, operands, block, blocks, index)

    return thread


@cache
def _machine() -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.set_option("stoker", "--nvptx-short-ptr")  # addresses in shared memory have 32 bits
    return llvm.Target.from_triple(_TRIPLE).create_target_machine(_PROCESSOR, _FEATURES, 3)


def compile_ptx(kernel: Kernel) -> str:
    """Returns PTX whose one entry point has the kernel's name and takes a LAUNCH's address."""
    with compiler_enabled():
        text, machine = copy_context().run(_llvm_text, kernel), _machine()
        linked_text, calls = _calling_libdevice(text)
        threads, resident = kernel.block.threads, kernel.block.resident
        launch = _LAUNCH.format(entry=ENTRY, name=kernel.name, threads=threads, blocks=resident)
        parts = [llvm.parse_assembly(launch), llvm.parse_assembly(linked_text)]
        if calls:
            parts.append(llvm.parse_bitcode(libdevice().read_bytes()))
        for part in parts:
            part.triple, part.data_layout = _TRIPLE, str(machine.target_data)
        module = parts[0]
        for part in parts[1:]:
            module.link_in(part)
        # With 64 bits as a native width, LLVM would widen every loop's counter to that.
        module.data_layout = module.data_layout.replace("n16:32:64", "n16:32")
        optimise(module, kernel.name, machine, unrolls=False)
        module.data_layout = str(machine.target_data)
        return machine.emit_assembly(module)


def _llvm_text(kernel: Kernel) -> str:
    TARGET.set(CUDA)
    CHECKS_BOUNDS.set(False)
    thread = gpu_thread(kernel)

    def entry(launch: int, _: int, __: int) -> int:
        block, blocks = grid_index("ctaid.x"), grid_index("nctaid.x")
        thread(launch, grid_index("ctaid.y"), block, blocks, grid_index("tid.x"))
        return DONE

    text = str(kernel_module(entry))
    return text.replace("@stoker_shared = external addrspace(3) global [0 x i8]", _shared(kernel))


def _shared(kernel: Kernel) -> str:
    return f"@stoker_shared = internal addrspace(3) global [{kernel.block.shared} x i8] undef"


def _calling_libdevice(text: str) -> tuple[str, bool]:
    """Returns the code with libdevice's functions for the C library's, and whether it has any."""

    def renamed(call: re.Match[str]) -> str:
        return f"@__nv_{call[3] or call[1] + 'f' * (call[2] == '32')}("

    text, count = _LIBRARY_CALL.subn(renamed, text)
    # A function may have been called under both of its names.
    declared = re.compile(r"^declare .*(@__nv_\w+)\(.*$", re.MULTILINE)
    declarations = {it[1]: it[0] for it in declared.finditer(text)}
    return "\n".join([declared.sub("", text), *declarations.values()]), count > 0


def libdevice() -> Path:
    """Returns NVIDIA's bitcode of mathematical functions, from a wheel or the CUDA toolkit."""
    from cuda.pathfinder import find_bitcode_lib

    return Path(find_bitcode_lib("device"))
