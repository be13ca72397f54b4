"""Data sets whose pipelines take their inputs from other data sets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import tensorflow as tf

from stoker._core.batch import Stored
from stoker._graph.nodes import Node
from stoker.pipeline import Pipeline
from stoker.pipeline._pipeline import handle_of
from stoker.plugin.tf._dataset import DALIDataset, Driver, run_to_the_end

__all__ = ["DALIDatasetWithInputs", "Input"]

_Feed = Callable[[int], Iterator[Any]]  # yields batches of that size


@dataclass
class Input:
    """A data set of single tensors, to feed an external source.

    `batch` says whether each element is a whole batch, rather than a sample. Where it or `layout`
    is None, that of the external source applies.
    """

    dataset: tf.data.Dataset
    _: KW_ONLY
    layout: str | None = None
    batch: bool | None = False


class DALIDatasetWithInputs(DALIDataset):
    """A `DALIDataset` that feeds external sources from data sets, and ends with the shortest.

    `input_datasets` maps each source's `name` to an `Input`, or to a data set of samples. Samples
    that do not fill the last batch make a smaller one, unless `output_shapes` fixes the batch size;
    then they are left out. The other parameters are those of `DALIDataset`.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        *args: Any,
        input_datasets: Mapping[str, Input | tf.data.Dataset] | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(input_datasets, Mapping | None):
            raise TypeError(f"`input_datasets` must map names to data sets, got {input_datasets!r}")
        self._given = dict(input_datasets or {})
        super().__init__(pipeline, *args, **kwargs)

    def _driver(self, fed: dict[str, Node]) -> Driver:
        if set(fed) != set(self._given):
            raise ValueError(
                f"`input_datasets` has {list(self._given)}, but the external sources that need "
                f"feeding are {list(fed)}"
            )
        inputs = {name: _resolved(name, self._given[name], node) for name, node in fed.items()}
        feeds = [_feed(found) for found in inputs.values()]
        return partial(_run_on, inputs, feeds) if inputs else run_to_the_end


def _resolved(name: str, given: Any, source: Node) -> Input:
    found = given if isinstance(given, Input) else Input(given)
    if not isinstance(found.dataset, tf.data.Dataset):
        raise TypeError(f"input {name!r} must be a tf.data.Dataset, got {found.dataset!r}")
    if isinstance(spec := found.dataset.element_spec, tuple) and len(spec) == 1:
        found = replace(found, dataset=found.dataset.map(lambda only: only))
    if not isinstance(spec := found.dataset.element_spec, tf.TensorSpec):
        raise TypeError(f"each element of input {name!r} must be one tensor, got {spec}")
    if spec.dtype == tf.string:
        raise TypeError(f"input {name!r} has strings; `tf.io.decode_raw` makes them bytes")
    if found.batch is None:
        return replace(found, batch=getattr(source.operator, "batch", True))
    return found


def _run_on(
    inputs: dict[str, Input], feeds: list[_Feed], pipeline: Pipeline, specs: Sequence[tf.TensorSpec]
) -> Iterator[list[Stored]]:
    size, outputs, under_way = pipeline.max_batch_size, run_to_the_end(pipeline, specs), 0
    is_size_fixed = any(spec.shape.rank and spec.shape[0] == size for spec in specs)
    for batches in zip(*(feed(size) for feed in feeds), strict=False):
        count = min(map(len, batches))
        if count < size and is_size_fixed and not any(found.batch for found in inputs.values()):
            break
        for (name, found), batch in zip(inputs.items(), batches, strict=True):
            pipeline.feed_input(name, batch if found.batch else batch[:count], found.layout)
        pipeline.schedule_run()
        under_way += 1
        if under_way == handle_of(pipeline).depth:
            if (output := next(outputs, None)) is None:
                return
            under_way -= 1
            yield output
    yield from islice(outputs, under_way)


def _feed(found: Input) -> _Feed:
    if tf.compat.v1.executing_eagerly_outside_functions():
        return partial(_batches, found)
    # A data set that belongs to a graph can be read only by a session.
    iterator = tf.compat.v1.data.make_initializable_iterator(found.dataset)
    following = iterator.get_next()

    def elements() -> Iterator[Any]:
        session = tf.compat.v1.Session(graph=following.graph)
        with closing(session), suppress(tf.errors.OutOfRangeError):
            session.run(iterator.initializer)
            while True:
                yield session.run(following)

    return lambda size: elements() if found.batch else _grouped(elements(), size)


def _batches(found: Input, size: int) -> Iterator[Any]:
    if found.batch:
        return found.dataset.as_numpy_iterator()
    if found.dataset.element_spec.shape.is_fully_defined():
        return found.dataset.batch(size).as_numpy_iterator()
    return _grouped(found.dataset.as_numpy_iterator(), size)


def _grouped(samples: Iterator[Any], size: int) -> Iterator[list[Any]]:
    return iter(lambda: list(islice(samples, size)), [])
