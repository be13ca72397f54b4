"""Operators in native libraries that were built against `include/stoker.h`."""

import ctypes
import mmap
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from stoker._compute.calls.plan import call_natively
from stoker._compute.provenance import output_sources
from stoker._core import argtypes
from stoker._core.arrays import Array, address_of
from stoker._core.batch import BatchForm, HostBatch, Sources, Stored, Value
from stoker._core.enums import NUMPY_TYPES, DALIDataType
from stoker._core.errors import SampleError, require
from stoker._core.plan import Allocate
from stoker._core.schema import REQUIRED, Argument, Input, option, per_sample
from stoker._device.batch import DeviceBatch, writing
from stoker._device.foreign import check_layout
from stoker._device.gpu import Gpu
from stoker._jit.records import BOOL, TYPE_CODES
from stoker._operators.custom.base import Operator, check_name

VERSION = 1
ENTRY_POINT = "stoker_plugin"
MAX_NDIM = 8
INTEGER, REAL, TEXT = range(3)

TENSOR = np.dtype(
    [
        ("data", np.int64),
        ("type", np.int64),
        ("ndim", np.int64),
        ("shape", np.int64, (MAX_NDIM,)),
        ("layout", "S16"),
    ]
)
SAMPLE = np.dtype([("outputs", np.int64), ("inputs", np.int64), ("arguments", np.int64)])

RunOnGpu = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)

_MOST_OPERANDS = 256
# The name of DALI's library, and its C++ namespace as the two ABIs spell it.
_DALI_SIGNATURES = (b"libdali.so", b"_ZN4dali", b"@dali@@")


class ArgumentStruct(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("doc", ctypes.c_char_p),
        ("kind", ctypes.c_int64),
        ("default_value", ctypes.c_char_p),
    )


class OperatorStruct(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("doc", ctypes.c_char_p),
        ("input_count", ctypes.c_int64),
        ("output_count", ctypes.c_int64),
        ("argument_count", ctypes.c_int64),
        ("arguments", ctypes.POINTER(ArgumentStruct)),
        ("setup", ctypes.c_void_p),
        ("run_cpu", ctypes.c_void_p),
        ("run_gpu", ctypes.c_void_p),
    )


class Plugin(ctypes.Structure):
    _fields_ = (
        ("abi_version", ctypes.c_int64),
        ("operator_count", ctypes.c_int64),
        ("operators", ctypes.POINTER(OperatorStruct)),
    )


class _Samples:
    """A `StokerSample` for each sample, and all that they point to."""

    def __init__(self, size: int, outputs: int, inputs: Sequence[Value], values: Sequence[Any]):
        self.outputs = np.zeros((size, outputs), TENSOR)
        self.inputs = np.zeros((size, len(inputs)), TENSOR)
        for tensors, value in zip(self.inputs.T, inputs, strict=True):
            if value.ndim > MAX_NDIM:
                raise ValueError(f"an input may have {MAX_NDIM} dimensions, got {value.ndim}")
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

        self.rows = np.empty(size, SAMPLE)
        for name, table in zip(
            SAMPLE.names or (), (self.outputs, self.inputs, self._arguments), strict=True
        ):
            self.rows[name] = address_of(table) + table.strides[0] * np.arange(size)

    def form(self, output: int, sources: Sources | None) -> Value:
        tensors = self.outputs[:, output]
        for field in ("type", "ndim", "layout"):
            complaint = f"`setup` must give output {output} the same {field} as in sample 0"
            require(tensors[field] == tensors[field][0], lambda _, text=complaint: text)  # type: ignore[misc]
        code, ndim = int(tensors["type"][0]), int(tensors["ndim"][0])
        if not (0 <= code <= BOOL and 0 <= ndim <= MAX_NDIM):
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
    """The base of the classes that `load` makes for a library's operators."""

    described: ClassVar[OperatorStruct]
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
        outputs: list[HostBatch] = []

        def make_rows(allocate: Allocate) -> Array:
            outputs[:] = [HostBatch.packed(form, allocate) for form in forms]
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
        run, stream = RunOnGpu(self.described.run_gpu), gpu.kernel_stream
        with writing(gpu, forms, inputs) as outputs, gpu.driver.using(stream):
            samples.point_to(outputs, inputs)
            message = run(address_of(samples.rows), len(samples.rows), stream)
        if message is not None:
            raise RuntimeError(message.decode(errors="replace"))
        return outputs


