"""PyTorch's iterators."""

import torch

from stoker._core.batch import Stored
from stoker._loading.export import as_one
from stoker.plugin._lists import Classifying, ListIterator


class DALIGenericIterator(ListIterator[torch.Tensor]):
    """Yields, at each step, a list with a dict of tensors for each pipeline.

    The tensors are the pipeline's own buffers, not copies. They stay valid for as long as they are
    referenced, and may be changed in place. If a step raises for a bad sample, it counts as done in
    all pipelines, and the next call goes on from there. Tensors on a GPU are ready for the
    current stream.
    """

    def _export(self, name: str, batch: Stored, size: int | None) -> torch.Tensor:
        return torch.from_dlpack(as_one(batch, size))


class DALIClassificationIterator(Classifying[torch.Tensor], DALIGenericIterator):
    """A `DALIGenericIterator` for pipelines with two outputs, which it names "data" and "label"."""
