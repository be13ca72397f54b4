"""Runs a pipeline for the references that its proxy has handed out."""

import secrets
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch

from stoker._core.batch import Stored
from stoker._core.lazy import lazy
from stoker._loading.export import as_list, as_one
from stoker.pipeline import Pipeline
from stoker.pipeline._pipeline import handle_of
from stoker.plugin.pytorch.experimental.proxy._references import Call, Proxy, Reference, replaced


@dataclass(eq=False)
class _Run:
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
        for place, call in enumerate(calls):
            call.run, call.place = run, place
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
        is_whole = len(runs) == 1 and [call.place for call in calls] == list(range(run.size))
        if reference.is_batch and is_whole and run.outputs[output].is_uniform:
            return torch.from_dlpack(as_one(run.outputs[output]))
        samples = [torch.from_dlpack(call.run.samples[output][call.place]) for call in calls]
        if len(shapes := dict.fromkeys(tuple(sample.shape) for sample in samples)) > 1:
            raise RuntimeError(
                f"output {output} cannot be one tensor: its samples have the shapes "
                f"{', '.join(map(str, shapes))}; a `collate_fn` that keeps them in a list gets "
                "a list of tensors"
            )
        return torch.stack(samples) if reference.is_batch else samples[0]
