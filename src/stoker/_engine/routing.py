"""Splits a `mixed` decoder's batch between the GPU's decoders and the host's."""

import numpy as np

from stoker._core.batch import Array, Batch
from stoker._device.batch import DeviceBatch
from stoker._device.driver import Decoder, DecodeRequest
from stoker._plans.images import Decode
from stoker._plans.plan import settled
from stoker._plans.rewrite import Scheduled


class GpuRoute:
    """The samples that are offered to the GPU. Those that it refuses go back to the host."""

    def __init__(
        self, staged: Scheduled, plan: Decode, offered: Array, decoder: Decoder, target: DeviceBatch
    ) -> None:
        self._staged, self._plan, self._decoder, self._target = staged, plan, decoder, target
        self.is_on_gpu = offered
        self.is_refused = np.zeros_like(offered)

    @classmethod
    def of(cls, staged: Scheduled, target: DeviceBatch) -> "GpuRoute | None":
        plan = staged.plan
        if not isinstance(plan, Decode) or plan.gpu_share is None:
            return None
        offered = plan.gpu_share.offered & (plan.sizes > 0)
        decoder = target.gpu.decoders[plan.gpu_share.options]
        return cls(staged, plan, offered, decoder, target) if offered.any() else None

    def for_host(self) -> Scheduled:
        return self._staged._replace(plan=self._plan.replace(skipped=self.is_on_gpu))

    def for_refused(self) -> Scheduled:
        return self._staged._replace(plan=self._plan.replace(skipped=~self.is_refused))

    def decode(self) -> object:
        """Queues the work, and returns what must live until the decode stream has done it."""
        plan, target = self._plan, self._target
        files, samples = settled(plan.inputs[0]), np.flatnonzero(self.is_on_gpu)
        assert isinstance(files, Batch)
        places = np.column_stack([plan.start[:, :2], plan.shapes[:, :2], target.addresses])[samples]
        requests = [
            DecodeRequest(files.sample(sample), *place)
            for sample, place in zip(samples.tolist(), places.tolist(), strict=True)
        ]
        taken, owners = self._decoder.decode(requests, plan.colours.name, target.gpu.decode_stream)
        self.is_refused[samples] = np.logical_not(taken)
        return owners, requests
