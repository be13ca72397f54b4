"""Data that the user's program supplies, through a callback or `Pipeline.feed_input`."""

import inspect
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from stoker._core import kinds
from stoker._core.batch import DType, Stored
from stoker._core.enums import DALIDataType
from stoker._core.foreign import Sample, batch_of, check_layout, read_batch, read_sample
from stoker._core.indices import BatchInfo, SampleInfo
from stoker._core.kinds import Kind
from stoker._core.operator import Position, Source
from stoker._core.schema import no_effect, option
from stoker._device import exchange
from stoker._device.batch import DeviceBatch
from stoker._device.driver import stream_handle
from stoker._device.gpu import Gpu
from stoker._operators.inputs import callbacks

T = TypeVar("T")


def _source(value: Any) -> Any:
    if not (callable(value) or callbacks.is_iterated(value)):
        raise TypeError
    return value


def _stream(value: Any) -> int | None:
    return None if isinstance(value, int) and value < 0 else stream_handle(value)


def _cycle(value: Any) -> str:
    if isinstance(value, str):
        return kinds.one_of("no", "quiet", "raise").parse(value)
    return "quiet" if kinds.BOOL.parse(value) else "no"


def _for_each_output(kind: Kind[T]) -> Kind[T | list[T | None]]:
    def parse_one(value: Any) -> T | None:
        return None if value is None or value is DALIDataType.NO_TYPE else kind.parse(value)

    def parse(value: Any) -> T | list[T | None]:
        return list(map(parse_one, value)) if isinstance(value, list | tuple) else kind.parse(value)

    return Kind(f"{kind.label}, or a list with one for each output", parse)


def _of_output(declared: T | list[T | None] | None, output: int) -> T | None:
    if isinstance(declared, list):
        return declared[output] if output < len(declared) else None
    return declared


@dataclass
class _Form:
    """What one output's batches look like: as declared, and otherwise as the first one did."""

    dtype: DType | None
    ndim: int | None
    layout: str | None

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


