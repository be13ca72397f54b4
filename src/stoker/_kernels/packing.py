"""Copies a whole sample as it is, which needs no table."""

from stoker._kernels.system import copy_bytes, operand_bytes
from stoker._kernels.tables import DONE


def pack(row: int, operands: int, workspace: int) -> int:
    target = operand_bytes(operands, 0)
    copy_bytes(target, operand_bytes(operands, 1), target.size)
    return DONE
