"""JAX's iterator."""

from collections.abc import Sequence
from typing import Any

import jax

from stoker._loading.export import Exported, to_jax
from stoker._stream.accounting import LastBatchPolicy
from stoker.pipeline import Pipeline
from stoker.plugin._iterator import BaseIterator
from stoker.plugin.jax._sharding import Shards


class DALIGenericIterator(BaseIterator[dict[str, jax.Array]]):
    """Yields, at each step, a dict with one array for each output, from all pipelines together.

    An array is the pipeline's own buffer if that is on its device. Batches on the host go to JAX's
    default device. Several pipelines without a `sharding` take a local device each.

    Parameters
    ----------
    pipelines
        One pipeline, or a list of them with one batch size, in the order of their shards.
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
    last_batch_padded
        With `size`: whether the data is padded to whole batches, instead of running on into the
        next epoch.
    last_batch_policy
        What to do when the end of an epoch does not fill a batch; see `LastBatchPolicy`. PARTIAL
        needs a single pipeline and no `sharding`.
    prepare_first_batch
        Start on the first batches at once, instead of when one is asked for.
    sharding
        That of the arrays, whose first axis counts the samples of all processes. This process's
        shards of that axis are divided evenly among the pipelines.
    pmap_compatible
        Whether arrays have a first axis that counts pipelines, as `jax.pmap` wants. They always
        do if there are several pipelines and no `sharding`.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: float | None = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
        sharding: jax.sharding.Sharding | None = None,
        pmap_compatible: bool | None = None,
    ) -> None:
        super().__init__(
            pipelines,
            output_map,
            size,
            reader_name,
            auto_reset,
            last_batch_padded,
            last_batch_policy,
            prepare_first_batch=False,
        )
        count = len(self._pipes)
        if last_batch_policy is LastBatchPolicy.PARTIAL and (count > 1 or sharding is not None):
            raise ValueError(
                "the shards of an array have one size, so the policy cannot be PARTIAL"
            )
        self._is_stacked = bool(pmap_compatible) or (count > 1 and sharding is None)
        self._shards = None
        if sharding is not None:
            self._shards = Shards(sharding)
            local = len(self._shards.local)
            if local % count or (pmap_compatible and local != count):
                raise ValueError(
                    f"`sharding` gives this process {local} shards of the batch, which "
                    f"{count} pipelines cannot fill"
                )
        elif self._is_stacked:
            self._shards = Shards.over(_devices_of(self._pipes))
        if prepare_first_batch:
            self._prepare_first_batch()

    def _hand_over(self, batches: list[dict[str, Exported]]) -> dict[str, jax.Array]:
        return {name: self._array(name, [b[name] for b in batches]) for name in self.output_map}

    def _array(self, name: str, batches: Sequence[Exported]) -> jax.Array:
        try:
            if self._shards is None:
                return to_jax(batches[0])
            return self._shards.assemble(batches, self._is_stacked)
        except ValueError as error:
            raise RuntimeError(f"output {name!r} cannot be one array: {error}") from None


def _devices_of(pipelines: Sequence[Pipeline]) -> list[Any]:
    """The GPUs that the pipelines name if those differ, and otherwise the first devices."""
    devices = jax.local_devices()
    if len(devices) < len(pipelines):
        raise ValueError(
            f"{len(pipelines)} pipelines need a device each, but JAX has {len(devices)} here"
        )
    gpus = {device.local_hardware_id: device for device in devices if device.platform == "gpu"}
    named = [gpus.get(pipeline.device_id) for pipeline in pipelines]
    return named if len(set(named) - {None}) == len(pipelines) else devices[: len(pipelines)]
