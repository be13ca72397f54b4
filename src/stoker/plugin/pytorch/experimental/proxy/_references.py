"""What stands for a pipeline's outputs until they are computed.

References carry their inputs with them through the DataLoader's own queue. Its workers therefore
share nothing with the server, and the pipeline sees batches in the order that the loop does.
"""

import copy
import dataclasses
import os
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch.utils.data._utils.collate import default_collate_fn_map

from stoker._core.arrays import Array


@dataclass(eq=False)
class Call:
    """One sample's inputs. All its outputs refer to this, and so come from one run."""

    server: str
    inputs: dict[str, Array]
    run: Any = None  # set by the server, with `place`
    place: int = 0


@dataclass(eq=False, repr=False)
class Reference:
    """To an output of one call or, once collated, to a batch of them."""

    calls: Sequence[Call]
    output: int
    is_batch: bool = False

    def __repr__(self) -> str:
        return f"<output {self.output} of a pipeline, which `DALIServer.produce_data` computes>"


@dataclass(frozen=True)
class Proxy:
    """Takes a sample for each external source, and returns a reference for each output."""

    _server: str
    _inputs: tuple[str, ...]
    _outputs: int

    def __call__(self, *sample: Any, **samples: Any) -> Any:
        if len(sample) == len(self._inputs) == 1 and not samples:
            samples = {self._inputs[0]: sample[0]}
        elif sample or set(samples) != set(self._inputs):
            raise TypeError(
                f"the proxy takes {list(self._inputs)}, by name if there are several; got "
                f"{len(sample)} by position and {list(samples)} by name"
            )
        call = Call(self._server, {name: _copied(data) for name, data in samples.items()})
        references = tuple(Reference([call], output) for output in range(self._outputs))
        return references if self._outputs > 1 else references[0]


def _copied(data: Any) -> Array:
    """The data set may reuse its buffer before the batch is complete."""
    if isinstance(data, str | bytes | os.PathLike):
        return np.frombuffer(os.fsencode(data), np.uint8)
    return np.asarray(data).copy()


def _collate(references: Sequence[Reference], **_: Any) -> Reference:
    if len({(each.calls[0].server, each.output, each.is_batch) for each in references}) > 1:
        raise ValueError("every sample must have the same output of the same proxy in one place")
    if references[0].is_batch:
        raise ValueError("a proxy's outputs cannot be collated twice")
    return Reference([each.calls[0] for each in references], references[0].output, is_batch=True)


default_collate_fn_map[Reference] = _collate


def replaced(item: Any, replace: Callable[[Reference], Any]) -> Any:
    """A nest of containers with its references replaced. Parts that have none are not copied."""
    if isinstance(item, Reference):
        return replace(item)
    parts: Mapping[Any, Any]
    if isinstance(item, Mapping):
        parts = item
    elif isinstance(item, list | tuple):
        parts = dict(enumerate(item))
    elif dataclasses.is_dataclass(item) and not isinstance(item, type):
        parts = {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
    else:  # of any other object, only what it holds directly: there may be cycles further in
        held = getattr(item, "__dict__", {})
        parts = {name: part for name, part in held.items() if isinstance(part, Reference)}
    new = {key: now for key, was in parts.items() if (now := replaced(was, replace)) is not was}
    return _changed(item, new) if new else item


def _changed(item: Any, new: dict[Any, Any]) -> Any:
    if isinstance(item, list | tuple):
        values = [new.get(index, old) for index, old in enumerate(item)]
        return getattr(item, "_make", type(item))(values)
    if isinstance(item, Mapping) and not isinstance(item, MutableMapping):
        return {**item, **new}
    result = copy.copy(item)
    for key, value in new.items():
        if isinstance(result, MutableMapping):
            result[key] = value
        else:
            object.__setattr__(result, key, value)  # it may be frozen
    return result
