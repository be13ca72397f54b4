"""Prefetching and epochs, as seen from the user's thread."""

import os
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from stoker._core.batch import Stored
from stoker._core.errors import PipelineError
from stoker._core.operator import Position
from stoker._engine.executor import Executor, Request
from stoker._engine.planner import PlannedBatch
from stoker._engine.program import Program
from stoker._engine.promise import Promise
from stoker._engine.workers import Stopped
from stoker._graph.nodes import Node


@dataclass
class _Prefetched:
    request: Request | Exception  # a source's error waits for its turn, like a batch
    following: Position
    promise: Promise[PlannedBatch] | None = None


class Engine:
    """Keeps up to `depth` batches under way. Threads run only between `prefetch` and `suspend`."""

    def __init__(
        self,
        program: Program,
        position: Position,
        threads: int,
        depth: int,
        rewrites: bool,
        set_up: Callable[[], None] | None = None,
    ) -> None:
        """`set_up` is called before each batch, to feed it or to end the epoch as a source does."""
        self._set_up, self._is_set_up = set_up, False
        self.program = program
        self.position = position  # of the next batch that the user will get
        self._threads, self._depth, self._rewrites = threads, depth, rewrites
        self._queue: deque[_Prefetched] = deque()
        self._fetched: dict[Node, tuple[Stored, ...]] = {}
        self._has_ended = False
        self._is_closed = False
        self._executor: Executor | None = None
        self._process = os.getpid()
        self._consumer = threading.RLock()

    @property
    def is_empty(self) -> bool:
        return not self._queue

    @property
    def is_exhausted(self) -> bool:
        """Whether the sources have ended the epoch, and its last batch has been taken."""
        return self._has_ended and not self._queue

    def prefetch(self) -> None:
        self._check_usable()
        with self._consumer:
            self._submit()
            while len(self._queue) < self._depth and not self._has_ended and self._request_next():
                self._submit()

    def take(self) -> list[Stored]:
        """The next batch. If it fails, the one after it is next."""
        self._check_usable()
        with self._consumer:
            try:
                return self._take()
            except KeyboardInterrupt:
                self.suspend()
                raise
            except Stopped:
                raise RuntimeError("the pipeline was closed while it was running") from None

    def _take(self) -> list[Stored]:
        if not self._queue:
            self.prefetch()
        if not self._queue:
            raise StopIteration if self._has_ended else self._unfed_error()
        self._submit()
        head = self._queue[0]
        try:
            if isinstance(head.request, Exception):
                raise head.request
            assert head.promise is not None
            batches = head.promise.result().finish()
        except Exception:
            self._advance()
            raise
        finally:
            del head  # an error's traceback must not lead back to the error
        self._advance()
        return batches

    def peek(self) -> Request:
        """What the next batch is a function of."""
        self.prefetch()
        if not self._queue:
            raise RuntimeError("the epoch has ended") if self._has_ended else self._unfed_error()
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
            for source in self.program.sources.values():
                source.restart()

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
        if self.program.gpu is not None:
            self.program.gpu.close()

    def _check_usable(self) -> None:
        if self._is_closed:
            raise RuntimeError("the pipeline is closed")
        if os.getpid() != self._process:
            if self.program.gpu is not None:
                self.program.gpu.check_process()
            # A forked child has no threads, but a batch depends only on its request.
            self.suspend()
            self._process, self._consumer = os.getpid(), threading.RLock()

    def _submit(self) -> None:
        for prefetched in list(self._queue):
            if prefetched.promise is None and isinstance(prefetched.request, Request):
                if self._executor is None:
                    self._check_usable()
                    self._executor = Executor(
                        self.program, self._threads, self._depth, self._rewrites
                    )
                prefetched.promise = self._executor.submit(prefetched.request)

    def _request_next(self) -> bool:
        """False if a source has yet to be fed."""
        position = self._queue[-1].following if self._queue else self.position
        try:
            if self._set_up is not None and not self._is_set_up:
                self._set_up()
                self._is_set_up = True
            if not all(source.is_ready() for source in self.program.sources.values()):
                return False
            request = self._fetch(position)
        except StopIteration:
            self._has_ended = True
        except Exception as error:
            self._queue.append(_Prefetched(error, position.after(self.program.batch_size)))
        else:
            self._queue.append(_Prefetched(request, position.after(request.size)))
        self._is_set_up = False
        return True

    def _fetch(self, position: Position) -> Request:
        # What was gathered before a Ctrl-C is kept, so that the next call completes the batch.
        fetched, errors = self._fetched, []
        # Every source is asked even if one fails, or images and labels would fall out of step.
        for node, source in self.program.sources.items():
            try:
                fetched[node] = fetched.get(node) or source.fetch(position)
            except Exception as error:
                error.add_note(f"in {node.origin}")
                errors.append(error)
        self._fetched = {}
        if errors:
            raise min(errors, key=lambda error: isinstance(error, StopIteration))
        sizes = {len(batch): node for node, batches in fetched.items() for batch in batches}
        if len(sizes) > 1:
            found = " and ".join(f"{size} from {node.origin}" for size, node in sizes.items())
            raise PipelineError(f"all inputs of a batch need the same number of samples: {found}")
        return Request(position, next(iter(sizes), self.program.batch_size), fetched)

    def _unfed_error(self) -> PipelineError:
        node = next(node for node, source in self.program.sources.items() if not source.is_ready())
        return node.origin.failure(ValueError("it has no data; call `feed_input` before `run`"))
