"""The worker loop's commands and records."""

from stoker._core.kernel import declare, record_type

SERVE, PUBLISH, POLL, AWAIT, STOP, RUN_HERE, SHARE, HELP = range(8)
UNFINISHED = -1  # from POLL, AWAIT and HELP, which otherwise return how many samples failed
SIGNAL = record_type("lock", "waiting")
STEP = record_type("kernel", "table", "row_size", "has_fallback", "operand_count", "tally")
TALLY = record_type("samples", "nanoseconds", "fallback_nanoseconds")
EVENT = record_type("worker", "start", "end")
COLUMN = record_type("addresses", "sizes")  # without addresses, it lives in a worker's scratch
OUTCOME = record_type("status", "step")
JOB = record_type(
    "unclaimed",
    "unfinished",
    "failures",
    "priority",
    "samples",
    "steps",
    "step_count",
    "operands",  # the column indices of each step's operands, one step after another
    "columns",
    "column_count",
    "outcomes",
    "events",  # for each sample and step; zero unless a timeline is being recorded
    "signal",
)
WORKER = record_type("signal", "intermediates", "workspace", "operands")
POOL = record_type(
    "stopping", "lent", "jobs", "job_count", "workers", "worker_count", "fallback", "is_shared"
)
CONTROL_KERNEL = declare(__package__, "control", None, cpu="worker_loop.control")
