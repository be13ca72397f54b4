"""A transformation, with the rule that turns a magnitude's bin into its parameter."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from stoker import fn, types
from stoker._core.arrays import Array
from stoker._core.operator import REGISTRY
from stoker._graph.nodes import DataNode, as_node, call, current_definition

_UNCHANGED: Any = object()


def table_row(table: Array, index: Any, half: Any = None, **arguments: Any) -> DataNode:
    return call(REGISTRY["_table_row"], [index, half], {"table": table, **arguments}, "auto_aug")[0]


@dataclass(frozen=True)
class SignedBin:
    """A magnitude's bin, and 1 for each sample whose magnitude is to be negated."""

    bin: Any
    random_sign: Any

    def __getitem__(self, index: Any) -> Any:
        """Returns the bin and sign at `index`, of a bin that was drawn with a `shape`."""
        is_varied = isinstance(self.bin, DataNode)
        return SignedBin(self.bin[index] if is_varied else self.bin, self.random_sign[index])


def signed_bin(
    magnitude_bin: int | DataNode,
    random_sign: DataNode | None = None,
    seed: int | None = None,
    shape: tuple[int, ...] | None = None,
) -> SignedBin:
    """Pairs a bin with signs, for the augmentations that have `randomly_negate`.

    Without `random_sign` they are drawn, with that `seed` and `shape`.
    """
    if not isinstance(magnitude_bin, int | np.integer | DataNode):
        raise TypeError(f"`magnitude_bin` must be an int or a DataNode, got {magnitude_bin!r}")
    if random_sign is None:
        random_sign = fn.random.coin_flip(seed=seed, shape=shape)
    elif seed is not None or shape is not None:
        raise ValueError("`seed` and `shape` cannot be given together with `random_sign`")
    return SignedBin(magnitude_bin, random_sign)


