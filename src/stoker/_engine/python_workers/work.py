"""What Python workers are asked to do, and how functions and exceptions cross between processes."""

import io
import pickle
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple, Protocol, TypeVar

from stoker._core import argtypes
from stoker._core.batch import HostBatch
from stoker._util.threads import is_interruption

T = TypeVar("T")

START_METHOD = argtypes.one_of("fork", "spawn", "thread")
POLL_SECONDS = 0.1
_CHUNKS_FOR_A_WORKER = 2  # more chunks even out slow samples; fewer save messages

BY_VALUE = "_stoker_pickle_by_value"


class CallArguments(Protocol):
    """The argument of each call that goes into a batch."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Any: ...


class WorkerSettings(NamedTuple):
    workers: int = 1
    start_method: str = "fork"
    pickler: Any = None


class Work(NamedTuple):
    """The function that workers call, and the size of the batches that they make with it."""

    function: Callable[[Any], Sequence[Any]]  # gives a `Sample`, or a `HostBatch`, for each output
    outputs: int
    by_sample: bool
    batch_size: int
    ahead: int  # batches under way besides the one that is wanted
    has_state: bool = False  # if so, one worker makes all calls, in order
    bytes_hint: int = 0


class WorkerFailure(NamedTuple):
    sample: int
    error: BaseException


class WorkerError(RuntimeError):
    """A failure of the workers themselves, which is no sample's fault."""


class WorkerGroup(Protocol):
    """Worker threads or processes. One thread at a time may use a group, but any may stop it."""

    is_broken: bool

    def submit(self, places: CallArguments) -> Any:
        """Starts a batch, and returns its ticket."""

    def is_done(self, ticket: Any, seconds: float) -> bool:
        """Returns whether the batch is complete, after waiting `seconds` at most."""

    def collect(self, ticket: Any) -> list[HostBatch] | WorkerFailure: ...

    def cancel(self, ticket: Any) -> None: ...

    def capacities(self) -> list[int]:
        """The bytes of shared memory in each slot."""

    def stop(self) -> None: ...


def chunks(samples: int, workers: int) -> list[range]:
    count = 1 if workers == 1 else min(samples, workers * _CHUNKS_FOR_A_WORKER)
    return [range(samples * n // count, samples * (n + 1) // count) for n in range(count)]


def call_each(function: Callable[[int], T], samples: range) -> list[T] | WorkerFailure:
    """Returns the result for each sample, or the first failure.

    It goes on after a failure, so that a source with state stays in step with the others.
    """
    results, failure = [], None
    for sample in samples:
        try:
            results.append(function(sample))
        except Exception as error:
            if is_interruption(error):
                raise
            failure = failure or WorkerFailure(sample, error)
            if isinstance(error, StopIteration):
                break
    try:
        return failure or results
    finally:
        del failure  # its traceback leads back to this frame


def check_pickler(pickler: Any) -> None:
    if pickler is not None:
        _dumps_and_loads(pickler)


def _dumps_and_loads(pickler: Any) -> tuple[Callable[[Any], bytes], Callable[[bytes], Any]]:
    given: Any = pickler if isinstance(pickler, tuple | list) else (pickler,)
    padded: list[Any] = [*given, None, None, None]
    module, for_dumps, for_loads = padded[:3]
    if len(given) > 3 or not (hasattr(module, "dumps") and hasattr(module, "loads")):
        raise TypeError(
            "`py_callback_pickler` must have `dumps` and `loads`, or be a tuple of such an object "
            f"and keywords for each of the two, got {pickler!r}"
        )
    return partial(module.dumps, **for_dumps or {}), partial(module.loads, **for_loads or {})


def pickled(value: object, pickler: Any) -> bytes:
    """Returns bytes that `pickle.loads` turns into a function that returns the value."""
    if pickler is not None:
        dumps, loads = _dumps_and_loads(pickler)
        return pickle.dumps(partial(loads, dumps(value)))
    try:
        text = _by_value(value)
    except Exception as problem:
        try:  # a function of the main script may use globals that only running the script makes
            text = pickle.dumps(value)
        except Exception:
            raise TypeError(
                f"it cannot be sent to a spawned process: {problem}. Open files and connections "
                "on first use, or start the workers with 'fork'"
            ) from problem
    return pickle.dumps(partial(pickle.loads, text))


def _by_value(value: object) -> bytes:
    import cloudpickle

    twins: dict[FunctionType, FunctionType] = {}

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, found: Any) -> Any:
            if isinstance(found, FunctionType) and getattr(found, BY_VALUE, False):
                return _same, (twins.setdefault(found, _twin(found)),)
            return super().reducer_override(found)

    file = io.BytesIO()
    Pickler(file).dump(value)
    return file.getvalue()


def _twin(function: FunctionType) -> FunctionType:
    """Returns a copy that no module has under its name, so cloudpickle takes its code."""
    code, names, closure = function.__code__, function.__globals__, function.__closure__
    twin = FunctionType(code, names, function.__name__, function.__defaults__, closure)
    twin.__kwdefaults__ = function.__kwdefaults__
    vars(twin).update(vars(function), **{BY_VALUE: False})
    return twin


def _same(value: object) -> object:
    return value


class WorkerTraceback(Exception):
    """The cause of an exception from a worker process, which shows where it was raised."""


class PackedError(NamedTuple):
    """An exception on its way from a worker process, with its traceback as text."""

    contents: bytes
    summary: str
    trace: str

    @classmethod
    def of(cls, error: BaseException) -> "PackedError":
        contents = b""
        for dumps in (pickle.dumps, _by_value):
            with suppress(Exception):
                contents = contents or dumps(error)
        trace = "".join(traceback.format_exception(error))
        return cls(contents, f"{type(error).__name__}: {error}", trace)

    def unpacked(self) -> BaseException:
        try:
            error = pickle.loads(self.contents)
        except Exception:  # many exceptions cannot be made again from their `args`
            error = RuntimeError(self.summary)
        error.__cause__ = WorkerTraceback(f"\n{self.trace.rstrip()}")
        return error
