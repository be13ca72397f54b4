"""What lies behind a tensor or a batch: a value that may be pending, and who may change it.

What a call saw stays as it was
-------------------------------
Kernels may run long after their call, while the user can write to any array that shares a tensor's
memory. So memory is never both read by plans and reachable by the user. A cell that the user can
reach is *shared*, and each call gets a copy of it. A cell that calls have read is *borrowed*, and
moves to a copy before it is shared. A result that is only passed on, or only exported, is neither.

Which intermediate results are kept
-----------------------------------
Keeping every result that the program holds would undo the rewrite rules, since a variable usually
outlives its last use. One is kept if another pending result needs it, or if a result of the same
line was once wanted after it had been passed over. So a loop repeats work only in its first turn.
"""

import weakref
from array import array
from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from stoker._compute.copy.plan import Gather
from stoker._core.arrays import address_of, aligned_empty
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.errors import Origin
from stoker._core.plan import Plan, settled
from stoker._device.batch import DeviceBatch
from stoker._device.gpu import Gpu
from stoker._engine.invocation import pending
from stoker._engine.job import TINY_BYTES
from stoker._jit.loading import load
from stoker._jit.records import DONE, SCRATCH
from stoker.dynamic._context import EvalContext
from stoker.dynamic._threads import PLANS_LOCK, Task

_WORKSPACE = np.zeros((), SCRATCH)
_WORKSPACE_ADDRESS = address_of(_WORKSPACE)

_revisited: set[Origin | None] = set()


def run_inline(plan: Plan) -> HostBatch | None:
    """Runs a tiny copy of one sample on this thread, and returns the result.

    Returns None if a stage must run the plan, or explain its failure. Only one thread at a time may
    call this.
    """
    if not isinstance(plan, Gather) or plan.device != "cpu" or len(plan) != 1:
        return None
    if not isinstance(source := settled(plan.inputs[0]), HostBatch):
        return None
    (shape,), (source_shape,) = plan.shapes.tolist(), source.shapes.tolist()
    size = prod(shape) * plan.dtype.itemsize
    source_size = prod(source_shape) * source.dtype.itemsize
    if size + source_size > TINY_BYTES:
        return None

    step = plan.step((None,), aligned_empty)
    assert step.kernel is not None and step.table is not None
    memory = aligned_empty(size)
    operands = array("q", (address_of(memory), size, source.first_address, source_size))
    status = load(step.kernel).call(
        address_of(step.table), operands.buffer_info()[0], _WORKSPACE_ADDRESS
    )
    if status != DONE:
        return None
    result = HostBatch.of_array(
        np.ndarray((1, *shape), plan.dtype, memory), plan.layout, plan.sources
    )
    result.shapes, result.exclusive = plan.shapes, True
    return result


class Cell:
    """One output of a call, or data from the user. A tensor is a batch of one sample here."""

    is_shared = False
    is_borrowed = False
    # Only while the value is pending:
    parents: Sequence["Cell"] = ()
    depth = 0  # of the longest chain of pending calls that ends here
    holder: "weakref.ref[Holder] | None" = None
    _context: EvalContext | None = None
    _task: Task | None = None
    _was_passed_over = False

    def __init__(self, value: Value, gpu: Gpu | None = None) -> None:
        self.value = value
        self.gpu = value.gpu if isinstance(value, DeviceBatch) else gpu

    def defer(self, parents: Sequence["Cell"], context: EvalContext) -> None:
        """Notes the pending cells that the value's plan reads, and the context that will run it."""
        self.parents, self.depth, self._context = parents, 1, context
        self._consumers: dict[weakref.ref[Cell], None] = {}
        for parent in parents:
            self.depth = max(self.depth, parent.depth + 1)
            parent._consumers[weakref.ref(self, parent._consumers.pop)] = None
        context._deferred[weakref.ref(self, context._deferred.pop)] = None

    def evaluate(self) -> Stored:
        while self.depth:
            if (task := self._task) is not None:
                task.finish_quietly()  # an error there may be another result's
            if isinstance(plan := self.value, Plan) and plan.result is None:
                self._compute(plan)
            self._settle()
        assert isinstance(self.value, Stored)
        return self.value

    def evaluate_if_held(self) -> None:
        if self.holder is not None and self.holder() is not None:
            self.evaluate()

    def operand(self) -> "Cell":
        """Returns a cell for a call to read, whose contents will not change."""
        if self.is_shared:
            return Cell(snapshot(self.evaluate()))
        self.is_borrowed = True
        return self

    def export(self) -> Stored:
        """Returns the memory, for the user to keep and to change."""
        value = self.evaluate()
        with PLANS_LOCK:
            if not self.is_shared:
                if self.is_borrowed or not value.exclusive:
                    self.value = value.copy()
                self.is_shared = True
        return self.evaluate()

    def _compute(self, plan: Plan) -> None:
        with PLANS_LOCK:
            if plan.result is None and not self._was_passed_over:
                plan.result = run_inline(plan)
        if plan.result is None:
            start([self], is_urgent=True).finish()

    def _settle(self) -> bool:
        """Takes the plan's result, if it has one, and tells whether the cell is still pending."""
        with PLANS_LOCK:
            value = self.value = settled(self.value)
            if self._context is not None and isinstance(value, Stored):
                if isinstance(value, DeviceBatch):
                    lend_to(self._context, value)
                self.parents, self.depth, self._context, self._task = (), 0, None, None
        return self.depth > 0

    def _is_worth_keeping(self, stage: dict["Cell", None]) -> bool:
        plan = self.value
        origin = plan.origin if isinstance(plan, Plan) else None
        if self._was_passed_over:
            _revisited.add(origin)
        if origin in _revisited and self.holder is not None and self.holder() is not None:
            return True
        consumers = [reference() for reference in list(self._consumers)]
        return any(other is not None and other.depth and other not in stage for other in consumers)


