"""The workers' loop. It runs for the life of a worker and never takes the GIL.

Claiming a sample
-----------------
Jobs live in slots that last as long as the pool. A worker claims a sample by decrementing a slot's
`unclaimed`, and reads the job only after that. A job cannot finish, nor its slot be reused, while a
claim on it is open. So a worker that saw a slot before it was refilled just claims a sample of the
new job, and no lock is needed.

Waking
------
Waking a thread costs the waker several microseconds. So whoever publishes a job wakes two workers
at most, and each worker that wakes to find more samples than it can take wakes two more.

Working while waiting
---------------------
Waking a thread takes as long as a small job does. So the pool's last worker has no thread, and
lends its scratch memory to one caller at a time. That caller does a tiny job alone (RUN_HERE), or
leaves one worker asleep (SHARE) and takes its place (HELP). Whoever sleeps (AWAIT) wakes it.
Such a caller's next job follows soon, so the workers that shared one stay awake for a moment.
"""

import sys

import numpy as np
from numba import types

from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, Span, address_of, record, span, stack_bytes, view
from stoker._jit.jobs import (
    AWAIT,
    COLUMN,
    EVENT,
    HELP,
    JOB,
    OUTCOME,
    POLL,
    POOL,
    RUN_HERE,
    SERVE,
    SHARE,
    SIGNAL,
    STEP,
    STOP,
    TALLY,
    TALLY_LANES,
    UNFINISHED,
    WORKER,
)
from stoker._jit.records import ABORTED, BUFFER, DECLINED, DONE, MAX_OPERANDS, OUT_OF_MEMORY
from stoker._jit.system import (
    acquire_lock,
    atomic_add,
    atomic_load,
    atomic_swap,
    call_address,
    discard,
    release_lock,
    reserve,
    round_up,
)

_BUFFER_SIZE, _WORKER_SIZE = BUFFER.itemsize, WORKER.itemsize
_FOREVER = -1
_PATIENCE = 200_000  # microseconds; then Python gets a chance to handle signals
_SPIN = 200  # microseconds, for the last samples of a job; sleeping and waking would take as long
_LINGER = 500  # microseconds, for the next shared job

# The clock of `time.perf_counter_ns`, which CPython has everywhere and reads without the GIL.
if sys.version_info >= (3, 13):
    _read_clock = types.ExternalFunction("PyTime_PerfCounterRaw", types.intc(types.int64))

    @inline
    def _now() -> int:
        result = view(stack_bytes(8), np.int64)
        _read_clock(address_of(result))
        return result[0]
else:
    _now = types.ExternalFunction("_PyTime_GetPerfCounter", types.int64())


def control(command: int, pool_address: int, index: int) -> int:
    """Runs a command: the worker loop's one entry point. `index` is a worker's or a job's."""
    pool = record(pool_address, POOL)
    jobs = span(pool.jobs, pool.job_count, JOB)
    workers = span(pool.workers, pool.worker_count, WORKER)
    if command == SERVE:
        _serve(pool, workers[index], index > 0)
        return 0
    if command == POLL:
        return _failures(jobs[index])
    if command == AWAIT:
        job = jobs[index]
        if atomic_load(job, "unclaimed") > 0:
            _wake(pool, 0, 1)  # in case SHARE left one asleep
        signal = record(job.signal, SIGNAL)
        atomic_swap(signal, "waiting", 1)
        _wait(signal, _PATIENCE if atomic_load(job, "unfinished") > 0 else 0)
        return _failures(job)
    if command == HELP:
        _help(pool, jobs[index], index)
        return _failures(jobs[index])
    if command == STOP:
        atomic_swap(pool, "stopping", 1)
        _retire_spare(pool)
        _wake(pool, 0, workers.size)
        return 0
    job = jobs[index]
    job.failures = job.nanoseconds = 0
    if command == RUN_HERE and atomic_swap(pool, "lent", 1) == 0:
        for sample in range(job.first, job.first + job.samples):
            _complete(pool, _spare(pool), job, index, sample, 0)
        atomic_swap(pool, "lent", 0)
        return 0
    job.unfinished, pool.is_shared = job.samples, command == SHARE
    atomic_swap(job, "unclaimed", job.samples)
    _wake(pool, pool.is_shared, min(job.samples, 2))
    return 0


@inline
def _spare(pool: Record) -> Record:
    return span(pool.workers, pool.worker_count, WORKER)[pool.worker_count - 1]


@inline
def _retire_spare(pool: Record) -> None:
    """Frees the spare worker's scratch if the pool is stopping. If lent, its borrower does."""
    if atomic_load(pool, "stopping") and atomic_swap(pool, "lent", 1) == 0:
        _discard_scratch(_spare(pool))


