"""JAX's iterator, and the decorator that makes one with a pipeline for each shard."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from stoker._loading.export import Exported, to_jax
from stoker.pipeline import Pipeline, pipeline_def
from stoker.plugin._accounting import LastBatchPolicy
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


def data_iterator(
    pipeline_fn: Callable[..., Any] | None = None,
    output_map: Sequence[str] = (),
    size: float | None = -1,
    reader_name: str | None = None,
    auto_reset: bool | str | None = False,
    last_batch_padded: bool = False,
    last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
    prepare_first_batch: bool = True,
    sharding: jax.sharding.Sharding | None = None,
    devices: Sequence[jax.Device] | None = None,
    pmap_compatible: bool | None = None,
) -> Any:
    """Turns a function that returns operators' outputs into one that returns an iterator.

    The call takes the function's arguments, `Pipeline`'s, and `checkpoints` to resume from.

    With `sharding`, or with this process's `devices` for `jax.pmap`, there is a pipeline for each
    local shard of the batch. The function then gets `shard_id` and `num_shards`, and `batch_size`
    counts the samples of all shards in all processes. With `devices`, the arrays' first axis counts
    devices; `pmap_compatible=False` leaves it out if there is only one. The other parameters are
    those of `DALIGenericIterator`.
    """
    iterator = functools.partial(
        DALIGenericIterator,
        output_map=output_map,
        size=size,
        reader_name=reader_name,
        auto_reset=auto_reset,
        last_batch_padded=last_batch_padded,
        last_batch_policy=last_batch_policy,
        prepare_first_batch=prepare_first_batch,
    )
    return decorator(pipeline_fn, iterator, sharding, devices, pmap_compatible)


def decorator(
    pipeline_fn: Callable[..., Any] | None,
    iterator: Callable[..., DALIGenericIterator],
    sharding: jax.sharding.Sharding | None,
    devices: Sequence[jax.Device] | None,
    pmap_compatible: bool | None,
) -> Any:
    if devices is not None:
        if sharding is not None:
            raise ValueError("give `sharding` or `devices`, not both")
        if not devices or not set(devices) <= set(jax.local_devices()):
            raise ValueError(f"`devices` must be among `jax.local_devices()`, got {devices}")
        sharding = Shards.over(devices).sharding
        pmap_compatible = pmap_compatible is None or pmap_compatible or len(devices) > 1

    def decorate(definition: Callable[..., Any]) -> Callable[..., DALIGenericIterator]:
        is_factory = hasattr(definition, "_is_pipeline_def")
        factory = definition if is_factory else pipeline_def(definition)

        @functools.wraps(definition)
        def create(
            *args: Any, checkpoints: Sequence[bytes] | None = None, **kwargs: Any
        ) -> DALIGenericIterator:
            each = [kwargs]
            if sharding is not None:
                each = _for_each_shard(kwargs, Shards(sharding), is_per_process=devices is not None)
            if checkpoints is not None:
                if isinstance(checkpoints, bytes | str) or len(checkpoints) != len(each):
                    raise ValueError(f"`checkpoints` must list {len(each)}, one for each pipeline")
                each = [k | {"checkpoint": c} for k, c in zip(each, checkpoints, strict=True)]
            pipelines = [factory(*args, **keywords) for keywords in each]
            if (
                sharding is not None
                and pipelines[0].seed is None
                and Shards(sharding).span_processes
            ):
                raise ValueError(
                    "`sharding` gives several processes the same samples; set a `seed`"
                )
            return iterator(pipelines, sharding=sharding, pmap_compatible=pmap_compatible)

        return create

    return decorate if pipeline_fn is None else decorate(pipeline_fn)


def _for_each_shard(
    keywords: dict[str, Any], shards: Shards, is_per_process: bool
) -> list[dict[str, Any]]:
    first, count = 0, shards.count
    if is_per_process:
        first, count = jax.process_index() * count, jax.process_count() * count
    for name in keywords.keys() & {"shard_id", "num_shards", "device_id"}:
        if keywords[name] is not None:
            raise ValueError(f"`{name}` cannot be given; `sharding` or `devices` decides it")
    total = keywords.get("batch_size")
    if total is None or total % count:
        raise ValueError(f"`batch_size` must be a multiple of the {count} shards, got {total}")
    return [
        keywords
        | {"batch_size": total // count, "shard_id": first + shard, "num_shards": count}
        | {"device_id": device.local_hardware_id if device.platform == "gpu" else None}
        for shard, device in shards.local.items()
    ]
