"""Functions of PyTorch's tensors as operators."""

from collections.abc import Sequence
from typing import Any

import torch

from stoker._core.batch import HostBatch, Stored
from stoker._device import exchange
from stoker._device.batch import DeviceBatch
from stoker._operators.custom.python_function import FunctionOperator
from stoker.ops._classes import class_of


class TorchFunction(FunctionOperator):
    """Calls a function on PyTorch's tensors.

    The function gets copies, which it may change. It runs on one of the pipeline's threads, ahead
    of `run`. On a GPU, the stream that its inputs are ready on is PyTorch's current one.
    """

    name = "torch_python_function"  # outside the registry, whose operators need no framework
    positional = ("function", "num_outputs", "device", "batch_processing")

    def host_argument(self, batch: HostBatch, sample: int) -> Any:
        return torch.from_numpy(super().host_argument(batch, sample))

    def device_argument(self, sample: DeviceBatch, stream: int) -> Any:
        return torch.from_dlpack(exchange.to_dlpack(sample, stream, {}))

    def _call(self, batches: Sequence[Stored], sample: int | None) -> list[Any]:
        if (gpu := self.gpu) is None:
            return super()._call(batches, sample)
        with torch.cuda.stream(torch.cuda.ExternalStream(gpu.kernel_stream, gpu.device_id)):
            return super()._call(batches, sample)

    def _outputs(self, returned: Any) -> Sequence[Any]:
        return list(map(_detached, super()._outputs(returned)))


def _detached(output: Any) -> Any:
    """Returns the output without gradients, since PyTorch exports no tensor that has one."""
    if isinstance(output, list):
        return list(map(_detached, output))
    return output.detach() if isinstance(output, torch.Tensor) else output


TorchPythonFunction = class_of(TorchFunction, "stoker.plugin.pytorch", "TorchPythonFunction")
