"""Batches and samples as users get them."""

from stoker._core.batch import Array, Batch
from stoker._core.foreign import BatchHolder


class TensorCPU: ...


class TensorListCPU(BatchHolder):
    @classmethod
    def _of_batch(cls, batch: Batch) -> "TensorListCPU":
        tensors = object.__new__(cls)
        tensors._batch = batch
        return tensors

    def __len__(self) -> int:
        return len(self._batch)

    def at(self, index: int) -> Array:
        return self._batch.sample(index)

    def as_array(self) -> Array:
        return self._batch.array()

    def layout(self) -> str:
        return self._batch.layout
