"""An operator whose code is in a library that was built against `include/stoker.h`."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from stoker._core.arrays import Array, address_of
from stoker._core.batch import Batch, BatchForm, Sources, Stored, Value
from stoker._core.enums import NUMPY_TYPES, DALIDataType
from stoker._core.errors import SampleError, require
from stoker._core.foreign import check_layout
from stoker._device.batch import DeviceBatch, writing
from stoker._device.gpu import Gpu
from stoker._kernels.tables import BOOL, TYPE_CODES
from stoker._operators.custom import abi
from stoker._operators.custom.base import Operator
from stoker._plans.calls import call_natively
from stoker._plans.plan import Allocate
from stoker._plans.provenance import output_sources


class _Samples:
    """A `StokerSample` for each sample, and all that they point to."""

    def __init__(self, size: int, outputs: int, inputs: Sequence[Value], values: Sequence[Any]):
        self.outputs = np.zeros((size, outputs), abi.TENSOR)
        self.inputs = np.zeros((size, len(inputs)), abi.TENSOR)
        for tensors, value in zip(self.inputs.T, inputs, strict=True):
            if value.ndim > abi.MAX_NDIM:
                raise ValueError(f"an input may have {abi.MAX_NDIM} dimensions, got {value.ndim}")
            tensors["type"], tensors["ndim"] = TYPE_CODES[value.dtype], value.ndim
            tensors["shape"][:, : value.ndim], tensors["layout"] = value.shapes, value.layout
        if inputs:
            self.outputs[:] = self.inputs[:, :1]

        self._arguments, self._texts = np.zeros((size, len(values)), np.int64), []
        for column, value in zip(self._arguments.T, values, strict=True):
            if isinstance(value, str):
                self._texts.append(np.frombuffer(value.encode() + b"\0", np.uint8))
                column[:] = address_of(self._texts[-1])
            else:
                is_real = value.dtype.kind == "f"
                column[:] = value.astype(np.float64).view(np.int64) if is_real else value

        self.rows = np.empty(size, abi.SAMPLE)
        for name, table in zip(
            abi.SAMPLE.names or (), (self.outputs, self.inputs, self._arguments), strict=True
        ):
            self.rows[name] = address_of(table) + table.strides[0] * np.arange(size)

    def form(self, output: int, sources: Sources | None) -> Value:
        tensors = self.outputs[:, output]
        for field in ("type", "ndim", "layout"):
            complaint = f"`setup` must give output {output} the same {field} as in sample 0"
            require(tensors[field] == tensors[field][0], lambda _, text=complaint: text)  # type: ignore[misc]
        code, ndim = int(tensors["type"][0]), int(tensors["ndim"][0])
        if not (0 <= code <= BOOL and 0 <= ndim <= abi.MAX_NDIM):
            raise ValueError(f"`setup` gave output {output} type {code} and {ndim} dimensions")
        shapes = tensors["shape"][:, :ndim].copy()
        require(
            shapes >= 0, lambda i: f"`setup` gave output {output} the shape {shapes[i].tolist()}"
        )
        layout = tensors["layout"][0].partition(b"\0")[0].decode()
        check_layout(layout, ndim)
        return BatchForm(NUMPY_TYPES[DALIDataType(code)], shapes, layout, sources)

    def point_to(self, outputs: Sequence[Stored], inputs: Sequence[Stored]) -> None:
        for table, batches in ((self.outputs, outputs), (self.inputs, inputs)):
            for tensors, batch in zip(table.T, batches, strict=True):
                tensors["data"] = batch.addresses


class NativeOperator(Operator):
    described: ClassVar[abi.Operator]
    argument_names: ClassVar[tuple[str, ...]]  # in the library's order

    gpu: Gpu | None = None  # set by the engine, if the operator is placed there

    @property
    def output_count(self) -> int:
        return self.described.output_count

    def prepare(self, max_batch_size: int) -> None:
        if self.gpu is None and not self.described.run_cpu:
            raise RuntimeError("it has code only for a GPU, and is not on one")

    def _shown(self, value: Value) -> Value:
        return value

    def plan(self, *inputs: Value) -> tuple[Value, ...]:
        if self.iteration.size == 0:
            raise ValueError("a batch needs at least one sample to tell the outputs' types")
        values = [getattr(self, name) for name in self.argument_names]
        samples = _Samples(self.iteration.size, self.output_count, inputs, values)
        if self.described.setup:
            self._call(self.described.setup, lambda _: samples.rows, samples)
        count = self.output_count
        forms = [samples.form(n, output_sources(inputs, n, count)) for n in range(count)]
        stored: list[Any] = self.iteration.store(inputs)
        if self.gpu is not None:
            return tuple(self._run_on_gpu(self.gpu, samples, forms, stored))
        outputs: list[Batch] = []

        def make_rows(allocate: Allocate) -> Array:
            outputs[:] = [Batch.packed(form, allocate) for form in forms]
            samples.point_to(outputs, stored)
            return samples.rows

        self._call(self.described.run_cpu, make_rows, stored)
        return tuple(outputs)

    def _call(self, function: int, make_rows: Callable[[Allocate], Array], owners: object) -> None:
        size = self.iteration.size
        messages = call_natively(function, size, make_rows, _message, self.iteration, owners)
        if messages:
            raise SampleError(*min(messages.items()))

    def _run_on_gpu(
        self, gpu: Gpu, samples: _Samples, forms: Sequence[Value], inputs: Sequence[DeviceBatch]
    ) -> list[DeviceBatch]:
        run, stream = abi.RunOnGpu(self.described.run_gpu), gpu.kernel_stream
        with writing(gpu, forms, inputs) as outputs, gpu.driver.using(stream):
            samples.point_to(outputs, inputs)
            message = run(address_of(samples.rows), len(samples.rows), stream)
        if message is not None:
            raise RuntimeError(message.decode(errors="replace"))
        return outputs


def _message(sample: int, address: int) -> str:
    return ctypes.string_at(address).decode(errors="replace")
