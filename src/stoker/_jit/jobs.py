"""The worker loop's commands and records."""

import numpy as np

from stoker._core.kernel import declare, record_type

SERVE, PUBLISH, POLL, AWAIT, STOP, RUN_HERE, SHARE, HELP = range(8)
UNFINISHED = -1  # from POLL, AWAIT and HELP, which otherwise return how many samples failed
# Words that several cores write are kept apart, so that they do not share a cache line.
_PADDING = np.int64, (15,)
TALLY_LANES = 32  # workers take one each, in turn

SIGNAL = record_type("lock", "waiting", padding=_PADDING)
TALLY = record_type("samples", "nanoseconds", "fallback_nanoseconds", padding=(np.int64, (5,)))
EVENT = record_type("worker", "start", "end")
OUTCOME = record_type("status", "step")

# Where `rows` is not zero, it is the address of each sample's row in the table or the column. A
# sample whose row is -1 is in another branch.
STEP = record_type(
    "kernel",  # without this or a fallback, the output is just the input's buffer
    "table",
    "row_size",
    "rows",
    "has_fallback",
    "operands",  # the address of their columns' indices
    "operand_count",
    "tallies",
)
COLUMN = record_type(
    "addresses",  # without these, it lives in a worker's scratch
    "sizes",  # without these, it takes no memory
    "rows",
    "is_target",
    "base",  # unless zero, `addresses` count from this entry of the job's `bases`
)
JOB = record_type(
    "priority",
    "first",  # the job is this many `samples` from here, of the `total` that its tables have
    "samples",
    "total",
    "steps",
    "step_count",
    "columns",
    "column_count",
    "is_masked",  # if so, a step runs only for the samples whose targets depend on it
    "bases",
    "outcomes",
    "events",  # for each sample and step; zero unless a timeline is being recorded
    "signal",
    before=_PADDING,
    unclaimed=np.int64,
    between=_PADDING,
    unfinished=np.int64,
    failures=np.int64,
    nanoseconds=np.int64,
    after=_PADDING,
)
# The index of each field among a JOB's words. Python sets them through a memoryview, for speed.
JOB_WORDS = {name: field[1] // 8 for name, field in (JOB.fields or {}).items()}
WORKER = record_type("signal", "intermediates", "workspace", "masks", "operands", "lane")
POOL = record_type(
    "stopping", "lent", "jobs", "job_count", "workers", "worker_count", "fallback", "is_shared"
)
CONTROL_KERNEL = declare(__package__, "control", None, cpu="worker_loop.control")
