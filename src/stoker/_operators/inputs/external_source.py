"""Data that the user's program supplies, through a callback or `Pipeline.feed_input`."""

from collections.abc import Hashable, Sequence
from typing import Any

from stoker._core import kinds
from stoker._core.batch import Stored
from stoker._core.foreign import check_layout
from stoker._core.indices import BatchInfo
from stoker._core.operator import Position
from stoker._core.schema import no_effect, option
from stoker._device.driver import stream_handle
from stoker._device.gpu import Gpu
from stoker._engine.crews.delegate import Delegate, Delegating
from stoker._engine.crews.work import CrewSettings, Failure, Places, Work, call_each
from stoker._operators.inputs import callbacks
from stoker._operators.inputs.fed import Fed
from stoker._operators.inputs.receiving import (
    Form,
    Receiver,
    check_entries,
    for_each_output,
    joined,
    of_output,
)

_MOST_AHEAD = 16


def _stream(value: Any) -> int | None:
    return None if isinstance(value, int) and value < 0 else stream_handle(value)


class ExternalSource(Fed, Delegating, name="external_source"):
    """Brings in data from Python: from `source` or, without one, from `Pipeline.feed_input`.

    A batch is a list of samples, an array whose first axis counts samples, or a tensor list. It
    may hold fewer samples than the pipeline's batch size. Arrays may come from NumPy, from any
    library that offers DLPack, or from the buffer protocol; they are copied on arrival. Type,
    rank and layout cannot change from one batch to the next.

    Unless it is `parallel`, `source` is called on the thread that runs the pipeline. It ends an
    epoch by raising StopIteration.
    """

    positional = ("source", "num_outputs")

    source = option(
        callbacks.SOURCE,
        None,
        "Supplies the data. A callable with a parameter gets the batch's number in the epoch, a "
        "`BatchInfo` or a `SampleInfo`; only such a source can resume from a checkpoint.",
    )
    num_outputs = option(
        kinds.between(1, kinds.MOST_OUTPUTS),
        None,
        "If given, even as 1, `source` supplies a tuple of that many items; a list is returned.",
    )
    cycle = option(
        callbacks.CYCLE,
        None,
        "What follows the end of an iterable or a generator function: 'quiet' or True starts it "
        "again, and 'raise' ends the epoch first.",
    )
    layout = option(for_each_output(kinds.TEXT), None, "The layout that the data is given.")
    dtype = option(for_each_output(kinds.ELEMENT_TYPE), None, "The type that the data must have.")
    ndim = option(for_each_output(kinds.at_least(0)), None, "The rank that samples must have.")
    batch = option(kinds.BOOL, True, "False: `source` supplies one sample at a time.")
    batch_info = option(kinds.BOOL, False, "Give `source` a `BatchInfo` in place of a number.")
    repeat_last = option(kinds.BOOL, False, "Use the last batch fed again if there is no new one.")
    parallel = option(
        kinds.BOOL,
        False,
        "Call `source` in the pipeline's Python workers. They share the calls of a callable that "
        "has a parameter; one of them runs any other source. The data must be on the host.",
    )
    no_copy = option(
        kinds.BOOL,
        False,
        "Use the data in place. It must not change until its batch's outputs have been returned.",
    )
    prefetch_queue_depth = option(
        kinds.between(0, kinds.MOST_PREFETCHED),
        None,
        "The batches that a parallel source makes ahead: by default 2 or, if it gives whole "
        "batches, one for each worker up to 16. With 0, as for a camera, any source is asked for a "
        "batch only when `run` wants that batch.",
    )
    bytes_per_sample_hint = option(
        kinds.list_of(kinds.at_least(0)),
        0,
        "The shared memory that a parallel source sets aside for a sample before it has seen any.",
    )
    cuda_stream = option(
        kinds.Kind("a CUDA stream", _stream),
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
        if self.source is None:
            if self.num_outputs is not None:
                raise ValueError("`num_outputs` needs a `source`; `feed_input` fills one output")
            if self.parallel:
                raise ValueError("`parallel` needs a `source`")
        elif self.repeat_last:
            raise ValueError("`repeat_last` is for `feed_input`, and cannot go with a `source`")
        else:
            callbacks.takes_place(self.source)
        callbacks.check_cycle(self.source, self.cycle)
        for name in ("layout", "dtype", "ndim"):
            check_entries(name, getattr(self, name), self.output_count)
        for form in self._declared_forms():
            if form.layout and form.ndim is not None:
                check_layout(form.layout, form.ndim)

    def _declared_forms(self) -> list[Form]:
        return [
            Form(
                of_output(self.dtype, output),
                of_output(self.ndim, output),
                of_output(self.layout, output) or None,
            )
            for output in range(self.output_count)
        ]

    def _new_callback(self) -> callbacks.Callback:
        return callbacks.Callback(self.source, self.cycle, self.num_outputs)

    def start_workers(self, settings: CrewSettings, max_batch_size: int) -> Delegate | None:
        if not self.parallel or settings.workers == 0:
            return None
        callback, ahead = self._new_callback(), self.prefetch_queue_depth
        if ahead is None:
            is_shared_by_batch = self.batch and not callback.has_state
            ahead = min(max(settings.workers, 2), _MOST_AHEAD) if is_shared_by_batch else 2
        work = Work(
            callback.batches if self.batch else callback.samples,
            self.output_count,
            by_sample=not self.batch,
            batch_size=max_batch_size,
            ahead=ahead,
            has_state=callback.has_state,
            bytes_hint=max(self.bytes_per_sample_hint, default=0),
        )
        return Delegate(work, settings)

    def prepare(self, max_batch_size: int) -> None:
        super().prepare(max_batch_size)
        self._abandoned = 0
        self._max_batch_size = max_batch_size
        self._forms = self._declared_forms()
        self._receiver = Receiver(self.gpu, self.cuda_stream, copies=not self.no_copy)
        self._last: Stored | None = None
        if self.source is not None:
            self._callback = self._new_callback()
            if not self.parallel:
                self._callback.begin()

    @property
    def allows_prefetch(self) -> bool:
        # With `repeat_last`, the old batch would overtake one that is about to be fed.
        return not self.repeat_last and self.prefetch_queue_depth != 0

    @property
    def is_fed(self) -> bool:
        return self.source is None

    def is_ready(self) -> bool:
        return self.source is not None or bool(self._queue) or self._last is not None

    def fetch(self, position: Position) -> tuple[Stored, ...]:
        if self.source is None:
            return (self._take_fed(),)
        batches = self._call(position) if self.delegate is None else self._collect(position)
        if isinstance(batches, Failure):
            try:
                raise self._explained(batches, position)
            finally:
                del batches  # or the traceback would form a cycle that holds the pipeline
        return tuple(self._checked(batch, output) for output, batch in enumerate(batches))

    def _take_fed(self) -> Stored:
        if not self.repeat_last:
            return self._queue.popleft()
        if self._queue:
            self._last = self._queue.popleft()
            self._last.exclusive = False  # so that each run hands out a copy
        assert self._last is not None
        return self._last

    def _places(self, position: Position) -> Places:
        if self._callback.has_state:
            return [self._abandoned] * (1 if self.batch else self._max_batch_size)
        if not self.batch:
            return callbacks.SamplePlaces(position, self._max_batch_size)
        iteration = position.iteration
        return [BatchInfo(iteration, position.epoch) if self.batch_info else iteration]

    def _call(self, position: Position) -> Sequence[Stored] | Failure:
        places, callback, receiver = self._places(position), self._callback, self._receiver

        def receive(item: Any) -> Any:
            return receiver.owned(receiver.view(item)) if self.batch else receiver.sample(item)

        rows = call_each(lambda n: list(map(receive, callback(places[n]))), range(len(places)))
        try:
            if isinstance(rows, Failure):
                return rows
            return rows[0] if self.batch else list(map(joined, zip(*rows, strict=True)))
        finally:
            del rows

    def _collect(self, position: Position) -> Sequence[Stored] | Failure:
        assert self.delegate is not None
        orders: dict[Hashable, Places] = {}
        for _ in range(1 + self.delegate.work.ahead):
            key = position.epoch, position.iteration, 0 if self.batch else position.index
            orders[key] = self._places(position)
            position = position.after(self._max_batch_size)
        return self.delegate.get(orders)

    def _explained(self, failure: Failure, position: Position) -> BaseException:
        sample, error = failure
        where = f"batch {position.iteration} of epoch {position.epoch}"
        if not self.batch:
            where = f"sample {sample} of {where}, whose `idx_in_epoch` is {position.index + sample}"
        error.add_note(f"for {where}")
        return error

    def _checked(self, batch: Stored, output: int, layout: str | None = None) -> Stored:
        if not 0 < len(batch) <= self._max_batch_size:
            raise ValueError(
                f"a batch must have 1 to {self._max_batch_size} samples, got {len(batch)}"
            )
        layout = layout or of_output(self.layout, output) or batch.layout
        return self._forms[output].admit(batch, layout)

    def accept(self, data: Any, layout: str | None, stream: Any = None) -> Stored:
        if self.source is not None:
            raise RuntimeError("an external source that has a `source` cannot be fed")
        receiver = self._receiver
        if stream is not None:
            receiver = receiver._replace(stream=_stream(stream))
        return receiver.owned(self._checked(receiver.view(data), 0, layout))

    def abandon_epoch(self) -> None:
        self._abandoned += 1

    def check_resumable(self, position: Position) -> None:
        is_stateful = self.source is not None and not callbacks.takes_place(self.source)
        if is_stateful and position != Position():
            raise ValueError(
                "its `source` would start again from the beginning; to resume from a checkpoint, "
                "use a callable that takes the batch's number, a BatchInfo or a SampleInfo"
            )
