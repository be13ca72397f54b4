"""Outputs that were meant for a GPU, while the CPU stands in. They have its classes' methods."""

import ctypes
from typing import Any

from stoker.tensors._cpu import TensorCPU, TensorListCPU


class _StandIn:
    stream = None

    def device_id(self) -> int:
        """DALI's number for the host."""
        return -99999

    def copy_to_external(
        self,
        ptr: ctypes.c_void_p | int,
        cuda_stream: Any = None,
        non_blocking: bool = False,
        use_copy_kernel: bool = False,
    ) -> None:
        """Copies the elements to an address on the host."""
        super().copy_to_external(ptr)  # type: ignore[misc]


class StandInTensor(_StandIn, TensorCPU):
    def as_cpu(self) -> Any:
        return TensorCPU._of_sample(self._sample)


class StandInTensorList(_StandIn, TensorListCPU):
    def __getitem__(self, index: int) -> TensorCPU:
        return StandInTensor._of_sample(super().__getitem__(index)._sample)

    def at(self, index: int) -> Any:
        """The same as indexing."""
        return self[index]

    def as_cpu(self) -> Any:
        return TensorListCPU._of_batch(self._batch)

    def _as_one(self, array: Any) -> TensorCPU:
        return StandInTensor._of_sample(super()._as_one(array)._sample)
