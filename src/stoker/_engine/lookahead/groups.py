"""Plans several batches at once, and releases them to the workers one at a time.

Planning costs about the same for 16 samples as for 1,000. A sample depends only on its place in the
stream, so the batches that follow a request can be planned with it as one *group*. The group's last
stage runs in slices, each with output buffers of its own.

A group is only ever a shortcut. If anything in it fails, its batches are planned again one by one,
so errors and `on_error` are those of single batches.

The program may change its files between epochs. So a group that reads files of an epoch which the
loop has not begun has them watched, and a batch fails, as above, if one has changed by its turn.
Readers that cannot be watched begin each epoch with single batches.

A graph that uses a GPU is grouped if all the GPU's work is in its last stage.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, islice, zip_longest
from time import perf_counter_ns

import numpy as np

from stoker._core.arrays import Array, divide_up
from stoker._core.batch import Stored, Value
from stoker._core.plan import Plan, settled
from stoker._engine.executor import BatchPlanner, StageRunner
from stoker._engine.lookahead.device_slices import DeviceSlice, SlicedDeviceStage, UngroupableError
from stoker._engine.lookahead.slices import Slice, SlicedStage, slices_of
from stoker._engine.memory import MemoryPool
from stoker._engine.planner import NodePlanner, PlannedBatch, Request
from stoker._engine.stage import Stage
from stoker._engine.workers import Workers
from stoker._stream.cursor import Position, Step
from stoker._util.forking import set_busy
from stoker._util.threads import Promise, Stopped

# The limits on a group. Two groups are in memory at a time.
MOST_BATCHES, _MOST_SAMPLES = 64, 16384
# It has at most this share of the batches so far, so a short run reads little in vain.
_GROWTH = 0.5
# It may hold this much between stages, such as files, and a quarter of the batches in flight more.
_BYTES, _MOST_OVERFLOW = 92 << 20, 8 << 20
# Its first stages may occupy all workers for these nanoseconds, and for the time of eight batches.
_MOST_READING = 100_000_000
_PAUSE = 64  # batches that are planned singly when even two at once have failed
_GRAIN = 8 << 20  # of that budget, so that its buffers can be used again
_NEVER = 1 << 62

# Workers get batches for this many nanoseconds ahead: the loop may have to wait for the GIL twice.
_HORIZON = 10_500_000
_EXTRA_BYTES, _EXTRA_BYTES_FOR_A_WORKER = 24 << 20, 16 << 20


def most_extra(threads: int) -> int:
    """Returns the most batches that are ever released beyond the prefetch depth."""
    return min(threads + 8, MOST_BATCHES)


@dataclass(eq=False, slots=True)
class _Ticket:
    """A batch of a group. With neither `slice` nor `is_alone`, the group is still being planned."""

    step: Step
    number: int  # counts up through the stream, and serves as its priority among jobs
    promise: Promise[PlannedBatch]
    slice: Slice | DeviceSlice | None = None
    is_alone: bool = False


@dataclass(slots=True)
class _Pace:
    batch: int = 0  # the nanoseconds that all workers together took for the last batch


class _Released(PlannedBatch):
    """A slice that is with the workers. If a sample fails, the batch is planned again alone."""

    def __init__(
        self, part: Slice, workers: Workers, ticket: _Ticket, planner: BatchPlanner, pace: _Pace
    ) -> None:
        self._part, self._workers, self._step = part, workers, ticket.step
        self._planner, self._pace = planner, pace
        self._slot = part.start(workers, planner.runner.memory, ticket.number)

    @property
    def is_done(self) -> bool:
        return self._slot is None or self._workers.is_done(self._slot)

    def finish(self) -> list[Stored]:
        if not _has_succeeded(self._workers, self._slot, self._pace):
            return self._planner.submit(Request.of(self._step, {})).result().finish()
        batches = self._part.outputs
        if not self._part.has_repeats:
            return batches
        return [it.copy() if it in batches[:index] else it for index, it in enumerate(batches)]


class _ReleasedOnGpu(PlannedBatch):
    """The same for a slice that has work for the GPU, which the launcher queues in its turn."""

    def __init__(
        self,
        part: DeviceSlice,
        workers: Workers,
        ticket: _Ticket,
        planner: BatchPlanner,
        pace: _Pace,
    ) -> None:
        self._step, self._planner = ticket.step, planner
        self._launched: Promise[list[Stored] | None] = Promise()
        slot = part.host.start(workers, planner.runner.memory, ticket.number)
        wait = partial(_has_succeeded, workers, slot, pace)
        planner.runner.on_launcher(partial(self._launch, part, wait))

    def _launch(self, part: DeviceSlice, wait_for_host: Callable[[], bool]) -> None:
        try:
            self._launched.set_result(part.launch(wait_for_host))
        except BaseException as error:
            self._launched.set_exception(error)

    @property
    def is_done(self) -> bool:
        return self._launched.is_done

    def finish(self) -> list[Stored]:
        if (batches := self._launched.result()) is None:
            return self._planner.submit(Request.of(self._step, {})).result().finish()
        return batches


def _has_succeeded(workers: Workers, slot: int | None, pace: _Pace) -> bool:
    """Waits for a slice's job."""
    if slot is None:
        return True
    failures, nanoseconds = workers.wait(slot)
    pace.batch = nanoseconds // workers.count
    return not failures


