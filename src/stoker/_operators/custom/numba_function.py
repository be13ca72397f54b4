"""Functions that Numba compiles, as operators.

A row has a word for each buffer's address, followed by its shape; outputs come first. An entry
point takes the address of the number of rows, and then of the first row.
"""

import os
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from stoker._compute.calls.plan import call_natively, sample_error
from stoker._compute.provenance import output_sources
from stoker._core import argtypes
from stoker._core.arrays import Array, DType, address_of
from stoker._core.batch import BatchForm, HostBatch, Stored, Value
from stoker._core.errors import require
from stoker._core.plan import Allocate
from stoker._core.schema import REQUIRED, Input, option
from stoker._device.batch import DeviceBatch, writing
from stoker._device.gpu import Gpu
from stoker._operators.custom.python_function import FUNCTION, WithEffects

_ENTRY = """
def entry(call, _, __):
    head = carray(pointer(call), 2, int64)
    rows = carray(pointer(head[1]), (head[0], {width}), int64)
    try:
        run({arguments})
    except Exception:
        return 1
    return 0
"""

_TYPES, _RANKS = argtypes.list_of(argtypes.ELEMENT_TYPE), argtypes.list_of(argtypes.at_least(0))
_EXTENTS = argtypes.list_of(argtypes.at_least(1))


class NumbaOperand(NamedTuple):
    dtype: DType
    ndim: int


class Compiled(NamedTuple):
    address: int
    function: Any  # the user's, callable from Python
    code: Any


def undecorated(function: Any) -> Any:
    """Returns the Python function beneath a Numba decorator."""
    return getattr(function, "py_func", function)


@lru_cache(maxsize=64)
def jitted(function: Callable[..., Any]) -> Any:
    if undecorated(function) is not function:
        return function
    import numba

    checks = os.environ.get("STOKER_CHECK_BOUNDS", "0") != "0"
    return numba.njit(function, boundscheck=checks or None)


