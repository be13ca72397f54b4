"""The actor. It keeps no place in the data, so any actor can compute any batch, and again."""

import threading
from collections.abc import Callable

from stoker._core.errors import PipelineError
from stoker._engine.checkpoint import Checkpoint
from stoker._engine.executor import Executor
from stoker._operators.readers.indexed import IndexedReader
from stoker.pipeline import Pipeline
from stoker.plugin.ray._parcels import Order, Parcel


class Actor:
    def __init__(self, factory: Callable[[], Pipeline], depth: int, actors: int) -> None:
        self._factory, self._depth, self._actors = factory, depth, actors
        self._lock = threading.Lock()
        self._executor: Executor | None = None

    def compute(self, expected: Checkpoint, order: Order) -> list[Parcel] | Exception:
        """An error is returned, since Ray would wrap one that is raised."""
        try:
            with self._lock:
                executor = self._executor = self._executor or self._started(expected)
                program = self._pipeline._engine.program
                if program.seed != order.seed:
                    program.reseed(order.seed)
                # Within the lock, since the next order may bring another seed.
                planned = executor.submit(order.request(program)).result()
            return list(map(Parcel.of, planned.finish()))
        except Exception as error:
            return (
                error if isinstance(error, PipelineError) else RuntimeError(f"an actor: {error!r}")
            )

    def _started(self, expected: Checkpoint) -> Executor:
        pipeline = self._pipeline = self._factory()
        pipeline._seed, pipeline._restored = expected.seed, None
        program = pipeline._engine.program
        found = Checkpoint.of(program, expected.position, None)
        if (found.graph, found.readers) != (expected.graph, expected.readers):
            raise PipelineError(
                f"an actor's graph or data is not the trainer's: its readers have {found.readers}, "
                f"and the trainer's {expected.readers}"
            )
        for reader in program.readers.values():
            if isinstance(reader, IndexedReader):
                reader.turns = self._actors  # or it would fetch ahead what the others are to read
        return Executor(program, pipeline.num_threads, self._depth, pipeline._rewrite)
