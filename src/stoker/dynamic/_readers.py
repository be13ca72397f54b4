"""Readers: a registered reader, and a position in its stream."""

import copy
import secrets
import threading
from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar

from stoker._core.arrays import divide_up
from stoker._core.errors import Origin, PipelineError
from stoker._stream import reader as readers
from stoker._stream import state as _state
from stoker._stream.continuous import ContinuousSchedule
from stoker._stream.cursor import Position, StepReading, shard_range
from stoker._stream.state import NodeState, ReaderState
from stoker._util.forking import at_fork
from stoker._util.threads import LookAhead
from stoker.dynamic import _calls, _devices
from stoker.dynamic._capture import Capture
from stoker.dynamic._cells import Cell, start
from stoker.dynamic._context import EvalContext
from stoker.dynamic._data import wrapped
from stoker.dynamic._devices import Device
from stoker.dynamic._dispatch import checked_batch_size, obey_mode


class _Automatic:
    """The seed for readers that are given none. Those made together share it, to stay paired."""

    seed = secrets.randbits(63)

    @classmethod
    def spend(cls, seed: int) -> None:
        if seed == cls.seed:
            cls.seed = secrets.randbits(63)


at_fork(after_in_child=lambda: _Automatic.spend(_Automatic.seed))


class Reader:
    """Base of the readers. One reader gives either samples, or batches of one size."""

    _declaration: ClassVar[type[readers.ReaderOperator[Any]]]

    def __init__(
        self,
        max_batch_size: int | None = None,
        name: str | None = None,
        device: Any = "cpu",
        num_inputs: int | None = None,
        *,
        enable_checkpointing: bool | None = None,
        **arguments: Any,
    ) -> None:
        label = f"dynamic.readers.{type(self).__name__}" + (f" {name!r}" if name else "")
        self._origin = Origin.of_caller(label)
        self._gpu = None
        if (chosen := _devices.device(device)) not in (None, Device.CPU):
            if "gpu" not in self._declaration.devices:
                raise ValueError(f"{label}: it runs only on the CPU, but `device` is {device!r}")
            self._gpu = _devices.find_gpu(chosen.device_id, self._origin)
        unopened: Any = _calls.bound(
            self._declaration,
            num_inputs or 0,
            arguments,
            "gpu" if self._gpu else "cpu",
            self._origin,
        )
        self._unopened: readers.ReaderOperator[Any] = unopened
        seed = self._unopened.seed
        self._state = ReaderState(_Automatic.seed if seed < 0 else seed)
        self._size = _at_least_one(max_batch_size)
        self._is_size_fixed = self._size is not None
        self._opened: readers.ReaderOperator[Any] | None = None
        self._ahead = LookAhead[list[Cell]]()
        self._capture: Capture | None = None
        self._lock = threading.RLock()

    def next_epoch(
        self, batch_size: int | None = None, ctx: EvalContext | None = None, capture: bool = False
    ) -> Iterator[Any]:
        """Goes once over the data set or shard, in batches or, without a batch size, in samples.

        Each step is a tuple, even of one output, or a dict if the outputs have names.
        The last batch runs on into the next epoch, unless `pad_last_batch` is set. With `capture`,
        the calls that the loop makes on each batch are started for the next one ahead of time.
        """
        self._fix_size(batch_size)
        return self._epoch(ctx, capture)

    def __call__(self, *, batch_size: int | None = None) -> Any:
        """The next sample or batch, whatever the epoch."""
        self._fix_size(batch_size)
        outputs = self._take(EvalContext.current(), None)
        return outputs if self._unopened.returns_list or isinstance(outputs, dict) else outputs[0]

    def get_metadata(self, batch_size: int | None = None) -> dict[str, Any]:
        """The sizes of the data set and its shards, as `Pipeline.reader_meta` gives them."""
        if batch_size is not None:
            self._fix_size(batch_size)
        return self._open().metadata()

    def class_names(self) -> list[str] | None:
        """The name that each label stands for; None if the data set does not say."""
        return self._open().names_of_classes()

    def get_state(self, *, cuda_stream: Any = None) -> str:
        """Returns the position after the last batch handed out. `cuda_stream` has no effect."""
        with self._lock:
            state = self._state
            if state.offset and self._opened is not None and self._is_size_fixed:
                state = state._replace(order=self._schedule.saved()[0])
            return _state.dumps(state)

    def set_state(self, state: str) -> None:
        """Goes on from `get_state` of a reader with the same records, sharding and shuffling."""
        new = _state.opened(ReaderState, str(state))
        with self._lock:
            if self._unopened.seed >= 0:  # the saved order tells whether a difference matters
                new = new._replace(seed=self._unopened.seed)
            opened = self._prepared(new) if self._is_size_fixed else None
            self._state, self._opened = new, opened
            self._ahead.clear()

    def _fix_size(self, batch_size: int | None) -> None:
        size = _at_least_one(batch_size)
        with self._lock:
            if not self._is_size_fixed:
                self._size, self._is_size_fixed = size, True
                self._opened = None  # padding, and so the order, depend on the size
            elif size not in (None, self._size):
                used = f"batches of {self._size}" if self._size else "single samples"
                raise ValueError(f"{self._origin} gives {used}; make another for batches of {size}")

    def _open(self) -> readers.ReaderOperator[Any]:
        with self._lock:
            if self._opened is None:
                self._opened = self._prepared(self._state)
            return self._opened

    def _prepared(self, state: ReaderState) -> readers.ReaderOperator[Any]:
        reader, size = copy.copy(self._unopened), self._size or 1
        vars(reader).update(seed=state.seed, origin=self._origin)
        _calls.prepared(reader, size, self._gpu, self._origin)
        saved = [state.order] if state.order and self._is_size_fixed else None
        schedule = ContinuousSchedule([reader], size, saved)
        schedule.check_fits()
        self._schedule = schedule
        return reader

    def _begin_epoch(self) -> int:
        """Takes up changes to a data set or a sampler, and returns the batches in the epoch."""
        with self._lock:
            if self._open().is_live:
                self._ahead.clear()
                self._schedule.refresh()
            return self._epoch_length()

    def _epoch(self, context: EvalContext | None, captures: bool) -> Iterator[Any]:
        capture = self._capture = (self._capture or Capture()) if captures else None
        count = self._begin_epoch()
        try:
            for number in range(1, count + 1):
                yield self._take(context or EvalContext.current(), capture, number == count)
        finally:
            if capture is not None:
                capture.end_turn()

    def _epoch_length(self) -> int:
        facts = self._open().metadata()
        shard = facts["shard_id"] + (0 if facts["stick_to_shard"] else self._state.epochs)
        records = shard_range(facts["epoch_size_padded"], facts["number_of_shards"], shard)
        return divide_up(len(records), self._size or 1)

    def _take(self, context: EvalContext, capture: Capture | None, is_last: bool = False) -> Any:
        with self._lock:
            reader, size, state = self._open(), self._size or 1, self._state
            # Workers read the files of later batches while this one is planned.
            while len(self._ahead) < (2 if capture is None else 3):
                offset = state.offset + size * len(self._ahead)
                step = self._schedule.step(Position(0, offset // size, offset, offset))
                bound = reader.at(StepReading(step, 0))
                call = _calls.Call(bound, (), (), size, self._gpu, self._origin, None, step.indices)
                self._ahead.append(_started(call, context))
            if capture is not None:
                now, following = (c if isinstance(c, list) else [] for c in islice(self._ahead, 2))
                capture.begin_turn(now, following, context)
            self._state = state._replace(epochs=state.epochs + is_last, offset=state.offset + size)
            _Automatic.spend(state.seed)
            cells = self._ahead.take()
        obey_mode(cells)
        names = reader.output_names
        outputs = wrapped(cells, self._size is not None, is_list=True)
        return dict(zip(names, outputs, strict=True)) if names else outputs


def _started(call: _calls.Call, context: EvalContext) -> list[Cell] | PipelineError:
    """Starts a reader's call, and returns its cells, or a planning error to raise in its turn."""
    try:
        cells = _calls.run(call, context)
    except PipelineError as error:
        return error
    if unread := [cell for cell in cells if cell.depth]:
        start(unread, is_urgent=False)
    return cells


def _at_least_one(batch_size: int | None) -> int | None:
    if (size := checked_batch_size(batch_size)) == 0:
        raise ValueError("a reader's batch size must be at least 1")
    return size


class Epochs:
    """A reader's batches, epoch by epoch, for a caller that may save, resume or give one up."""

    def __init__(self, reader: Reader, batch_size: int | None) -> None:
        reader._fix_size(batch_size)
        self.declared: readers.ReaderOperator[Any] = reader._unopened
        self._reader, self._size = reader, batch_size or 1
        self._end = 0  # of this epoch, as an offset

    def begin(self) -> None:
        """Goes on to the next epoch, if this one has begun."""
        reader, state = self._reader, self._reader._state
        if 0 < self._end - state.offset < reader._epoch_length() * self._size:
            reader._state = state._replace(offset=self._end, epochs=state.epochs + 1)
            reader._ahead.clear()
        self._end = reader._state.offset + reader._begin_epoch() * self._size

    def take(self) -> Any:
        if (left := self._end - self._reader._state.offset) <= 0:
            raise StopIteration
        return self._reader._take(EvalContext.current(), None, left <= self._size)

    def get_state(self) -> dict[str, Any]:
        return _state.sealed(NodeState(self._reader.get_state(), self._end, self._size))

    def set_state(self, state: dict[str, Any]) -> None:
        saved = _state.opened(NodeState, state)
        if saved.batch_size != self._size:
            raise ValueError(f"the state is for batches of {saved.batch_size}, not {self._size}")
        self._reader.set_state(saved.reader)
        self._end = saved.end
