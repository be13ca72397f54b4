"""Any object with `__len__` and `__getitem__` as a reader."""

import threading
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from stoker._compute.calls.plan import call_in_order, sample_error
from stoker._compute.provenance import A_MASK, MaskSources, are_masks
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.errors import SampleError
from stoker._core.schema import REQUIRED, option
from stoker._device.foreign import Sample, batch_of, read_array, read_sample
from stoker._engine.python_workers.pool import UsesWorkerPool, WorkerPool
from stoker._engine.python_workers.work import (
    POLL_SECONDS,
    START_METHOD,
    CallArguments,
    Work,
    WorkerFailure,
    WorkerSettings,
)
from stoker._io import storage
from stoker._operators.inputs.callbacks import (
    Form,
    check_entries,
    counted,
    for_each_output,
    of_output,
)
from stoker._stream.reader import ReaderOperator
from stoker._util.forking import at_fork
from stoker._util.threads import check_wanted

_LONGEST_ITEM = 120  # seconds that other data sets wait for one item


def _dataset(value: Any) -> Any:
    is_sized = hasattr(type(value), "__len__") or getattr(value, "shape", None)
    if isinstance(value, str | bytes) or not (is_sized and hasattr(type(value), "__getitem__")):
        raise TypeError
    return value


def _length(dataset: Any) -> int:
    """Returns the number of items. A Zarr array has a shape, but no `len`."""
    return len(dataset) if hasattr(type(dataset), "__len__") else int(dataset.shape[0])


def _item(dataset: Any, record: int, fields: list[str] | None) -> Any:
    """Returns an item by position. pandas' brackets would take a row's label, or a column."""
    if not hasattr(type(dataset), "iloc"):
        return dataset[record]
    if dataset.ndim == 1:
        return dataset.iloc[record]
    if fields is None:
        return dataset.iloc[record].to_numpy()
    # A whole row would have one type for all its columns.
    return {field: dataset[field].iloc[record] for field in fields}


# Not even a list is plain data, since its tuples would not come back as tuples.
_DATASET = argtypes.ArgType(
    "an object with `__len__` and `__getitem__`", _dataset, unparse=argtypes.not_data
)


def _as_sample(value: Any) -> Sample:
    if isinstance(value, int | float | list | tuple):
        value = np.asarray(value)
    elif _is_undecoded(value):
        value = storage.read(value["path"]) if value["bytes"] is None else value["bytes"]
    elif hasattr(value, "getbands"):  # Pillow's image
        source = A_MASK if "P" in value.getbands() else ""
        return Sample(np.atleast_3d(read_array(value)), "HWC", source)
    return read_sample(value)


def _is_undecoded(value: Any) -> bool:
    """Whether it is an image, a sound or a video as Hugging Face gives it with `decode=False`."""
    return isinstance(value, Mapping) and value.keys() == {"bytes", "path"} and any(value.values())


@dataclass(frozen=True)
class _Items:
    """A data set as a reader's index. Calling it with a record gives a sample for each output."""

    dataset: Any
    count: int | None
    fields: list[str] | None
    length: int  # when it was listed

    def __len__(self) -> int:
        return self.length

    def digest(self) -> str:
        return type(self.dataset).__name__

    def __call__(self, record: int) -> list[Sample]:
        item = _item(self.dataset, int(record), self.fields)
        if self.fields is not None:
            return [_as_sample(item[field]) for field in self.fields]
        if isinstance(item, Mapping) and not _is_undecoded(item):
            raise TypeError(f"the item is a mapping; choose among {list(item)} with `fields`")
        if self.count is not None:
            return list(map(_as_sample, counted(item, self.count, "each item")))
        if isinstance(item, tuple):
            raise TypeError(f"the item is a tuple; pass `num_outputs={len(item)}`")
        return [_as_sample(item)]


@dataclass(frozen=True)
class _Names:
    records: Array

    def __getitem__(self, sample: int) -> str:
        return f"dataset[{self.records[sample]}]"


