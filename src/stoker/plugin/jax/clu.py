"""The iterator that T5X and CLU expect: it can show its next element, and describe them all."""

import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from stoker._util.lazy import needing
from stoker.pipeline import Pipeline
from stoker.plugin._accounting import LastBatchPolicy
from stoker.plugin.jax._iterator import DALIGenericIterator, decorator

with needing(__name__, "clu"):
    from clu.data.dataset_iterator import ArraySpec

__all__ = ["DALIGenericPeekableIterator", "peekable_data_iterator"]

_Element = dict[str, jax.Array]


class _Peeked(NamedTuple):
    element: _Element
    checkpoints: list[bytes]  # from before it


class DALIGenericPeekableIterator(DALIGenericIterator):
    """A `DALIGenericIterator` that can look one step ahead. Types and shapes must not change."""

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: float | None = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
        sharding: jax.sharding.Sharding | None = None,
        pmap_compatible: bool | None = None,
    ) -> None:
        if last_batch_policy is LastBatchPolicy.PARTIAL:
            raise ValueError("all elements have one shape, so the policy cannot be PARTIAL")
        super().__init__(
            pipelines,
            output_map,
            size,
            reader_name,
            auto_reset,
            last_batch_padded,
            last_batch_policy,
            prepare_first_batch,
            sharding,
            pmap_compatible,
        )
        self._lock = threading.RLock()
        self._peeker = ThreadPoolExecutor(1, "stoker-peek")
        self._peeked: _Peeked | None = None
        self._spec: dict[str, ArraySpec] = {}
        self._returned: tuple[int, int] | None = None  # the last element's epoch and step

    def __iter__(self) -> Self:
        with self._lock:
            return self if self._peeked else super().__iter__()

    def __next__(self) -> _Element:
        with self._lock:
            peeked, self._peeked = self._peeked, None
            element = peeked.element if peeked else self._checked(super().__next__())
            self._returned = self._stepper.epoch, self._stepper.step - 1
            return element

    def peek(self) -> _Element:
        """What `next` will return. At the end of an epoch, both raise StopIteration."""
        with self._lock:
            if self._peeked is None:
                if self._stepper.is_epoch_over():
                    raise StopIteration
                before = super().checkpoints()
                self._peeked = _Peeked(self._checked(super().__next__()), before)
            return self._peeked.element

    def peek_async(self) -> Future[_Element]:
        """Runs `peek` on another thread. Await it before `next`, or it may see a later element."""
        return self._peeker.submit(self.peek)

    def reset(self) -> None:
        """Begins the next epoch. One whose first element was only peeked at has not yet begun."""
        with self._lock:
            if self._peeked is None or self._stepper.step > 1:
                self._peeked = None
                super().reset()

    def checkpoints(self) -> list[bytes]:
        """The state that follows the last element returned by `next`, for each pipeline."""
        with self._lock:
            return self._peeked.checkpoints if self._peeked else super().checkpoints()

    @property
    def element_spec(self) -> dict[str, ArraySpec]:
        """The type and shape of each output."""
        if not self._spec:
            self.peek()
        return dict(self._spec)

    @property
    def is_nonpadding(self) -> jax.Array:
        """For each sample that `next` last returned, False if it is padding; sharded alike."""
        if self._returned is None:
            raise RuntimeError("there has been no batch yet")
        epochs, counts = self._stepper.epochs, [self.batch_size] * len(self._pipes)
        if epochs is not None and epochs.is_padded:
            real = replace(epochs, policy=LastBatchPolicy.PARTIAL).batch_sizes(*self._returned)
            counts = [*real, *[0] * (len(counts) - len(real))]
        return self._array("is_nonpadding", [np.arange(self.batch_size) < n for n in counts])

    def _checked(self, element: _Element) -> _Element:
        for name, array in element.items():
            found = ArraySpec(array.dtype, array.shape)
            if found != (first := self._spec.setdefault(name, found)):
                raise ValueError(f"output {name!r} must stay {first}, but is now {found}")
        return element


def peekable_data_iterator(
    pipeline_fn: Callable[..., Any] | None = None,
    output_map: Sequence[str] = (),
    size: float | None = -1,
    reader_name: str | None = None,
    auto_reset: bool | str | None = False,
    last_batch_padded: bool = False,
    last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
    prepare_first_batch: bool = True,
    sharding: jax.sharding.Sharding | None = None,
    devices: Sequence[jax.Device] | None = None,
    pmap_compatible: bool | None = None,
) -> Any:
    """The same as `data_iterator`, for a `DALIGenericPeekableIterator`."""
    iterator = functools.partial(
        DALIGenericPeekableIterator,
        output_map=output_map,
        size=size,
        reader_name=reader_name,
        auto_reset=auto_reset,
        last_batch_padded=last_batch_padded,
        last_batch_policy=last_batch_policy,
        prepare_first_batch=prepare_first_batch,
    )
    return decorator(pipeline_fn, iterator, sharding, devices, pmap_compatible)
