"""What the profiler tells. Times are totals in seconds, on the wall clock."""

from dataclasses import dataclass

from stoker._core.errors import Origin


@dataclass(frozen=True)
class OperatorTime:
    """Python's time for the calls of one operator on one line of the program."""

    operator: str
    file: str
    line: int
    planning: float
    fetching: float  # of an external source: calling it, or waiting for its workers

    @property
    def label(self) -> str:
        return Origin(self.operator, self.file, self.line).brief


@dataclass(frozen=True)
class KernelTime:
    """The workers' time in one kernel. Operators that were merged into it cannot be told apart."""

    kernel: str
    operators: tuple[str, ...]
    samples: int  # since the pipeline was built
    seconds: float
    in_python: float  # the part of `seconds` in a library or in the user's code


@dataclass(frozen=True)
class Fallback:
    """Samples that a kernel left to Python, since the pipeline was built."""

    kernel: KernelTime
    reason: str
    samples: int
    example: str  # the first one's file or record


@dataclass(frozen=True, repr=False)
class Figures:
    title: str
    num_threads: int
    uses_gpu: bool
    batches: int
    samples: int
    elapsed: float  # from the first batch, or from a reset, to the latest
    waited: float  # the part of `elapsed` that the program spent asking for batches
    first_batch: float | None  # the wait for it
    compiling: float  # by any thread of the process, within `elapsed`
    scheduling: float  # Python's time to rewrite stages and to build their tables
    queue: tuple[int, ...]  # how often 0, 1, ... batches were ready; empty in dynamic mode
    operators: tuple[OperatorTime, ...]  # the slowest first
    kernels: tuple[KernelTime, ...]  # the slowest first
    fallbacks: tuple[Fallback, ...]
    buffer_bytes: int  # the host memory that is set aside for batches and for workers' scratch
    peak_buffer_bytes: int
    peak_process_bytes: int | None  # resident; None on Windows

    @property
    def worker_load(self) -> float:
        """The share of the workers' time that they were busy."""
        busy = sum(kernel.seconds for kernel in self.kernels)
        return min(busy / (self.num_threads * self.elapsed), 1) if self.elapsed else 0
