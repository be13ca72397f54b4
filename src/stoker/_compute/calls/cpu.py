"""Calls the user's native code, so that it runs on the workers like any kernel."""

from stoker._compute.calls.plan import FOREIGN_CALL
from stoker._jit.dialect import record
from stoker._jit.records import DECLINED, DONE
from stoker._jit.system import call_address


def call_foreign(row_address: int, operands: int, workspace: int) -> int:
    row = record(row_address, FOREIGN_CALL)
    row.result = call_address(row.function, row.argument, 0, 0)
    return DONE if row.result == 0 else DECLINED  # Python then finds out what went wrong
