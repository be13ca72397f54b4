"""A pipeline as a `tf.data.Dataset`."""

import atexit
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from stoker._core.arrays import Array
from stoker._core.batch import Stored
from stoker._graph.nodes import Node, in_order
from stoker._loading.export import as_one, on_host, to_tensorflow
from stoker._stream.reader import ReaderOperator
from stoker._stream.source import Source
from stoker.pipeline import Pipeline
from stoker.pipeline._pipeline import clone, graph_of, handle_of

_QUIET_SECONDS, _PATIENCE_SECONDS = 0.5, 10.0

_calls: set[object] = set()
_last_call = -_QUIET_SECONDS

# Runs a pipeline, given the specs of its outputs, and yields those outputs.
Driver = Callable[[Pipeline, Sequence[tf.TensorSpec]], Iterator[list[Stored]]]


@contextmanager
def _call() -> Iterator[None]:
    global _last_call
    _calls.add(token := object())
    try:
        yield
    finally:
        _last_call = time.monotonic()
        _calls.discard(token)


def watched(elements: Iterable[Any]) -> Iterator[Any]:
    """Yields the elements, and keeps Python from exiting while they are being taken."""
    iterator, end = iter(elements), object()
    while True:
        with _call():
            element = next(iterator, end)
        if element is end:
            return
        yield element


# A thread of TensorFlow's that enters Python while it is finalising never comes back, and an open
# iterator's destructor then waits for that thread for ever.
@atexit.register
def _wait_for_quiet() -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (now := time.monotonic()) < deadline and (_calls or now < _last_call + _QUIET_SECONDS):
        time.sleep(0.02)


def given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value not in (None, -1)}


def specs_of(pipeline: Pipeline, dtypes: Sequence[Any], shapes: Sequence[Any]) -> list[Any]:
    count = len(graph_of(pipeline).outputs)
    for what, declared in ("types", dtypes), ("shapes", shapes):
        if len(declared) != count:
            raise ValueError(f"the pipeline has {count} outputs, but the {what} are {declared}")
    return list(map(tf.TensorSpec, shapes, dtypes))


def check_type(number: int, batch: Stored, spec: tf.TensorSpec) -> None:
    if batch.dtype != spec.dtype.as_numpy_dtype:
        raise TypeError(f"output {number} is declared as {spec.dtype.name}, but has {batch.dtype}")


def dense(number: int, batch: Stored, spec: tf.TensorSpec) -> tf.Tensor:
    """Returns an output as a tensor on the host, where TensorFlow runs input pipelines."""
    check_type(number, batch, spec)
    try:
        array = on_host(as_one(batch))
    except ValueError as error:
        raise ValueError(f"output {number} cannot be one tensor: {error}") from None
    return to_tensorflow(_fitted(number, array, spec.shape))


def _fitted(number: int, array: Array, declared: tf.TensorShape) -> Array:
    if declared.is_compatible_with(array.shape):
        return array
    shape = _matched(array.shape, tuple(declared.as_list()))
    if shape is None or (shape[:1] != array.shape[:1] and len(array) != 1):
        raise ValueError(
            f"output {number} is declared with shape {declared.as_list()}, but has "
            f"{list(array.shape)}"
        )
    return np.reshape(array, shape)


def _matched(found: tuple[int, ...], declared: tuple[int | None, ...]) -> tuple[int, ...] | None:
    """The declared shape with its blanks filled in, if only axes of extent 1 set the two apart."""
    if not found and not declared:
        return ()
    if found and declared and declared[0] in (None, found[0]):
        rest = _matched(found[1:], declared[1:])
        if rest is not None:
            return found[0], *rest
    if found[:1] == (1,) and (rest := _matched(found[1:], declared)) is not None:
        return rest
    if declared[:1] == (1,) and (rest := _matched(found, declared[1:])) is not None:
        return 1, *rest
    return None


