"""PyTorch's iterators."""

from collections.abc import Sequence

import torch

from stoker._loading.export import Exported
from stoker.pipeline import Pipeline
from stoker.plugin._iterator import BaseIterator, resolve_deprecated
from stoker.plugin._schedules import LastBatchPolicy


class DALIGenericIterator(BaseIterator[list[dict[str, torch.Tensor]]]):
    """Yields, at each step, a list with a dict of tensors for each pipeline.

    The tensors are the pipeline's own buffers, not copies. They stay valid for as long as they are
    referenced, and may be changed in place. If a step raises for a bad sample, it counts as done in
    all pipelines, and the next call goes on from there. Tensors on a GPU are ready for the
    current stream.

    Parameters
    ----------
    pipelines
        One pipeline, or a list of them with one batch size.
    output_map
        A name for each of a pipeline's outputs.
    size
        The samples in an epoch, from all pipelines together. With neither this nor `reader_name`,
        an epoch lasts until an external source ends it, and there can be only one pipeline.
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
        With `size`: whether the data is padded to whole batches, instead of running on into the
        next epoch.
    last_batch_policy
        What to do when the end of an epoch does not fill a batch; see `LastBatchPolicy`.
    prepare_first_batch
        Start on the first batches at once, instead of when one is asked for.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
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
            output_map,
            size,
            reader_name,
            auto_reset,
            last_batch_padded,
            resolve_deprecated(last_batch_policy, fill_last_batch, dynamic_shape),
            prepare_first_batch,
        )

    def _hand_over(self, batches: list[dict[str, Exported]]) -> list[dict[str, torch.Tensor]]:
        return [
            {name: torch.from_dlpack(array) for name, array in arrays.items()} for arrays in batches
        ]


class DALIClassificationIterator(DALIGenericIterator):
    """A `DALIGenericIterator` for pipelines with two outputs, which it names "data" and "label"."""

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
