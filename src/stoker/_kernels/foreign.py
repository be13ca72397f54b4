"""Calls the user's native code, so that it runs on the workers like any kernel."""

from stoker._kernels.native import record
from stoker._kernels.system import call_address
from stoker._kernels.tables import DECLINED, DONE, FOREIGN_CALL


def call_foreign(row_address: int, operands: int, workspace: int) -> int:
    row = record(row_address, FOREIGN_CALL)
    row.result = call_address(row.function, row.argument, 0, 0)
    return DONE if row.result == 0 else DECLINED  # Python then finds out what went wrong
