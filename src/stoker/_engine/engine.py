"""Prefetching and epochs, as seen from the user's thread."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter_ns
from typing import Any, Protocol

from stoker._core.batch import Stored
from stoker._core.errors import Origin, PipelineError
from stoker._core.operator import Position
from stoker._core.stopwatch import switch
from stoker._engine.crews.delegate import Delegate
from stoker._engine.executor import Executor, Request
from stoker._engine.intake import POLL_SECONDS, Intake, unfed_error
from stoker._engine.planner import PlannedBatch
from stoker._engine.profile import timeline
from stoker._engine.profile.meter import Meter
from stoker._engine.profile.sizes import OutputSizes
from stoker._engine.program import Program
from stoker._engine.promise import Promise
from stoker._engine.recovery import Recovery
from stoker._engine.workers import Stopped


@dataclass
class _Prefetched:
    request: Request | Exception  # a source's error waits for its turn, like a batch
    following: Position
    promise: Promise[PlannedBatch] | None = None


class Itinerary(Protocol):
    def request(self, position: Position) -> tuple[Request, Position]:
        """What to compute at a position, without what sources give, and the position after it."""


class Elsewhere(Protocol):
    """Computes batches in place of this process's threads, as an `Executor` would."""

    def submit(self, request: Request) -> Any: ...
    def stop(self) -> None: ...
    @property
    def close(self) -> Callable[[], object]: ...


