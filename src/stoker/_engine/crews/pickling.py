"""Takes the user's functions to a spawned process, and their exceptions back."""

import io
import pickle
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

BY_VALUE = "_stoker_pickle_by_value"


def check_pickler(pickler: Any) -> None:
    if pickler is not None:
        _parts(pickler)


def _parts(pickler: Any) -> tuple[Callable[[Any], bytes], Callable[[bytes], Any]]:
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
    """What `pickle.loads` turns into a function that returns the value."""
    if pickler is not None:
        dumps, loads = _parts(pickler)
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
    """No module has this one under its name, so cloudpickle takes its code."""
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
