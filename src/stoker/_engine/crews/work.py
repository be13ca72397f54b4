"""What a crew is asked to do, and how a failure comes back."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from stoker._core import kinds
from stoker._core.batch import Batch
from stoker._core.cancelling import is_interruption

T = TypeVar("T")

START_METHOD = kinds.one_of("fork", "spawn", "thread")
POLL_SECONDS = 0.1
_CHUNKS_FOR_A_WORKER = 2  # more even out slow samples, and fewer cost fewer messages


class Places(Protocol):
    """The argument of each call that goes into a batch."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Any: ...


class CrewSettings(NamedTuple):
    workers: int = 1
    start_method: str = "fork"
    pickler: Any = None


class Work(NamedTuple):
    function: Callable[[Any], Sequence[Any]]  # gives a `Sample`, or a `Batch`, for each output
    outputs: int
    by_sample: bool
    batch_size: int
    ahead: int  # batches under way besides the one that is wanted
    has_state: bool = False  # if so, one worker makes all calls, in order
    bytes_hint: int = 0


class Failure(NamedTuple):
    sample: int
    error: BaseException


class CrewError(RuntimeError):
    """The workers, and no sample, are at fault."""


class Crew(Protocol):
    """One thread at a time may use it, but any may stop it."""

    is_broken: bool

    def submit(self, places: Places) -> Any:
        """Starts a batch, and returns its ticket."""

    def is_done(self, ticket: Any, seconds: float) -> bool:
        """Waits that long at most."""

    def collect(self, ticket: Any) -> list[Batch] | Failure: ...

    def cancel(self, ticket: Any) -> None: ...

    def capacities(self) -> list[int]:
        """The bytes of shared memory in each slot."""

    def stop(self) -> None: ...


def chunks(samples: int, workers: int) -> list[range]:
    count = 1 if workers == 1 else min(samples, workers * _CHUNKS_FOR_A_WORKER)
    return [range(samples * n // count, samples * (n + 1) // count) for n in range(count)]


def call_each(function: Callable[[int], T], samples: range) -> list[T] | Failure:
    """Goes on after a failure, so that a source with state stays in step with the others."""
    results, failure = [], None
    for sample in samples:
        try:
            results.append(function(sample))
        except Exception as error:
            if is_interruption(error):
                raise
            failure = failure or Failure(sample, error)
            if isinstance(error, StopIteration):
                break
    try:
        return failure or results
    finally:
        del failure  # its traceback leads back to this frame
