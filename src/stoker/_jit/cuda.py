"""Compiles kernels for a GPU with numba-cuda. None of this needs a driver."""

import re

import numba_cuda
import numpy as np
from cuda.bindings import nvjitlink
from numba import cuda, types

from stoker._core.kernel import Kernel
from stoker._jit.entries import gpu_thread

Capability = tuple[int, int]


def compile_ptx(kernel: Kernel, capability: Capability) -> str:
    """Returns PTX whose one entry point has the kernel's name and takes a LAUNCH's address."""
    thread = gpu_thread(kernel)

    def entry(launch: int) -> None:
        block, grid = cuda.blockIdx, cuda.gridDim
        thread(
            launch,
            np.int64(block.x),
            np.int64(block.y),
            np.int64(grid.x),
            np.int64(grid.y),
            np.int64(cuda.threadIdx.x),
            np.int64(cuda.blockDim.x),
        )

    ptx, _ = cuda.compile_ptx(entry, (types.int64,), cc=capability)
    [mangled] = re.findall(r"\.entry (\w+)", ptx)
    return ptx.replace(mangled, kernel.name)


def assemble(ptx: str, capability: Capability) -> bytes:
    """Returns a cubin, which a driver can load even if it is too old for the compiler's PTX."""
    linker = nvjitlink.create(1, ["-arch=sm_{}{}".format(*capability)])
    try:
        text = ptx.encode()
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, text, len(text), "kernel")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
    finally:
        nvjitlink.destroy(linker)
    return bytes(cubin)


def code_name(name: str, capability: Capability) -> str:
    """Returns a kernel's cache name for this compute capability and compiler version."""
    version = ".".join(map(str, (numba_cuda.__version__, *nvjitlink.version())))
    return "{}-sm_{}{}-{}".format(name, *capability, version)
