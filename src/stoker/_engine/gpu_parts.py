"""Arranges uploads of which the GPU makes a part by itself.

The two kinds of sample alternate. So the host's lie first on the device, and arrive in one copy.
"""

from collections.abc import Sequence

import numpy as np

from stoker._compute.copy.plan import Copy, Upload
from stoker._compute.rewrite import Scheduled
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.plan import GpuPart, Plan
from stoker._device.batch import DeviceBatch, without
from stoker._device.gpu import Gpu


def with_parts(
    schedule: Sequence[Scheduled], targets: Sequence[Plan], gpu: Gpu
) -> tuple[list[Scheduled], dict[Value, GpuPart]]:
    """Returns the schedule to run, and the GPU's part of each host value that has one."""
    plans = {item.value: item.plan for item in schedule}
    parts: dict[Value, GpuPart] = {}
    result = []
    for value, plan, window in schedule:
        part = plans[plan.inputs[0]].gpu_part(gpu) if isinstance(plan, Upload) else None  # type: ignore[index]
        if part is not None:
            parts[plan.inputs[0]] = part
        if part is not None and value in targets and part.taken.any() and not part.taken.all():
            # A result's samples must lie in order.
            upload = plan.replace()
            result.append(Scheduled(upload, upload, window))
            plan = Copy(upload)
            plan.origin = upload.origin
        result.append(Scheduled(value, plan, window))
    return result, parts


def offsets_of(sizes: Array, bounds: Array, last: Array | None = None) -> tuple[Array, Array]:
    """Returns each sample's offset in its batch's buffer, and each buffer's size.

    The samples that are marked in `last` come after the others.
    """
    counts = bounds[1:] - bounds[:-1]
    if last is not None:
        early, early_bytes = offsets_of(sizes * ~last, bounds)
        late, late_bytes = offsets_of(sizes * last, bounds)
        return np.where(last, late + early_bytes.repeat(counts), early), early_bytes + late_bytes
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=starts[1:])
    edges = starts[bounds]
    return starts[:-1] - edges[:-1].repeat(counts), edges[1:] - edges[:-1]


class PartRoute:
    """The `GpuRoute` of a part, in a single batch. It lays out the target's samples anew."""

    def __init__(self, plan: Plan, part: GpuPart, target: DeviceBatch) -> None:
        self.for_host, self._plan, self._part = part.for_host, plan, part
        offsets, _ = offsets_of(target.sizes, np.array([0, len(target)]), part.taken)
        self._addresses = target.addresses = offsets + target.owners[0].address
        self._failure: str | None = None

    def start(self, used: list[object]) -> None:
        used.append(self._part.owners)
        self._failure = self._part.queue(0, self._addresses)

    def finish(self, used: list[object]) -> Array:
        self._part.count(0, len(self._addresses), self._failure)
        return ~self._part.taken

    def leftover(self) -> tuple[Plan, Array] | None:
        taken = self._part.taken
        return None if self._failure is None else (without(self._plan, ~taken), taken)
