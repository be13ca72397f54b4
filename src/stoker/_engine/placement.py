"""Finds the GPU that a graph asks for, or falls back to the CPU."""

import os
import warnings
from dataclasses import dataclass

from stoker._core.errors import Origin
from stoker._core.operator import Operator
from stoker._device import driver
from stoker._device.driver import NoGpuError
from stoker._device.gpu import Gpu


class GpuFallbackWarning(UserWarning):
    """Work that was meant for a GPU is being done on the CPU."""


@dataclass(frozen=True)
class Placement:
    """`device` is "cpu" or "cuda:N". `reason` is None if all runs where the graph asks."""

    device: str
    reason: str | None = None


class Placer:
    def __init__(self, device_id: int | None, require_gpu: bool | None) -> None:
        self._device_id = device_id
        if require_gpu is None and (text := os.environ.get("STOKER_REQUIRE_GPU")):
            require_gpu = text != "0"
        self.require_gpu = require_gpu  # None: if the machine has one
        self._reason: str | None = None

    def find_gpu(self, asking: Origin) -> Gpu | None:
        try:
            return Gpu.open(self._device_id)
        except NoGpuError as problem:
            self.stand_in(asking, "the pipeline runs on the CPU", problem)
            return None

    def stand_in(self, asking: Origin, outcome: str, problem: NoGpuError) -> None:
        """Lets the CPU do all of a GPU's work, unless the machine has a GPU that goes unused."""
        if self.require_gpu is None and driver.has_nvidia_device():
            advice = "To run on the CPU, pass `require_gpu=False` or set STOKER_REQUIRE_GPU=0"
            raise asking.failure(NoGpuError(f"this machine has a GPU, but {problem}. {advice}"))
        self.fall_back(asking, outcome, problem)

    def fall_back(self, origin: Origin, outcome: str, problem: NoGpuError) -> None:
        if self.require_gpu:
            raise origin.failure(NoGpuError(f"a GPU is required, but {problem}"))
        if self._reason is not None:
            return
        self._reason = str(problem)
        message = f"{origin.operator} asks for a GPU, but {problem}; {outcome}"
        warnings.warn_explicit(message, GpuFallbackWarning, origin.file, origin.line)

    def prepare(
        self, operator: Operator, device: str, gpu: Gpu | None, batch_size: int, origin: Origin
    ) -> None:
        """Puts an operator on the device that it asked for, or without a GPU on the CPU."""
        if device != "cpu":
            vars(operator).update(device=device if gpu else "cpu", gpu=gpu)
        try:
            operator.prepare(batch_size)
        except NoGpuError as problem:
            self.fall_back(origin, "its work is done on the host", problem)
        except Exception as error:
            raise origin.failure(error) from error

    def placement(self, gpu: Gpu | None) -> Placement:
        return Placement("cpu" if gpu is None else f"cuda:{gpu.device_id}", self._reason)
