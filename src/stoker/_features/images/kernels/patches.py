"""Cuts planes into patches. Those of a group are adjacent in the output."""

from stoker._features.images.kernels import PATCHES
from stoker._jit import simd
from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, part, quotient, record
from stoker._jit.elements import load_bits, store_bits
from stoker._jit.records import DONE, OUT_OF_MEMORY
from stoker._jit.system import copy_bytes, operand_bytes, reserve

_VECTOR = 64  # bytes


@inline
def _corner(head: Record, patch: int) -> int:
    """Returns the index, in a plane, of a patch's first element."""
    group = quotient(patch, head.group * head.group)
    member, columns = (
        patch - group * head.group * head.group,
        quotient(head.width, head.side * head.group),
    )
    row, inner_row = quotient(group, columns), quotient(member, head.group)
    left = (group - row * columns) * head.group + member - inner_row * head.group
    return ((row * head.group + inner_row) * head.width + left) * head.side


@routine
def patch_elements(row: int, operands: int, first: int, stride: int) -> None:
    head = record(row, PATCHES)
    target, source, size = operand_bytes(operands, 0), operand_bytes(operands, 1), head.element_size
    for element in range(first, quotient(target.size, size), stride):
        line = quotient(element, head.side)
        square = quotient(line, head.side)
        plane = quotient(square, head.repeats)
        patch = quotient(plane, head.channels)
        top = (plane - patch * head.channels) * head.height + line - square * head.side
        index = _corner(head, patch) + top * head.width + element - line * head.side
        store_bits(target, element, size, load_bits(source, index, size))


def patchify(row: int, operands: int, workspace: int) -> int:
    head = record(row, PATCHES)
    target, source, size = operand_bytes(operands, 0), operand_bytes(operands, 1), head.element_size
    length = head.side * size
    patch_size = head.channels * head.repeats * head.side * length
    if target.size == 0:
        return DONE
    made = reserve(workspace, patch_size + _VECTOR)
    if made.size == 0:
        return OUT_OF_MEMORY
    for patch in range(quotient(target.size, patch_size)):
        corner, at = _corner(head, patch), 0
        for channel in range(head.channels):
            for _ in range(head.repeats):
                for y in range(head.side):
                    start = (corner + (channel * head.height + y) * head.width) * size
                    # What a vector writes beyond its line, the next line overwrites.
                    if length <= _VECTOR <= source.size - start:
                        simd.store(made, at, simd.load(source, start, _VECTOR))
                    else:
                        copy_bytes(part(made, at, length), part(source, start, length), length)
                    at += length
        _write(part(target, patch * patch_size, patch_size), made)
    simd.finish_streaming()
    return DONE


@inline
def _write(target: Span, made: Span) -> None:
    """Writes past the caches where it can: an image's patches are tens of megabytes."""
    if (address_of(target) | target.size) & 31:
        copy_bytes(target, made, target.size)
        return
    for index in range(0, target.size, 32):
        simd.stream(target, index, simd.load(made, index, 32))
