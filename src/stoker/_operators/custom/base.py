"""The base of users' own operators, which checks their outputs, and the batches that they see."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

from stoker._compute.calls.plan import call_on_pool
from stoker._core import operator
from stoker._core.arrays import Array, DType
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALI_TYPES
from stoker._core.operator import REGISTRY
from stoker._device.foreign import batch_of, check_layout, read_batch, read_sample
from stoker._operators.namespaces import ALIASES, announce


class Batch:
    """Samples of one type, rank and layout. Its arrays are read-only views."""

    __module__ = "stoker.custom"

    def __init__(self, value: Value, compute: Callable[[Value], HostBatch] | None = None) -> None:
        self._value, self._compute = value, compute

    @classmethod
    def of_array(cls, array: Array, layout: str = "") -> Self:
        """Returns a batch over an array whose first axis counts samples."""
        return cls(HostBatch.of_array(array, layout))

    @classmethod
    def of_samples(cls, samples: Sequence[Array], layout: str = "") -> Self:
        """Returns a batch over one or more arrays, whose shapes may differ."""
        return cls(HostBatch.of_samples(samples, layout))

    def __len__(self) -> int:
        return len(self._value)

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    @property
    def layout(self) -> str:
        return self._value.layout

    @property
    def ndim(self) -> int:
        return self._value.ndim

    @property
    def shapes(self) -> Array:
        """The shapes, with a row for each sample."""
        return _read_only(self._value.shapes)

    def array(self) -> Array:
        """Returns all samples as one array. They must have one shape."""
        return _read_only(self._on_host().array())

    def samples(self) -> list[Array]:
        return list(map(_read_only, self._on_host().samples()))

    def _on_host(self) -> HostBatch:
        value = self._value if self._compute is None else self._compute(self._value)
        assert isinstance(value, HostBatch)
        return value


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


class Operator(operator.Operator):
    """A subclass that is given a `name` appears in `fn`, `ops` and dynamic mode.

    It declares `inputs`, and its arguments as class attributes, and defines `plan`. It may define
    `validate`, which checks the arguments at the line that passes them; `prepare`, which is called
    once before the first batch; and the property `output_count`.

    `plan` gets the inputs, and returns a batch or a tuple of them. A batch is a `Batch`, a list of
    samples, or an array whose first axis counts samples, and must not be changed afterwards.
    """

    is_live = True

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name is not None:
            check_name(name)
        if "plan" in vars(cls):
            cls.plan = _checking(cls.plan)  # type: ignore[method-assign]
        super().__init_subclass__(name)
        if name is not None:
            announce(cls)

    def map_samples(self, function: Callable[..., Any], *inputs: Batch, layout: str = "") -> Batch:
        """Calls `function(index, *arrays)` for each sample, on the pool's threads.

        The arrays are read-only, and it returns a new one.
        """
        batches = [given.samples() for given in inputs]

        def call(sample: int) -> Any:
            return read_sample(function(sample, *(samples[sample] for samples in batches)))

        result = batch_of(call_on_pool(call, self.iteration.size, self.iteration))
        sources = inputs[0]._value.sources if inputs else None
        return Batch(result.changed(layout=layout, sources=sources))

    def _shown(self, value: Value) -> Any:
        """Returns an input as `plan` gets it."""
        return Batch(value, self.iteration.compute)


class Seeded(Operator, operator.Seeded):
    """An operator with a `seed`. `self.streams().uniform(n)` draws n numbers for each sample."""


def check_name(name: str) -> None:
    """Refuses an invalid or taken name. A user's operator may be redefined, as in a notebook."""
    if not all(part.isidentifier() and part[0] != "_" for part in name.split(".")):
        raise ValueError(
            f"an operator's name must be public identifiers joined by dots, got {name!r}"
        )
    if name in REGISTRY and issubclass(REGISTRY[name], Operator):
        return
    for other in (*REGISTRY, *ALIASES):
        if f"{other}.".startswith(f"{name}.") or name.startswith(f"{other}."):
            raise ValueError(f"an operator cannot be named {name!r}, since there is fn.{other}")


def _checking(plan: Callable[..., Any]) -> Any:
    """Wraps a user's `plan` to check its outputs: kernels trust their length, dtype and layout."""

    @functools.wraps(plan)
    def checked(self: Operator, *inputs: Any) -> Any:
        if not all(isinstance(given, Value) for given in inputs):  # from a subclass's `plan`
            return plan(self, *inputs)
        returned = plan(self, *map(self._shown, inputs))
        items = returned if isinstance(returned, tuple) else (returned,)
        if len(items) != self.output_count:
            raise ValueError(f"`plan` must return {self.output_count} outputs, got {len(items)}")
        outputs = list(map(_value_of, items))
        for index, batch in enumerate(outputs):
            if len(batch) != self.iteration.size:
                raise ValueError(
                    f"output {index} must have {self.iteration.size} samples, got {len(batch)}"
                )
            if batch.dtype not in DALI_TYPES:
                raise TypeError(f"output {index} cannot have elements of type {batch.dtype}")
            check_layout(batch.layout, batch.ndim)
        return tuple(outputs) if isinstance(returned, tuple) else outputs[0]

    return checked


def _value_of(returned: Any) -> Value:
    if isinstance(returned, Batch):
        return returned._value
    return returned if isinstance(returned, Value) else read_batch(returned)
