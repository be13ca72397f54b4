"""The pipeline as users see it. The handle is separate, so dropping this stops the threads."""

import operator
import secrets
import threading
import weakref
from collections.abc import Callable, Mapping
from contextvars import Token
from functools import partial
from itertools import repeat
from pathlib import Path
from time import perf_counter_ns
from typing import Any, Self, cast

from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Stored
from stoker._device.driver import stream_handle
from stoker._engine.handle import Handle, RunSettings
from stoker._engine.profile import stats
from stoker._engine.profile.explanation import explain
from stoker._engine.profile.stats import Stats
from stoker._engine.program import Placement, Placer, Program
from stoker._engine.recovery import POLICIES, BadSample, Recovery
from stoker._graph import serialisation
from stoker._graph.nodes import CALLER, DEFINITION, DataNode, Definition, Node, as_node, in_order
from stoker._graph.serialisation import to_dot
from stoker._io.class_numbers import Claims
from stoker._stream import state
from stoker._stream.cursor import Cursor, Position
from stoker._stream.reader import ReaderOperator
from stoker._util.cores import default_threads
from stoker._util.files import write_atomically
from stoker.pipeline import _preview
from stoker.pipeline._debug import DebugHandle
from stoker.pipeline._loading import FilePath, load_graph
from stoker.pipeline._outputs import named
from stoker.pipeline._python_workers import PythonWorkers
from stoker.pipeline._settings import (
    THREADS,
    OperatorConcurrency,
    OutputDeclarations,
    Outputs,
    StreamPolicy,
    listed,
    queue_sizes,
    tensor_list_maker,
)
from stoker.types import CPU_ONLY_DEVICE_ID


class _Stack(threading.local):
    def __init__(self) -> None:
        self.entries: list[tuple[Pipeline | None, Token[Definition | None]]] = []


_defining = _Stack()
_NOT_IN_DEBUG_MODE = "debug mode offers only `run`, `feed_input`, `reset` and `checkpoint`"
_SIZE = argtypes.at_least(1)
_NO_EFFECT = "As given. Has no effect."


def _setting(name: str, doc: str = "As given.") -> Any:
    return property(lambda self: self._settings[name], doc=doc)


class _Guard:
    """A lock that does not stop a pipeline from being copied or pickled before it is built."""

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def __reduce__(self) -> Any:
        return _Guard, ()


