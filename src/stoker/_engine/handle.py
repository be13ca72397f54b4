"""The handle on a running pipeline, through which every front end and plugin drives it."""

import os
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter_ns
from typing import Any, NamedTuple, Protocol, TypeVar

from stoker._core.batch import Stored
from stoker._core.errors import Origin, PipelineError
from stoker._engine.executor import BatchPlanner
from stoker._engine.fetching import POLL_SECONDS, Fetched, SourceFetcher, unfed_error
from stoker._engine.lookahead.groups import Lookahead, most_extra
from stoker._engine.planner import PlannedBatch, Request
from stoker._engine.profile import timeline
from stoker._engine.profile.meter import Meter
from stoker._engine.profile.stats import OutputSizes
from stoker._engine.program import Program
from stoker._engine.python_workers.pool import WorkerPool
from stoker._engine.recovery import Recovery
from stoker._graph.nodes import DataNode
from stoker._stream.continuous import ContinuousSchedule
from stoker._stream.cursor import Cursor, Position, Step
from stoker._stream.state import Checkpoint, IteratorState, dumps
from stoker._util.cores import default_threads
from stoker._util.stopwatch import switch
from stoker._util.threads import Promise, Stopped, interruption, is_interruption

T = TypeVar("T")


@dataclass
class Prefetched:
    step: Step
    fetched: Fetched
    error: Exception | None = None  # a source's error waits for its turn, like a batch
    promise: Promise[PlannedBatch] | None = None


class RemoteExecutor(Protocol):
    """Computes batches in place of this process's threads, as an `BatchPlanner` would."""

    def submit(self, request: Request) -> Any: ...
    def stop(self) -> None: ...
    @property
    def close(self) -> Callable[[], object]: ...


class RunSettings(NamedTuple):
    threads: int | None  # by default, chosen when they start, since a job may begin late
    depth: int
    rewrites: bool
    is_async: bool
    recovery: Recovery | None
    # This is called before each batch, to feed it or to end the epoch as a source does.
    set_up: Callable[[], None] | None
    check_outputs: Callable[[list[Stored]], list[Stored]]
    restored: Checkpoint | None


