"""Makes a GPU's machine code from PTX, with nvJitLink. This needs neither a driver nor Numba."""

import re
from typing import NamedTuple

from cuda.bindings import nvjitlink

Capability = tuple[int, int]


class Assembled(NamedTuple):
    cubin: bytes  # which a driver can load even if it is too old for the compiler's PTX
    registers: int  # of each thread
    spilled: int  # bytes


def assemble(ptx: str, capability: Capability) -> Assembled:
    options = ["-arch=sm_{}{}".format(*capability), "-fma=0", "-Xptxas=-v", "-verbose", "-no-cache"]
    linker = nvjitlink.create(len(options), options)
    try:
        text = ptx.encode()
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, text, len(text), "kernel")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
        log = bytearray(nvjitlink.get_info_log_size(linker))
        nvjitlink.get_info_log(linker, log)
    except nvjitlink.nvJitLinkError as error:
        nvjitlink.get_error_log(linker, log := bytearray(nvjitlink.get_error_log_size(linker)))
        raise RuntimeError(f"cannot assemble: {log.decode().strip(chr(0))}") from error
    finally:
        nvjitlink.destroy(linker)
    registers = map(int, re.findall(rb"(\d+) registers", log))
    spills = map(int, re.findall(rb"(\d+) bytes spill stores", log))
    return Assembled(bytes(cubin), max(registers, default=0), sum(spills))


def code_name(name: str, capability: Capability) -> str:
    """Returns a kernel's cache name for this compute capability and major version of CUDA."""
    return "{}-sm_{}{}-cuda{}".format(name, *capability, nvjitlink.version()[0])
