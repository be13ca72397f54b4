"""Calls every kind of `source` in one way, and checks and copies what it returns."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any, NamedTuple, TypeVar, cast

from stoker._core import argtypes
from stoker._core.argtypes import ArgType
from stoker._core.arrays import DType
from stoker._core.batch import Stored
from stoker._core.enums import DALIDataType
from stoker._device import exchange
from stoker._device.batch import DeviceBatch
from stoker._device.foreign import Sample, batch_of, check_layout, read_batch, read_sample
from stoker._device.gpu import Gpu
from stoker._stream.cursor import Position
from stoker._stream.source import SampleInfo

T = TypeVar("T")


def for_each_output(kind: ArgType[T]) -> ArgType[T | list[T | None]]:
    def parse_one(value: Any) -> T | None:
        return None if value is None or value is DALIDataType.NO_TYPE else kind.parse(value)

    def parse(value: Any) -> T | list[T | None]:
        return list(map(parse_one, value)) if isinstance(value, list | tuple) else kind.parse(value)

    return ArgType(f"{kind.label}, or a list with one for each output", parse)


def of_output(declared: T | list[T | None] | None, output: int) -> T | None:
    if isinstance(declared, list):
        return declared[output] if output < len(declared) else None
    return declared


def check_entries(name: str, declared: object, outputs: int) -> None:
    if isinstance(declared, list) and len(declared) > outputs:
        raise ValueError(f"`{name}` has {len(declared)} entries for {outputs} outputs")


def counted(returned: Any, count: int, supplier: str) -> Sequence[Any]:
    found = (
        len(returned) if hasattr(returned, "__len__") and not isinstance(returned, str) else None
    )
    if found != count:
        kind = type(returned).__name__ + ("" if found is None else f" of {found}")
        raise ValueError(f"{supplier} must supply {count} outputs, got {kind}")
    return returned


@dataclass
class Form:
    """One output's dtype, rank and layout: as declared, or else those of its first batch."""

    dtype: DType | None = None
    ndim: int | None = None
    layout: str | None = None

    def admit(self, batch: Stored, layout: str) -> Stored:
        if self.dtype is not None and batch.dtype != self.dtype:
            raise TypeError(f"the data must have type {self.dtype}, got {batch.dtype}")
        if self.ndim is not None and batch.ndim != self.ndim:
            raise ValueError(f"the samples must have {self.ndim} dimensions, got {batch.ndim}")
        check_layout(layout, batch.ndim)
        if self.layout is not None and layout != self.layout:
            raise ValueError(f"the data must have layout {self.layout!r}, got {layout!r}")
        self.dtype, self.ndim, self.layout = batch.dtype, batch.ndim, layout
        return batch.relabelled(layout)


class Receiver(NamedTuple):
    """Turns the user's data into samples and batches, and copies it unless `copies` is False.

    `stream` is the one that writes data on a GPU, if that is known.
    """

    gpu: Gpu | None
    stream: int | None
    copies: bool = True

    def view(self, data: Any) -> Stored:
        if self.gpu is not None and exchange.is_on_gpu(data):
            return exchange.read_batch(data, self.gpu, self.stream)
        return read_batch(data)

    def sample(self, item: Any) -> Sample | Stored:
        """Returns one sample, by default a copy: a callback may reuse its buffer."""
        if self.gpu is not None and exchange.is_on_gpu(item):
            return self.owned(exchange.read_sample(item, self.gpu, self.stream))
        sample = read_sample(item)
        return sample._replace(array=sample.array.copy()) if self.copies else sample

    def owned(self, batch: Stored) -> Stored:
        if not self.copies:
            # An exclusive one would be handed out as an output.
            return batch.changed(exclusive=False) if batch.exclusive else batch
        if not isinstance(batch, DeviceBatch):
            return batch.copy()
        owned = batch.copy(self.gpu, self.stream)
        if self.stream is None:  # nothing else keeps the user from overwriting it too early
            owned.synchronize()
        return owned


def joined(samples: Sequence[Any]) -> Stored:
    """Returns a batch of the samples that `Receiver.sample` returned."""
    on_gpu = [isinstance(sample, DeviceBatch) for sample in samples]
    if any(on_gpu) != all(on_gpu):
        raise ValueError("the samples of a batch must all be on the host, or all on the GPU")
    return exchange.joined(samples) if any(on_gpu) else batch_of(samples)


def _source(value: Any) -> Any:
    if not (callable(value) or is_iterated(value)):
        raise TypeError
    return value


def _cycle(value: Any) -> str:
    if isinstance(value, str):
        return argtypes.one_of("no", "quiet", "raise").parse(value)
    return "quiet" if argtypes.BOOL.parse(value) else "no"


SOURCE = argtypes.ArgType("a callable, an iterable or a generator function", _source)
CYCLE = argtypes.ArgType("bool, 'no', 'quiet' or 'raise'", _cycle)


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


def takes_argument(source: Any) -> bool:
    """Whether `source` is a callable with a parameter for the sample or batch to return."""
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
class SampleInfos:
    """The `SampleInfo` of each sample of a batch."""

    position: Position
    places: list[int]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> SampleInfo:
        at = self.position
        return SampleInfo(self.places[index], index, at.iteration, at.epoch)


class Callback:
    """A `source` of any kind, as a callable that gives an item for each output.

    Iteration begins in the process that makes the first call.
    """

    def __init__(self, source: Any, cycle: str | None, num_outputs: int | None) -> None:
        self._source, self._cycle, self._num_outputs = source, cycle or "no", num_outputs
        self._is_iterated, self._generates = is_iterated(source), is_generator_function(source)
        self.has_state = not takes_argument(source)
        self._items: Iterator[Any] | None = None
        self._abandoned = 0

    def __call__(self, place: object) -> Sequence[Any]:
        """Returns an item for each output.

        `place` is the source's argument or, for a source with state, the number of abandoned
        epochs.
        """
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
            # `zip` would call the iterator's `__iter__`, which in many rewinds it.
            drawn.update(zip([key], map(next, [items]), strict=False))
            if key not in drawn and self._cycle != "no":
                again = [self.begin()] * (self._cycle == "quiet")
                drawn.update(zip([key], map(next, again), strict=False))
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
