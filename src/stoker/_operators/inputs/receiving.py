"""Checks the data that the user's code returns, and takes it out of the user's hands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from stoker._core.arrays import DType
from stoker._core.batch import Stored
from stoker._core.enums import DALIDataType
from stoker._core.foreign import Sample, batch_of, check_layout, read_batch, read_sample
from stoker._core.kinds import Kind
from stoker._device import exchange
from stoker._device.batch import DeviceBatch
from stoker._device.gpu import Gpu

T = TypeVar("T")


def for_each_output(kind: Kind[T]) -> Kind[T | list[T | None]]:
    def parse_one(value: Any) -> T | None:
        return None if value is None or value is DALIDataType.NO_TYPE else kind.parse(value)

    def parse(value: Any) -> T | list[T | None]:
        return list(map(parse_one, value)) if isinstance(value, list | tuple) else kind.parse(value)

    return Kind(f"{kind.label}, or a list with one for each output", parse)


def of_output(declared: T | list[T | None] | None, output: int) -> T | None:
    if isinstance(declared, list):
        return declared[output] if output < len(declared) else None
    return declared


def check_entries(name: str, declared: object, outputs: int) -> None:
    if isinstance(declared, list) and len(declared) > outputs:
        raise ValueError(f"`{name}` has {len(declared)} entries for {outputs} outputs")


def counted(returned: Any, count: int, supplier: str) -> Sequence[Any]:
    found = len(returned) if hasattr(returned, "__len__") else None
    if found != count:
        kind = type(returned).__name__ + ("" if found is None else f" of {found}")
        raise ValueError(f"{supplier} must supply {count} outputs, got {kind}")
    return returned


@dataclass
class Form:
    """What one output's batches look like: as declared, and otherwise as the first one did."""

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
    """`stream` is the one that writes data on a GPU, if that is known."""

    gpu: Gpu | None
    stream: int | None
    copies: bool = True

    def view(self, data: Any) -> Stored:
        if self.gpu is not None and exchange.is_on_gpu(data):
            return exchange.read_batch(data, self.gpu, self.stream)
        return read_batch(data)

    def sample(self, item: Any) -> Sample | Stored:
        """A callback may return the same buffer for each sample."""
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
    """Of what `Receiver.sample` returned."""
    on_gpu = [isinstance(sample, DeviceBatch) for sample in samples]
    if any(on_gpu) != all(on_gpu):
        raise ValueError("the samples of a batch must all be on the host, or all on the GPU")
    return exchange.joined(samples) if any(on_gpu) else batch_of(samples)