class ExternalSource(Source, name="external_source"):
    """Brings in data from Python: from `source` or, without one, from `Pipeline.feed_input`.

    A batch is a list of samples, an array whose first axis counts samples, or a tensor list. It
    may hold fewer samples than the pipeline's batch size. Arrays may come from NumPy, from any
    library that offers DLPack, or from the buffer protocol; they are copied on arrival. Type,
    rank and layout cannot change from one batch to the next.

    `source` is called on the thread that runs the pipeline, and ends an epoch by raising
    StopIteration.
    """

    positional = ("source", "num_outputs")

    source = option(
        Kind("a callable, an iterable or a generator function", _source),
        None,
        "Supplies the data. A callable with a parameter gets the batch's number in the epoch, a "
        "`BatchInfo` or a `SampleInfo`; only such a source can resume from a checkpoint.",
    )
    num_outputs = option(
        kinds.at_least(1),
        None,
        "If given, even as 1, `source` supplies a tuple of that many items; a list is returned.",
    )
    cycle = option(
        Kind("bool, 'no', 'quiet' or 'raise'", _cycle),
        None,
        "What follows the end of an iterable or a generator function: 'quiet' or True starts it "
        "again, and 'raise' ends the epoch first.",
    )
    layout = option(_for_each_output(kinds.TEXT), None, "The layout that the data is given.")
    dtype = option(_for_each_output(kinds.ELEMENT_TYPE), None, "The type that the data must have.")
    ndim = option(_for_each_output(kinds.at_least(0)), None, "The rank that samples must have.")
    batch = option(kinds.BOOL, True, "False: `source` supplies one sample at a time.")
    batch_info = option(kinds.BOOL, False, "Give `source` a `BatchInfo` in place of a number.")
    repeat_last = option(kinds.BOOL, False, "Use the last batch fed again if there is no new one.")
    parallel = option(kinds.BOOL, False, "Only False is implemented.")
    blocking = option(kinds.BOOL, False, "Only False is implemented.")
    no_copy = no_effect(kinds.BOOL, False, "The data is always copied.")
    prefetch_queue_depth = no_effect(kinds.INT, None, "It applies only to parallel sources.")
    cuda_stream = option(
        Kind("a CUDA stream", _stream),
        None,
        "The stream that writes data on a GPU. The data is copied there, and the call does not "
        "wait. Without it, or with -1, the call waits until the data has been copied.",
    )
    use_copy_kernel = no_effect(kinds.BOOL, False)

    gpu: Gpu | None = None  # set by the engine, if this source is placed there

    @property
    def output_count(self) -> int:
        return self.num_outputs or 1

    @property
    def returns_list(self) -> bool:
        return self.num_outputs is not None

    def validate(self) -> None:
        for name in ("parallel", "blocking"):
            if getattr(self, name):
                raise NotImplementedError(f"`{name}=True` is not implemented")
        if self.source is None:
            if self.num_outputs is not None:
                raise ValueError("`num_outputs` needs a `source`; `feed_input` fills one output")
        elif self.repeat_last:
            raise ValueError("`repeat_last` is for `feed_input`, and cannot go with a `source`")
        else:
            callbacks.takes_place(self.source)
        if self.cycle not in (None, "no"):
            if self.source is None or not callbacks.is_iterated(self.source):
                raise ValueError("`cycle` needs an iterable or a generator function as `source`")
            if inspect.isgenerator(self.source):
                raise TypeError("`cycle` cannot restart a generator; pass the generator function")
        for name in ("layout", "dtype", "ndim"):
            declared = getattr(self, name)
            if isinstance(declared, list) and len(declared) > self.output_count:
                raise ValueError(
                    f"`{name}` has {len(declared)} entries for {self.output_count} outputs"
                )
        for form in self._declared_forms():
            if form.layout and form.ndim is not None:
                check_layout(form.layout, form.ndim)

    def _declared_forms(self) -> list[_Form]:
        return [
            _Form(
                _of_output(self.dtype, output),
                _of_output(self.ndim, output),
                _of_output(self.layout, output) or None,
            )
            for output in range(self.output_count)
        ]

    def prepare(self, max_batch_size: int) -> None:
        self._max_batch_size = max_batch_size
        self._forms = self._declared_forms()
        self._fed: deque[Stored] = deque()
        self._last: Stored | None = None
        if self.source is not None:
            self._callback = callbacks.as_callback(self.source, self.cycle or "no")

    @property
    def allows_prefetch(self) -> bool:
        return not self.repeat_last  # or the old batch would overtake one that is about to be fed

    def is_ready(self) -> bool:
        return self.source is not None or bool(self._fed) or self._last is not None

    def fetch(self, position: Position) -> tuple[Stored, ...]:
        if self.source is None:
            return (self._take_fed(),)
        batches = self._call_for_batch(position) if self.batch else self._call_for_samples(position)
        return tuple(
            self._snapshot(batch, output, self.cuda_stream) for output, batch in enumerate(batches)
        )

    def _take_fed(self) -> Stored:
        if not self.repeat_last:
            return self._fed.popleft()
        if self._fed:
            self._last = self._fed.popleft()
            self._last.exclusive = False  # so that each run hands out a copy
        assert self._last is not None
        return self._last

    def _call_for_batch(self, position: Position) -> list[Stored]:
        iteration = position.iteration
        place = BatchInfo(iteration, position.epoch) if self.batch_info else iteration
        return [self._read(item, self.cuda_stream) for item in self._items(self._callback(place))]

    def _call_for_samples(self, position: Position) -> list[Stored]:
        rows: list[list[Any]] = []
        errors: list[Exception] = []
        for index in range(self._max_batch_size):
            place = SampleInfo(position.index + index, index, position.iteration, position.epoch)
            try:
                rows.append([self._copied(item) for item in self._items(self._callback(place))])
            except StopIteration as end:
                errors.append(end)
                break
            except Exception as error:
                errors.append(error)  # the rest is still drawn, to keep in step with other sources
        if errors:
            raise errors[0]
        return [_joined(samples) for samples in zip(*rows, strict=True)]

    def _items(self, returned: Any) -> Sequence[Any]:
        if self.num_outputs is None:
            return (returned,)
        count = len(returned) if hasattr(returned, "__len__") else None
        if count != self.num_outputs:
            found = type(returned).__name__ + ("" if count is None else f" of {count}")
            raise ValueError(f"`source` must supply {self.num_outputs} outputs, got {found}")
        return returned

    def _read(self, data: Any, stream: int | None) -> Stored:
        if self.gpu is not None and exchange.is_on_gpu(data):
            return exchange.read_batch(data, self.gpu, stream)
        return read_batch(data)

    def _copied(self, item: Any) -> Sample | Stored:
        """A callback may return the same buffer for each sample."""
        if self.gpu is not None and exchange.is_on_gpu(item):
            return self._owned(
                exchange.read_sample(item, self.gpu, self.cuda_stream), self.cuda_stream
            )
        sample = read_sample(item)
        return sample._replace(array=sample.array.copy())

    def _owned(self, batch: Stored, stream: int | None) -> Stored:
        if not isinstance(batch, DeviceBatch):
            return batch.copy()
        owned = batch.copy(self.gpu, stream)
        if stream is None:  # nothing else keeps the user from overwriting the original too early
            owned.synchronize()
        return owned

    def _snapshot(
        self, batch: Stored, output: int, stream: int | None, layout: str | None = None
    ) -> Stored:
        if not 0 < len(batch) <= self._max_batch_size:
            raise ValueError(
                f"a batch must have 1 to {self._max_batch_size} samples, got {len(batch)}"
            )
        layout = layout or _of_output(self.layout, output) or batch.layout
        return self._owned(self._forms[output].admit(batch, layout), stream)

    def accept(self, data: Any, layout: str | None, stream: Any = None) -> Stored:
        if self.source is not None:
            raise RuntimeError("an external source that has a `source` cannot be fed")
        stream = self.cuda_stream if stream is None else _stream(stream)
        return self._snapshot(self._read(data, stream), 0, stream, layout)

    def feed(self, batch: Stored) -> None:
        self._fed.append(batch)

    def restart(self) -> None:
        """Nothing to do: callbacks are told the epoch, and iterables restart by `cycle` alone."""

    def check_resumable(self, position: Position) -> None:
        is_stateful = self.source is not None and not callbacks.takes_place(self.source)
        if is_stateful and position != Position():
            raise ValueError(
                "its `source` would start again from the beginning; to resume from a checkpoint, "
                "use a callable that takes the batch's number, a BatchInfo or a SampleInfo"
            )


def _joined(samples: Sequence[Any]) -> Stored:
    on_gpu = [isinstance(sample, DeviceBatch) for sample in samples]
    if any(on_gpu) != all(on_gpu):
        raise ValueError("the samples of a batch must all be on the host, or all on the GPU")
    return exchange.joined(samples) if any(on_gpu) else batch_of(samples)
