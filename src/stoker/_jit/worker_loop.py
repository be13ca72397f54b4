"""The workers' loop. It runs for the life of a worker and never takes the GIL.

Claiming a sample
-----------------
Jobs live in slots that last as long as the pool. A worker claims a sample by decrementing a slot's
`unclaimed`, and reads the job only after that. A job cannot finish, nor its slot be reused, while a
claim on it is open. So a worker that saw a slot before it was refilled just claims a sample of the
new job, and no lock is needed.

Working while waiting
---------------------
Waking a thread takes as long as a small job does. So the pool's last worker has no thread, and
lends its scratch memory to one caller at a time. That caller does a tiny job alone (RUN_HERE), or
leaves one worker asleep (SHARE) and takes its place (HELP). Whoever sleeps (AWAIT) wakes all.
Such a caller's next job follows soon, so the workers that shared one stay awake for a moment.
"""

import sys

import numpy as np
from numba import types

from stoker._jit.compiling import inline, routine
from stoker._jit.dialect import Record, address_of, record, span, stack_bytes, view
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
            _wake(pool, 0)  # in case SHARE left one asleep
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
    else:
        job = jobs[index]
        job.failures = 0
        if command == RUN_HERE and atomic_swap(pool, "lent", 1) == 0:
            for sample in range(job.samples):
                _complete(pool, _spare(pool), job, index, sample, 0)
            atomic_swap(pool, "lent", 0)
            return 0
        job.unfinished, pool.is_shared = job.samples, command == SHARE
        atomic_swap(job, "unclaimed", job.samples)
    _wake(pool, 1 if command == SHARE else 0)
    return 0


@inline
def _spare(pool: Record) -> Record:
    return span(pool.workers, pool.worker_count, WORKER)[pool.worker_count - 1]


@inline
def _retire_spare(pool: Record) -> None:
    """Frees the spare worker's scratch if the pool is stopping. If lent, its borrower does."""
    if atomic_load(pool, "stopping") and atomic_swap(pool, "lent", 1) == 0:
        discard(_spare(pool).intermediates)
        discard(_spare(pool).workspace)


@routine
def _wake(pool: Record, first: int) -> None:
    workers = span(pool.workers, pool.worker_count, WORKER)
    for worker in range(first, workers.size):
        _notify(record(workers[worker].signal, SIGNAL))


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
def _notify(signal: Record) -> None:
    if atomic_swap(signal, "waiting", 0):
        release_lock(signal.lock)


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
            continue
        _work(pool, worker, span(pool.jobs, pool.job_count, JOB)[slot], slot)
        awake_until = _now() + 1000 * _LINGER if may_linger and pool.is_shared else 0
    discard(worker.intermediates)
    discard(worker.workspace)


@routine
def _work(pool: Record, worker: Record, job: Record, slot: int) -> bool:
    """Claims and runs one sample. Returns False if none was left."""
    left = atomic_add(job, "unclaimed", -1)
    if left <= 0:
        return False
    _complete(pool, worker, job, slot, job.samples - left, atomic_load(pool, "stopping"))
    if atomic_add(job, "unfinished", -1) == 1:
        _notify(record(job.signal, SIGNAL))
    return True


@routine
def _complete(
    pool: Record, worker: Record, job: Record, slot: int, sample: int, is_stopping: int
) -> None:
    outcome = span(job.outcomes, job.samples, OUTCOME)[sample]
    outcome.step = 0
    outcome.status = ABORTED if is_stopping else _run(pool, worker, job, slot, sample, outcome)
    if outcome.status != DONE:
        atomic_add(job, "failures", 1)


@inline
def _run(pool: Record, worker: Record, job: Record, slot: int, sample: int, outcome: Record) -> int:
    """Carries one sample through all the steps."""
    columns = span(job.columns, job.column_count, COLUMN)
    needed = list_size = round_up(columns.size * _BUFFER_SIZE, 64)
    for index in range(columns.size):
        if columns[index].addresses == 0:
            needed += round_up(span(columns[index].sizes, job.samples, np.int64)[sample], 64)
    scratch = reserve(worker.intermediates, needed)
    if scratch.size == 0:
        return OUT_OF_MEMORY
    buffers, free = span(address_of(scratch), columns.size, BUFFER), address_of(scratch) + list_size
    for index in range(columns.size):
        buffer, column = buffers[index], columns[index]
        buffer.size = span(column.sizes, job.samples, np.int64)[sample]
        if column.addresses:
            buffer.address = span(column.addresses, job.samples, np.int64)[sample]
        else:
            buffer.address = free
            free += round_up(buffer.size, 64)

    operands, next_indices = span(worker.operands, MAX_OPERANDS, BUFFER), job.operands
    start = _now()
    for index in range(job.step_count):
        outcome.step = index
        step = span(job.steps, job.step_count, STEP)[index]
        column_indices = span(next_indices, step.operand_count, np.int64)
        next_indices += 8 * column_indices.size
        for number in range(column_indices.size):
            operands[number].address = buffers[column_indices[number]].address
            operands[number].size = buffers[column_indices[number]].size
        status, tally = DECLINED, record(step.tally, TALLY)
        if step.kernel:
            row = step.table + sample * step.row_size
            status = call_address(step.kernel, row, worker.operands, worker.workspace)
        if status == DECLINED and step.has_fallback:
            declined = _now()
            status = call_address(pool.fallback, slot, sample, worker.operands)
            atomic_add(tally, "fallback_nanoseconds", _now() - declined)
        start = _record_step(pool, worker, job, sample * job.step_count + index, tally, start)
        if status != DONE:
            return status
        output, column = buffers[column_indices[0]], columns[column_indices[0]]
        if output.address != operands[0].address:  # an unsized step supplied its own buffer
            output.address, output.size = operands[0].address, operands[0].size
            span(column.addresses, job.samples, np.int64)[sample] = output.address
            span(column.sizes, job.samples, np.int64)[sample] = output.size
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