@inline
def _discard_scratch(worker: Record) -> None:
    discard(worker.intermediates)
    discard(worker.workspace)
    discard(worker.masks)


@routine
def _wake(pool: Record, first: int, most: int) -> None:
    """Wakes up to `most` sleeping workers, from the one at `first` onwards."""
    workers = span(pool.workers, pool.worker_count, WORKER)
    for worker in range(first, workers.size):
        signal = record(workers[worker].signal, SIGNAL)
        if most > 0 and atomic_load(signal, "waiting"):
            most -= _notify(signal)


@inline
def _unclaimed(pool: Record) -> int:
    jobs, count = span(pool.jobs, pool.job_count, JOB), 0
    for slot in range(jobs.size):
        count += max(atomic_load(jobs[slot], "unclaimed"), 0)
    return count


@inline
def _help(pool: Record, job: Record, slot: int) -> None:
    if atomic_swap(pool, "lent", 1) == 0:
        deadline = _now() + 1000 * _PATIENCE
        while _now() < deadline and _work(pool, _spare(pool), job, slot):
            pass
        atomic_swap(pool, "lent", 0)
        _retire_spare(pool)
    deadline = _now() + 1000 * _SPIN
    while atomic_load(job, "unfinished") and _now() < deadline:
        pass


@inline
def _failures(job: Record) -> int:
    return UNFINISHED if atomic_load(job, "unfinished") else job.failures


@inline
def _notify(signal: Record) -> int:
    """Returns 1 if this woke the waiter, and 0 if there was none."""
    was_waiting = atomic_swap(signal, "waiting", 0)
    if was_waiting:
        release_lock(signal.lock)
    return was_waiting


@inline
def _wait(signal: Record, microseconds: int) -> None:
    """Sleeps until notified. The caller has set `waiting`, and then seen that it must wait."""
    was_notified = microseconds != 0 and acquire_lock(signal.lock, microseconds, 1) == 1
    if not was_notified and atomic_swap(signal, "waiting", 0) == 0:
        acquire_lock(signal.lock, _FOREVER, 0)  # a notification is under way: consume it


@inline
def _most_urgent(pool: Record) -> int:
    """Returns the slot of the job with samples left and the lowest `priority` value, or -1."""
    jobs = span(pool.jobs, pool.job_count, JOB)
    best = -1
    for slot in range(jobs.size):
        has_work = atomic_load(jobs[slot], "unclaimed") > 0
        if has_work and (best < 0 or jobs[slot].priority < jobs[best].priority):
            best = slot
    return best


@routine
def _serve(pool: Record, worker: Record, may_linger: bool) -> None:
    signal, awake_until = record(worker.signal, SIGNAL), 0
    while True:
        is_stopping = atomic_load(pool, "stopping")
        slot = _most_urgent(pool)
        if slot < 0:
            if is_stopping:
                break
            if _now() < awake_until:
                continue
            atomic_swap(signal, "waiting", 1)
            is_idle = _most_urgent(pool) < 0 and not atomic_load(pool, "stopping")
            _wait(signal, _FOREVER if is_idle else 0)
            _wake(pool, pool.is_shared, min(_unclaimed(pool) - 1, 2))
            continue
        _work(pool, worker, span(pool.jobs, pool.job_count, JOB)[slot], slot)
        awake_until = _now() + 1000 * _LINGER if may_linger and pool.is_shared else 0
    _discard_scratch(worker)


@routine
def _work(pool: Record, worker: Record, job: Record, slot: int) -> bool:
    """Claims and runs one sample. Returns False if none was left."""
    left = atomic_add(job, "unclaimed", -1)
    if left <= 0:
        return False
    sample = job.first + job.samples - left
    _complete(pool, worker, job, slot, sample, atomic_load(pool, "stopping"))
    if atomic_add(job, "unfinished", -1) == 1:
        _notify(record(job.signal, SIGNAL))
    return True


@routine
def _complete(
    pool: Record, worker: Record, job: Record, slot: int, sample: int, is_stopping: int
) -> None:
    outcome, began = span(job.outcomes, job.total, OUTCOME)[sample], _now()
    outcome.step = 0
    outcome.status = ABORTED if is_stopping else _run(pool, worker, job, slot, sample, began)
    atomic_add(job, "nanoseconds", _now() - began)
    if outcome.status != DONE:
        atomic_add(job, "failures", 1)


@inline
def _row(rows: int, job: Record, sample: int) -> int:
    return span(rows, job.total, np.int64)[sample] if rows else sample


@inline
def _entry(address: int, row: int) -> Span:
    """Returns one word of a column, as a span."""
    return span(address + 8 * row, 1, np.int64)


