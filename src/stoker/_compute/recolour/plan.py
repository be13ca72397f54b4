"""The pass that a rule makes of a run of point-wise plans, and of the write after them."""

from collections.abc import Sequence

import numpy as np

from stoker._compute.copy.plan import GATHER, ByTypes, Gather, fits_32_bits, gather_row
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Value
from stoker._core.kernel import Block, declare, record_type, table_of
from stoker._core.plan import Allocate, KernelStep, Window

# MATRIX uses all the weights. SCALE is a channel's first weight times its value, plus its last, and
# DIVIDE divides by the first. TABLE looks up a byte in a 256 by 3 table.
SKIP, MATRIX, SCALE, DIVIDE, TABLE = range(5)
STEP = record_type(
    "kind",
    "is_rounded",  # to a byte, afterwards
    "table",  # its index among the tables
    weights=(np.float32, (3, 4)),
)
# The inputs are the image, its STEPs, and the tables.
RECOLOUR_KERNEL = declare(__package__, "recolour", GATHER, cpu="cpu.recolour")
# On a GPU the STEPs follow this in the row, so that they need no upload of their own.
GPU_ROW = record_type(head=gather_row(3, 3), step_count=np.int64)
_GPU_KERNELS = ByTypes(
    __package__,
    "recolour",
    GATHER,
    blocks="gpu.recolour_pixels",
    block=Block(elements=24, resident=4),
)

_TYPES = np.uint8, np.float32


def can_recolour(images: Value) -> bool:
    is_usual = images.layout == "HWC" and images.dtype in _TYPES
    is_usual = is_usual and (images.device == "cpu" or fits_32_bits(images))
    return is_usual and bool((images.shapes[:, 2] == 3).all())


class Recolour(Gather):
    """Applies `steps`, each an array with a STEP for each sample, which leave pixels of `dtype`."""

    def __init__(
        self, images: Value, steps: Sequence[Array], tables: Sequence[Value], dtype: DType
    ) -> None:
        super().__init__(images, dtype, images.shapes)
        rows = np.zeros((len(images), len(steps)), STEP)
        for index, step in enumerate(steps):
            rows[:, index] = step
        self._rows = rows
        on_host = [HostBatch.of_array(rows.view(np.uint8))] * (self.device == "cpu")
        self.inputs = (images, *on_host, *tables)

    def footprints(self) -> tuple[Window | None, ...]:
        return self.window, *super().footprints()[1:]

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        table = self.table(stored[0])
        if self.device == "cpu":
            return KernelStep(RECOLOUR_KERNEL, table)
        count = self._rows.shape[1]
        rows = table_of(
            record_type(head=GPU_ROW, steps=(STEP, (count,))), len(self), steps=self._rows
        )
        rows["head"]["step_count"] = count
        for name in "head", "axes", "channels":
            rows["head"]["head"][name] = table[name]
        return KernelStep(_GPU_KERNELS.choose(self.inputs[0].dtype, self.dtype), rows)
