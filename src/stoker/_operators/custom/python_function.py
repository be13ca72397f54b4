"""Python functions as operators."""

from collections.abc import Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any, NamedTuple

from stoker._compute.calls.plan import call_in_order, call_on_pool
from stoker._compute.provenance import output_sources
from stoker._core import argtypes
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Input, no_effect, option
from stoker._device import exchange
from stoker._device.batch import DeviceBatch
from stoker._device.foreign import check_layout
from stoker._device.gpu import Gpu
from stoker._device.text import TEXT_LAYOUT, is_text
from stoker._graph.nodes import CALLER
from stoker._operators.inputs.callbacks import (
    Receiver,
    check_entries,
    counted,
    for_each_output,
    joined,
    of_output,
)


def _callable(value: Any) -> Any:
    if not callable(value):
        raise TypeError
    return value


FUNCTION = argtypes.ArgType("a callable", _callable)


class CudaStream(NamedTuple):
    ptr: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.ptr


_STREAM: ContextVar[int | None] = ContextVar("stream", default=None)


def current_stream() -> CudaStream | None:
    """Returns, inside a Python function on a GPU, the stream that its inputs are ready on."""
    handle = _STREAM.get()
    return None if handle is None else CudaStream(handle)


class WithEffects(Operator):
    """An operator that runs in every iteration, since the user's code may have side effects."""

    preserve = no_effect(argtypes.BOOL, True, "The operator runs even if nothing uses its outputs.")

    is_live = True
    gpu: Gpu | None = None  # set by the engine, if the operator is placed there

    def validate(self) -> None:
        vars(self)["preserve"] = True


