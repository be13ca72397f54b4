"""The actor. It keeps no place in the data, so any actor can compute any batch, and again."""

import threading
from collections.abc import Callable

from stoker._core.errors import PipelineError
from stoker._engine.executor import Executor
from stoker.pipeline import Pipeline
from stoker.pipeline._pipeline import handle_of
from stoker.plugin.ray._parcels import Order, Parcel, identity_of


class Actor:
    def __init__(self, factory: Callable[[], Pipeline], depth: int) -> None:
        self._factory, self._depth = factory, depth
        self._lock = threading.Lock()
        self._executor: Executor | None = None

    def compute(self, expected: list[str], order: Order) -> list[Parcel] | Exception:
        """An error is returned, since Ray would wrap one that is raised."""
        try:
            with self._lock:
                executor = self._executor = self._executor or self._started(expected)
                program = self._handle.program
                if program.seed != order.seed:
                    program.reseed(order.seed)
                # Within the lock, since the next order may bring another seed.
                planned = executor.submit(order.request(program)).result()
            return list(map(Parcel.of, planned.finish()))
        except Exception as error:
            return (
                error if isinstance(error, PipelineError) else RuntimeError(f"an actor: {error!r}")
            )

    def _started(self, expected: list[str]) -> Executor:
        self._pipeline = self._factory()
        self._handle = handle_of(self._pipeline)
        if (found := identity_of(self._handle.program)) != expected:
            raise PipelineError(
                f"an actor's graph or data is not the trainer's: its readers have {found[1:]}, "
                f"and the trainer's {expected[1:]}"
            )
        return self._handle.executor(self._depth)
