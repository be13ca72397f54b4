"""The way between batches and plans, for code that plans its work without an operator."""

from stoker._core.arrays import Array
from stoker._core.batch import Stored, Value
from stoker._core.errors import Origin
from stoker._core.plan import settled
from stoker._device.gpu import Gpu
from stoker._engine.invocation import attribute, on_host
from stoker.dynamic._cells import Cell, borrowed
from stoker.dynamic._context import EvalContext
from stoker.dynamic._data import Batch


def value_of(batch: Batch) -> tuple[Value, Gpu | None]:
    """Returns the batch's value, which may be pending, and its GPU.

    It may be the user's memory, so plans that read it must have run before the user's code goes on.
    """
    cell = batch._cell if batch._cell.gpu is None else batch._cell.operand()
    return cell.value, cell.gpu


def batch_of(value: Value, gpu: Gpu | None, name: str) -> Batch:
    """Returns a batch whose errors bear that name. The thread's context will compute it."""
    if isinstance(value := settled(value), Stored):
        return Batch._of(borrowed(value))
    attribute(value, Origin.of_caller(name))
    cell = Cell(value, gpu)
    cell.defer((), EvalContext.current())
    return Batch._of(cell)


def array_of(batch: Batch) -> Array:
    """Returns a uniform batch of the host as an array that is the caller's to keep."""
    return on_host(batch._cell.export()).array()