class FunctionOperator(WithEffects):
    """The base of operators that call a Python function.

    A subclass says which library's arrays the function gets. It may return any library's.
    """

    inputs = (Input("input", "Any number of batches.", optional=True, repeats=True),)

    function = option(FUNCTION, REQUIRED, "Takes the inputs, and returns the outputs as a tuple.")
    num_outputs = option(
        argtypes.between(0, argtypes.MOST_OUTPUTS),
        1,
        "With 1, the tuple is optional; with 0, ignored.",
    )
    output_layouts = option(for_each_output(argtypes.TEXT), None, "The outputs' layouts.")
    batch_processing = option(
        argtypes.BOOL, False, "Call the function once for the batch, with lists of samples."
    )
    parallel = option(
        argtypes.BOOL,
        False,
        "Call the function on all the pool's threads at once, instead of in order on one. That "
        "pays if it releases the GIL.",
    )

    @property
    def output_count(self) -> int:
        return self.num_outputs

    @property
    def returns_list(self) -> bool:
        return self.num_outputs != 1

    def validate(self) -> None:
        super().validate()
        check_entries("output_layouts", self.output_layouts, self.num_outputs)
        if self.parallel and self.batch_processing:
            raise ValueError("`parallel` shares out samples, so `batch_processing` must be False")

    def host_argument(self, batch: HostBatch, sample: int) -> Any:
        """Returns a copy of a sample, since other operators may read the same memory."""
        return batch.sample(sample).copy()

    def device_argument(self, sample: DeviceBatch, stream: int) -> Any:
        shape = tuple(sample.shapes[0].tolist())
        return sample.gpu.driver.view(int(sample.addresses[0]), shape, sample.dtype, sample.owners)

    def before_calls(self, batches: Sequence[Stored]) -> None:
        """Waits for the inputs, in subclasses whose function may use another stream."""

    def plan(self, *inputs: Value) -> tuple[Value, ...]:
        batches, size = list(map(self._private, self.iteration.store(inputs))), self.iteration.size
        self.before_calls(batches)
        if self.batch_processing:
            outputs = self._call(batches, None)
        elif size == 0:
            raise ValueError("a batch needs at least one sample to tell the outputs' types")
        else:
            outputs = list(map(joined, zip(*self._call_for_samples(batches), strict=True)))
        for index, batch in enumerate(outputs):
            if len(batch) != size:
                raise ValueError(f"output {index} must have {size} samples, got {len(batch)}")
            layout = of_output(self.output_layouts, index) or (
                TEXT_LAYOUT if is_text(batch) else ""
            )
            check_layout(layout, batch.ndim)
            sources = batch.sources or output_sources(inputs, index, len(outputs))
            outputs[index] = batch.changed(layout=layout, sources=sources)
        return tuple(outputs)

    def _private(self, batch: Stored) -> Stored:
        if isinstance(batch, DeviceBatch):
            batch = batch.copy(stream=batch.gpu.kernel_stream)
            batch.lend(batch.gpu.kernel_stream)
        return batch

    def _call_for_samples(self, batches: Sequence[Stored]) -> list[list[Any]]:
        def call(sample: int) -> list[Any]:
            return self._call(batches, sample)

        if self.parallel:
            return call_on_pool(call, self.iteration.size, self.iteration)
        return call_in_order(call, self.iteration.size)

    def _call(self, batches: Sequence[Stored], sample: int | None) -> list[Any]:
        """Calls the function for one sample or, if `sample` is None, for the whole batch."""
        gpu = self.gpu
        stream = None if gpu is None else gpu.kernel_stream
        receiver, previous = Receiver(gpu, stream), _STREAM.set(stream)
        caller = CALLER.set(vars(self).get("_pipeline") or CALLER.get())
        try:
            with nullcontext() if gpu is None else gpu.driver.using(gpu.kernel_stream):
                returned = self.function(*(self._argument(batch, sample) for batch in batches))
                items = self._outputs(returned)
                if sample is None:
                    return [receiver.owned(receiver.view(item)) for item in items]
                return list(map(receiver.sample, items))
        finally:
            _STREAM.reset(previous)
            CALLER.reset(caller)

    def _argument(self, batch: Stored, sample: int | None) -> Any:
        if sample is None:
            return [self._argument(batch, sample) for sample in range(len(batch))]
        if isinstance(batch, HostBatch):
            return self.host_argument(batch, sample)
        assert isinstance(batch, DeviceBatch)
        one = slice(sample, sample + 1)
        view = batch.changed(shapes=batch.shapes[one], addresses=batch.addresses[one], sources=None)
        return self.device_argument(view, batch.gpu.kernel_stream)

    def _outputs(self, returned: Any) -> Sequence[Any]:
        if self.num_outputs == 0:
            return ()
        # An array's rows, or a batch's samples, must not pass for outputs.
        is_listed = (
            isinstance(returned, list) and self.num_outputs > 1 and not self.batch_processing
        )
        if not isinstance(returned, tuple) and not is_listed:
            returned = (returned,)
        return counted(returned, self.num_outputs, "`function`")


class PythonFunction(FunctionOperator, name="python_function"):
    """Calls a function on NumPy arrays or, on a GPU, on CuPy arrays.

    The function gets copies, which it may change. It runs on one of the pipeline's threads, ahead
    of `run`. On a GPU, its device and stream are CuPy's current ones.
    """

    positional = ("function", "num_outputs", "device", "batch_processing")


class DLTensorPythonFunction(FunctionOperator, name="dl_tensor_python_function"):
    """Calls a function on DLPack capsules. It returns capsules or arrays.

    On a GPU, a capsule that it returns must be complete, or be written on the stream that
    `ops.PythonFunction.current_stream()` gives.
    """

    positional = ("function", "num_outputs", "device", "synchronize_stream", "batch_processing")

    batch_processing = option(
        argtypes.BOOL, True, "Call the function once for the batch, with lists of samples."
    )
    synchronize_stream = option(
        argtypes.BOOL,
        True,
        "On a GPU, wait until the inputs are complete. Otherwise they are so only for work on "
        "`ops.PythonFunction.current_stream()`.",
    )

    def host_argument(self, batch: HostBatch, sample: int) -> Any:
        return super().host_argument(batch, sample).__dlpack__()

    def device_argument(self, sample: DeviceBatch, stream: int) -> Any:
        return exchange.to_dlpack(sample, stream, {})

    def before_calls(self, batches: Sequence[Stored]) -> None:
        for batch in batches:
            if self.synchronize_stream and isinstance(batch, DeviceBatch):
                batch.synchronize()
