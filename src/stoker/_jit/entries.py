"""A kernel's entry point on the CPU, made from its declaration."""

from collections.abc import Callable

from stoker._core.kernel import Kernel
from stoker._jit.records import DONE


def cpu_entry(kernel: Kernel) -> Callable[..., int]:
    """Returns the tuned version or, failing that, one that runs the reference on every item."""
    if kernel.cpu is not None:
        return kernel.function(kernel.cpu)
    assert kernel.reference is not None
    do_items = kernel.function(kernel.reference)

    def whole_sample(row: int, operands: int, workspace: int) -> int:
        do_items(row, operands, 0, 1)
        return DONE

    return whole_sample