class Pipeline:
    """A graph of operators, and the threads that run it.

    Parameters
    ----------
    batch_size
        Samples in a batch. External sources may supply fewer. Only a pipeline that is to be
        deserialised can do without it.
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
        Without a usable GPU, fail instead of running on the CPU with a warning. By default, as
        the environment variable STOKER_REQUIRE_GPU says, or else if the machine has a GPU.
    on_error
        For a bad sample: "raise"; "replace" it with another, which keeps the batch full and all
        its outputs paired; or "drop" it from the batch. See `bad_samples` and `validity_mask`.
    error_limit
        The share of recent samples that may be bad before the run is stopped.
    rewrite
        False runs each operator as written. The results are the same, only slower.

    The other parameters choose among DALI's executors or tune its memory, and have no effect.
    """

    batch_size = max_batch_size = _setting("batch_size")
    device_id = _setting("device_id")
    seed = _setting("seed", "As given; None if it is left to chance.")
    prefetch_queue_depth = _setting("prefetch_queue_depth")
    cpu_queue_size = _setting("cpu_queue_size", "From `prefetch_queue_depth`.")
    gpu_queue_size = _setting("gpu_queue_size", "From `prefetch_queue_depth`.")
    exec_separated = _setting("exec_separated", "Whether `prefetch_queue_depth` is a dict.")
    exec_async = _setting("exec_async")
    exec_pipelined = _setting("exec_pipelined")
    enable_memory_stats = _setting("enable_memory_stats")
    concurrency = _setting("concurrency", _NO_EFFECT)
    default_cuda_stream_priority = _setting("default_cuda_stream_priority", _NO_EFFECT)
    exec_dynamic = _setting("exec_dynamic", _NO_EFFECT)
    max_streams = _setting("max_streams", _NO_EFFECT)
    set_affinity = _setting("set_affinity", _NO_EFFECT)
    stream_policy = _setting("stream_policy", _NO_EFFECT)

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
        batch_size = None if batch_size in (None, -1) else _SIZE.checked("batch_size", batch_size)
        if num_threads not in (None, -1):
            num_threads = THREADS.checked("num_threads", num_threads)
        has_device = device_id not in (None, CPU_ONLY_DEVICE_ID)
        device_id = argtypes.at_least(-1).checked("device_id", device_id) if has_device else None
        seed = -1 if seed is None else argtypes.INT.checked("seed", seed)
        cpu_size, gpu_size = queue_sizes(prefetch_queue_depth)
        self._depth = cpu_size if exec_pipelined else 1
        self._restored = None if checkpoint is None else state.opened(state.Checkpoint, checkpoint)
        self._declared = OutputDeclarations(output_dtype, output_ndim, output_layout)
        self._rewrite = rewrite
        if on_error not in POLICIES:
            raise ValueError(f"`on_error` must be one of {', '.join(POLICIES)}, got {on_error!r}")
        if not 0 <= error_limit <= 1:
            raise ValueError(f"`error_limit` must be from 0 to 1, got {error_limit}")
        self._recovery = Recovery(on_error, error_limit)
        self._placer = Placer(device_id, require_gpu)
        self._graph_outputs: list[DataNode] = []
        self._output_names: list[str] | None = None
        self._preserved: list[Node] = []
        self._definition = Definition(self._preserved)
        self._debugged: Callable[[], Any] | None = None  # the definition, in debug mode
        self._settings: dict[str, Any] = {
            "batch_size": batch_size,
            "num_threads": None if num_threads == -1 else num_threads,
            "device_id": device_id,
            "seed": None if seed < 0 else seed,
            "prefetch_queue_depth": prefetch_queue_depth,
            "cpu_queue_size": cpu_size,
            "gpu_queue_size": gpu_size,
            "exec_separated": isinstance(prefetch_queue_depth, Mapping),
            "exec_pipelined": exec_pipelined,
            "exec_async": exec_async,
            "exec_dynamic": experimental_exec_dynamic if exec_dynamic is None else exec_dynamic,
            "set_affinity": set_affinity,
            "max_streams": -1 if max_streams is None else max_streams,
            "default_cuda_stream_priority": default_cuda_stream_priority or 0,
            "enable_memory_stats": enable_memory_stats,
            "stream_policy": stream_policy and StreamPolicy(stream_policy),
            "concurrency": concurrency and OperatorConcurrency(concurrency),
        }
        self._python_workers = PythonWorkers(py_num_workers, py_start_method, py_callback_pickler)
        self._building = _Guard()
        self._claims = Claims()
        self._running: Handle | None = None
        self._makers: list[Callable[..., Any]] = []  # of each output's tensor list
        self._is_closed = False

    @property
    def num_threads(self) -> int:
        return self._settings["num_threads"] or default_threads()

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
        return len(handle_of(self).program.outputs)

    def output_names(self) -> list[str] | None:
        """The keys, if the outputs were given as a dict. Debug mode knows them after a batch."""
        if self._debugged is None:
            self._define()
        return self._output_names and list(self._output_names)

    def output_dtype(self) -> list[Any]:
        """The type that was declared for each output, or None."""
        return self._declared.for_each("output_dtype", self.num_outputs)

    def output_ndim(self) -> list[int | None]:
        """The rank that was declared for each output, or None."""
        return self._declared.for_each("output_ndim", self.num_outputs)

    def output_stream(self) -> int | None:
        """The handle of the CUDA stream that writes the outputs; None without a GPU."""
        gpu = self._handle.program.gpu
        return None if gpu is None else gpu.kernel_stream

    def enable_api_check(self, enable: bool) -> None:
        """Has no effect: `run` and `schedule_run` can be mixed freely."""

    # Defining and building

    @classmethod
    def current(cls) -> Self | None:
        """The pipeline whose `with` block, definition or Python function is running here."""
        entries = _defining.entries
        return cast("Self | None", entries[-1][0] if entries else CALLER.get()())

    @classmethod
    def push_current(cls, pipeline: "Pipeline | None") -> Self | None:
        """Makes a pipeline current until `pop_current`, and returns the one that was."""
        previous = cls.current()
        definition = None if pipeline is None else pipeline._definition
        _defining.entries.append((pipeline, DEFINITION.set(definition)))
        return previous

    @staticmethod
    def pop_current() -> None:
        """Undoes the last `push_current`."""
        if not _defining.entries:
            raise RuntimeError("no pipeline is current; `pop_current` must follow `push_current`")
        DEFINITION.reset(_defining.entries.pop()[1])

    def __enter__(self) -> Self:
        Pipeline.push_current(self)
        return self

    def __exit__(self, *exception: object) -> None:
        """Stops any threads. The pipeline stays usable, since DALI programs define it in `with`."""
        Pipeline.pop_current()
        if self._running is not None:
            self._running.suspend()

    def set_outputs(self, *output_data_nodes: Any) -> None:
        """Sets what `run` returns: operators' outputs, numbers or arrays, or one dict of those."""
        if self._running is not None:
            raise RuntimeError("the outputs cannot change once the pipeline is built")
        names, values = named(output_data_nodes)
        self._graph_outputs = [
            self._definition.within(None, as_node(value, "each output")) for value in values
        ]
        self._output_names = names

    def add_sink(self, edge: DataNode) -> None:
        """Makes the operator behind `edge` run in each iteration, though no output needs it."""
        if not isinstance(edge, DataNode):
            raise TypeError(f"`edge` must be an operator's output, got {type(edge).__name__}")
        if self._running is not None:
            raise RuntimeError("a sink cannot be added once the pipeline is built")
        self._preserved.append(edge._node)

    def define_graph(self) -> Any:
        """Defines the graph, in a subclass: calls operators and returns the outputs.

        `build` calls it once.
        """
        raise NotImplementedError

    def iter_setup(self) -> None:
        """Prepares a batch, in a subclass: may call `feed_input`.

        It may end the epoch by raising StopIteration.

        It is called before each batch is started, so it runs ahead of `run` by the queue's depth.
        """

    def _overrides(self, method: str) -> bool:
        return getattr(getattr(self, method), "__func__", None) is not getattr(Pipeline, method)

    def _define(self) -> None:
        """Completes the graph."""
        if self._debugged is not None:
            raise NotImplementedError(_NOT_IN_DEBUG_MODE)
        _SIZE.checked("batch_size", self.batch_size)
        if not self._graph_outputs and self._overrides("define_graph"):
            Pipeline.push_current(self)
            try:
                self.set_outputs(*listed(self.define_graph()))
            finally:
                Pipeline.pop_current()
        if not self._graph_outputs:
            raise RuntimeError("the pipeline has no outputs; return them, or call `set_outputs`")

    @property
    def _handle(self) -> Handle:
        if self._running is None:
            self.build()
        assert self._running is not None
        return self._running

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
        self._python_workers.start(nodes, self.batch_size)

    def _build(self) -> None:
        restored, this = self._restored, weakref.proxy(self)  # the handle must not keep it alive
        seed = self.seed if restored is None else restored.seed
        is_seeded, seed = self.seed is not None, secrets.randbits(63) if seed is None else seed
        program = Program(
            seed, is_seeded, _SIZE.checked("batch_size", self.batch_size), self._placer
        )
        program.pipeline = weakref.ref(self)
        program.notes_sizes = self.enable_memory_stats
        position = Position() if restored is None else restored.position
        settings = RunSettings(
            self._settings["num_threads"],
            self._depth,
            self._rewrite,
            self.exec_async,
            None if self._recovery.policy == "raise" else self._recovery,
            (lambda: this.iter_setup()) if self._overrides("iter_setup") else None,
            self._declared.apply,
            restored,
        )
        if self._debugged is not None:
            cursor = Cursor(program.schedule(None), position)
            handle: Handle = DebugHandle(program, cursor, settings, lambda it: this._trace(it))
        else:
            self.start_py_workers()
            self._declared.check_count(len(self._graph_outputs))
            program.define(self._graph_outputs, self._preserved)
            cursor = Cursor(program.schedule(restored), position)
            handle = Handle(program, cursor, settings, self._python_workers.assign(program))
        self._running = handle
        weakref.finalize(self, handle.close)

    def _trace(self, definition: Definition) -> list[DataNode]:
        """Calls the definition once, in debug mode, and returns its outputs."""
        assert self._debugged is not None
        self._definition = definition
        Pipeline.push_current(self)
        try:
            with self._claims.building():
                names, values = named(listed(self._debugged()))
                outputs = [as_node(value, "each output") for value in values]
            if self._output_names not in (None, names):
                raise RuntimeError(f"the outputs were {self._output_names}, and now are {names}")
            self._output_names = names
            self._declared.check_count(len(outputs))
            return [definition.within(None, output) for output in outputs]
        finally:
            Pipeline.pop_current()
            self._definition = Definition([])

    # Running

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> Outputs:
        """Returns the next batch of each output. Keywords feed the external sources of those names.

        The result is a tuple, also for outputs with names; see `output_names`.

        Raises StopIteration when an external source has ended; `reset` then starts it again.
        """
        if pipeline_inputs:
            self._handle.feed(pipeline_inputs)
        self.schedule_run()
        return self.outputs(cuda_stream)

    def schedule_run(self) -> None:
        """Starts as many batches as the prefetch queue has room for, and returns at once."""
        self._handle.request()

    _prefetch = schedule_run  # home-made iterators for DALI call this

    def outputs(self, cuda_stream: Any = None) -> Outputs:
        """Waits for the next batch. It stays valid for as long as anything refers to it.

        Outputs on the GPU are complete on return. Given `cuda_stream`, the call does not wait for
        the GPU, and they are complete for later work on that stream.
        """
        stream = None if cuda_stream is None else stream_handle(cuda_stream)
        return self._handle.take(partial(self._handed_out, stream), ahead=False)

    def _handed_out(self, stream: int | None, batches: list[Stored]) -> Outputs:
        program = self._handle.program
        if not self._makers:
            self._makers = [tensor_list_maker(node) for node, _ in program.outputs]
        began = 0 if program.gpu is None else perf_counter_ns()
        outputs = tuple(map(operator.call, self._makers, batches, repeat(stream)))
        if began:
            self._handle.meter.note_wait_for_gpu(began)
        return outputs

    def validity_mask(self) -> Array:
        """Returns a flag for each sample of the last batch: False if it replaced a bad one."""
        if (taken := self._handle.taken) is None:
            raise RuntimeError("there has been no batch yet")
        return taken.validity()

    def bad_samples(self) -> list[BadSample]:
        """Returns the `source`, `operator` and `cause` of each sample that `on_error` passed over.

        Each is listed once.
        """
        return list(self._recovery.listed)

    def placement(self) -> Placement:
        """Where the operators that asked for a GPU run, and why if that is not what they asked."""
        return self._placer.placement(self._handle.program.gpu)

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
        self._handle.accept(data_node, data, layout, cuda_stream)()

    def input_feed_count(self, input_name: str) -> int:
        """How many batches to feed that source before the first `run`, to fill the queue."""
        handle_of(self).program.source(input_name)
        return self._handle.depth

    def external_source_shm_statistics(self) -> dict[str, list[int]]:
        """The bytes in each slot of shared memory that is in use, in all and for each sample."""
        sizes = self._python_workers.capacities()
        each = [size // self.batch_size for size in sizes]
        return {"capacities": sizes, "per_sample_capacities": each}

    def close(self) -> None:
        """Stops the workers and frees the memory, for good. Batches handed out stay valid."""
        self._is_closed = True
        self._claims.release()
        if self._running is not None:
            self._running.close()
        self._python_workers.close()

    # Saving and showing the graph

    def _saved_settings(self) -> dict[str, Any]:
        flags = {name: self._settings[name] for name in ("stream_policy", "concurrency")}
        return {
            "batch_size": self.batch_size,
            "num_threads": self.num_threads,
            "device_id": self.device_id,
            "seed": self.seed,
            "prefetch_queue_depth": self._depth,
            "rewrite": self._rewrite,
            "on_error": self._recovery.policy,
            "error_limit": self._recovery.limit,
            **self._declared.arguments,
            **{name: flag.value for name, flag in flags.items() if flag},
        }

    def serialize(
        self, define_graph: Callable[[], Any] | None = None, filename: FilePath | None = None
    ) -> bytes:
        """The graph and its settings, without its state. With a file name, also saves it there."""
        if define_graph is not None:
            if self._graph_outputs:
                raise RuntimeError("`define_graph` cannot be given for a pipeline that has outputs")
            with self:
                self.set_outputs(*listed(define_graph()))
        saved = serialisation.dumps(graph_of(self))
        if filename is not None:
            write_atomically(Path(filename), saved)
        return saved

    def deserialize_and_build(self, serialized_pipeline: bytes | str) -> None:
        """Takes the graph from what `serialize` returned, and keeps this pipeline's settings."""
        graph = load_graph(serialized_pipeline, None)
        self._settings["batch_size"] = self.batch_size or graph.settings.get("batch_size")
        self._build_from(graph)

    def _build_from(self, graph: serialisation.Graph) -> None:
        self.set_outputs(*graph.outputs)
        self._preserved[:], self._output_names = graph.preserved, graph.names
        self.build()

    def save_graph_to_dot_file(
        self,
        filename: FilePath,
        show_tensors: bool = False,
        show_ids: Any = None,
        use_colors: bool = False,
    ) -> None:
        """Writes the graph, as it was defined, for Graphviz. `show_ids` has no effect."""
        text = to_dot(handle_of(self).program.nodes, self._graph_outputs, show_tensors, use_colors)
        Path(filename).write_text(text, "utf-8")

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
        return explain(
            handle_of(self).program, self._handle.peek(), self.num_threads, self._rewrite
        )

    def _repr_html_(self) -> str:
        return _preview.shown(f"Pipeline, batch_size={self.batch_size}", partial(preview_of, self))

    # Profiling

    def stats(self, reset: bool = False) -> Stats:
        """Where the time has gone since the first batch, or since a call with `reset`."""
        return stats.read(handle_of(self).meter, reset)

    def executor_statistics(self) -> dict[str, dict[str, list[int]]]:
        """Returns the most bytes that each operator's outputs have had, with `enable_memory_stats`.

        That is for a batch and, under "max_", for a sample. A rewrite may never store the output.
        """
        return self._handle.output_sizes.by_operator()

    # Readers and checkpoints

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """A reader's epoch size and sharding; without a name, those of all readers by name."""
        return self._ask_readers(name, lambda reader: reader.metadata())

    def epoch_size(self, name: str | None = None) -> Any:
        """A reader's samples in all shards, padding included; without a name, a dict by name."""
        return self._ask_readers(name, lambda reader: reader.metadata()["epoch_size_padded"])

    def class_names(self, name: str | None = None) -> list[str] | None:
        """Returns the class name of each label of a reader, by default the first; or None."""
        reader = handle_of(self).program.reader(name)
        return None if reader is None else reader.names_of_classes()

    def _ask_readers(self, name: str | None, ask: Callable[[ReaderOperator[Any]], Any]) -> Any:
        if name is not None:
            return ask(cast(ReaderOperator[Any], handle_of(self).program.reader(name)))
        return {node.label: ask(reader) for node, reader in handle_of(self).program.readers.items()}

    def checkpoint(self, filename: FilePath | None = None) -> bytes:
        """The state that follows the last batch returned. With a file name, also saves it there."""
        saved = self._handle.state(self._handle.cursor.position)
        if filename is not None:
            write_atomically(Path(filename), saved)
        return saved


def _checked(pipeline: object, name: str = "`pipeline`") -> Pipeline:
    if not isinstance(pipeline, Pipeline):
        advice = "; call the function to get its pipeline" if callable(pipeline) else ""
        raise TypeError(f"{name} must be a stoker pipeline, got {pipeline!r}{advice}")
    return pipeline


def handle_of(pipeline: object, name: str = "`pipeline`") -> Handle:
    """Builds a pipeline, and returns its handle. That works for as long as the pipeline is kept."""
    if (checked := _checked(pipeline, name))._debugged is not None:
        raise NotImplementedError(_NOT_IN_DEBUG_MODE)
    return checked._handle


def graph_of(pipeline: Pipeline) -> serialisation.Graph:
    """Returns the nodes as they were defined, without building them."""
    _checked(pipeline)._define()
    return serialisation.Graph(
        pipeline._graph_outputs,
        pipeline._preserved,
        pipeline._saved_settings(),
        pipeline._output_names,
    )


def clone(pipeline: Pipeline, **settings: Any) -> Pipeline:
    """Returns a built copy, at the start or at the pipeline's checkpoint. It shares callbacks."""
    graph = graph_of(pipeline)
    copy = Pipeline(**graph.settings | settings, require_gpu=pipeline._placer.require_gpu)
    copy._restored = pipeline._restored
    copy._python_workers.settings = pipeline._python_workers.settings
    copy._build_from(graph)
    return copy


def preview_of(
    pipeline: Pipeline, cursor: Cursor | None = None, names: list[str] | None = None
) -> str | None:
    """Returns HTML for the next batch, or the one at `cursor`; None if user code would run."""
    if _preview.calls_users_code(graph_of(pipeline)):
        return None
    copy = clone(pipeline, prefetch_queue_depth=1)
    return _preview.batch_of_copy(copy, pipeline._running, cursor, names or copy.output_names())