class Dataset(ReaderOperator[_Items], UsesWorkerPool, name="readers.dataset"):
    """Reads a map-style data set, such as PyTorch's or Hugging Face's, a list or a Zarr array.

    An item, or each of its parts, is an array, a tensor, a number, a list of numbers, bytes, a
    string, which gives text, or a Pillow image, which gives what `np.asarray` does, as HWC: so a
    palette image gives its ids, and counts as a mask. A Hugging Face column with `decode=False`
    gives the file's bytes. A checkpoint knows the data set only by its class and its length.
    """

    positional = ("dataset", "num_outputs")
    is_live = True

    dataset = option(
        _DATASET,
        REQUIRED,
        "It is indexed with the numbers below its length, in any order. A pandas column or table "
        "gives its rows by position, and `fields` names columns.",
    )
    num_outputs = option(
        argtypes.between(1, argtypes.MOST_OUTPUTS),
        None,
        "Each item is a tuple of that many parts; a list is returned.",
    )
    fields = option(
        argtypes.TEXTS, None, "Each item is a mapping, and these keys give the list of outputs."
    )
    layout = option(for_each_output(argtypes.TEXT), None, "The layout that the data is given.")
    num_workers = option(
        argtypes.between(0, argtypes.MOST_WORKERS),
        0,
        "The Python workers that index the data set. With 0, one thread does, an item at a time.",
    )
    persistent_workers = option(
        argtypes.BOOL,
        False,
        "Keep the workers from one epoch to the next. Processes then never see the changes that "
        "the program makes to the data set.",
    )
    start_method = option(
        START_METHOD, None, "How they start: by default as `py_start_method` says, or by 'fork'."
    )
    prefetch_queue_depth = option(
        argtypes.between(0, argtypes.MOST_PREFETCHED), 2, "The batches that they make ahead."
    )

    @property
    def output_count(self) -> int:
        return self.num_outputs or len(self.fields or "1")

    @property
    def returns_list(self) -> bool:
        return self.num_outputs is not None or self.fields is not None

    def validate(self) -> None:
        super().validate()
        self.forbid_together("num_outputs", "fields")
        if self.fields == []:
            raise ValueError("`fields` is empty")
        check_entries("layout", self.layout, self.output_count)

    def prepare(self, max_batch_size: int) -> None:
        self._forms = [Form() for _ in range(self.output_count)]
        # The pool for use outside a pipeline. It is in a list, which this operator's copies share.
        self._own_pool: list[WorkerPool | None] = []
        super().prepare(max_batch_size)
        # A fork on the planner's thread would free the user's thread-locals in the child, and
        # freeing some, such as PyAV's scaler, waits for threads that the child lacks.
        if self.is_in_mix:
            self._own_pool.append(self.start_workers(WorkerSettings(), max_batch_size))

    def list_records(self) -> _Items:
        return _Items(self.dataset, self.num_outputs, self.fields, _length(self.dataset))

    def relisted(self, index: _Items) -> _Items:
        return self.list_records()

    def refresh(self) -> None:
        super().refresh()
        if worker_pool := self.worker_pool or (self._own_pool and self._own_pool[0]):
            worker_pool.refresh(restarts=not self.persistent_workers)

    def start_workers(self, settings: WorkerSettings, max_batch_size: int) -> WorkerPool | None:
        if self.num_workers == 0:
            return None
        items, ahead = self.list_records(), self.prefetch_queue_depth
        work = Work(items, self.output_count, True, max_batch_size, ahead)
        method = self.start_method or settings.start_method
        return WorkerPool(work, WorkerSettings(self.num_workers, method, settings.pickler))

    def read(self, index: _Items, records: Array) -> tuple[Value, ...]:
        if self.worker_pool is None and not self._own_pool:
            self._own_pool.append(self.start_workers(WorkerSettings(), self._batch_size))
        worker_pool, names = self.worker_pool or self._own_pool[0], _Names(records)
        try:
            batches = (
                self._from_workers(worker_pool) if worker_pool else _one_by_one(index, records)
            )
        except SampleError as error:
            error.source = names[error.sample]
            raise
        outputs = []
        for output, (form, batch) in enumerate(zip(self._forms, batches, strict=True)):
            outputs.append(form.admit(batch, of_output(self.layout, output) or batch.layout))
            is_mask = are_masks(batch.sources)
            outputs[-1].sources = MaskSources(names) if is_mask else batch.sources or names
        return tuple(outputs)

    def _from_workers(self, worker_pool: WorkerPool) -> Sequence[HostBatch]:
        readings = self.reading, *islice(self.reading.upcoming(), worker_pool.work.ahead)
        orders: dict[Hashable, CallArguments] = {
            (it.key, it.records.tobytes()): it.records for it in readings
        }
        if isinstance(outcome := worker_pool.get(orders), WorkerFailure):
            raise sample_error(*outcome)
        return outcome


class _IndexingLock:
    """A lock to index one data set at a time, since subsets of one share its open files."""

    def __init__(self) -> None:
        self._lock, self._since = threading.RLock(), 0.0

    def call_each(self, function: Callable[[int], list[Sample]], count: int) -> list[list[Sample]]:
        def call(sample: int) -> list[Sample]:
            self._since = time.monotonic()
            return function(sample)

        lock, is_held = self._lock, [False]
        try:
            while True:
                # One native call takes the lock and notes that, so Ctrl-C cannot come between.
                is_held[:] = map(lock.acquire, [True], [POLL_SECONDS])
                if is_held[0]:
                    return call_in_order(call, count)
                check_wanted()
                if time.monotonic() - self._since > _LONGEST_ITEM:
                    raise RuntimeError(
                        f"an item of a data set has taken over {_LONGEST_ITEM} s, and holds up all "
                        "others; give that reader `num_workers`"
                    )
        finally:
            if is_held[0]:
                lock.release()


_indexing_lock = _IndexingLock()
at_fork(after_in_child=_indexing_lock.__init__)  # type: ignore[misc]


def _one_by_one(items: _Items, records: Array) -> Sequence[HostBatch]:
    def copied(sample: int) -> list[Sample]:
        return [part._replace(array=part.array.copy()) for part in items(records[sample])]

    rows = _indexing_lock.call_each(copied, len(records))
    return list(map(batch_of, zip(*rows, strict=True)))