class View:
    """Part of a cell's memory, or all of it described differently."""

    def __init__(self, base: "Cell | View", describe: Callable[[Stored], Stored]) -> None:
        self._base, self._describe = base, describe
        self._described: tuple[Stored, Stored] | None = None
        self.gpu: Gpu | None = base.gpu
        self.evaluate()

    @property
    def value(self) -> Stored:
        return self.evaluate()

    @property
    def root(self) -> Cell:
        return self._base if isinstance(self._base, Cell) else self._base.root

    @property
    def is_shared(self) -> bool:
        return self.root.is_shared

    def evaluate(self) -> Stored:
        base = self._base.evaluate()
        if self._described is None or self._described[0] is not base:  # it has moved to a copy
            self._described = base, self._describe(base)
        return self._described[1]

    def operand(self) -> Cell:
        if self.is_shared:
            return Cell(snapshot(self.value))
        self.root.is_borrowed = True
        return borrowed(self.value)

    def export(self) -> Stored:
        self.root.export()
        return self.value


class Holder:
    """Base of `Tensor` and `Batch`, by which the modules below them recognise one."""

    _cell: Cell | View
    _is_batch: bool


def borrowed(value: Stored) -> Cell:
    """A cell over memory that something else reads too."""
    cell = Cell(value)
    cell.is_borrowed = True
    return cell


def shared(value: Stored) -> Cell:
    """A cell over the user's memory."""
    cell = Cell(value)
    cell.is_shared = True
    return cell


def up_to_date(value: Stored) -> Stored:
    """Returns shared memory as a value that is read only after the user's queued work on it."""
    if not isinstance(value, DeviceBatch):
        return value
    return value.changed(ready=(*value.ready, *value.borrowers_work()))


def snapshot(value: Stored) -> Stored:
    copy = up_to_date(value).copy()
    if isinstance(copy, DeviceBatch):
        copy.synchronize()  # the original is the user's to overwrite, on any stream
    return copy


def lend_to(context: EvalContext, value: DeviceBatch) -> None:
    if (stream := context._stream_in_use(value.gpu.device_id)) is not None:
        value.lend(stream)


def start(targets: Sequence[Cell], is_urgent: bool) -> Task:
    """Starts one stage for pending cells that have the same number of samples and the same GPU."""
    stage = dict.fromkeys(targets)
    passed = _add_pending_ancestors(stage)
    kept = [*targets, *(cell for cell in passed if cell._is_worth_keeping(stage))]
    plans = pending([cell.value for cell in kept])
    if any(cell._was_passed_over for cell in targets):
        _revisited.update(plan.origin for plan in plans)
    context = targets[0]._context or EvalContext.current()  # another thread may have settled it
    gpus = [cell.gpu for cell in kept if cell.gpu is not None]
    task = context.thread_pool._launch(plans, gpus[0] if gpus else None, is_urgent)
    for cell in passed:
        cell._was_passed_over = True
    for cell in kept:
        cell._task, cell._was_passed_over = task, False
    return task


def _add_pending_ancestors(stage: dict[Cell, None]) -> list[Cell]:
    cells, count = list(stage), len(stage)
    for cell in cells:  # which grows on the way
        for parent in cell.parents:
            if (task := parent._task) is not None:
                task.finish_quietly()
            if parent not in stage and parent._settle():
                stage[parent] = None
                cells.append(parent)
    return cells[count:]
