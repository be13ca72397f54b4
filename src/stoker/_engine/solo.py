"""Runs one plan on one small sample in the calling thread, without the cost of building a stage."""

from array import array
from math import prod

import numpy as np

from stoker._core.arrays import address_of, aligned_empty
from stoker._core.batch import Batch
from stoker._engine.job import TINY_BYTES
from stoker._kernels import tables
from stoker._kernels.library import kernel
from stoker._plans.gather import Gather
from stoker._plans.plan import Plan, settled

_WORKSPACE = np.zeros((), tables.SCRATCH)
_WORKSPACE_ADDRESS = address_of(_WORKSPACE)


def run_solo(plan: Plan) -> Batch | None:
    """None if a stage must run the plan, or explain its failure. For one thread at a time."""
    if not isinstance(plan, Gather) or plan.device != "cpu" or len(plan) != 1:
        return None
    if not isinstance(source := settled(plan.inputs[0]), Batch):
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
    status = kernel(step.kernel).call(
        address_of(step.table), operands.buffer_info()[0], _WORKSPACE_ADDRESS
    )
    if status != tables.DONE:
        return None
    result = Batch.of_array(np.ndarray((1, *shape), plan.dtype, memory), plan.layout, plan.sources)
    result.shapes, result.exclusive = plan.shapes, True
    return result
