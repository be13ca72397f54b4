"""The workers' loop. It runs for the life of a worker and never takes the GIL.

Claiming a sample
-----------------
Jobs live in slots that last as long as the pool. A worker claims a sample by decrementing a slot's
`unclaimed`, and reads the job only after that. A job cannot finish, nor its slot be reused, while a
claim on it is open. So a worker that saw a slot before it was refilled just claims a sample of the
new job, and no lock is needed.
"""

import numpy as np

from stoker._kernels.native import Record, address_of, inline, record, routine, span
from stoker._kernels.system import (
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
from stoker._kernels.tables import (
    ABORTED,
    AWAIT,
    BUFFER,
    DECLINED,
    DONE,
    IN_SCRATCH,
    JOB,
    MAX_OPERANDS,
    OUT_OF_MEMORY,
    OUTCOME,
    POLL,
    POOL,
    PUBLISH,
    SERVE,
    SIGNAL,
    STEP,
    WORKER,
)

_BUFFER_SIZE = BUFFER.itemsize
_FOREVER = -1
_PATIENCE = 200_000  # microseconds; then Python gets a chance to handle signals


def control(command: int, pool_address: int, index: int) -> int:
    """The driver's one entry point. `index` is a worker's or a job's."""
    pool = record(pool_address, POOL)
    jobs = span(pool.jobs, pool.job_count, JOB)
    workers = span(pool.workers, pool.worker_count, WORKER)
    if command == SERVE:
        _serve(pool, workers[index])
        return 0
    if command == POLL:
        return atomic_load(jobs[index], "unfinished")
    if command == AWAIT:
        job = jobs[index]
        signal = record(job.signal, SIGNAL)
        atomic_swap(signal, "waiting", 1)
        _wait(signal, _PATIENCE if atomic_load(job, "unfinished") > 0 else 0)
        return atomic_load(job, "unfinished")
    if command == PUBLISH:
        atomic_swap(jobs[index], "unclaimed", jobs[index].samples)
    else:
        atomic_swap(pool, "stopping", 1)
    for worker in range(workers.size):
        _notify(record(workers[worker].signal, SIGNAL))
    return 0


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
    """The slot of the job with the lowest rank that has samples left, or -1."""
    jobs = span(pool.jobs, pool.job_count, JOB)
    best = -1
    for slot in range(jobs.size):
        has_work = atomic_load(jobs[slot], "unclaimed") > 0
        if has_work and (best < 0 or jobs[slot].rank < jobs[best].rank):
            best = slot
    return best


@routine
def _serve(pool: Record, worker: Record) -> None:
    signal = record(worker.signal, SIGNAL)
    while True:
        is_stopping = atomic_load(pool, "stopping")
        slot = _most_urgent(pool)
        if slot < 0:
            if is_stopping:
                break
            atomic_swap(signal, "waiting", 1)
            is_idle = _most_urgent(pool) < 0 and not atomic_load(pool, "stopping")
            _wait(signal, _FOREVER if is_idle else 0)
            continue
        job = span(pool.jobs, pool.job_count, JOB)[slot]
        left = atomic_add(job, "unclaimed", -1)
        if left <= 0:
            continue
        sample = job.samples - left
        outcome = span(job.outcomes, job.samples, OUTCOME)[sample]
        outcome.step = 0
        outcome.status = ABORTED if is_stopping else _run(pool, worker, job, slot, sample, outcome)
        if outcome.status != DONE:
            atomic_add(job, "failures", 1)
        if atomic_add(job, "unfinished", -1) == 1:
            _notify(record(job.signal, SIGNAL))
    discard(worker.intermediates)
    discard(worker.workspace)


@inline
def _run(pool: Record, worker: Record, job: Record, slot: int, sample: int, outcome: Record) -> int:
    """Carries one sample through all the steps."""
    first_buffer = job.buffers + sample * job.buffer_count * _BUFFER_SIZE
    buffers = span(first_buffer, job.buffer_count, BUFFER)
    needed = 0
    for index in range(buffers.size):
        if buffers[index].address == IN_SCRATCH:
            needed += round_up(buffers[index].size, 64)
    scratch = reserve(worker.intermediates, needed)
    if scratch.size < needed:
        return OUT_OF_MEMORY
    place = address_of(scratch)
    for index in range(buffers.size):
        if buffers[index].address == IN_SCRATCH:
            buffers[index].address = place
            place += round_up(buffers[index].size, 64)

    operands = span(worker.operands, MAX_OPERANDS, BUFFER)
    for index in range(job.step_count):
        outcome.step = index
        step = span(job.steps, job.step_count, STEP)[index]
        columns = span(step.operands, step.operand_count, np.int64)
        for place in range(columns.size):
            operands[place].address = buffers[columns[place]].address
            operands[place].size = buffers[columns[place]].size
        status = DECLINED
        if step.kernel:
            row = step.table + sample * step.row_size
            status = call_address(step.kernel, row, worker.operands, worker.workspace)
            # A kernel whose output's size was unknown has put its own buffer here.
            buffers[columns[0]].address = operands[0].address
            buffers[columns[0]].size = operands[0].size
        if status == DECLINED and step.has_fallback:
            status = call_address(pool.fallback, slot, index, sample)
        if status != DONE:
            return status
    return DONE