@cache
def _pointer() -> Any:
    from numba import types
    from numba.extending import intrinsic

    @intrinsic
    def pointer(context: Any, address: Any) -> Any:
        def lower(target: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.inttoptr(values[0], target.get_value_type(types.voidptr))

        return types.voidptr(types.int64), lower

    return pointer


@lru_cache(maxsize=64)
def compiled(
    function: Callable[..., Any], operands: Sequence[NumbaOperand], by_batch: bool
) -> Compiled:
    from stoker._jit.compiling import compiler_enabled

    with compiler_enabled():
        return _compile(function, operands, by_batch)


def _compile(
    function: Callable[..., Any], operands: Sequence[NumbaOperand], by_batch: bool
) -> Compiled:
    import numba

    run, row = jitted(function), "row" if by_batch else "0"
    names = {"run": run, "carray": numba.carray, "pointer": _pointer(), "int64": np.int64}
    arguments, width = [], 0
    for index, (dtype, ndim) in enumerate(operands):
        names[f"type{index}"] = dtype.type
        shape = "".join(f"rows[{row}, {width + 1 + axis}], " for axis in range(ndim))
        array = f"carray(pointer(rows[{row}, {width}]), ({shape}), type{index})"
        arguments.append(f"[{array} for row in range(len(rows))]" if by_batch else array)
        width += 1 + ndim
    exec(_ENTRY.format(width=width, arguments=", ".join(arguments)), names)
    code = numba.cfunc("int64(int64, int64, int64)")(names["entry"])
    return Compiled(code.address, run, code)


def explained(error: Exception, function: Any, arguments: Sequence[Any]) -> Exception:
    """Returns the error as the interpreter raises it, since compiled code has no traceback.

    If the interpreter does not fail in the same way, it returns `error`.
    """
    try:
        undecorated(function)(*arguments)
    except Exception as again:
        if type(again) is type(error):
            return again
    return error


def typed_list(arrays: Any) -> Any:
    from numba.typed import List

    return List(arrays)


class NumbaFunction(WithEffects, name="experimental.numba_function"):
    """Runs a function that Numba compiles: on the pool without the GIL, or as a CUDA kernel.

    Nothing checks its indices unless STOKER_CHECK_BOUNDS is 1. It must write every element of its
    outputs, which have no layout, and must leave its inputs as they are.
    """

    inputs = (Input("input", "One or more batches.", repeats=True),)
    positional = (
        *("run_fn", "out_types", "in_types", "outs_ndim", "ins_ndim", "setup_fn", "device"),
        *("batch_processing", "blocks", "threads_per_block"),
    )

    run_fn = option(FUNCTION, REQUIRED, "Takes an array for each output, and then for each input.")
    setup_fn = option(
        FUNCTION,
        None,
        "`setup_fn(outs, ins)` sets `outs[output][sample][axis]` from the inputs' shapes. Without "
        "it, an output has the shape of the input with its number, or else of the first.",
    )
    out_types = option(_TYPES, REQUIRED, "The type of each output.")
    in_types = option(_TYPES, REQUIRED, "The type that each input must have.")
    outs_ndim = option(_RANKS, REQUIRED, "The rank of each output.")
    ins_ndim = option(_RANKS, REQUIRED, "The rank that each input must have.")
    batch_processing = option(
        argtypes.BOOL, False, "Call `run_fn` once for the batch, with sequences of samples."
    )
    blocks = option(_EXTENTS, None, "On a GPU, the three extents of each launch's grid.")
    threads_per_block = option(_EXTENTS, None, "On a GPU, the three extents of a block.")

    @property
    def output_count(self) -> int:
        return len(self.out_types)

    def validate(self) -> None:
        super().validate()
        if not self.out_types:
            raise ValueError("`out_types` is empty")
        counts = dict.fromkeys(("in_types", "ins_ndim"), (self.input_count, "inputs"))
        counts["outs_ndim"] = self.output_count, "outputs"
        if self.device == "gpu":
            counts |= dict.fromkeys(("blocks", "threads_per_block"), (3, "axes"))
        for name, (count, what) in counts.items():
            if (found := len(getattr(self, name) or ())) != count:
                raise ValueError(f"`{name}` has {found} entries for {count} {what}")
        if self.device == "cpu" and np.dtype(np.float16) in (*self.in_types, *self.out_types):
            raise TypeError("Numba has no FLOAT16 on the CPU; cast to FLOAT")
        for output, ndim in enumerate(self.outs_ndim):
            if self.setup_fn is None and ndim != self.ins_ndim[self._model(output)]:
                raise ValueError(
                    f"output {output} differs in rank from its input; add a `setup_fn`"
                )
        self._is_cuda = self.device == "gpu"

    def _model(self, output: int) -> int:
        """Returns the index of the input whose shape an output has by default."""
        return output if output < self.input_count else 0

    def prepare(self, max_batch_size: int) -> None:
        if self._is_cuda and self.gpu is None:
            raise RuntimeError("`run_fn` is a CUDA kernel, and there is no GPU to run it")
        if not self._is_cuda:
            types, ranks = self.out_types + self.in_types, self.outs_ndim + self.ins_ndim
            operands = tuple(map(NumbaOperand, types, ranks))
            self._code = compiled(self.run_fn, operands, self.batch_processing)

    def plan(self, *inputs: Value) -> tuple[Value, ...]:
        for index, value in enumerate(inputs):
            dtype, ndim = self.in_types[index], self.ins_ndim[index]
            if (value.dtype, value.ndim) != (dtype, ndim):
                raise TypeError(
                    f"input {index} is declared as {dtype} with {ndim} dimensions, but is "
                    f"{value.dtype} with {value.ndim}"
                )
        forms = [
            BatchForm(self.out_types[n], shapes, "", output_sources(inputs, n, self.output_count))
            for n, shapes in enumerate(self._output_shapes(inputs))
        ]
        stored: list[Any] = self.iteration.store(inputs)
        if self.gpu is not None:
            return tuple(self._run_on_gpu(self.gpu, forms, stored))
        return tuple(self._run_on_pool(forms, stored))

    def _output_shapes(self, inputs: Sequence[Value]) -> Sequence[Array]:
        ins = tuple(np.array(value.shapes, order="C") for value in inputs)
        models = [ins[self._model(output)] for output in range(self.output_count)]
        outs = tuple(
            model.copy() if model.shape[1] == ndim else np.full((len(model), ndim), -1, np.int64)
            for model, ndim in zip(models, self.outs_ndim, strict=True)
        )
        if self.setup_fn is not None:
            try:
                jitted(self.setup_fn)(outs, ins)
            except Exception as error:
                raise explained(error, self.setup_fn, (outs, ins)) from None
        for n, shapes in enumerate(outs):
            require(
                shapes >= 0,
                lambda i, n=n: (  # type: ignore[misc]
                    f"`setup_fn` must give output {n} no negative extent, got {outs[n][i].tolist()}"
                ),
            )
        return outs

    def _run_on_pool(self, forms: Sequence[Value], inputs: Sequence[HostBatch]) -> list[HostBatch]:
        size, outputs, kept = self.iteration.size, list[HostBatch](), []
        calls, each = (1, size) if self.batch_processing else (size, 1)

        def make_calls(allocate: Allocate) -> Array:
            outputs[:] = [HostBatch.packed(form, allocate) for form in forms]
            columns = [
                part for b in (*outputs, *inputs) for part in (b.addresses[:, None], b.shapes)
            ]
            kept.append(rows := np.ascontiguousarray(np.hstack(columns)))
            firsts = address_of(rows) + rows.strides[0] * np.arange(calls)
            return np.column_stack([np.full(calls, each), firsts])

        owners = self._code, inputs
        failed = call_natively(self._code.address, calls, make_calls, max, self.iteration, owners)
        if failed:
            self._fail([*outputs, *inputs], min(failed))
        return outputs

    def _fail(self, batches: Sequence[HostBatch], sample: int) -> None:
        """Raises the function's exception, by calling it again from Python."""
        by_batch = self.batch_processing
        arguments = [batch.samples() if by_batch else batch.sample(sample) for batch in batches]
        try:
            self._code.function(*(map(typed_list, arguments) if by_batch else arguments))
        except Exception as error:
            cause = explained(error, self.run_fn, arguments)
        else:
            cause = RuntimeError("`run_fn` raised an exception, but not when it was called again")
        raise cause if by_batch else sample_error(sample, cause)

    def _run_on_gpu(
        self, gpu: Gpu, forms: Sequence[Value], inputs: Sequence[DeviceBatch]
    ) -> list[DeviceBatch]:
        function = undecorated(self.run_fn)
        grid, block = tuple(self.blocks or ()), tuple(self.threads_per_block or ())
        with writing(gpu, forms, inputs) as outputs:
            for arguments in self._launches(gpu, [*outputs, *inputs]):
                gpu.driver.launch_python(function, arguments, grid, block, gpu.kernel_stream)
        return outputs

    def _launches(self, gpu: Gpu, batches: Sequence[Stored]) -> list[list[Any]]:
        """Returns the arguments of each kernel launch."""
        if self.batch_processing:
            return [[_whole(gpu, batch) for batch in batches]] if self.iteration.size else []
        return list(map(list, zip(*(_samples(gpu, batch) for batch in batches), strict=True)))


def _samples(gpu: Gpu, batch: Stored) -> tuple[Any, ...]:
    places = zip(batch.addresses.tolist(), batch.shapes.tolist(), strict=True)
    return tuple(
        gpu.driver.view(at, tuple(shape), batch.dtype, batch.owners) for at, shape in places
    )


def _whole(gpu: Gpu, batch: Stored) -> Any:
    """Returns the batch as one array if possible, since a kernel can take only a few."""
    if not (batch.ndim and batch.is_uniform and batch.is_contiguous):
        return _samples(gpu, batch)
    shape = len(batch), *batch.shapes[0].tolist()
    return gpu.driver.view(int(batch.addresses[0]), shape, batch.dtype, batch.owners)