class Engine:
    """Keeps up to `depth` batches under way. Threads run only between `prefetch` and `suspend`."""

    def __init__(
        self,
        program: Program,
        position: Position,
        threads: int,
        depth: int,
        rewrites: bool,
        delegates: Sequence[Delegate] = (),
        set_up: Callable[[], None] | None = None,
        recovery: Recovery | None = None,
        is_async: bool = True,
    ) -> None:
        """`set_up` is called before each batch, to feed it or to end the epoch as a source does."""
        self._set_up, self._is_set_up = set_up, False
        self._recovery = recovery
        self._is_async = is_async or depth > 1 or program.gpu is not None
        self._itinerary: Itinerary | None = None
        self.taken: Request | None = None  # the last batch's, without what was fetched
        self.program = program
        self.position = position  # of the next batch that the user will get
        self.allows_prefetch = all(source.allows_prefetch for source in program.sources.values())
        self.depth = depth if self.allows_prefetch else 1
        self._threads, self._rewrites, self._delegates = threads, rewrites, delegates
        self._queue: deque[_Prefetched] = deque()
        self._has_ended = False
        self._is_closed = False
        self._executor: Executor | Elsewhere | None = None
        self._elsewhere: Elsewhere | None = None
        self._process = os.getpid()
        self._consumer = threading.RLock()
        self.meter = Meter(Origin.of_caller("pipeline").brief, threads, self.depth)
        self._intake = Intake(program, self.meter)
        self.output_sizes = OutputSizes()

    @property
    def is_empty(self) -> bool:
        return not self._queue

    @property
    def is_exhausted(self) -> bool:
        """Whether the sources have ended the epoch, and its last batch has been taken."""
        return self._has_ended and not self._queue

    def delegate_to(self, elsewhere: Elsewhere, depth: int) -> None:
        self.suspend()
        self._elsewhere, self.depth = elsewhere, depth if self.allows_prefetch else 1
        self.meter.depth = self.depth

    def prefetch(self) -> None:
        self._check_usable()
        with self._consumer:
            began = perf_counter_ns()
            try:
                self._prefetch()
            finally:
                self.meter.waited += perf_counter_ns() - began

    def _prefetch(self) -> None:
        if self._queue:
            self._submit()
        while self._has_room() and self._request_next():
            self._submit()

    def _has_room(self) -> bool:
        queue = self._queue
        if queue and isinstance(queue[-1].request, Exception):
            return False  # a slow source must not hold up the news of its failure
        return len(queue) < self.depth and not self._has_ended

    def take(self) -> list[Stored]:
        """The next batch. If it fails, the one after it is next."""
        self._check_usable()
        with self._consumer:
            meter, began = self.meter, perf_counter_ns()
            outer = switch(meter.waiting)
            try:
                self._note_queue()
                batches = self._take()
            except KeyboardInterrupt:
                self.suspend()
                raise
            except Stopped:
                raise RuntimeError("the pipeline was closed while it was running") from None
            finally:
                switch(outer)
                meter.waited += perf_counter_ns() - began
            meter.note_batch(len(batches[0]))
            return batches

    def _note_queue(self) -> None:
        if self._elsewhere is None and self._queue:
            ready = 0
            for prefetched in list(self._queue):
                planned = None if prefetched.promise is None else prefetched.promise.peek()
                ready += planned is not None and planned.is_done
            self.meter.ready[ready] += 1
            if (recording := timeline.current) is not None:
                recording.note_queue(self.meter, ready)

    def _take(self) -> list[Stored]:
        if not self._queue:
            self._prefetch()
        while not self._queue:
            if self._has_ended:
                raise StopIteration
            for node, source in self._intake.unfed():
                if not source.wait_until_fed(POLL_SECONDS):
                    raise unfed_error(node)
            self._check_usable()
            self._prefetch()
        self._submit()
        head = self._queue[0]
        try:
            batches = self._finish(head)
        except Exception:
            self._advance()
            raise
        finally:
            del head  # an error's traceback must not lead back to the error
        self._advance()
        return batches

    def _finish(self, head: _Prefetched) -> list[Stored]:
        try:
            while not isinstance(head.request, Exception):
                assert head.promise is not None
                try:
                    batches = self._collect(head.promise.result())
                except PipelineError as error:
                    recovery, has_readers = self._recovery, bool(self.program.readers)
                    if recovery is None:
                        raise
                    request = recovery.repaired(head.request, error, has_readers)
                    if request is None:
                        raise
                    head.request, head.promise = request, None
                    self._submit()
                    continue
                self.taken = (
                    head.request._replace(fetched={}) if head.request.fetched else head.request
                )
                if self._recovery is not None:
                    self._recovery.count(len(batches[0]))
                return batches
            raise head.request
        finally:
            del head

    def _collect(self, planned: PlannedBatch) -> list[Stored]:
        batches = planned.finish()
        if self._elsewhere is None and planned.values is not None:
            self.output_sizes.note(planned.values)
        return batches

    def peek(self) -> Request:
        """What the next batch is a function of."""
        self.prefetch()
        if not self._queue:
            for node, _ in () if self._has_ended else self._intake.unfed():
                raise unfed_error(node)
            raise RuntimeError("the epoch has ended")
        if isinstance(request := self._queue[0].request, Exception):
            raise request
        return request

    def _advance(self) -> None:
        if self._queue:  # unless another thread has closed the pipeline
            self.position = self._queue.popleft().following

    def reset(self) -> None:
        """Begins the next epoch, if the sources have ended this one."""
        with self._consumer:
            if not self._has_ended:
                return
            self._has_ended = False
            if self._queue:
                self._queue[-1].following = self._queue[-1].following.next_epoch()
            else:
                self.position = self.position.next_epoch()

    def seek(self, position: Position) -> None:
        """Discards the batches under way, unless they start there."""
        with self._consumer:
            if position != self.position:
                self._discard(position)

    def follow(self, itinerary: Itinerary, position: Position) -> None:
        """From now on, it decides what each batch has and which comes next."""
        with self._consumer:
            if itinerary is not self._itinerary or position != self.position:
                self._discard(position)
            self._itinerary = itinerary

    def begin_epoch(self, epoch: int, skipped: int = 0) -> None:
        """Starts that epoch of the sources, giving up any that is unfinished."""
        with self._consumer:
            if self.is_exhausted:
                self.reset()
            start = Position(epoch, 0, 0, self.position.offset + skipped)
            if start != self.position:
                if not self._has_ended:
                    for source in self.program.sources.values():
                        source.abandon_epoch()
                self._discard(start)

    def reseed(self, seed: int, position: Position) -> None:
        with self._consumer:
            self._discard(position)
            self.program.reseed(seed)

    def _discard(self, position: Position) -> None:
        self.suspend()
        self._queue.clear()
        self._intake.forget()
        self.position, self._has_ended = position, False

    def suspend(self) -> None:
        """Stops the threads. Batches under way are computed afresh when they are next wanted."""
        executor, self._executor = self._executor, None
        for prefetched in list(self._queue):
            prefetched.promise = None
        if executor is not None and os.getpid() == self._process:
            executor.stop()

    def close(self) -> None:
        self._is_closed = True
        self.suspend()
        self._queue.clear()
        for delegate in self._delegates:
            delegate.close()
        if self._elsewhere is not None:
            self._elsewhere.close()
        if self.program.gpu is not None:
            self.program.gpu.close()

    def _check_usable(self) -> None:
        if self._is_closed:
            raise RuntimeError("the pipeline is closed")
        if os.getpid() != self._process:
            if self.program.gpu is not None:
                self.program.gpu.check_process()
            for delegate in self._delegates:
                delegate.check_process()
            # A forked child has no threads, but a batch depends only on its request.
            self.suspend()
            self._process, self._consumer = os.getpid(), threading.RLock()

    def _submit(self) -> None:
        for prefetched in list(self._queue):
            if prefetched.promise is None and isinstance(prefetched.request, Request):
                if self._executor is None:
                    self._check_usable()
                    self._executor = self._elsewhere or Executor(
                        self.program,
                        self._threads,
                        self.depth,
                        self._rewrites,
                        self._is_async,
                        self.meter,
                    )
                prefetched.promise = self._executor.submit(prefetched.request)

    def _request_next(self) -> bool:
        """False if a source has yet to be fed."""
        position = self._queue[-1].following if self._queue else self.position
        planned, following = None, position.after(self.program.batch_size)
        if self._itinerary is not None:
            planned, following = self._itinerary.request(position)
        try:
            if self._set_up is not None and not self._is_set_up:
                self._set_up()
                self._is_set_up = True
            if self._intake.unfed():
                return False
            request = self._intake.fetch(position)
            if planned is not None:
                if request.size < planned.size:
                    raise PipelineError(f"a source gave {request.size} of {planned.size} samples")
                request = planned._replace(fetched=request.fetched)
            elif request.size != self.program.batch_size:
                following = position.after(request.size)
        except StopIteration:
            self._has_ended = True
        except Exception as error:
            self._queue.append(_Prefetched(error, following))
        else:
            self._queue.append(_Prefetched(request, following))
        self._is_set_up = False
        return True
