"""Runs a pipeline for the references that its proxy hands out in a DataLoader's workers.

References carry their inputs with them through the DataLoader's own queue. Its workers therefore
share nothing with the server, and the pipeline sees batches in the order that the loop does.
"""

import copy
import dataclasses
import os
import secrets
import threading
from collections import deque
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch.utils.data._utils.collate import default_collate_fn_map

from stoker._core.arrays import Array
from stoker._core.batch import Stored
from stoker._loading.export import as_list, as_one
from stoker._util.lazy import lazy
from stoker._util.threads import LookAhead
from stoker.pipeline import Pipeline
from stoker.pipeline._pipeline import handle_of


@dataclass(eq=False)
class Call:
    """One sample's inputs. All its outputs refer to this, and so come from one run."""

    server: str
    inputs: dict[str, Array]
    run: Any = None  # set by the server, with `index`
    index: int = 0


@dataclass(eq=False, repr=False)
class Reference:
    """A reference to an output of one call or, once collated, of a batch of calls."""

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
    """Returns a copy as an array: the data set may reuse its buffer within a batch."""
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


@dataclass(eq=False)
class _Run:
    """One batch that the pipeline has been fed, with its outputs or its error."""

    size: int
    outputs: Sequence[Stored] = ()
    error: Exception | None = None

    @lazy
    def samples(self) -> list[list[Any]]:
        return list(map(as_list, self.outputs))


class DALIServer:
    """Takes a pipeline over, and runs it on the samples that a data set gives to `proxy`.

    Parameters
    ----------
    pipeline
        Its inputs are external sources with a `name` and no `source`.
    deterministic
        Has no effect: batches always reach the pipeline in the loader's order, so a seed gives the
        same results with any number of workers.
    """

    def __init__(self, pipeline: Pipeline, deterministic: bool = False) -> None:
        self._handle = handle_of(pipeline)
        if self._handle.settings.recovery is not None:
            raise ValueError(
                "a server's pipeline must have `on_error='raise'`: dropping or replacing a sample "
                "would part it from the label that the data set gave it"
            )
        sources = self._handle.program.sources.items()
        self._inputs = tuple(node.label for node, source in sources if source.is_fed)
        if not self._inputs:
            raise ValueError("the pipeline needs an external source with a `name` and no `source`")
        self._pipeline, self._name = pipeline, secrets.token_hex(8)
        self._proxy = Proxy(self._name, self._inputs, pipeline.num_outputs)
        self._under_way: deque[_Run] = deque()
        self._lock = threading.RLock()

    @property
    def proxy(self) -> Proxy:
        """The transform. It can be pickled, and called in any process."""
        return self._proxy

    def produce_data(self, obj: Any) -> Any:
        """`obj` with tensors in place of what the proxy returned, at any depth of containers."""
        with self._lock:
            self._submit(obj)
            return replaced(obj, self._resolve)

    def start_thread(self) -> None:
        """Has no effect: the pipeline's threads start when they are needed."""

    def stop_thread(self) -> None:
        """Waits for the batches under way. The server can be used again afterwards."""
        with self._lock:
            while self._under_way:
                self._finish_oldest()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type is None:  # Ctrl-C should not wait for batches that nobody wants
            self.stop_thread()

    def _submit(self, obj: Any) -> None:
        """Starts what `obj` refers to. A failure is kept until the result is asked for."""
        found: list[Reference] = []

        def note(reference: Reference) -> Reference:
            if reference.calls[0].server == self._name:
                found.append(reference)
            return reference

        replaced(obj, note)
        groups = [each.calls for each in found if each.is_batch]
        groups.append([each.calls[0] for each in found if not each.is_batch])
        most = self._pipeline.max_batch_size
        with self._lock:
            for group in groups:
                calls = [call for call in dict.fromkeys(group) if call.run is None]
                for first in range(0, len(calls), most):
                    self._start(calls[first : first + most])

    def _start(self, calls: list[Call]) -> None:
        run = _Run(len(calls))
        inputs = {name: [call.inputs[name] for call in calls] for name in self._inputs}
        try:
            self._handle.feed(inputs)
        except Exception as error:
            run.error = error
        else:
            self._under_way.append(run)
        for index, call in enumerate(calls):
            call.run, call.index = run, index
        self._pipeline.schedule_run()

    def _finish_oldest(self) -> None:
        run, pipeline = self._under_way[0], self._pipeline
        try:
            pipeline.schedule_run()
            run.outputs = self._handle.take(list, ahead=False)
        except StopIteration:  # which would end the loader's epoch in silence
            run.error = RuntimeError("an external source of the server's pipeline has ended")
        except Exception as error:
            run.error = error
        self._under_way.popleft()
        if self._under_way:
            pipeline.schedule_run()

    def _resolve(self, reference: Reference) -> Any:
        calls, output = reference.calls, reference.output
        if calls[0].server != self._name:
            return reference
        runs = dict.fromkeys(call.run for call in calls)
        for run in runs:
            while run in self._under_way:
                self._finish_oldest()
            if run.error is not None:
                raise run.error
        run = calls[0].run
        is_whole = len(runs) == 1 and [call.index for call in calls] == list(range(run.size))
        if reference.is_batch and is_whole and run.outputs[output].is_uniform:
            return torch.from_dlpack(as_one(run.outputs[output]))
        samples = [torch.from_dlpack(call.run.samples[output][call.index]) for call in calls]
        if len(shapes := dict.fromkeys(tuple(sample.shape) for sample in samples)) > 1:
            raise RuntimeError(
                f"output {output} cannot be one tensor: its samples have the shapes "
                f"{', '.join(map(str, shapes))}; a `collate_fn` that keeps them in a list gets "
                "a list of tensors"
            )
        return torch.stack(samples) if reference.is_batch else samples[0]


class DataLoader(torch.utils.data.DataLoader):
    """PyTorch's DataLoader, with a server before its arguments. It yields the server's tensors.

    As many batches are under way in the pipeline as its `prefetch_queue_depth` allows.
    """

    def __init__(self, dali_server: DALIServer, *args: Any, **kwargs: Any) -> None:
        if not isinstance(dali_server, DALIServer):
            raise TypeError(f"the first argument must be a DALIServer, got {dali_server!r}")
        super().__init__(*args, **kwargs)
        self.dali_server = dali_server

    def ensure_server_listening(self) -> None:
        """Has no effect: a server is always ready."""

    def __iter__(self) -> "_Batches":
        return _Batches(self.dali_server, super().__iter__())


class _Batches:
    """The loader's iterator. A step that fails does so in its turn, and the next one works."""

    def __init__(self, server: DALIServer, collated: Any) -> None:
        self._server, self._collated = server, collated
        self._ahead = LookAhead[Any]()
        self._has_ended = False

    def __len__(self) -> int:
        return len(self._collated)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        self._look_ahead()
        if not self._ahead:
            raise StopIteration
        return self._server.produce_data(self._ahead.take())

    def _look_ahead(self) -> None:
        depth = self._server._handle.depth
        # After an error the workers may be dead, and asking them again would mean a long wait.
        while len(self._ahead) <= depth and not any(
            isinstance(it, Exception) for it in self._ahead
        ):
            if self._has_ended:
                return
            try:
                batch = next(self._collated)
            except StopIteration:
                self._has_ended = True
            except Exception as error:
                self._ahead.append(error)
            else:
                self._server._submit(batch)
                self._ahead.append(batch)
