"""A stage's kernel launches, whose tables go to the GPU together in one copy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, address_of
from stoker._device.batch import DeviceBatch
from stoker._device.gpu import Gpu
from stoker._kernels import tables
from stoker._plans.plan import Step

_BLOCK = 256
_ELEMENTS_FOR_A_THREAD = 6
_LARGEST_GRID = 65535


class _Launch(NamedTuple):
    kernel: str
    table: Array
    operands: Array
    grid: tuple[int, int]


class Launches:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._launches: list[_Launch] = []

    def add(self, step: Step, operands: Sequence[DeviceBatch]) -> None:
        """The first operand is the output."""
        assert step.kernel is not None and step.table is not None
        output = operands[0]
        elements = int(output.sizes.max(initial=0)) // output.dtype.itemsize
        if elements == 0:
            return
        buffers = np.empty((len(output), len(operands), 2), np.int64)
        for index, batch in enumerate(operands):
            buffers[:, index, 0], buffers[:, index, 1] = batch.addresses, batch.sizes
        blocks = -(-elements // (_BLOCK * _ELEMENTS_FOR_A_THREAD))
        grid = min(blocks, _LARGEST_GRID), min(len(output), _LARGEST_GRID)
        self._launches.append(_Launch(step.kernel, step.table, buffers, grid))

    def run(self, used: list[object]) -> None:
        """Queues the kernels behind the copy stream's work, and adds their memory to `used`."""
        gpu, driver, launches = self._gpu, self._gpu.driver, self._launches
        if not launches:
            return
        heads = np.empty((len(launches), tables.word_count(tables.LAUNCH)), np.int64)
        parts = [heads, *(part for launch in launches for part in (launch.table, launch.operands))]
        # All are records of 8-byte fields, so each part starts aligned.
        starts = np.cumsum([0, *(part.nbytes for part in parts)]).tolist()
        staged, memory = gpu.allocate_pinned(starts[-1]), gpu.allocate(starts[-1])
        used += staged, memory
        for index, (_, table, operands, _) in enumerate(launches):
            at_table, at_operands = (memory.address + starts[2 * index + n] for n in (1, 2))
            heads[index] = (
                len(operands),
                at_table,
                table.strides[0],
                at_operands,
                operands.strides[0],
            )
        np.concatenate([part.reshape(-1).view(np.uint8) for part in parts], out=staged)
        driver.copy(memory.address, address_of(staged), len(staged), gpu.copy_stream)
        driver.wait(gpu.kernel_stream, driver.record(gpu.copy_stream))
        for index, launch in enumerate(launches):
            head = memory.address + index * heads.strides[0]
            driver.launch(launch.kernel, launch.grid, _BLOCK, head, gpu.kernel_stream)
