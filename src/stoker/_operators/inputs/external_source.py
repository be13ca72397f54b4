"""Data that the user's program supplies, through a callback or `Pipeline.feed_input`."""

from collections.abc import Hashable, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from stoker._compute.views import take_samples
from stoker._core import argtypes
from stoker._core.batch import Stored
from stoker._core.schema import no_effect, option
from stoker._device.driver import stream_handle
from stoker._device.foreign import check_layout
from stoker._device.gpu import Gpu
from stoker._engine.python_workers.pool import UsesWorkerPool, WorkerPool
from stoker._engine.python_workers.work import (
    CallArguments,
    Work,
    WorkerFailure,
    WorkerSettings,
    call_each,
)
from stoker._operators.inputs import callbacks
from stoker._operators.inputs.callbacks import (
    Form,
    Receiver,
    check_entries,
    for_each_output,
    joined,
    of_output,
)
from stoker._stream.cursor import Step
from stoker._stream.source import BatchInfo, Source

_MOST_AHEAD = 16


def _stream(value: Any) -> int | None:
    return None if isinstance(value, int) and value < 0 else stream_handle(value)


class ExternalSource(Source, UsesWorkerPool, name="external_source"):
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
        argtypes.between(1, argtypes.MOST_OUTPUTS),
        None,
        "If given, even as 1, `source` supplies a tuple of that many items; a list is returned.",
    )
    cycle = option(
        callbacks.CYCLE,
        None,
        "What follows the end of an iterable or a generator function: 'quiet' or True starts it "
        "again, and 'raise' ends the epoch first.",
    )
    layout = option(for_each_output(argtypes.TEXT), None, "The layout that the data is given.")
    dtype = option(
        for_each_output(argtypes.ELEMENT_TYPE), None, "The type that the data must have."
    )
    ndim = option(for_each_output(argtypes.at_least(0)), None, "The rank that samples must have.")
    batch = option(argtypes.BOOL, True, "False: `source` supplies one sample at a time.")
    batch_info = option(argtypes.BOOL, False, "Give `source` a `BatchInfo` in place of a number.")
    repeat_last = option(
        argtypes.BOOL, False, "Use the last batch fed again if there is no new one."
    )
    parallel = option(
        argtypes.BOOL,
        False,
        "Call `source` in the pipeline's Python workers. They share the calls of a callable that "
        "has a parameter; one of them runs any other source. The data must be on the host.",
    )
    no_copy = option(
        argtypes.BOOL,
        False,
        "Use the data in place. It must not change until its batch's outputs have been returned.",
    )
    prefetch_queue_depth = option(
        argtypes.between(0, argtypes.MOST_PREFETCHED),
        None,
        "The batches that a parallel source makes ahead: by default 2 or, if it gives whole "
        "batches, one for each worker up to 16. With 0, as for a camera, any source is asked for a "
        "batch only when `run` wants that batch.",
    )
    bytes_per_sample_hint = option(
        argtypes.list_of(argtypes.at_least(0)),
        0,
        "The shared memory that a parallel source sets aside for a sample before it has seen any.",
    )
    cuda_stream = option(
        argtypes.ArgType("a CUDA stream", _stream),
        None,
        "The stream that writes data on a GPU. The data is copied there, and the call does not "
        "wait. Without it, or with -1, the call waits until the data has been copied.",
    )
    use_copy_kernel = no_effect(argtypes.BOOL, False)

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
            callbacks.takes_argument(self.source)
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

    def start_workers(self, settings: WorkerSettings, max_batch_size: int) -> WorkerPool | None:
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
        return WorkerPool(work, settings)

    def prepare(self, max_batch_size: int) -> None:
        super().prepare(max_batch_size)
        self._abandoned, self._has_begun = 0, False
        self._begun: tuple[Hashable, dict[int, Any], dict[int, Any]] = None, {}, {}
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

    @property
    def is_sequential(self) -> bool:
        return self.source is None or self._callback.has_state

    def is_ready(self) -> bool:
        return self.source is not None or bool(self._queue) or self._last is not None

    def fetch(self, step: Step) -> tuple[Stored, ...]:
        if self.source is None:
            return (self._take_fed(),)
        if step.real is not None and step.position.index == 0 and self._has_begun:
            if callbacks.is_spent_once_read(self.source):
                raise ValueError(
                    "its `source` is an iterator, which cannot begin again with the reader's "
                    "epoch; pass the generator function or the list that it came from"
                )
            self.abandon_epoch()
        self._has_begun = True
        calls = self._calls(step)
        parts = [self._answer(step, dict(calls[first:])) for first in range(len(calls))]
        if step.real is None or not self.batch or self.is_sequential:
            return parts[0]
        # The step's samples may lie in two of the source's batches.
        numbers, rows = np.divmod(step.places, self._max_batch_size)
        part, sizes = (
            np.unique(numbers, return_inverse=True)[1],
            np.array([len(p[0]) for p in parts]),
        )
        for slot in np.flatnonzero(rows >= sizes[part]):
            raise ValueError(f"its batch {numbers[slot]} has only {sizes[part[slot]]} samples")
        rows += (sizes.cumsum() - sizes)[part]
        if np.array_equal(rows, range(sizes[0])):
            return parts[0]
        return tuple(take_samples(batches, rows) for batches in zip(*parts, strict=True))

    def _answer(self, step: Step, calls: dict[Hashable, CallArguments]) -> tuple[Stored, ...]:
        """Returns the outputs of the first of these calls. Workers start on the later ones too."""
        places = next(iter(calls.values()))
        if self.worker_pool is None:
            batches = self._call(places, (next(iter(calls)), self._abandoned))
        else:
            later = chain.from_iterable(map(self._calls, step.upcoming()))
            ahead = islice(chain(calls.items(), later), 1 + self.worker_pool.work.ahead)
            batches = self.worker_pool.get(dict(ahead))
        if isinstance(batches, WorkerFailure):
            try:
                raise self._explained(batches, step)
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

    def _calls(self, step: Step) -> list[tuple[Hashable, CallArguments]]:
        """Returns a key and the arguments for each batch that the step needs of `source`."""
        at = step.position
        if self._callback.has_state:
            return [(at, [self._abandoned] * (1 if self.batch else step.real or step.size))]
        if not self.batch:
            places = step.places.tolist()
            return [((at.epoch, at.iteration, *places), callbacks.SampleInfos(at, places))]
        numbers = [at.iteration]
        if step.real is not None:  # they count over all ranks
            numbers = np.unique(step.places // self._max_batch_size).tolist()
        return [
            ((at.epoch, n), [BatchInfo(n, at.epoch) if self.batch_info else n]) for n in numbers
        ]

    def _call(self, places: CallArguments, key: Hashable) -> Sequence[Stored] | WorkerFailure:
        callback, receiver = self._callback, self._receiver
        begun = self._begun if self._begun[0] == key else (key, {}, {})
        _, drawn, received = begun
        if callback.has_state:  # such a source cannot repeat what it gave before a Ctrl-C
            self._begun = begun

        def receive(item: Any) -> Any:
            return receiver.owned(receiver.view(item)) if self.batch else receiver.sample(item)

        def row(n: int) -> list[Any]:
            if n not in received:
                if n not in drawn:
                    callback.draw(places[n], drawn, n)
                received[n] = list(map(receive, callback.outputs(drawn[n])))
                del drawn[n]
            return received[n]

        rows = call_each(row, range(len(places)))
        try:
            if isinstance(rows, WorkerFailure):
                return rows
            return rows[0] if self.batch else list(map(joined, zip(*rows, strict=True)))
        finally:
            del rows

    def _explained(self, failure: WorkerFailure, step: Step) -> BaseException:
        (sample, error), position = failure, step.position
        where = f"batch {position.iteration} of epoch {position.epoch}"
        if not self.batch:
            where = f"sample {sample} of {where}, whose `idx_in_epoch` is {step.places[sample]}"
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
        self._abandoned, self._has_begun = self._abandoned + 1, False

    def check_can_skip(self, purpose: str) -> None:
        if self.source is not None and self.is_sequential:
            raise ValueError(
                f"its `source` can only give what comes next; to {purpose}, use a callable that "
                "takes the batch's number, a BatchInfo or a SampleInfo"
            )