class Augmentation:
    """A transformation with its range of magnitudes, as the `augmentation` decorator makes it."""

    def __init__(
        self,
        op: Callable[..., Any],
        mag_range: tuple[float, float] | Array | None = None,
        randomly_negate: bool | None = None,
        mag_to_param: Callable[[float], Any] | None = None,
        param_device: str | None = None,
        name: str | None = None,
    ) -> None:
        self.op, self.mag_range, self.randomly_negate = op, mag_range, bool(randomly_negate)
        self.mag_to_param = mag_to_param or np.array
        self.param_device = param_device or "cpu"
        self.name: str = name or getattr(op, "__name__", repr(op))
        self.__doc__ = op.__doc__
        if self.param_device not in ("cpu", "gpu", "auto"):
            raise ValueError(f"`param_device` must be 'cpu', 'gpu' or 'auto', got {param_device!r}")
        try:
            inspect.signature(op).bind_partial(None, None)
        except TypeError:
            raise TypeError(f"{self.name} must take the data and a parameter by position") from None
        self._extras = list(inspect.signature(op).parameters.values())[2:]

    def __repr__(self) -> str:
        settings = f"mag_range={self.mag_range}, randomly_negate={self.randomly_negate}"
        return f"Augmentation({self.name}, {settings})"

    def augmentation(
        self,
        mag_range: Any = _UNCHANGED,
        randomly_negate: Any = _UNCHANGED,
        mag_to_param: Any = _UNCHANGED,
        param_device: Any = _UNCHANGED,
        name: Any = _UNCHANGED,
        augmentation_cls: "type[Augmentation] | None" = None,
    ) -> "Augmentation":
        """Returns this transformation with other values for the settings that are given."""
        old = self.mag_range, self.randomly_negate, self.mag_to_param, self.param_device, self.name
        new = mag_range, randomly_negate, mag_to_param, param_device, name
        settings: list[Any] = [a if b is _UNCHANGED else b for a, b in zip(old, new, strict=True)]
        return (augmentation_cls or type(self))(self.op, *settings)

    def __call__(
        self,
        data: DataNode,
        *,
        magnitude_bin: int | DataNode | SignedBin | None = None,
        num_magnitude_bins: int | None = None,
        **kwargs: Any,
    ) -> DataNode:
        """Applies the augmentation. Of `kwargs`, the function gets those that it takes."""
        data = as_node(data, f"{self.name}: the data")
        for extra in self._extras:
            is_named = extra.kind not in (extra.VAR_KEYWORD, extra.VAR_POSITIONAL)
            if is_named and extra.default is extra.empty and extra.name not in kwargs:
                raise TypeError(f"the augmentation {self.name} needs the argument `{extra.name}`")
        parameter = None
        if self.mag_range is not None:
            parameter = self._parameter(magnitude_bin, num_magnitude_bins)
            if (data.device if self.param_device == "auto" else self.param_device) == "gpu":
                parameter = parameter.gpu()
        taken = {key: value for key, value in kwargs.items() if self._takes(key)}
        return current_definition().convert(self.op)(data, parameter, **taken)

    def _takes(self, name: str) -> bool:
        return any(extra.name == name or extra.kind is extra.VAR_KEYWORD for extra in self._extras)

    def _parameter(self, chosen: Any, count: int | None) -> DataNode:
        magnitudes = self._magnitudes(count)
        if chosen is None:
            raise TypeError(f"the augmentation {self.name} needs a `magnitude_bin`")
        if self.randomly_negate and not isinstance(chosen, SignedBin):
            chosen = signed_bin(chosen)
        index = chosen.bin if isinstance(chosen, SignedBin) else chosen
        if not isinstance(index, DataNode):
            if not 0 <= index < len(magnitudes):
                raise ValueError(f"{self.name} has {len(magnitudes)} bins, so none is {index}")
            if not self.randomly_negate:
                return types.Constant(self._table(magnitudes[index : index + 1])[0], device="cpu")
        subject = f"the magnitude bin of {self.name}"
        if not self.randomly_negate:
            return table_row(self._table(magnitudes), index, subject=subject)
        both = np.concatenate([magnitudes, -magnitudes])
        return table_row(self._table(both), index, chosen.random_sign, subject=subject)

    def _magnitudes(self, count: int | None) -> Array:
        given = self.mag_range
        if isinstance(given, np.ndarray):
            if count not in (None, len(given)):
                raise ValueError(
                    f"{self.name} has {len(given)} magnitudes, but there are {count} bins"
                )
            return given
        if given is None or len(given) != 2:
            raise ValueError(f"`mag_range` of {self.name} must be a pair or an array, got {given}")
        if count is None or count < 1:
            raise ValueError(f"{self.name} needs a positive `num_magnitude_bins`, got {count}")
        return np.linspace(given[0], given[1], count, dtype=np.float32)

    def _table(self, magnitudes: Array) -> Array:
        rows = [np.asarray(self.mag_to_param(magnitude)) for magnitude in magnitudes]
        if len(forms := {(str(row.dtype), row.shape) for row in rows}) > 1:
            raise ValueError(f"`mag_to_param` of {self.name} must give one type and shape: {forms}")
        # As for any constant, 64 bits become 32.
        narrow = {"f8": np.float32, "i8": np.int32}.get(rows[0].dtype.str[1:])
        return np.array(rows, narrow)


@overload
def augmentation(function: Callable[..., Any], **settings: Any) -> Augmentation: ...
@overload
def augmentation(**settings: Any) -> Callable[[Callable[..., Any]], Augmentation]: ...
def augmentation(  # type: ignore[misc]
    function: Callable[..., Any] | None = None,
    *,
    mag_range: tuple[float, float] | Array | None = None,
    randomly_negate: bool | None = None,
    mag_to_param: Callable[[float], Any] | None = None,
    param_device: str | None = None,
    name: str | None = None,
    augmentation_cls: type[Augmentation] | None = None,
) -> Any:
    """Makes an augmentation of `function(data, parameter, ...)`, which calls operators.

    `mag_range` is divided evenly into the bins, or is an array with a magnitude for each; without
    it the parameter is None. `randomly_negate` negates the magnitude for half of the samples.
    `mag_to_param` turns each magnitude into a parameter while the graph is defined, and
    `param_device` puts that on the "cpu", the "gpu" or, with "auto", beside the data.
    """

    def decorate(op: Callable[..., Any]) -> Augmentation:
        if isinstance(op, Augmentation):
            raise TypeError(f"{op.name} is an augmentation already; use its `augmentation` method")
        make = augmentation_cls or Augmentation
        return make(op, mag_range, randomly_negate, mag_to_param, param_device, name)

    return decorate if function is None else decorate(function)
