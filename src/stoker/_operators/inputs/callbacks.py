"""Presents every kind of `source` as one function of the place in the stream."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any, cast

from stoker._core import kinds
from stoker._core.foreign import read_batch, read_sample
from stoker._core.indices import SampleInfo
from stoker._operators.inputs.receiving import counted
from stoker._stream.cursor import Position


def _source(value: Any) -> Any:
    if not (callable(value) or is_iterated(value)):
        raise TypeError
    return value


def _cycle(value: Any) -> str:
    if isinstance(value, str):
        return kinds.one_of("no", "quiet", "raise").parse(value)
    return "quiet" if kinds.BOOL.parse(value) else "no"


SOURCE = kinds.Kind("a callable, an iterable or a generator function", _source)
CYCLE = kinds.Kind("bool, 'no', 'quiet' or 'raise'", _cycle)


def is_generator_function(source: Any) -> bool:
    call = type(source).__call__ if callable(source) else None
    return inspect.isgeneratorfunction(source) or inspect.isgeneratorfunction(call)


def is_iterated(source: Any) -> bool:
    """Whether items are drawn by iteration, which wins for an object that is callable too."""
    is_sequence = hasattr(type(source), "__getitem__") and not callable(source)
    return is_generator_function(source) or isinstance(source, Iterable) or is_sequence


def is_spent_once_read(source: Any) -> bool:
    """Whether it is a generator, or another iterator whose `__iter__` cannot start it again."""
    return isinstance(source, Iterator) and not inspect.isfunction(type(source).__iter__)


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


def check_cycle(source: Any, cycle: str | None) -> None:
    if cycle not in (None, "no"):
        if source is None or not is_iterated(source):
            raise ValueError("`cycle` needs an iterable or a generator function as `source`")
        if inspect.isgenerator(source):
            raise TypeError("`cycle` cannot restart a generator; pass the generator function")


@dataclass(frozen=True)
class SamplePlaces:
    """The `SampleInfo` of each sample of a batch."""

    position: Position
    places: list[int]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> SampleInfo:
        at = self.position
        return SampleInfo(self.places[index], index, at.iteration, at.epoch)


class Callback:
    """Gives an item for each output. Iteration begins where the first call is made."""

    def __init__(self, source: Any, cycle: str | None, num_outputs: int | None) -> None:
        self._source, self._cycle, self._num_outputs = source, cycle or "no", num_outputs
        self._is_iterated, self._generates = is_iterated(source), is_generator_function(source)
        self.has_state = not takes_place(source)
        self._items: Iterator[Any] | None = None
        self._abandoned = 0

    def __call__(self, place: object) -> Sequence[Any]:
        """One with state is given, as its place, the number of epochs that have been given up."""
        drawn: dict[int, Any] = {}
        self.draw(place, drawn, 0)
        return self.outputs(drawn[0])

    def draw(self, place: object, drawn: dict[int, Any], key: int) -> None:
        """Puts the next item in `drawn` within one native call, so that Ctrl-C cannot lose it."""
        if not self._is_iterated:
            call = () if self.has_state else (place,)
            drawn.update(zip([key], starmap(self._source, [call]), strict=False))
        else:
            if isinstance(place, int) and place != self._abandoned:
                self._abandoned, self._items = place, None
            items = self.begin() if self._items is None else self._items
            drawn.update(zip([key], items, strict=False))
            if key not in drawn and self._cycle != "no":
                items = self.begin()
                drawn.update(zip([key], items if self._cycle == "quiet" else (), strict=False))
        if key not in drawn:
            raise StopIteration

    def outputs(self, item: Any) -> Sequence[Any]:
        return (
            (item,) if self._num_outputs is None else counted(item, self._num_outputs, "`source`")
        )

    def samples(self, place: object) -> Sequence[Any]:
        return list(map(read_sample, self(place)))

    def batches(self, place: object) -> Sequence[Any]:
        return list(map(read_batch, self(place)))

    def begin(self) -> Iterator[Any]:
        if self._is_iterated:
            self._items = self._source() if self._generates else iter(self._source)
        return cast("Iterator[Any]", self._items)
