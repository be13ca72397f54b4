"""PyTorch's iterators."""

from collections.abc import Sequence
from typing import Any

import torch

from stoker._core.batch import Stored
from stoker._loading.export import as_list, as_one
from stoker.pipeline import Pipeline
from stoker.plugin._accounting import LastBatchPolicy
from stoker.plugin._lists import Classifying, ListIterator, resolve_deprecated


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


class DALIRaggedIterator(ListIterator[Any]):
    """A `DALIGenericIterator` whose outputs may have samples that differ in shape.

    `output_types` has a tag for each output. DENSE_TAG, the default, gives one tensor.
    SPARSE_LIST_TAG gives a list of tensors. SPARSE_COO_TAG gives one sparse tensor, with the
    largest extents of the batch, in which every element of every sample is specified.
    """

    DENSE_TAG = "dense"
    SPARSE_LIST_TAG = "sparse_list"
    SPARSE_COO_TAG = "sparse_coo"

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: float | None = -1,
        reader_name: str | None = None,
        output_types: Sequence[str] | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        known = self.DENSE_TAG, self.SPARSE_LIST_TAG, self.SPARSE_COO_TAG
        tags = [self.DENSE_TAG] * len(output_map) if output_types is None else list(output_types)
        if len(tags) != len(output_map) or any(tag not in known for tag in tags):
            raise ValueError(
                f"`output_types` must have one of {known} for each of {len(output_map)} outputs, "
                f"got {output_types!r}"
            )
        self._tags = dict(zip(output_map, tags, strict=True))
        super().__init__(
            pipelines,
            output_map,
            size,
            reader_name,
            auto_reset,
            last_batch_padded=last_batch_padded,
            last_batch_policy=resolve_deprecated(last_batch_policy, fill_last_batch, dynamic_shape),
            prepare_first_batch=prepare_first_batch,
        )

    def _export(self, name: str, batch: Stored, size: int | None) -> Any:
        if self._tags[name] == self.DENSE_TAG:
            return torch.from_dlpack(super()._export(name, batch, size))
        samples = list(map(torch.from_dlpack, as_list(batch)))
        if self._tags[name] == self.SPARSE_LIST_TAG:
            return samples[:size]
        return _sparse(samples, len(samples) if size is None else size)


def _sparse(samples: list[torch.Tensor], count: int) -> torch.Tensor:
    """Of the first `count`. If that is none, the others still tell the type and the rank."""
    first, kept = samples[0], samples[:count]
    extents = [max((s.shape[axis] for s in kept), default=0) for axis in range(first.ndim)]
    is_present = first.new_zeros((count, *extents), dtype=torch.bool)
    for number, sample in enumerate(kept):
        is_present[(number, *map(slice, sample.shape))] = True
    values = torch.cat([first.new_empty(0), *(sample.reshape(-1) for sample in kept)])
    return torch.sparse_coo_tensor(
        is_present.nonzero().T, values, is_present.shape, is_coalesced=True, check_invariants=False
    )