class Lookahead:
    """A `BatchPlanner` that plans ahead of its requests, for as long as they follow one another."""

    def __init__(self, planner: BatchPlanner, depth: int) -> None:
        self._planner, self._depth, self._workers = planner, depth, planner.runner.workers
        self._readers = planner.program.readers.values()
        self._lock = threading.Lock()  # the user's thread and the planner's both release batches
        self._unasked: deque[_Ticket] = deque()
        self._unreleased: deque[_Ticket] = deque()
        # The steps last asked for. The loop has taken the first of them, or is about to.
        self._recent: deque[Step] = deque(maxlen=depth + 1)
        self._end = Position()
        self._asked = 0  # the number of the last ticket that was asked for
        self._next_group_at = 0  # the ticket at which the next group is begun
        self._size, self._pause = 2, depth  # the first batches must not wait for later ones
        self._extra, self._lead, self._planned, self._budget = 0, 0, 0, _BYTES
        self._pace, self._is_groupable = _Pace(), True
        self._memory = MemoryPool(idle_batches=2)  # it counts groups as its batches

    def submit(self, request: Request) -> Promise[PlannedBatch]:
        step, unasked = request.step, self._unasked
        assert step is not None
        if step.selection is not None:
            return self._planner.submit(request)
        with self._lock:
            if not unasked and not self._pause:
                self._begin_groups(step)
            if not unasked:
                self._pause = max(self._pause - 1, 0)
                self._recent.append(step)
                return self._planner.submit(request)
            assert unasked[0].step.position == step.position, "a seek must suspend the pipeline"
            return self._ask().promise

    def _begin_groups(self, step: Step) -> None:
        if any(reader.is_remote for reader in self._readers):
            self._pause = _NEVER  # a batch must not wait for the network to deliver later ones
        else:
            self._add_group(chain([step], step.upcoming()))

    @property
    def next_position(self) -> Position | None:
        """That of the next batch, if its step is known already."""
        return self._unasked[0].step.position if self._unasked else None

    def submit_next(self, position: Position) -> tuple[Step, Promise[PlannedBatch]] | None:
        """Submits the batch at that position, if its step is known already."""
        if self.next_position != position:
            return None
        with self._lock:
            ticket = self._ask()
        return ticket.step, ticket.promise

    def _ask(self) -> _Ticket:
        unasked = self._unasked
        ticket = unasked.popleft()
        self._asked = ticket.number
        self._recent.append(ticket.step)
        if ticket.number >= self._next_group_at and not self._pause:
            self._next_group_at = _NEVER
            self._add_group((unasked[-1] if unasked else ticket).step.upcoming())
        self._release()
        return ticket

    def stop(self) -> None:
        self._planner.stop()
        self._memory.close()
        self._unasked.clear()

    def _end_of_epoch(self) -> Position:
        """Returns the end of the epoch that the loop is in."""
        if (oldest := self._recent[0]).following > self._end:
            self._end = oldest.schedule.end_of_epoch(oldest)
        return self._end

    def _add_group(self, upcoming: Iterator[Step]) -> None:
        steps = list(islice(upcoming, self._size))
        steps = [step for step in steps if step.position.epoch == steps[0].position.epoch]
        end = self._end_of_epoch()
        if not all(reader.notices_changes for reader in self._readers):
            steps = [step for step in steps if step.following <= end]
        if not steps:
            return
        is_early = steps[-1].following > end
        tickets = [
            _Ticket(step, next(self._planner.runner.priorities), Promise()) for step in steps
        ]
        self._unasked += tickets
        self._unreleased += tickets
        # By then the group before has been taken, and has given up its memory.
        self._next_group_at = tickets[min(self._depth, len(tickets) - 1)].number
        self._planner.put(partial(self._plan_group, tickets, is_early))

    def _release(self) -> None:
        """Starts the batches that were asked for, and a few more if the workers are quick."""
        waiting = self._unreleased
        while waiting and waiting[0].number <= self._asked + self._extra:
            ticket = waiting[0]
            if ticket.number > self._asked and ticket.step.following > self._end_of_epoch():
                return
            if ticket.slice is not None:
                part, ticket.slice = ticket.slice, None
                try:
                    ticket.promise.set_result(self._released(part, ticket))
                except Stopped as error:
                    ticket.promise.set_exception(error)
                except MemoryError:
                    ticket.is_alone = True
                    continue
            elif ticket.is_alone and ticket.number <= self._asked:
                self._planner.submit(Request.of(ticket.step, {}), ticket.promise)
            else:
                return
            waiting.popleft()

    def _released(self, part: Slice | DeviceSlice, ticket: _Ticket) -> PlannedBatch:
        if isinstance(part, DeviceSlice):
            return _ReleasedOnGpu(part, self._workers, ticket, self._planner, self._pace)
        return _Released(part, self._workers, ticket, self._planner, self._pace)

    def _plan_group(self, tickets: Sequence[_Ticket], is_early: bool) -> None:
        """Runs on the planner's thread."""
        was_busy, parts = set_busy(True), None
        try:
            try:
                parts = self._slices(tickets, is_early)
            except Exception as error:  # which each batch will raise again, if it is that batch's
                if UngroupableError in (type(error), type(error.__cause__)):
                    self._is_groupable = False
            with self._lock:
                if parts is None:
                    self._resize(len(tickets) // 2)
                for ticket, part in zip_longest(tickets, parts or ()):
                    ticket.slice, ticket.is_alone = part, part is None
                self._workers.check_running()
                self._release()
        except BaseException as error:
            for ticket in tickets:
                if not ticket.promise.is_done:
                    ticket.promise.set_exception(error)
            self._unreleased.clear()
        finally:
            set_busy(was_busy)

    def _slices(self, tickets: Sequence[_Ticket], is_early: bool) -> Sequence[Slice | DeviceSlice]:
        planner, steps, began = self._planner, [it.step for it in tickets], perf_counter_ns()
        self._workers.check_running()
        self._memory.next_batch()
        # The first stages give way to earlier batches, until there is just time to plan.
        priority = max(tickets[0].number - self._lead, 1)
        bounds = np.array(list(accumulate((step.size for step in steps), initial=0)))
        launcher = _GroupLauncher(planner.runner, self._memory, priority, bounds, self._budget)
        launcher.watches_files = is_early
        nodes = NodePlanner(planner.program, launcher.launch, planner.meter)
        outputs = nodes.plan(Request.of_group(steps, bounds)).outputs
        parts = launcher.slices(list(map(settled, outputs)))
        self._adapt(launcher, parts, perf_counter_ns() - began - launcher.waited)
        return parts

    def _adapt(
        self, launcher: "_GroupLauncher", parts: Sequence[Slice | DeviceSlice], planning: int
    ) -> None:
        """Sizes the next group, and the queue, by what this group took."""
        count, threads = len(parts), self._workers.count
        samples = divide_up(parts[-1].end, count)
        pace, self._planned = self._pace.batch or _HORIZON, self._planned + count
        in_flight = (self._depth + 1) * parts[0].bytes
        self._budget = max(self._budget, _BYTES + in_flight // 4 // _GRAIN * _GRAIN)
        self._resize(
            min(
                2 + int(self._planned * _GROWTH),
                _MOST_SAMPLES // samples,
                self._budget * count // max(launcher.most_bytes, 1),
                (_MOST_READING + 8 * pace) * count * threads // max(launcher.nanoseconds, 1),
            )
        )
        self._lead = 2 + 2 * planning // pace
        room = (_EXTRA_BYTES + _EXTRA_BYTES_FOR_A_WORKER * threads) // max(parts[0].bytes, 1)
        for_the_horizon = min(divide_up(_HORIZON, pace) + 1 - self._depth, room)
        for_every_worker = divide_up(threads, samples) + 1 - self._depth
        self._extra = min(max(for_the_horizon, for_every_worker, 0), most_extra(threads))

    def _resize(self, size: int) -> None:
        self._size = min(max(size, 2), MOST_BATCHES)
        self._pause = _NEVER if not self._is_groupable else _PAUSE if size < 2 else 0


class _GroupLauncher:
    """Launches a group's stages within its limit on memory, and notes what they take."""

    def __init__(
        self, runner: StageRunner, memory: MemoryPool, priority: int, bounds: Array, budget: int
    ) -> None:
        self._runner, self._memory, self._priority = runner, memory, priority
        self._bounds, self._limit = bounds, budget + budget // 8
        self.watches_files = False
        self._checks: list[Plan] = []
        self._targets: Sequence[Plan] = ()  # of the last stage
        self.most_bytes = self.nanoseconds = self.waited = 0

    def launch(self, targets: Sequence[Plan], is_urgent: bool) -> Stage | None:
        runner = self._runner
        if not is_urgent:
            self._targets = targets
            return None
        if any(it.device == "gpu" for it in targets):
            raise UngroupableError
        schedule = runner.schedule(targets)
        for _, plan, _ in schedule if self.watches_files else ():
            if (check := plan.watch()) is not None:
                check.origin = plan.origin
                self._checks.append(check)
        if sum(int(it.sizes.sum()) for it in targets if it.is_sized) > self._limit:
            raise MemoryError
        places = dict.fromkeys(targets, self._memory.allocate)
        began = perf_counter_ns()
        stage = Stage(runner.workers, self._priority, self._arena, schedule, places, _MOST_OVERFLOW)
        stage.finish()
        self.waited += perf_counter_ns() - began
        self.nanoseconds += stage.nanoseconds
        made = sum(int(np.add.reduce(batch.sizes)) for batch in stage.results.values())
        self.most_bytes = max(self.most_bytes, stage.job.held_bytes() + made)
        return None

    def slices(self, outputs: Sequence[Value]) -> Sequence[Slice | DeviceSlice]:
        """Returns the last stage, as a slice for each batch."""
        runner, targets, bounds = self._runner, self._targets, self._bounds
        if not targets and not self._checks:
            return slices_of(None, outputs, bounds, {})
        schedule = runner.schedule([*self._checks, *targets])
        given = runner.workers, self._memory.allocate, schedule, targets, bounds
        parts: Sequence[Slice | DeviceSlice]
        if runner.gpu is not None and any(it.device == "gpu" for it in outputs):
            on_gpu = SlicedDeviceStage(*given, runner.gpu)
            stage, parts = on_gpu.host, on_gpu.slices(outputs)
        else:
            stage = SlicedStage(*given)
            parts = slices_of(stage, outputs, bounds, {})
        self.most_bytes = max(self.most_bytes, 0 if stage is None else stage.job.held_bytes())
        return parts

    def _arena(self, size: int) -> Array:
        """Returns room for files. It may be less than was asked for, and always serves again."""
        return self._memory.allocate(size if size < _BYTES // 4 else self._limit)
