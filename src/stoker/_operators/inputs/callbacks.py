"""Presents every kind of `source` as one function of the place in the stream."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

Callback = Callable[[Any], Any]


def is_generator_function(source: Any) -> bool:
    call = type(source).__call__ if callable(source) else None
    return inspect.isgeneratorfunction(source) or inspect.isgeneratorfunction(call)


def is_iterated(source: Any) -> bool:
    """Whether items are drawn by iteration, which wins for an object that is callable too."""
    is_sequence = hasattr(type(source), "__getitem__") and not callable(source)
    return is_generator_function(source) or isinstance(source, Iterable) or is_sequence


def takes_place(source: Any) -> bool:
    """Whether `source` is a callable that is told which data is wanted."""
    if is_iterated(source):
        return False
    try:
        parameters = inspect.signature(source).parameters.values()
    except ValueError:  # some built-in functions have no signature
        return False
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    required = [p for p in parameters if p.default is p.empty and not p.kind.name.startswith("VAR")]
    if any(parameter not in positional[:1] for parameter in required):
        names = ", ".join(parameter.name for parameter in required)
        raise TypeError(f"`source` may require one positional argument at most, not ({names})")
    if len(positional) > 1 and not required:
        raise TypeError("`source` has several optional parameters, so it is unclear what to pass")
    return bool(positional)


def as_callback(source: Any, cycle: str) -> Callback:
    if is_iterated(source):
        return _Iteration(source if is_generator_function(source) else partial(iter, source), cycle)
    return source if takes_place(source) else lambda _: source()


class _Iteration:
    def __init__(self, start: Callable[[], Iterator[Any]], cycle: str) -> None:
        self._start = start
        self._cycle = cycle
        self._items = start()

    def __call__(self, _: object) -> Any:
        try:
            return next(self._items)
        except StopIteration:
            if self._cycle == "no":
                raise
            self._items = self._start()
            if self._cycle == "raise":
                raise
        return next(self._items)
