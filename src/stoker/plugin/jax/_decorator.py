"""Turns a pipeline's definition into a factory of iterators, with a pipeline for each shard."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from stoker._stream.accounting import LastBatchPolicy
from stoker.pipeline import pipeline_def
from stoker.plugin.jax._iterator import DALIGenericIterator
from stoker.plugin.jax._sharding import Shards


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
