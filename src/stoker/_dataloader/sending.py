"""Pickles a worker's results at once. PyTorch's queue does so later, and a failure there hangs."""

import pickle
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import Any, NamedTuple

from torch._utils import ExceptionWrapper


class Pickled:
    """Arrives as the value itself, or as an error that PyTorch raises in its turn."""

    def __init__(self, value: Any) -> None:
        try:
            self._data = bytes(ForkingPickler.dumps(value))
        except Exception as error:
            raise pickle.PicklingError(
                f"a batch cannot be sent from its worker, since it cannot be pickled: {error}"
            ) from error

    def __reduce__(self) -> Any:
        return _loaded, (self._data,)


def _loaded(data: bytes) -> Any:
    try:
        return pickle.loads(data)
    except Exception:
        return ExceptionWrapper(where="while unpickling a batch")


class Sending(NamedTuple):
    """A `collate_fn` for workers."""

    collate: Callable[[Any], Any]

    def __call__(self, samples: Any) -> Pickled:
        return Pickled(self.collate(samples))


def require_sendable(error: Exception) -> None:
    """PyTorch sends an error's class, which cannot be pickled if a function defines it."""
    try:
        pickle.dumps(type(error))
    except (pickle.PicklingError, AttributeError):
        raise RuntimeError(f"{type(error).__name__}: {error}") from error
