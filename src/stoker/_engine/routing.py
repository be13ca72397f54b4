"""Splits a batch between the host and the GPU's own decoders or file reader."""

from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Batch
from stoker._device.batch import DeviceBatch
from stoker._device.driver import DecodeRequest
from stoker._plans.arrays import ReadArrays
from stoker._plans.images import Decode
from stoker._plans.plan import settled
from stoker._plans.rewrite import Scheduled


class GpuRoute:
    """The samples that are offered to the GPU. Those that it refuses go back to the host."""

    def __init__(self, staged: Scheduled, offered: Array, target: DeviceBatch) -> None:
        self._staged, self._target = staged, target
        self.is_on_gpu = offered
        self.is_refused = np.zeros_like(offered)

    @classmethod
    def of(cls, staged: Scheduled, target: DeviceBatch) -> "GpuRoute | None":
        plan = staged.plan
        if isinstance(plan, Decode) and plan.gpu_share is not None:
            offered = plan.gpu_share.offered & (plan.sizes > 0)
        elif isinstance(plan, ReadArrays) and plan.gpu_reader is not None:
            offered = plan.is_one_range & (plan.sizes > 0)
        else:
            return None
        return cls(staged, offered, target) if offered.any() else None

    def for_host(self) -> Scheduled:
        return self._staged._replace(plan=self._staged.plan.replace(skipped=self.is_on_gpu))

    def for_refused(self) -> Scheduled:
        return self._staged._replace(plan=self._staged.plan.replace(skipped=~self.is_refused))

    def start(self) -> object:
        """Queues the work, and returns what must live until the decode stream has done it."""
        plan, samples = self._staged.plan, np.flatnonzero(self.is_on_gpu)
        if isinstance(plan, ReadArrays):
            assert plan.gpu_reader is not None
            requests = plan.requests(samples, self._target.addresses)
            taken, owners = plan.gpu_reader.read(requests), None
        else:
            assert isinstance(plan, Decode)
            taken, owners = _decode(plan, samples, self._target)
        self.is_refused[samples] = np.logical_not(taken)
        return owners


def _decode(plan: Decode, samples: Array, target: DeviceBatch) -> tuple[list[bool], Any]:
    files = settled(plan.inputs[0])
    assert isinstance(files, Batch) and plan.gpu_share is not None
    places = np.column_stack([plan.start[:, :2], plan.shapes[:, :2], target.addresses])[samples]
    requests = [
        DecodeRequest(files.sample(sample), *place)
        for sample, place in zip(samples.tolist(), places.tolist(), strict=True)
    ]
    decoder = target.gpu.decoders[plan.gpu_share.options]
    taken, owners = decoder.decode(requests, plan.colours.name, target.gpu.decode_stream)
    return taken, (owners, requests)
