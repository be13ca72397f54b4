"""The trainer's side: a pipeline whose executor is a set of actors."""

import itertools
import weakref
from collections.abc import Callable
from typing import Any

import ray

from stoker._core import argtypes
from stoker._core.batch import Stored
from stoker._core.errors import PipelineError
from stoker._engine.memory import MemoryPool
from stoker._engine.planner import Request
from stoker._engine.program import Program
from stoker.pipeline import Pipeline
from stoker.pipeline._pipeline import handle_of
from stoker.plugin.ray._actor import Actor, Order, identity_of

_RETRIES = 5  # of one batch, after its actor has died


def distribute(
    factory: Callable[[], Pipeline], actors: int, *, prefetch: int = 2, **actor_options: Any
) -> Pipeline:
    """The pipeline that `factory` makes, with its batches computed by that many actors.

    It gives the same batches in the same order, on the host, and is used as any pipeline is. Each
    actor calls `factory` too, and has up to `prefetch` batches under way. One that dies is started
    again, and repeats its work. `actor_options` are Ray's, such as `num_cpus`, which is by default
    the pipeline's `num_threads`. Call `ray.init` first. The pipeline's `actors` are their handles.
    """
    count, prefetch = argtypes.at_least(1).parse(actors), argtypes.at_least(1).parse(prefetch)
    if not ray.is_initialized():
        raise RuntimeError("call `ray.init` before `distribute`")
    pipeline = factory()
    handle = handle_of(pipeline)
    options = {"num_cpus": pipeline.num_threads, "max_restarts": -1, "max_task_retries": _RETRIES}
    remote: Any = ray.remote(Actor).options(**options | actor_options, max_concurrency=prefetch)
    group = _Actors(handle.program, [remote.remote(factory, prefetch) for _ in range(count)])
    handle.run_remotely(group, count * prefetch)
    pipeline.actors = group.actors  # type: ignore[attr-defined]
    return pipeline


class _Actors:
    """The remote executor, which sends each request to the next actor in turn."""

    def __init__(self, program: Program, actors: list[Any]) -> None:
        self._program, self.actors = program, actors
        self._expected = identity_of(program)
        self._turns, self._memory = itertools.cycle(actors), MemoryPool()
        self.close = weakref.finalize(self, _kill, actors)
        self.close.atexit = False

    def submit(self, request: Request) -> "_Delivery":
        try:
            order = Order.of(request, self._program, len(self.actors))
        except ValueError as error:  # a sampler's, which waits for its batch's turn
            return _Delivery(ray.put(PipelineError(str(error))), self._memory)
        return _Delivery(next(self._turns).compute.remote(self._expected, order), self._memory)

    def stop(self) -> None:
        """Does nothing: what is under way is left to finish, and nobody will collect it."""


def _kill(actors: list[Any]) -> None:
    for actor in actors if ray.is_initialized() else ():
        ray.kill(actor)


class _Delivery:
    """A batch that an actor is computing."""

    def __init__(self, reference: Any, memory: MemoryPool) -> None:
        self._reference, self._memory = reference, memory

    def result(self) -> "_Delivery":
        return self

    def finish(self) -> list[Stored]:
        outcome = ray.get(self._reference)
        if isinstance(outcome, Exception):
            raise outcome
        self._memory.next_batch()
        return [parcel.opened(self._memory.allocate) for parcel in outcome]
