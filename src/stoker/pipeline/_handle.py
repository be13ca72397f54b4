"""The one way in to a running pipeline, for loaders, iterators, plugins and commands."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from stoker._core.batch import Stored
from stoker._core.lazy import lazy
from stoker._engine.engine import Engine, RemoteExecutor
from stoker._engine.executor import Executor
from stoker._engine.program import Program
from stoker._engine.recovery import Recovery
from stoker._graph.serialisation import Graph
from stoker._stream.cursor import Cursor, Position, Step
from stoker._stream.state import Checkpoint, IteratorState
from stoker.pipeline._pipeline import Pipeline

T = TypeVar("T")


class Handle:
    """It keeps its pipeline alive, and builds it when that is first needed."""

    def __init__(self, pipeline: object, name: str = "`pipeline`") -> None:
        if not isinstance(pipeline, Pipeline):
            advice = "; call the function to get its pipeline" if callable(pipeline) else ""
            raise TypeError(f"{name} must be a stoker pipeline, got {pipeline!r}{advice}")
        self.pipeline = pipeline
        self.restored: Checkpoint | None = pipeline._restored
        self.recovery: Recovery = pipeline._recovery

    @property
    def graph(self) -> Graph:
        """The nodes as they were defined. This does not build the pipeline."""
        self.pipeline._define()
        pipeline = self.pipeline
        return Graph(pipeline._graph_outputs, pipeline._preserved, pipeline._saved_settings())

    @lazy
    def program(self) -> Program:
        return self.pipeline._program

    @lazy
    def _engine(self) -> Engine:
        _ = self.program  # which refuses debug mode
        return self.pipeline._engine

    @property
    def depth(self) -> int:
        return self._engine.depth

    @property
    def cursor(self) -> Cursor:
        return self._engine.cursor

    @property
    def taken(self) -> Step:
        """The step of the last batch."""
        assert self._engine.taken is not None
        return self._engine.taken

    @property
    def is_exhausted(self) -> bool:
        """Whether the sources have ended the epoch, and its last batch has been taken."""
        return self._engine.is_exhausted

    def feed(self, inputs: dict[str, Any]) -> None:
        """Queues a batch for each of these sources or, if one is bad, for none."""
        self.pipeline._feed_together(inputs)

    def request(self) -> None:
        """Starts as many batches as there is room for."""
        self._engine.prefetch()

    def take(
        self,
        convert: Callable[[list[Stored]], T],
        cursor: Cursor | None = None,
        runs_ahead: bool = True,
    ) -> T:
        """Returns the next batch, converted. After an interruption, the same one is next."""
        return self._engine.take(partial(self._checked, convert), cursor, runs_ahead)

    def _checked(self, convert: Callable[[list[Stored]], T], batches: list[Stored]) -> T:
        return convert(self.pipeline._declared.apply(batches))

    def seek(self, cursor: Cursor, is_lent: bool = False) -> None:
        """Goes on from there. A cursor that is lent moves only when it is given to `take`."""
        self._engine.seek(cursor, is_lent)

    def start_of_epoch(self, epoch: int, skipped: int = 0) -> Cursor:
        """Returns where that epoch of the sources begins, and has them give up any other."""
        return Cursor(self.cursor.schedule, self._engine.begin_epoch(epoch, skipped))

    def discard(self) -> None:
        """Gives up the batches under way, so that the program can be reseeded or refreshed."""
        self._engine.discard()

    def reseed(self, seed: int) -> None:
        if seed != self.program.seed:
            self.discard()
            self.program.reseed(seed)

    def refresh(self) -> None:
        """Has the batches under way made afresh, if the program may have changed their data."""
        self._engine.refresh()

    def state(self, position: Position, iterator: IteratorState | None = None) -> bytes:
        return self.pipeline._checkpoint(position, iterator)

    def clone(self, **settings: Any) -> "Handle":
        """Returns a copy, at the start or at this one's checkpoint. It shares callbacks."""
        graph = self.graph
        workers, start_method, pickler = self.pipeline._python_workers.settings
        copy = Pipeline(
            **graph.settings | settings,
            py_num_workers=workers,
            py_start_method=start_method,
            py_callback_pickler=pickler,
            require_gpu=self.pipeline._placer.require_gpu,
        )
        copy._restored = self.restored
        copy._build_from(graph)
        return Handle(copy)

    def delegate_to(self, remote: RemoteExecutor, depth: int) -> None:
        """Has other processes compute the batches, that many at a time."""
        self._engine.delegate_to(remote, depth)

    def executor(self, depth: int) -> Executor:
        """Returns threads that compute the requests of another process."""
        return Executor(self.program, self.pipeline.num_threads, depth, self.pipeline._rewrite)
