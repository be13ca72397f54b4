"""Readers: a registered reader, and a place in its stream."""

import copy
import json
import secrets
import threading
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar, NamedTuple

from stoker._core import operator
from stoker._core.errors import Origin, PipelineError
from stoker._core.operator import Position
from stoker._core.sharding import divide_up, shard_range
from stoker._formats import json_text
from stoker._formats.versions import require_version
from stoker.dynamic import _calls, _devices
from stoker.dynamic._capture import Capture
from stoker.dynamic._cells import Cell, start
from stoker.dynamic._context import EvalContext
from stoker.dynamic._data import wrapped
from stoker.dynamic._devices import Device
from stoker.dynamic._dispatch import checked_batch_size, obey_mode

_FORMAT = "stoker-reader"
_VERSION = 1


class _State(NamedTuple):
    seed: int
    offset: int = 0  # samples handed out
    epochs: int = 0  # that were read to their end
    records: str | None = None  # the reader's fingerprint, once it is known


class Reader:
    """Base of the readers. One reader gives either samples, or batches of one size."""

    _declaration: ClassVar[type[operator.Reader]]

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
        if (place := _devices.device(device)) not in (None, Device.CPU):
            if "gpu" not in self._declaration.devices:
                raise ValueError(f"{label}: it runs only on the CPU, but `device` is {device!r}")
            self._gpu = _devices.find_gpu(place.device_id, self._origin)
        unopened: Any = _calls.bound(
            self._declaration,
            num_inputs or 0,
            arguments,
            "gpu" if self._gpu else "cpu",
            self._origin,
        )
        self._unopened: operator.Reader = unopened
        seed = self._unopened.seed
        self._state = _State(secrets.randbits(63) if seed < 0 else seed)
        self._size = _at_least_one(max_batch_size)
        self._is_size_fixed = self._size is not None
        self._opened: operator.Reader | None = None
        self._ahead: deque[list[Cell] | PipelineError] = deque()
        self._capture: Capture | None = None
        self._lock = threading.RLock()

    def next_epoch(
        self, batch_size: int | None = None, ctx: EvalContext | None = None, capture: bool = False
    ) -> Iterator[Any]:
        """Goes once over the data set or shard, in batches or, without a batch size, in samples.

        The last batch runs on into the next epoch, unless `pad_last_batch` is set. With `capture`,
        the calls that the loop makes on each batch are started for the next one ahead of time.
        """
        self._fix_size(batch_size)
        return self._epoch(ctx, capture)

    def __call__(self, *, batch_size: int | None = None) -> Any:
        """The next sample or batch, whatever the epoch."""
        self._fix_size(batch_size)
        return self._take(EvalContext.current(), None)

    def get_metadata(self, batch_size: int | None = None) -> dict[str, Any]:
        """The sizes of the data set and its shards, as `Pipeline.reader_meta` gives them."""
        if batch_size is not None:
            self._fix_size(batch_size)
        return self._open().metadata()

    def class_names(self) -> list[str] | None:
        """The name that each label stands for; None if the data set does not say."""
        return self._open().names_of_classes()

    def get_state(self, *, cuda_stream: Any = None) -> str:
        """The place after the last batch that was handed out. `cuda_stream` has no effect."""
        return json.dumps({"format": _FORMAT, "version": _VERSION, **self._state._asdict()})

    def set_state(self, state: str) -> None:
        """Goes on from `get_state` of a reader with the same records, sharding and shuffling."""
        new = _parse(str(state))
        with self._lock:
            if self._unopened.seed >= 0:  # the fingerprint tells whether a difference matters
                new = new._replace(seed=self._unopened.seed)
            opened = self._prepared(new) if self._is_size_fixed else None
            self._state, self._opened = new, opened
            self._ahead.clear()

    def _fix_size(self, batch_size: int | None) -> None:
        size = _at_least_one(batch_size)
        with self._lock:
            if not self._is_size_fixed:
                self._size, self._is_size_fixed = size, True
                self._opened = None  # padding, and so the fingerprint, depend on the size
            elif size not in (None, self._size):
                used = f"batches of {self._size}" if self._size else "single samples"
                raise ValueError(f"{self._origin} gives {used}; make another for batches of {size}")

    def _open(self) -> operator.Reader:
        with self._lock:
            if self._opened is None:
                self._opened = self._prepared(self._state)
            return self._opened

    def _prepared(self, state: _State) -> operator.Reader:
        reader = copy.copy(self._unopened)
        vars(reader)["seed"] = state.seed
        _calls.prepared(reader, self._size or 1, self._gpu, self._origin)
        try:
            records = reader.fingerprint()
        except Exception as error:  # from listing the records, with `lazy_init`
            raise self._origin.failure(error) from error
        if self._is_size_fixed and state.records not in (None, records):
            raise RuntimeError(
                f"the state does not fit {self._origin}: its data set, sharding or shuffling was "
                f"{state.records}, and is now {records}"
            )
        self._records = records
        return reader

    def _epoch(self, context: EvalContext | None, captures: bool) -> Iterator[Any]:
        capture = self._capture = (self._capture or Capture()) if captures else None
        count = divide_up(self._epoch_size(), self._size or 1)
        try:
            for number in range(1, count + 1):
                yield self._take(context or EvalContext.current(), capture, number == count)
        finally:
            if capture is not None:
                capture.end_turn()

    def _epoch_size(self) -> int:
        facts = self._open().metadata()
        shard = facts["shard_id"] + (0 if facts["stick_to_shard"] else self._state.epochs)
        return len(shard_range(facts["epoch_size_padded"], facts["number_of_shards"], shard))

    def _take(self, context: EvalContext, capture: Capture | None, is_last: bool = False) -> Any:
        with self._lock:
            reader, size, state = self._open(), self._size or 1, self._state
            # Workers read the files of later batches while this one is planned.
            while len(self._ahead) < (2 if capture is None else 3):
                offset = state.offset + size * len(self._ahead)
                position = Position(0, offset // size, offset, offset)
                call = _calls.Call(reader, (), (), size, self._gpu, self._origin, None, position)
                self._ahead.append(_started(call, context))
            if capture is not None:
                now, following = (c if isinstance(c, list) else [] for c in islice(self._ahead, 2))
                capture.begin_turn(now, following, context)
            cells = self._ahead.popleft()
            self._state = _State(
                state.seed, state.offset + size, state.epochs + is_last, self._records
            )
        if isinstance(cells, PipelineError):
            try:
                raise cells
            finally:
                del cells  # or the traceback would form a cycle that holds the reader
        obey_mode(cells)
        names = reader.output_names
        outputs = wrapped(cells, self._size is not None, reader.returns_list or bool(names))
        return dict(zip(names, outputs, strict=True)) if names else outputs


def _started(call: _calls.Call, context: EvalContext) -> list[Cell] | PipelineError:
    """A reader that fails while it plans does so in that batch's turn."""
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


def _parse(text: str) -> _State:
    try:
        fields = json_text.loads(text)
        if fields.pop("format") == _FORMAT:
            require_version("the state", fields.pop("version"), _VERSION)
            state = _State(*(fields[name] for name in _State._fields))
            is_whole = all(type(number) is int and number >= 0 for number in state[:3])
            if is_whole and state.offset < 1 << 62:
                return state
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        pass
    raise ValueError("the state is damaged, or is not that of one of stoker's readers")
