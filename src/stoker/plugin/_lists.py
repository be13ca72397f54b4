"""The iterators that PyTorch and PaddlePaddle have in common, which yield lists of dicts."""

import warnings
from collections.abc import Sequence
from typing import Any, TypeVar

from stoker.pipeline import Pipeline
from stoker.plugin._accounting import LastBatchPolicy
from stoker.plugin._iterator import BaseIterator

Tensor = TypeVar("Tensor")


class ListIterator(BaseIterator[list[dict[str, Tensor]]]):
    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[Any],
        size: float | None = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        """Takes the pipelines over.

        Parameters
        ----------
        pipelines
            One pipeline, or a list of them with one batch size.
        output_map
            A name for each of a pipeline's outputs.
        size
            The samples in an epoch, from all pipelines together. With neither this nor
            `reader_name`, an epoch lasts until an external source ends it, and there can be only
            one pipeline.
        reader_name
            The `name` of the reader whose shard is an epoch. It replaces `size` and
            `last_batch_padded`.
        auto_reset
            True or "yes": after StopIteration, `next` goes on with the next epoch. Otherwise that
            takes `reset` or a new `for` loop.
        fill_last_batch
            Deprecated. True stands for the policy FILL, and False for PARTIAL.
        dynamic_shape
            Deprecated, and has no effect: shapes may always change between batches.
        last_batch_padded
            With `size`: whether the data is padded to whole batches, instead of running on into
            the next epoch.
        last_batch_policy
            What to do when the end of an epoch does not fill a batch; see `LastBatchPolicy`.
        prepare_first_batch
            Start on the first batches at once, instead of when one is asked for.
        """
        super().__init__(
            pipelines,
            self._names(output_map),
            size,
            reader_name,
            auto_reset,
            last_batch_padded,
            resolve_deprecated(last_batch_policy, fill_last_batch, dynamic_shape),
            prepare_first_batch,
        )

    def _names(self, output_map: Sequence[Any]) -> Sequence[str]:
        return output_map

    def _hand_over(self, batches: list[dict[str, Any]]) -> list[dict[str, Tensor]]:
        """Returns the batches as they are: `_export` has already made the tensors."""
        return batches


class Classifying(ListIterator[Tensor]):
    """A `ListIterator` whose two outputs are named "data" and "label"."""

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: float | None = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        super().__init__(
            pipelines,
            ["data", "label"],
            size,
            reader_name,
            auto_reset,
            last_batch_padded=last_batch_padded,
            last_batch_policy=resolve_deprecated(last_batch_policy, fill_last_batch, dynamic_shape),
            prepare_first_batch=prepare_first_batch,
        )


def resolve_deprecated(
    policy: LastBatchPolicy, fill_last_batch: bool | None, dynamic_shape: bool | None
) -> LastBatchPolicy:
    """Warns the caller's caller of old arguments, and returns the policy that they stand for."""
    if dynamic_shape:
        warnings.warn("`dynamic_shape` is deprecated; it has no effect", DeprecationWarning, 3)
    if fill_last_batch is None:
        return policy
    warnings.warn("`fill_last_batch` is deprecated; use `last_batch_policy`", DeprecationWarning, 3)
    return LastBatchPolicy.FILL if fill_last_batch else LastBatchPolicy.PARTIAL