class Handle:
    """Keeps up to `depth` batches under way. Threads run only between `request` and `suspend`."""

    def __init__(
        self,
        program: Program,
        cursor: Cursor,
        settings: RunSettings,
        worker_pools: Sequence[WorkerPool],
    ) -> None:
        self.program, self.cursor, self.settings = program, cursor, settings
        # This follows the last batch to leave the queue; the cursor, the last that the user has.
        self._position = cursor.position
        self.taken: Step | None = None  # the last batch's
        self.allows_prefetch = all(source.allows_prefetch for source in program.sources.values())
        self.depth = settings.depth if self.allows_prefetch else 1
        self._worker_pools = worker_pools
        self._queue: deque[Prefetched] = deque()
        self._is_set_up = self._has_ended = self._is_closed = self._is_cursor_lent = False
        self._executor: BatchPlanner | Lookahead | RemoteExecutor | None = None
        self._remote: RemoteExecutor | None = None
        self._lookahead: Lookahead | None = None  # the executor, if it is one
        self._process = os.getpid()
        self._consumer = threading.RLock()
        self.meter = Meter(Origin.of_caller("pipeline").brief, self.threads, self.depth)
        self._fetcher = SourceFetcher(program, self.meter)
        self.output_sizes = OutputSizes()

    @property
    def threads(self) -> int:
        return self.settings.threads or default_threads()

    @property
    def is_empty(self) -> bool:
        return not self._queue

    @property
    def is_exhausted(self) -> bool:
        """Whether the sources have ended the epoch, and its last batch has been taken."""
        return self._has_ended and not self._queue

    def run_remotely(self, remote: RemoteExecutor, depth: int) -> None:
        self.suspend()
        self._remote, self.depth = remote, depth if self.allows_prefetch else 1
        self.meter.depth = self.depth

    def accept(
        self, name: DataNode | str, data: Any, layout: str | None = None, stream: Any = None
    ) -> Callable[[], None]:
        """Checks and copies a batch for a source, and returns what queues it."""
        source = self.program.source(name)
        return partial(source.feed, source.accept(data, layout, stream))

    def feed(self, inputs: Mapping[str, Any]) -> None:
        """Feeds several sources. It checks all first, so a bad batch unpairs nothing."""
        for queue in [self.accept(name, data) for name, data in inputs.items()]:
            queue()

    def request(self) -> None:
        """Starts as many batches as there is room for."""
        self._check_usable()
        with self._consumer:
            began = perf_counter_ns()
            try:
                self._prefetch()
            except BaseException:  # an interruption, which may have cut a batch off from its job
                self.suspend()
                raise
            finally:
                self.meter.waited += perf_counter_ns() - began

    def _prefetch(self, is_wanted: bool = False) -> None:
        queue = self._queue
        if queue and queue[-1].promise is None:
            self._submit()
        # A slow source must not hold up the news of its failure.
        while len(queue) < self.depth and not (self._has_ended or (queue and queue[-1].error)):
            position = queue[-1].step.following if queue else self._position
            if self._lookahead and (known := self._lookahead.submit_next(position)):
                queue.append(Prefetched(known[0], {}, None, known[1]))
                continue
            if not ((is_wanted and not queue) or self.cursor.schedule.may_begin(position)):
                return
            if not self._enqueue(self.cursor.schedule.step(position)):
                return
            self._submit()

    def _enqueue(self, step: Step) -> bool:
        """Queues a batch. Returns False if a source has yet to be fed."""
        fetcher, set_up = self._fetcher, self.settings.set_up
        try:
            if set_up is not None and not self._is_set_up:
                set_up()
                self._is_set_up = True
            if self.program.sources:
                if any(node not in fetcher.fetched for node, _ in fetcher.unfed()):
                    return False
                step = resized(step, fetcher.gather(step))
            prefetched = self._begun(step)
        except StopIteration:
            self._has_ended, self._is_set_up, fetcher.fetched = True, False, {}
            return True
        except Exception as error:
            if is_interruption(error):
                raise
            prefetched = Prefetched(step, {}, error)
        # No signal is handled between these two lines, so nothing is fetched twice or lost.
        fetcher.fetched, self._is_set_up = {}, False
        self._queue.append(prefetched)
        del prefetched  # an error's traceback leads back to this frame
        return True

    def _begun(self, step: Step) -> Prefetched:
        return Prefetched(step, self._fetcher.fetched)

    def _submit(self) -> None:
        for prefetched in list(self._queue)[: self.depth]:
            if prefetched.promise is None and prefetched.error is None:
                if self._executor is None:
                    self._check_usable()
                    self._executor = self._remote or self._local_executor()
                request = Request.of(prefetched.step, prefetched.fetched)
                prefetched.promise = self._executor.submit(request)

    def _local_executor(self) -> BatchPlanner | Lookahead:
        if self.depth > 1 and self.settings.set_up is None and self.program.can_plan_ahead:
            planner = self.executor(self.depth + most_extra(self.threads))
            self._lookahead = Lookahead(planner, self.depth)
            return self._lookahead
        return self.executor(self.depth)

    def executor(self, depth: int) -> BatchPlanner:
        _, _, rewrites, is_async, *_ = self.settings
        threads = self.meter.threads = self.threads
        is_async = is_async or depth > 1 or self.program.gpu is not None
        return BatchPlanner(self.program, threads, depth, rewrites, is_async, self.meter)

    def take(
        self, convert: Callable[[list[Stored]], T], cursor: Cursor | None = None, ahead: bool = True
    ) -> T:
        """Returns the next batch, converted. If it fails, the one after it is next.

        If the call is interrupted, the same batch is next. So that this holds to the very end, the
        caller leaves all its work to `convert`. `cursor` is the caller's own, if it has lent one.
        With `ahead`, the following batches are requested first.
        """
        taken: list[tuple[Position, Prefetched]] = []
        try:
            result = self._take(convert, cursor, ahead, taken)
        except BaseException as error:
            if (cause := interruption(error)) is not None:
                for self._position, head in taken:
                    if not self._queue or self._queue[0] is not head:
                        self._queue.appendleft(head)
                self.suspend()
                if cause is not error:  # it hit an operator that this thread was planning
                    raise cause from None
            raise
        finally:
            del taken  # an error's traceback must not lead back to the error
            cause = None
            self.cursor.position = self._position
        return result

    def _take(
        self,
        convert: Callable[[list[Stored]], T],
        cursor: Cursor | None,
        ahead: bool,
        taken: list[tuple[Position, Prefetched]],
    ) -> T:
        self._check_usable()
        with self._consumer:
            if cursor is not self.cursor and self._is_cursor_lent:
                self._check_no_loop()
                self.cursor, self._is_cursor_lent = replace(self.cursor), False
            meter, began = self.meter, perf_counter_ns()
            outer = switch(meter.waiting)
            try:
                self._note_queue()
                taken.append((self._position, self._head()))
                try:
                    batches = self._finish(taken[0][1])
                finally:
                    if self._queue:  # unless another thread has closed the pipeline
                        self._position = self._queue.popleft().step.following
                if ahead and self.allows_prefetch:  # a live source's frame is not wanted yet
                    self._prefetch()
            except Stopped:
                raise RuntimeError("the pipeline was closed while it was running") from None
            finally:
                del taken
                switch(outer)
                meter.waited += perf_counter_ns() - began
            meter.note_batch(len(batches[0]))
            return convert(self.settings.check_outputs(batches))

    def _note_queue(self) -> None:
        if self._remote is None and self._queue:
            ready = 0
            for prefetched in list(self._queue)[: self.depth]:
                planned = None if prefetched.promise is None else prefetched.promise.peek()
                if planned is None or not planned.is_done:
                    break  # the later ones are of no use yet
                ready += 1
            self.meter.ready[ready] += 1
            if (recording := timeline.current) is not None:
                recording.note_queue(self.meter, ready)

    def _head(self) -> Prefetched:
        if not self._queue:
            self._prefetch(is_wanted=True)
        while not self._queue:
            if self._has_ended:
                raise StopIteration
            for node, source in self._fetcher.unfed():
                if not source.wait_until_fed(POLL_SECONDS):
                    raise unfed_error(node)
            self._check_usable()
            self._prefetch(is_wanted=True)
        return self._queue[0]

    def _finish(self, head: Prefetched) -> list[Stored]:
        recovery = self.settings.recovery
        try:
            while head.error is None:
                if head.promise is None:
                    self._submit()
                if head.promise is None:
                    raise Stopped
                try:
                    batches = self._collect(head.promise.result())
                except PipelineError as error:
                    if recovery is None or is_interruption(error):
                        raise
                    # A source cannot be asked for another sample, and readers must agree with it.
                    borrows = bool(head.fetched) or not self.program.readers
                    if (selection := recovery.repaired(head.step, error, borrows)) is None:
                        raise
                    head.step, head.promise = head.step._replace(selection=selection), None
                    continue
                self.taken = head.step
                if recovery is not None:
                    recovery.count(len(batches[0]))
                return batches
            raise head.error
        finally:
            del head

    def _collect(self, planned: PlannedBatch) -> list[Stored]:
        batches = planned.finish()
        if self._remote is None and planned.values is not None:
            self.output_sizes.note(planned.values)
        return batches

    def peek(self) -> Request:
        """Returns what the next batch is a function of."""
        self.request()
        try:
            head = self._head()
        except StopIteration:
            raise RuntimeError("the epoch has ended") from None
        if head.error is not None:
            raise head.error
        return Request.of(head.step, head.fetched)

    def reset(self) -> None:
        """Begins the next epoch, if the sources have ended this one."""
        with self._consumer:
            if not self._has_ended:
                return
            self._has_ended = False
            if self._queue:
                last = self._queue[-1]
                last.step = last.step._replace(following=last.step.following.next_epoch())
            else:
                self.cursor.position = self._position = self._position.next_epoch()

    def seek(self, cursor: Cursor, is_lent: bool = False) -> None:
        """Goes on from there. The batches under way are kept if they are the ones that follow.

        A cursor that is lent moves only with its owner's calls of `take`.
        """
        with self._consumer:
            self._check_no_loop()
            old, queue = self.cursor, self._queue
            starts: list[Position | None] = [
                old.position,
                *([queue[0].step.position] if queue else []),
            ]
            if self._lookahead and not queue:
                starts.append(self._lookahead.next_position)
            if cursor.schedule is not old.schedule or cursor.position not in starts:
                self._discard()
            self.cursor, self._position, self._is_cursor_lent = cursor, cursor.position, is_lent

    def begin_epoch(self, epoch: int, skipped: int = 0) -> Cursor:
        """Returns where that epoch of the sources begins, and has them give up any other."""
        with self._consumer:
            self._check_no_loop()
            self.cursor, self._is_cursor_lent = replace(self.cursor), False
            if self.is_exhausted:
                self.reset()
            start = Position(epoch, 0, 0, self.cursor.position.offset + skipped)
            if start != self.cursor.position and not self._has_ended:
                for source in self.program.sources.values():
                    source.abandon_epoch()
            return Cursor(self.cursor.schedule, start)

    def refresh(self) -> None:
        """Has the batches under way made afresh, if the program may have changed their data."""
        schedule = self.cursor.schedule
        is_live = any(reader.is_live for reader in self.program.readers.values())
        if is_live and isinstance(schedule, ContinuousSchedule):
            self.suspend()
            schedule.refresh()

    def discard(self) -> None:
        """Gives up the batches under way, so that readers can be changed."""
        with self._consumer:
            self._check_no_loop()
            self._discard()

    def reseed(self, seed: int) -> None:
        if seed != self.program.seed:
            self.discard()
            self.program.reseed(seed)

    def state(self, position: Position, iterator: IteratorState | None = None) -> bytes:
        program, schedule = self.program, self.cursor.schedule
        if not program.outputs:
            raise RuntimeError("in debug mode, a checkpoint can be taken only after a batch")
        if not isinstance(schedule, ContinuousSchedule):
            raise RuntimeError("a `Loader` has taken this pipeline over; save its `state_dict()`")
        facts = program.fingerprint(), schedule.saved(), schedule.shard, iterator
        return dumps(Checkpoint(program.seed, position, *facts)).encode()

    def _check_no_loop(self) -> None:
        if self.cursor.is_in_loop:
            raise RuntimeError(
                "a loop over a `Loader` is under way on this pipeline, and would lose samples; "
                "finish it, close its iterator, or make another pipeline"
            )

    def _discard(self) -> None:
        if self._queue or self._lookahead:
            self.suspend()
        self._queue.clear()
        self._fetcher.fetched, self._has_ended = {}, False

    def suspend(self) -> None:
        """Stops the threads. Batches under way are computed afresh when they are next wanted."""
        executor, self._executor, self._lookahead = self._executor, None, None
        for prefetched in list(self._queue):
            prefetched.promise = None
        if executor is not None and os.getpid() == self._process:
            executor.stop()

    def close(self) -> None:
        self._is_closed = True
        self.suspend()
        self._queue.clear()
        for worker_pool in self._worker_pools:
            worker_pool.close()
        if self._remote is not None:
            self._remote.close()
        if self.program.gpu is not None:
            self.program.gpu.close()

    def _check_usable(self) -> None:
        if self._is_closed:
            raise RuntimeError("the pipeline is closed")
        if os.getpid() != self._process:
            if self.program.gpu is not None:
                self.program.gpu.check_process()
            for worker_pool in self._worker_pools:
                worker_pool.check_process()
            # A forked child has no threads, but a batch depends only on its request.
            self.suspend()
            self._process, self._consumer = os.getpid(), threading.RLock()


def resized(step: Step, size: int | None) -> Step:
    """Returns the step with as many samples as its sources gave."""
    if size is None or size == step.size:
        return step
    assert isinstance(step.schedule, ContinuousSchedule)
    return step.schedule.step(step.position, size)
