"""The public handle of a pipeline, apart from the engine so that dropping it stops the threads."""

import secrets
import threading
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from time import perf_counter_ns
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Stored
from stoker._core.class_numbers import Claims
from stoker._core.errors import suggestion
from stoker._core.operator import Position, Reader, Source
from stoker._device.driver import stream_handle
from stoker._engine.checkpoint import Checkpoint
from stoker._engine.engine import Engine
from stoker._engine.explanation import explain
from stoker._engine.placement import Placement, Placer
from stoker._engine.profile import stats
from stoker._engine.profile.stats import Stats
from stoker._engine.program import Program
from stoker._engine.recovery import POLICIES, BadSample, Recovery
from stoker._formats.saving import write_atomically
from stoker._graph.nodes import DataNode, Definition, Node, in_order
from stoker.pipeline._outputs import OutputDeclarations, Outputs, hand_out
from stoker.pipeline._python_workers import PythonWorkers
from stoker.pipeline._saving import FilePath, Saving, load_graph


class _Guard:
    """A lock that does not stop a pipeline from being copied or pickled before it is built."""

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def __reduce__(self) -> Any:
        return _Guard, ()


class Pipeline(Saving):
    """A graph of operators, and the threads that run it.

    Parameters
    ----------
    batch_size
        Samples in a batch. External sources may supply fewer.
    num_threads
        Worker threads; by default, the process's usable cores, shared among the ranks on the host.
    device_id
        The GPU for operators that ask for one; by default, the current one at `build`.
    seed
        Seeds every random operator that has no seed of its own. None or -1 picks one at random.
    prefetch_queue_depth
        Batches under way at once. Of a dict, `cpu_size` counts.
    exec_pipelined
        False means a depth of 1. Nothing then runs between calls of `run`.
    exec_async
        False, at a depth of 1 and without a GPU, has the caller's thread plan, and take one
        worker's place while it waits, which is quicker.
    enable_memory_stats
        Keep the figures for `executor_statistics`.
    enable_checkpointing
        Has no effect: `checkpoint()` always works.
    checkpoint
        What `checkpoint()` returned, to resume from there.
    py_num_workers
        Python workers for each external source that is `parallel`. With 0, none is.
    py_start_method
        "fork" or "spawn" for processes; "thread" for sources that release the GIL.
    py_callback_pickler
        Sends sources to spawned workers in place of cloudpickle: a module with `dumps` and `loads`,
        or a tuple of that and a dict of keywords for each.
    output_dtype, output_ndim, output_layout
        What each output must be: one value for all, or a list in which None allows anything.
    require_gpu
        Without a usable GPU, fail instead of running on the CPU with a warning. The default is
        true if the environment variable STOKER_REQUIRE_GPU is 1.
    on_error
        For a bad sample: "raise"; "replace" it with another, which keeps the batch full and all
        its outputs paired; or "drop" it from the batch. See `bad_samples` and `validity_mask`.
    error_limit
        The share of recent samples that may be bad before the run is stopped.
    rewrite
        False runs each operator as written. The results are the same, only slower.

    The other parameters choose among DALI's executors or tune its memory, and have no effect.
    """

    def __init__(
        self,
        batch_size: int | None = None,
        num_threads: int | None = None,
        device_id: int | None = None,
        seed: int | None = None,
        exec_pipelined: bool = True,
        prefetch_queue_depth: int | Mapping[str, int] = 2,
        exec_async: bool = True,
        bytes_per_sample: int = 0,
        set_affinity: bool = False,
        max_streams: int | None = None,
        default_cuda_stream_priority: int | None = None,
        *,
        enable_memory_stats: bool = False,
        enable_checkpointing: bool = False,
        checkpoint: bytes | str | None = None,
        py_num_workers: int = 1,
        py_start_method: str = "fork",
        py_callback_pickler: Any = None,
        output_dtype: Any = None,
        output_ndim: Any = None,
        output_layout: Any = None,
        exec_dynamic: bool | None = None,
        experimental_exec_dynamic: bool | None = None,
        stream_policy: Any = None,
        concurrency: Any = None,
        require_gpu: bool | None = None,
        on_error: str = "raise",
        error_limit: float = 0.5,
        rewrite: bool = True,
    ) -> None:
        super().__init__(batch_size, num_threads, device_id, seed, prefetch_queue_depth)
        self._depth = self.cpu_queue_size if exec_pipelined else 1
        self._restored = None if checkpoint is None else Checkpoint.loads(checkpoint)
        self._declared = OutputDeclarations(output_dtype, output_ndim, output_layout)
        self._rewrite = rewrite
        if on_error not in POLICIES:
            raise ValueError(f"`on_error` must be one of {', '.join(POLICIES)}, got {on_error!r}")
        if not 0 <= error_limit <= 1:
            raise ValueError(f"`error_limit` must be from 0 to 1, got {error_limit}")
        self._recovery = Recovery(on_error, error_limit)
        self._placer = Placer(self._device_id, require_gpu)
        self._graph_outputs: list[DataNode] = []
        self._preserved: list[Node] = []
        self._definition = Definition(self._preserved)
        self._settings = {
            "exec_pipelined": exec_pipelined,
            "exec_async": exec_async,
            "exec_dynamic": experimental_exec_dynamic if exec_dynamic is None else exec_dynamic,
            "set_affinity": set_affinity,
            "max_streams": -1 if max_streams is None else max_streams,
            "default_cuda_stream_priority": default_cuda_stream_priority or 0,
            "enable_memory_stats": enable_memory_stats,
            "stream_policy": stream_policy,
            "concurrency": concurrency,
        }
        self._python_workers = PythonWorkers(py_num_workers, py_start_method, py_callback_pickler)
        self._building = _Guard()
        self._claims = Claims()
        self._running: Engine | None = None
        self._is_closed = False

    @property
    def py_num_workers(self) -> int:
        return self._python_workers.settings.workers

    @property
    def py_start_method(self) -> str:
        return self._python_workers.settings.start_method

    @property
    def is_restored_from_checkpoint(self) -> bool:
        return self._restored is not None

    @property
    def num_outputs(self) -> int:
        self.build()
        return len(self._graph_outputs)

    def output_dtype(self) -> list[Any]:
        """The type that was declared for each output, or None."""
        return self._declared.for_each("output_dtype", self.num_outputs)

    def output_ndim(self) -> list[int | None]:
        """The rank that was declared for each output, or None."""
        return self._declared.for_each("output_ndim", self.num_outputs)

    def output_stream(self) -> int | None:
        """The handle of the CUDA stream that writes the outputs; None without a GPU."""
        gpu = self._engine.program.gpu
        return None if gpu is None else gpu.kernel_stream

    def build(self) -> None:
        """Checks the graph and lists its files. Whatever needs a built pipeline calls this."""
        if self._running is None:
            with self._building.lock:  # a thread that feeds it may get here along with `run`
                if self._running is None:
                    with self._claims.building():
                        self._build()
                    weakref.finalize(self, self._claims.release)

    def start_py_workers(self) -> None:
        """Starts the Python workers without touching a GPU. `build` begins with this."""
        if self._is_closed:
            raise RuntimeError("the pipeline is closed")
        self._define()
        nodes = in_order([*(value._node for value in self._graph_outputs), *self._preserved])
        self._python_workers.start(nodes, self._max_batch_size)

    def _build(self) -> None:
        self.start_py_workers()
        self._declared.check_count(len(self._graph_outputs))
        restored = self._restored
        seed = self._seed if restored is None else restored.seed
        seed = secrets.randbits(63) if seed is None else seed
        program = Program(
            self._graph_outputs, self._preserved, seed, self._max_batch_size, self._placer
        )
        program.notes_sizes = self.enable_memory_stats
        if restored is not None:
            restored.check_applies_to(program)
        position = Position() if restored is None else restored.position
        delegates = self._python_workers.assign(program)
        handle = weakref.proxy(self)  # the engine must not keep it alive
        set_up = (lambda: handle.iter_setup()) if self._overrides("iter_setup") else None
        recovery = None if self._recovery.policy == "raise" else self._recovery
        self._running = Engine(
            program,
            position,
            self._num_threads,
            self._depth,
            self._rewrite,
            delegates,
            set_up,
            recovery,
            self.exec_async,
        )
        weakref.finalize(self, self._running.close)

    # Running

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> Outputs:
        """The next batch of each output. Keywords feed the external sources of those names.

        Raises StopIteration when an external source has ended; `reset` then starts it again.
        """
        self._feed_together(pipeline_inputs)
        self.schedule_run()
        return self.outputs(cuda_stream)

    def _feed_together(self, inputs: Mapping[str, Any]) -> None:
        """All are checked before any is queued, or a bad one would put the others out of step."""
        for queue in [self._accept(name, data) for name, data in inputs.items()]:
            queue()

    def schedule_run(self) -> None:
        """Starts as many batches as the prefetch queue has room for, and returns at once."""
        self._engine.prefetch()

    def outputs(self, cuda_stream: Any = None) -> Outputs:
        """Waits for the next batch. It stays valid for as long as anything refers to it.

        Outputs on the GPU are complete on return. Given `cuda_stream`, the call does not wait for
        the GPU, and they are complete for later work on that stream.
        """
        stream = None if cuda_stream is None else stream_handle(cuda_stream)
        batches, began = self._take(), perf_counter_ns()
        outputs = tuple([hand_out(batch, stream) for batch in batches])
        if (engine := self._running) is not None and engine.program.gpu is not None:
            engine.meter.note_wait_for_gpu(began)
        return outputs

    def _take(self) -> list[Stored]:
        return self._declared.apply(self._engine.take())

    def _run_ahead(self) -> None:
        """After `_take`. A live source's next frame is not wanted yet."""
        if self._engine.allows_prefetch:
            self.schedule_run()

    def validity_mask(self) -> Array:
        """For each sample of the last batch: False if it took the place of a bad one."""
        if (taken := self._engine.taken) is None:
            raise RuntimeError("there has been no batch yet")
        return np.ones(taken.size, bool) if taken.lineup is None else taken.lineup.attempts == 0

    def bad_samples(self) -> list[BadSample]:
        """The `source`, `operator` and `cause` of each that `on_error` has passed over, once."""
        return list(self._recovery.listed)

    def placement(self) -> Placement:
        """Where the operators that asked for a GPU run, and why if that is not what they asked."""
        return self._placer.placement(self._engine.program.gpu)

    def share_outputs(self, cuda_stream: Any = None) -> Outputs:
        """The same as `outputs`."""
        return self.outputs(cuda_stream)

    def release_outputs(self) -> None:
        """Has no effect: a batch's memory is reused once nothing refers to it."""

    def empty(self) -> bool:
        """Whether no batch is under way."""
        return self._running is None or self._running.is_empty

    def reset(self) -> None:
        """Starts the external sources' next epoch, if they have ended this one."""
        if self._running is not None:
            self._running.reset()

    def feed_input(
        self,
        data_node: DataNode | str,
        data: Any,
        layout: str | None = None,
        cuda_stream: Any = None,
        use_copy_kernel: bool = False,
    ) -> None:
        """Queues a batch for an external source, given by its name or its output."""
        self._accept(data_node, data, layout, cuda_stream)()

    def _accept(
        self, data_node: DataNode | str, data: Any, layout: str | None = None, stream: Any = None
    ) -> Callable[[], None]:
        """Checks and copies a batch, and returns what queues it."""
        source = self._source(data_node)
        return partial(source.feed, source.accept(data, layout, stream))

    def input_feed_count(self, input_name: str) -> int:
        """How many batches to feed that source before the first `run`, to fill the queue."""
        self._source(input_name)
        return self._engine.depth

    def external_source_shm_statistics(self) -> dict[str, list[int]]:
        """The bytes in each slot of shared memory that is in use, in all and for each sample."""
        sizes = self._python_workers.capacities()
        each = [size // self._max_batch_size for size in sizes]
        return {"capacities": sizes, "per_sample_capacities": each}

    def _source(self, data_node: DataNode | str) -> Source:
        sources = self._engine.program.sources
        if not isinstance(data_node, DataNode):
            return _by_name("external source", data_node, sources, KeyError)
        if data_node._node not in sources:
            raise ValueError(f"{data_node._node.origin} is no external source of this pipeline")
        return sources[data_node._node]

    def close(self) -> None:
        """Stops the workers and frees the memory, for good. Batches handed out stay valid."""
        self._is_closed = True
        self._claims.release()
        if self._running is not None:
            self._running.close()
        self._python_workers.close()

    # Saving and showing the graph

    def _saved_settings(self) -> dict[str, Any]:
        return {
            "batch_size": self._max_batch_size,
            "num_threads": self._num_threads,
            "device_id": self._device_id,
            "seed": self._seed,
            "prefetch_queue_depth": self._depth,
            "rewrite": self._rewrite,
            "on_error": self._recovery.policy,
            "error_limit": self._recovery.limit,
        } | self._declared.arguments

    @classmethod
    def deserialize(
        cls,
        serialized_pipeline: bytes | str | None = None,
        filename: FilePath | None = None,
        **kwargs: Any,
    ) -> "Pipeline":
        """A built pipeline, from what stoker's or DALI's `serialize` gave.

        Keywords are `Pipeline`'s, and replace the settings that were saved.
        """
        if (serialized_pipeline is None) == (filename is None):
            raise ValueError("give exactly one of `serialized_pipeline` and `filename`")
        graph = load_graph(serialized_pipeline, filename)
        given = {name: value for name, value in kwargs.items() if value not in (None, -1)}
        pipeline = Pipeline(**graph.settings | given)
        pipeline._build_from(graph)
        return pipeline

    def explain(self) -> str:
        """The stages and kernels of the next batch, with their devices and the operators in each.

        It starts that batch, as `schedule_run` does, and computes a copy of it.
        """
        engine = self._engine
        return explain(engine.program, engine.peek(), self._num_threads, self._rewrite)

    # Profiling

    def stats(self, reset: bool = False) -> Stats:
        """Where the time has gone since the first batch, or since a call with `reset`."""
        return stats.read(self._engine.meter, reset)

    def executor_statistics(self) -> dict[str, dict[str, list[int]]]:
        """With `enable_memory_stats`: by operator, the most bytes that each output has had.

        That is for a batch and, under "max_", for a sample. A rewrite may never store the output.
        """
        return self._engine.output_sizes.by_operator()

    # Readers and checkpoints

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """A reader's epoch size and sharding; without a name, those of all readers by name."""
        return self._ask_readers(name, lambda reader: reader.metadata())

    def epoch_size(self, name: str | None = None) -> Any:
        """A reader's samples in all shards, padding included; without a name, a dict by name."""
        return self._ask_readers(name, lambda reader: reader.metadata()["epoch_size_padded"])

    def class_names(self, name: str | None = None) -> list[str] | None:
        """The name that each label of a reader, by default the first, stands for, if it has any."""
        reader = self._leading_reader(name)
        return None if reader is None else reader.names_of_classes()

    def _ask_readers(self, name: str | None, ask: Callable[[Reader], Any]) -> Any:
        readers = self._engine.program.readers
        if name is not None:
            return ask(_by_name("reader", name, readers, RuntimeError))
        return {node.label: ask(reader) for node, reader in readers.items()}

    def _leading_reader(self, name: str | None) -> Reader | None:
        readers = self._engine.program.readers
        if name is None:
            return next(iter(readers.values()), None)
        return _by_name("reader", name, readers, RuntimeError)

    def checkpoint(self, filename: FilePath | None = None) -> bytes:
        """The state that follows the last batch returned. With a file name, also saves it there."""
        saved = self._checkpoint().dumps()
        if filename is not None:
            write_atomically(Path(filename), saved)
        return saved

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint.of(self._engine.program, self._engine.position, None)


def _by_name(kind: str, name: str, operators: Mapping[Node, Any], error: type[Exception]) -> Any:
    named = {node.label: operator for node, operator in operators.items()}
    if name not in named:
        raise error(f"the outputs depend on no {kind} named {name!r}.{suggestion(name, named)}")
    return named[name]