@routine
def _mark_needed(is_needed: Span, job: Record, sample: int) -> None:
    """Marks the columns, and after them the steps, that a sample's targets depend on."""
    columns, steps = (
        span(job.columns, job.column_count, COLUMN),
        span(job.steps, job.step_count, STEP),
    )
    for index in range(columns.size):
        is_needed[index] = columns[index].is_target and _row(columns[index].rows, job, sample) >= 0
    for index in range(steps.size - 1, -1, -1):
        step = steps[index]
        indices = span(step.operands, step.operand_count, np.int64)
        runs = is_needed[indices[0]] != 0 and _row(step.rows, job, sample) >= 0
        is_needed[columns.size + index] = runs
        for number in range(1, indices.size if runs else 0):
            is_needed[indices[number]] = 1


@routine
def _lay_out(worker: Record, job: Record, sample: int, is_needed: Span) -> Span:
    """Returns each column's buffer for a sample, or nothing if there is too little memory."""
    columns = span(job.columns, job.column_count, COLUMN)
    needed = list_size = round_up(columns.size * _BUFFER_SIZE, 64)
    for index in range(columns.size):
        column = columns[index]
        if column.sizes and not column.addresses and (not job.is_masked or is_needed[index]):
            needed += round_up(_entry(column.sizes, _row(column.rows, job, sample))[0], 64)
    scratch = reserve(worker.intermediates, needed)
    buffers = span(address_of(scratch), columns.size if scratch.size else 0, BUFFER)
    free = address_of(scratch) + list_size
    for index in range(buffers.size):
        buffer, column = buffers[index], columns[index]
        if column.sizes and (not job.is_masked or is_needed[index]):
            row = _row(column.rows, job, sample)
            buffer.size = _entry(column.sizes, row)[0]
            buffer.address = _entry(column.addresses, row)[0] if column.addresses else free
            buffer.address += _entry(job.bases, column.base)[0] if column.base else 0
            free += 0 if column.addresses else round_up(buffer.size, 64)
    return buffers


@inline
def _run(pool: Record, worker: Record, job: Record, slot: int, sample: int, start: int) -> int:
    """Carries one sample through all its steps."""
    is_needed = reserve(worker.masks, job.is_masked * (job.column_count + job.step_count))
    if job.is_masked:
        if is_needed.size == 0:
            return OUT_OF_MEMORY
        _mark_needed(is_needed, job, sample)
    buffers = _lay_out(worker, job, sample, is_needed)
    if buffers.size == 0:
        return OUT_OF_MEMORY

    operands = span(worker.operands, MAX_OPERANDS, BUFFER)
    for index in range(job.step_count):
        if job.is_masked and not is_needed[job.column_count + index]:
            continue
        step = span(job.steps, job.step_count, STEP)[index]
        indices, row = (
            span(step.operands, step.operand_count, np.int64),
            _row(step.rows, job, sample),
        )
        output = buffers[indices[0]]
        if not step.kernel and not step.has_fallback:
            output.address, output.size = buffers[indices[1]].address, buffers[indices[1]].size
            continue
        for number in range(indices.size):
            operands[number].address = buffers[indices[number]].address
            operands[number].size = buffers[indices[number]].size
        status, tally = DECLINED, span(step.tallies, TALLY_LANES, TALLY)[worker.lane]
        if step.kernel:
            table_row = step.table + row * step.row_size
            status = call_address(step.kernel, table_row, worker.operands, worker.workspace)
        if status != DONE:
            span(job.outcomes, job.total, OUTCOME)[sample].step = index
        if status == DECLINED and step.has_fallback:
            declined = _now()
            status = call_address(pool.fallback, slot, sample, worker.operands)
            atomic_add(tally, "fallback_nanoseconds", _now() - declined)
        event = (sample - job.first) * job.step_count + index
        start = _record_step(pool, worker, job, event, tally, start)
        if status != DONE:
            return status
        if output.address != operands[0].address:  # an unsized step supplied its own buffer
            column = span(job.columns, job.column_count, COLUMN)[indices[0]]
            output.address, output.size = operands[0].address, operands[0].size
            _entry(column.addresses, row)[0] = output.address
            _entry(column.sizes, row)[0] = output.size
    return DONE


@inline
def _record_step(
    pool: Record, worker: Record, job: Record, event_index: int, tally: Record, start: int
) -> int:
    """Adds a finished step to its tally and to the timeline. Returns the current time."""
    end = _now()
    atomic_add(tally, "samples", 1)
    atomic_add(tally, "nanoseconds", end - start)
    if job.events:
        event = span(job.events, job.samples * job.step_count, EVENT)[event_index]
        event.worker = (address_of(worker) - pool.workers) // _WORKER_SIZE
        event.start, event.end = start, end
    return end
