"""A stage's kernel launches, whose tables go to the GPU together in one copy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array, address_of
from stoker._core.kernel import Kernel, fill, table_of
from stoker._core.plan import KernelStep
from stoker._device.batch import DeviceBatch
from stoker._device.gpu import Gpu
from stoker._jit.records import BUFFER, LAUNCH

_MOST_SAMPLES = 65535  # CUDA's limit on a grid's height


class _Launch(NamedTuple):
    kernel: Kernel
    table: Array
    operands: Array
    grid: tuple[int, int]


class Launches:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._launches: list[_Launch] = []

    def add(self, step: KernelStep, operands: Sequence[DeviceBatch]) -> None:
        """Adds the launch of a step's kernel. The first operand is the output."""
        assert step.kernel is not None and step.table is not None
        output = operands[0]
        elements = int(output.sizes.max(initial=0)) // output.dtype.itemsize
        if elements == 0:
            return
        buffers = np.empty((len(output), len(operands)), BUFFER)
        for index, batch in enumerate(operands):
            fill(buffers[:, index], address=batch.addresses, size=batch.sizes)
        block = step.kernel.block
        blocks = step.blocks or -(-elements // (block.threads * block.elements))
        for first in range(0, len(output), _MOST_SAMPLES):
            table, some = (it[first : first + _MOST_SAMPLES] for it in (step.table, buffers))
            self._launches.append(_Launch(step.kernel, table, some, (blocks, len(some))))

    def run(self, used: list[object]) -> None:
        """Queues the kernels behind the copy stream's work, and adds their memory to `used`."""
        gpu, driver, launches = self._gpu, self._gpu.driver, self._launches
        if not launches:
            return
        driver.prepare(launch.kernel for launch in launches)
        heads = table_of(
            LAUNCH,
            len(launches),
            samples=[len(launch.operands) for launch in launches],
            row_size=[launch.table.strides[0] for launch in launches],
            operands_size=[launch.operands.strides[0] for launch in launches],
        )
        parts = [heads, *(part for launch in launches for part in (launch.table, launch.operands))]
        # All are records of 8-byte fields, so each part starts aligned.
        starts = np.cumsum([0, *(part.nbytes for part in parts)]).tolist()
        staged, memory = gpu.allocate_pinned(starts[-1]), gpu.allocate(starts[-1])
        used += staged, memory
        addresses = memory.address + np.array(starts[1:-1])
        fill(heads, table=addresses[0::2], operands=addresses[1::2])
        np.concatenate([part.reshape(-1).view(np.uint8) for part in parts], out=staged)
        driver.copy(memory.address, address_of(staged), len(staged), gpu.copy_stream)
        driver.wait(gpu.kernel_stream, driver.record(gpu.copy_stream))
        for index, launch in enumerate(launches):
            head = memory.address + index * heads.strides[0]
            threads = launch.kernel.block.threads
            driver.launch(launch.kernel, launch.grid, threads, head, gpu.kernel_stream)
