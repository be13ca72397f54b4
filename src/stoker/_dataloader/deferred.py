"""The result of a transform that has not been run, and what a data set holds in its place."""

import operator
import sys
import weakref
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from stoker._dataloader.callers import asks_for_class
from stoker._dataloader.images import Snapshot
from stoker._features.transforms.canvas import CHW_ARRAY, TENSOR, TENSORS, Form
from stoker._features.transforms.table import Step
from stoker._features.transforms.translating import Edit

_OPERATORS = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_OTHERS = "lt le eq ne gt ge neg pos abs invert len iter reversed contains getitem setitem delitem"
_CONVERSIONS = (
    "bool int float index bytes str repr format hash array copy deepcopy reduce_ex dlpack"
)


class Pending:
    """An image that steps will make of another. If it is wanted sooner, `as_written` makes it."""

    is_used = False

    def __init__(
        self,
        parent: "Pending | Snapshot",
        steps: tuple[Step, ...],
        form: Form,
        as_written: Callable[[Any], Any],
        edits: Sequence[Edit] = (),
    ) -> None:
        self.parent, self.steps, self.form, self.edits = parent, steps, form, edits
        self._as_written = as_written
        self._stand_ins: list[weakref.ref[Any]] = []

    def image(self) -> Any:
        if not self.is_used:
            self._image, self.is_used = self._as_written(self.parent.image()), True
        return self._image

    def stand_in(self, lead: int = 0) -> "Deferred":
        deferred = Deferred(self, lead)
        self._stand_ins.append(weakref.ref(deferred))
        return deferred

    @property
    def is_held(self) -> bool:
        """Whether anything still holds a stand-in for it."""
        return any(it() is not None for it in self._stand_ins)


class Stack(Pending):
    """Pending images of one shape, along a new axis. Only its rows can be left to the engine."""

    is_used = True  # so that no transform takes it for an image that waits

    def __init__(self, rows: Sequence["Deferred"]) -> None:
        self.rows, self._stand_ins = list(rows), []  # the rows are held for as long as this is
        self.form = parts_of(rows[0])[0].form

    def image(self) -> Any:
        if self.rows:
            rows, self.rows = [parts_of(it)[0] for it in self.rows], []
            stack = torch.stack if self.form.kind == TENSOR else np.stack
            self._image = stack([it.image() for it in rows])
            for row, view in zip(rows, self._image, strict=True):
                row._image = view  # so that a write to either shows in both
        return self._image


class Deferred:
    """Stands for a pending image, with `lead` axes of one element before it.

    Passing it on or taking such an axis away costs nothing. Any other use computes the image as the
    program wrote it, and then goes to that.
    """

    __slots__ = ("__weakref__", "_lead", "_pending")

    def __init__(self, pending: Pending, lead: int) -> None:
        object.__setattr__(self, "_pending", pending)
        object.__setattr__(self, "_lead", lead)

    def __getattribute__(self, name: str) -> Any:
        if name == "__torch_function__":
            return object.__getattribute__(self, name)
        if name == "__class__":
            return _class_of(self, sys._getframe(1))
        if name == "squeeze" and parts_of(self)[1] == 1:
            return lambda *axes, **named: _squeezed(self, *axes, **named)
        return getattr(real(self), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(real(self), name, value)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        args, kwargs = all_real((args, kwargs or {}))
        return function(*args, **kwargs)


def parts_of(deferred: Deferred) -> tuple[Pending, int]:
    return object.__getattribute__(deferred, "_pending"), object.__getattribute__(deferred, "_lead")


def real(value: Any) -> Any:
    if type(value) is not Deferred:
        return value
    pending, lead = parts_of(value)
    return pending.image()[(None,) * lead] if lead else pending.image()


def all_real(values: Any) -> Any:
    return tree_map_only(lambda it: type(it) is Deferred, real, values)


def _class_of(deferred: Deferred, caller: FrameType) -> Any:
    """Native code gets the truth, since PyTorch reads fields from whatever says it is a tensor."""
    kind = parts_of(deferred)[0].form.kind
    if kind in TENSORS and not asks_for_class(caller.f_code, caller.f_lasti):
        real(deferred)
        return Deferred
    return {TENSOR: torch.Tensor, CHW_ARRAY: np.ndarray}.get(kind) or type(real(deferred))


def _squeezed(deferred: Deferred, *axes: Any, **named: Any) -> Any:
    pending = parts_of(deferred)[0]
    if [*axes, *named.values()] == [0] or not (axes or named or pending.form.channels == 1):
        return pending.stand_in()
    return real(deferred).squeeze(*axes, **named)


def _rows(deferred: Deferred) -> list[Deferred]:
    """Returns stand-ins for the parts along the first axis, if those are images that wait."""
    pending, lead = parts_of(deferred)
    if type(pending) is Stack:
        return pending.rows
    return [pending.stand_in(lead - 1)] if lead else []


def _forward(name: str) -> Callable[..., Any]:
    def method(self: Deferred, *args: Any, **kwargs: Any) -> Any:
        if name in ("__len__", "__iter__", "__getitem__") and (rows := _rows(self)):
            if name != "__getitem__":
                return getattr(rows, name)()
            if type(args[0]) is int and -len(rows) <= args[0] < len(rows):
                return rows[args[0]]
        if name == "__bool__":  # which many types leave to `__len__`, or to the default
            return operator.truth(real(self))
        return getattr(real(self), name)(*all_real(args), **kwargs)

    return method


for _name in (
    *(f"{side}{it}" for it in _OPERATORS.split() for side in ("", "r", "i")),
    *f"{_OTHERS} {_CONVERSIONS}".split(),
):
    setattr(Deferred, f"__{_name}__", _forward(f"__{_name}__"))