class DALIDataset(tf.data.Dataset):
    """A pipeline's batches, as tensors on the host. It ends only if an external source does.

    Each iterator runs its own copy of the pipeline, from the start or from the `checkpoint` that
    the pipeline was given. Batches on the host are handed over without a copy.

    Parameters
    ----------
    pipeline
        It is not itself built or run.
    output_dtypes
        A tuple with each output's type, or the only output's type. An element is always a tuple.
    output_shapes
        Likewise, the shapes of whole batches, with None for what is unknown. A declared shape may
        add or leave out axes of extent 1.
    batch_size, num_threads, device_id, prefetch_queue_depth
        If given, they replace the pipeline's.
    exec_separated, cpu_prefetch_queue_depth
        If the first is true, the second is the depth of the queue.
    fail_on_device_mismatch, exec_dynamic, gpu_prefetch_queue_depth
        Have no effect.
    dtypes, shapes
        Deprecated names of `output_dtypes` and `output_shapes`.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        output_dtypes: Any = None,
        output_shapes: Any = None,
        fail_on_device_mismatch: bool = True,
        *,
        batch_size: int | None = None,
        num_threads: int | None = None,
        device_id: int | None = None,
        exec_separated: bool = False,
        exec_dynamic: bool | None = None,
        prefetch_queue_depth: int | None = None,
        cpu_prefetch_queue_depth: int | None = None,
        gpu_prefetch_queue_depth: int | None = None,
        dtypes: Any = None,
        shapes: Any = None,
    ) -> None:
        graph = graph_of(pipeline)
        dtypes = _renamed("dtypes", dtypes, output_dtypes)
        shapes = _renamed("shapes", shapes, output_shapes)
        if dtypes is None:
            raise TypeError("`output_dtypes` must give the type of each output")
        if not isinstance(dtypes, tuple | list):
            dtypes, shapes = [dtypes], [shapes]
        specs = specs_of(pipeline, dtypes, [None] * len(dtypes) if shapes is None else shapes)
        settings = given(
            batch_size=batch_size,
            num_threads=num_threads,
            device_id=device_id,
            prefetch_queue_depth=cpu_prefetch_queue_depth
            if exec_separated
            else prefetch_queue_depth,
        )
        nodes = in_order([*(out._node for out in graph.outputs), *graph.preserved])
        drive = self._driver({node.label: node for node in nodes if _is_fed(node)})

        def elements() -> Iterator[Any]:
            try:
                with closing(clone(pipeline, **settings)) as running:
                    for batches in drive(running, specs):
                        yield tuple(map(dense, range(len(specs)), batches, specs))
            except RuntimeError:
                # At exit, pipelines are closed while TensorFlow's threads are still prefetching.
                if threading.main_thread().is_alive():
                    raise

        options = tf.data.Options()
        if any(map(_is_sharded_reader, nodes)):  # or each worker would drop most of its own shard
            options.experimental_distribute.auto_shard_policy = (
                tf.data.experimental.AutoShardPolicy.OFF
            )
        with tf.device("/cpu:0"):
            generated = tf.data.Dataset.from_generator(
                lambda: watched(elements()), output_signature=tuple(specs)
            )
            self._generated = generated.with_options(options)
        super().__init__(self._generated._variant_tensor)

    @property
    def element_spec(self) -> Any:
        return self._generated.element_spec

    def _inputs(self) -> list[tf.data.Dataset]:
        return [self._generated]

    def _driver(self, fed: dict[str, Node]) -> Driver:
        if fed:
            raise ValueError(
                f"nothing feeds the external sources {list(fed)}; give each a `source`, or use "
                "`experimental.DALIDatasetWithInputs`"
            )
        return run_to_the_end


def run_to_the_end(pipeline: Pipeline, specs: Sequence[tf.TensorSpec]) -> Iterator[list[Stored]]:
    while True:
        try:
            batches = handle_of(pipeline).take(list)
        except StopIteration:
            return
        yield batches


def _is_fed(node: Node) -> bool:
    return isinstance(node.operator, Source) and node.operator.is_fed


def _is_sharded_reader(node: Node) -> bool:
    return isinstance(node.operator, ReaderOperator) and getattr(node.operator, "num_shards", 1) > 1


def _renamed(name: str, old: Any, new: Any) -> Any:
    if old is None:
        return new
    if new is not None:
        raise ValueError(f"`{name}` is the old name of `output_{name}`; give only that")
    warnings.warn(f"`{name}` is deprecated; use `output_{name}`", DeprecationWarning, 3)
    return old
