"""The model that Triton's Python back end runs, and the mark on the definition to serve."""

import importlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from stoker._compute.views import take_samples
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch
from stoker._engine.invocation import on_host
from stoker.pipeline import Pipeline, PipelineError
from stoker.pipeline._pipeline import handle_of

Factory = TypeVar("Factory", bound=Callable[..., Any])

Inputs = dict[str, Array]  # of one request, with the samples along the first axis


def autoserialize(dali_pipeline: Factory) -> Factory:
    """Marks the one definition in a file that is to be exported. It goes above `@pipeline_def`."""
    if not hasattr(dali_pipeline, "_is_pipeline_def"):
        raise TypeError("`autoserialize` goes above `@pipeline_def`")
    vars(dali_pipeline)["_is_served"] = True
    return dali_pipeline


class TritonPythonModel:
    """Runs the requests that arrive together as one batch. A bad one fails alone."""

    def initialize(self, args: dict[str, str]) -> None:
        self._triton = importlib.import_module("triton_python_backend_utils")
        config = json.loads(args["model_config"])
        folder = Path(args["model_repository"], args["model_version"])
        is_on_gpu = args["model_instance_kind"] == "GPU"
        self._pipeline = Pipeline.deserialize(
            filename=folder / "pipeline.json",
            batch_size=config["max_batch_size"],
            device_id=int(args["model_instance_device_id"]) if is_on_gpu else None,
            prefetch_queue_depth=1,
            on_error="raise",
        )
        self._handle = handle_of(self._pipeline)
        parameters = {key: v["string_value"] for key, v in config["parameters"].items()}
        self._scalars = json.loads(parameters["scalar_inputs"])
        self._inputs = [item["name"] for item in config["input"]]
        self._outputs = [item["name"] for item in config["output"]]

    def execute(self, requests: list[Any]) -> list[Any]:
        given = {number: self._read(request) for number, request in enumerate(requests)}
        results = self._results(given)
        return [self._response(results[number]) for number in given]

    def finalize(self) -> None:
        self._pipeline.close()

    def _read(self, request: Any) -> Inputs:
        # By DLPack, since with NumPy 2 the back end's own conversions lose the data.
        find = self._triton.get_input_tensor_by_name
        arrays = {name: np.from_dlpack(find(request, name)) for name in self._inputs}
        return {name: a[:, 0] if name in self._scalars else a for name, a in arrays.items()}

    def _results(self, requests: dict[int, Inputs]) -> dict[int, list[Array] | Exception]:
        """Each request's outputs, or why it has none."""
        if not requests:
            return {}
        counts = [len(next(iter(inputs.values()))) for inputs in requests.values()]
        owners = np.repeat(list(requests), counts)
        try:
            batches = self._run(list(requests.values()))
        except (PipelineError, ValueError, TypeError) as error:
            if len(requests) == 1:
                return dict.fromkeys(requests, error)
            # Alone, a request gets an error that counts its own samples and tells of no other's.
            suspects = {int(owners[n]) for n in getattr(error, "bad_samples", ())} or set(requests)
            results = self._results({n: it for n, it in requests.items() if n not in suspects})
            for number in suspects:
                results |= self._results({number: requests[number]})
            return results
        return {
            number: self._stacked(batches, np.flatnonzero(owners == number)) for number in requests
        }

    def _run(self, requests: list[Inputs]) -> list[HostBatch]:
        def samples_of(name: str) -> list[Array]:
            return [inputs[name][n, ...] for inputs in requests for n in range(len(inputs[name]))]

        self._handle.feed({name: samples_of(name) for name in self._inputs})
        return list(map(on_host, self._handle.take(list, ahead=False)))

    def _stacked(self, batches: list[HostBatch], rows: Array) -> list[Array] | Exception:
        arrays = []
        for name, batch in zip(self._outputs, batches, strict=True):
            try:
                array = on_host(take_samples([batch], rows)).array()
            except ValueError as error:
                return ValueError(f"output {name!r} cannot be one tensor: {error}")
            arrays.append(array if array.ndim > 1 else array[:, None])
        return arrays

    def _response(self, result: list[Array] | Exception) -> Any:
        triton = self._triton
        if isinstance(result, Exception):
            return triton.InferenceResponse(error=triton.TritonError(str(result)))
        return triton.InferenceResponse(list(map(triton.Tensor.from_dlpack, self._outputs, result)))