def _message(sample: int, address: int) -> str:
    return ctypes.string_at(address).decode(errors="replace")


def load(path: Path, global_symbols: bool) -> None:
    try:
        _refuse_dali_plugin(path)
        library = ctypes.CDLL(
            str(path), ctypes.RTLD_GLOBAL if global_symbols else ctypes.RTLD_LOCAL
        )
        declarations = list(map(_members, _operators(library)))
    except (OSError, ValueError, TypeError) as error:
        raise RuntimeError(f"cannot load the operators in {path}: {error}") from error
    for name, members in declarations:
        type(name.rpartition(".")[2], (NativeOperator,), members, name=name)


def _refuse_dali_plugin(path: Path) -> None:
    """Refuses a library that was built for DALI, without opening it.

    Opening it would load DALI, or fail on a symbol that explains nothing.
    """
    if os.path.getsize(path) == 0:
        raise ValueError("the file is empty")
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        is_ours = contents.find(ENTRY_POINT.encode()) >= 0
        if not is_ours and any(contents.find(mark) >= 0 for mark in _DALI_SIGNATURES):
            raise ValueError(
                "it was built for DALI's C++ interface, whose classes exist only in DALI's own "
                "library. Port it to stoker.h, in `plugin_manager.include_dir()`"
            )


def _operators(library: ctypes.CDLL) -> list[OperatorStruct]:
    if not hasattr(library, ENTRY_POINT):
        raise ValueError(f"it exports no function `{ENTRY_POINT}`; see stoker.h")
    entry = library[ENTRY_POINT]
    entry.restype = ctypes.POINTER(Plugin)
    if not (found := entry()):
        raise ValueError(f"`{ENTRY_POINT}` returned a null pointer")
    plugin = found.contents
    if plugin.abi_version != VERSION:
        raise ValueError(
            f"it was built for version {plugin.abi_version} of stoker.h, and this is {VERSION}"
        )
    return [plugin.operators[index] for index in range(plugin.operator_count)]


def _text(value: bytes | None) -> str:
    return (value or b"").decode()


def _members(described: OperatorStruct) -> tuple[str, dict[str, Any]]:
    check_name(name := _text(described.name))
    inputs, outputs = described.input_count, described.output_count
    if not (0 <= inputs <= _MOST_OPERANDS and 0 < outputs <= _MOST_OPERANDS):
        raise ValueError(f"{name} cannot have {inputs} inputs and {outputs} outputs")
    if not (described.run_cpu or described.run_gpu):
        raise ValueError(f"{name} has neither `run_cpu` nor `run_gpu`")
    if not (inputs or described.setup):
        raise ValueError(f"{name} has no input, so it needs a `setup`")
    arguments: dict[str, Argument[Any]] = {}
    for index in range(described.argument_count):
        key = _text((argument := described.arguments[index]).name)
        if not key.isidentifier() or key in arguments or key in _RESERVED:
            raise ValueError(f"{name} cannot have an argument named {key!r}")
        arguments[key] = _argument(argument)
    return name, arguments | {
        "__doc__": _text(described.doc),
        "described": described,
        "argument_names": tuple(arguments),
        "inputs": tuple(Input(f"input{n}", "A batch.") for n in range(inputs)),
        "devices": ("cpu", "gpu") if described.run_gpu else ("cpu",),
    }


_RESERVED = {
    *dir(NativeOperator),
    *("name", "described", "argument_names", "given", "input_count", "iteration", "batch_size"),
}


def _argument(described: ArgumentStruct) -> Argument[Any]:
    doc, default = _text(described.doc), described.default_value
    if described.kind == TEXT:
        return option(argtypes.TEXT, REQUIRED if default is None else default.decode(), doc)
    if described.kind not in (INTEGER, REAL):
        raise ValueError(f"the argument {_text(described.name)!r} has kind {described.kind}")
    kind, parse = (argtypes.FLOAT, float) if described.kind == REAL else (argtypes.INT, int)
    return per_sample(kind, REQUIRED if default is None else parse(default), doc)
