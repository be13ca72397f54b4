"""Copies a whole sample as it is, which needs no table."""

from stoker._kernels import simd
from stoker._kernels.compiling import inline
from stoker._kernels.native import Span, address_of
from stoker._kernels.system import copy_bytes, operand_bytes
from stoker._kernels.tables import DONE

_LONG = 4096


@inline
def copy_apart(target: Span, source: Span) -> None:
    """Fills `target` from other memory. In long runs, vectors are a little quicker than memmove."""
    if target.size < _LONG:
        copy_bytes(target, source, target.size)
        return
    simd.store(target, 0, simd.load(source, 0, 64))
    for index in range(-address_of(target) & 63, target.size - 128, 128):
        simd.store(target, index, simd.load(source, index, 128))
    simd.store(target, target.size - 128, simd.load(source, target.size - 128, 128))


def pack(row: int, operands: int, workspace: int) -> int:
    copy_apart(operand_bytes(operands, 0), operand_bytes(operands, 1))
    return DONE
