"""Plans that run the user's code, or a library, on the workers for each sample."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from stoker._core.arrays import Array, DType, address_of
from stoker._core.batch import Sources
from stoker._core.errors import SampleError
from stoker._core.kernel import declare, record_type
from stoker._core.operator import Iteration
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._util.forking import set_busy
from stoker._util.threads import check_wanted

FOREIGN_CALL = record_type("function", "argument", "result")
CALL_FOREIGN_KERNEL = declare(__package__, "call_foreign", FOREIGN_CALL, cpu="cpu.call_foreign")

T = TypeVar("T")


class UserCode(Plan):
    """A plan without elements, whose step stores the results of user code elsewhere.

    So the code may have any number of results.
    """

    dtype = np.dtype(np.uint8)
    layout = ""

    def __init__(self, count: int, make_step: Callable[[Allocate], KernelStep]) -> None:
        self.shapes = np.zeros((count, 1), np.int64)
        self._make_step = make_step

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        return self._make_step(allocate)


def sample_error(sample: int, error: BaseException, subject: str = "") -> SampleError:
    """Returns a `SampleError` whose cause is the user's exception, with its traceback."""
    failure = SampleError(sample, f"{subject}{type(error).__name__}: {error}")
    failure.__cause__ = error
    return failure


def call_in_order(function: Callable[[int], T], count: int) -> list[T]:
    results = []
    for sample in range(count):
        check_wanted()
        set_busy(set_busy(False))  # a fork may go ahead between samples
        try:
            results.append(function(sample))
        except Exception as error:
            raise sample_error(sample, error) from error
    return results


def call_on_pool(function: Callable[[int], T], count: int, iteration: Iteration) -> list[T]:
    results: dict[int, T] = {}
    errors: dict[int, Exception] = {}
    functions = [function]

    def call(sample: int, operands: Sequence[Array]) -> None:
        try:
            results[sample] = functions[0](sample)
        except Exception as error:  # a job would strip it of its traceback
            errors[sample] = error

    try:
        iteration.compute(UserCode(count, lambda _: KernelStep(None, fallback=call)))
        if errors:
            raise sample_error(min(errors), errors[min(errors)])
    finally:
        # These break cycles: tracebacks refer to this frame, and the function refers to the
        # pool, which keeps a stopped job.
        errors.clear()
        functions.clear()
    return [results[sample] for sample in range(count)]


def call_natively(
    function: int,
    count: int,
    make_rows: Callable[[Allocate], Array],
    on_failure: Callable[[int, int], T],
    iteration: Iteration,
    owners: object,
) -> dict[int, T]:
    """Calls `int64 function(row's address)` for each row, without the GIL. Zero means success.

    For any other result, `on_failure` is called on the same thread with the row's index and that
    result. Its return values are returned, by row. `owners` keep the code and the inputs alive.
    """
    failures: dict[int, T] = {}

    def make_step(allocate: Allocate) -> KernelStep:
        rows, table = make_rows(allocate), np.zeros(count, FOREIGN_CALL)
        table["function"] = function
        table["argument"] = address_of(rows) + rows.strides[0] * np.arange(count)

        def note(row: int, operands: Sequence[Array]) -> None:
            failures[row] = on_failure(row, int(table["result"][row]))

        # `make_rows` is kept since it holds the outputs, and a job outlives a stopped planner.
        return KernelStep(CALL_FOREIGN_KERNEL, table, note, (rows, make_rows, owners))

    iteration.compute(UserCode(count, make_step))
    return failures


class ByLibrary(Plan):
    """A batch whose samples are written on the workers by a library call, `fill`.

    `fill` gets a sample's index and its output, as an array. It should release the GIL.
    """

    def __init__(
        self,
        fill: Callable[[int, Array], None],
        dtype: DType,
        shapes: Array,
        layout: str = "",
        sources: Sources | None = None,
    ) -> None:
        self._fill, self.dtype, self.shapes = fill, dtype, shapes
        self.layout, self.sources = layout, sources

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        fill, dtype, shapes = self._fill, self.dtype, self.shapes

        def run(sample: int, operands: Sequence[Array]) -> None:
            fill(sample, operands[0].view(dtype).reshape(shapes[sample]))

        return KernelStep(None, fallback=run)
