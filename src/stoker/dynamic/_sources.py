"""The user's callable or iterable as a supplier of tensors and batches."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from stoker._core import argtypes
from stoker._core.errors import Origin
from stoker._operators.inputs import callbacks
from stoker._util.threads import LookAhead
from stoker.dynamic import _devices, _samples
from stoker.dynamic._capture import Capture
from stoker.dynamic._cells import Cell, borrowed
from stoker.dynamic._context import EvalContext
from stoker.dynamic._data import Batch, batch, tensor, wrapped
from stoker.dynamic._dispatch import checked_batch_size, obey_mode
from stoker.dynamic._samples import is_tensor_list


class _Item(NamedTuple):
    cells: list[Cell]
    is_batch: bool


class ExternalSource:
    """A source of the user's data. Each call copies its next item, or raises StopIteration.

    Parameters
    ----------
    source
        A callable without parameters, an iterable or a generator function. It supplies a `Batch` or
        a tensor list for a batch, and anything else for a tensor.
    num_outputs
        If more than 1, `source` supplies tuples of that many items, and calls return tuples.
    cycle
        What follows the end of an iterable or a generator function: 'quiet' or True starts it
        again, and 'raise' raises StopIteration first.
    device, layout, dtype
        What the data is converted to. The last two may be lists, with an entry for each output.
    """

    def __init__(
        self,
        source: Any,
        num_outputs: int = 1,
        *,
        cycle: bool | str | None = None,
        device: Any = "cpu",
        layout: str | Sequence[str | None] | None = None,
        dtype: Any = None,
    ) -> None:
        self._origin = Origin.of_caller("dynamic.ExternalSource")
        count = self._parsed("num_outputs", argtypes.at_least(1), num_outputs)
        cycle = self._parsed("cycle", callbacks.CYCLE, cycle or False)
        if callbacks.takes_argument(self._parsed("source", callbacks.SOURCE, source)):
            raise ValueError(f"{self._origin.operator}: `source` must have no parameters")
        callbacks.check_cycle(source, cycle)
        self._callback = callbacks.Callback(source, cycle, count if count > 1 else None)
        self._device = _devices.device(device)
        self._layouts = self._for_each("layout", layout, count)
        self._dtypes = self._for_each("dtype", dtype, count)
        self._ahead = LookAhead[_Item]()
        self._capture = Capture()
        self._lock = threading.RLock()

    def _parsed(self, name: str, kind: argtypes.ArgType[Any], value: Any) -> Any:
        try:
            return kind.checked(name, value)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{self._origin.operator}: {error}") from None

    def _for_each(self, name: str, value: Any, count: int) -> Sequence[Any]:
        if not isinstance(value, list | tuple):
            return [value] * count
        if len(value) != count:
            raise ValueError(
                f"{self._origin.operator}: `{name}` has {len(value)} entries for {count} outputs"
            )
        return value

    def __call__(self, *, batch_size: int | None = None) -> Any:
        """Returns the next item.

        With `batch_size`, a tensor is repeated that often, and a batch must have that size.
        """
        size = checked_batch_size(batch_size)
        with self._lock:
            if not self._ahead:
                self._ahead.append(self._draw(size))
            return self._handed_out(self._ahead.take(), size)

    def captured(self, batch_size: int, ctx: EvalContext | None = None) -> Iterator[Any]:
        """Goes over the batches until the source ends, one ahead of the loop.

        The calls that the loop makes on each batch are started for the next one ahead of time. If
        the loop is left early, the batch that was drawn ahead comes next.
        """
        if not (size := checked_batch_size(batch_size)):
            raise ValueError(f"`batch_size` must be at least 1, got {batch_size!r}")
        return self._epoch(size, ctx)

    def _epoch(self, size: int, context: EvalContext | None) -> Iterator[Any]:
        try:
            while (item := self._turn(size, context)) is not None:
                yield self._handed_out(item, size)
        finally:
            self._capture.end_turn()

    def _turn(self, size: int, context: EvalContext | None) -> _Item | None:
        with self._lock:
            ahead = self._ahead
            while not ahead or (len(ahead) < 2 and isinstance(ahead[0], _Item)):
                ahead.append(self._draw(size))
            now, following = (
                item.cells if isinstance(item, _Item) else [] for item in (ahead[0], ahead[-1])
            )
            self._capture.begin_turn(now, following, context or EvalContext.current())
            with suppress(StopIteration):
                return ahead.take()
            return None

    def _draw(self, size: int | None) -> _Item | Exception:
        """Returns the source's next item, or its error, which is raised in its turn."""
        try:
            items = self._callback(None)
            are_batches = {isinstance(x, Batch) or is_tensor_list(x) for x in items}
            if len(are_batches) > 1:
                raise TypeError("the outputs must all be batches, or all be tensors")
            is_batch = are_batches.pop()
            cells = [
                (batch if is_batch else tensor)(item, dtype, self._device, layout)._cell.operand()
                for item, dtype, layout in zip(items, self._dtypes, self._layouts, strict=True)
            ]
            return _broadcast(_Item(cells, is_batch), size)
        except Exception as error:
            error.add_note(f"in {self._origin}")
            return error

    def _handed_out(self, item: _Item, size: int | None) -> Any:
        cells, is_batch = _broadcast(item, size)
        for cell in cells:
            if size not in (None, len(cell.value)):
                raise ValueError(
                    f"{self._origin} gave {len(cell.value)} samples, but `batch_size` is {size}"
                )
        obey_mode(cells)
        return wrapped(cells, is_batch, len(cells) > 1)


def _broadcast(item: _Item, size: int | None) -> _Item:
    if size is None or item.is_batch:
        return item
    return _Item([borrowed(_samples.repeated(cell.evaluate(), size)) for cell in item.cells], True)
