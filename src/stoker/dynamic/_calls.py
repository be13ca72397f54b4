"""One operator call on cells: binds its arguments, plans it, and leaves its kernels for later.

An operator that draws nothing and reads no elements plans from its constants and its input's dtype,
layout and shapes alone. When those recur, so does the plan.
"""

import enum
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from stoker._compute.copy.plan import Copy, Gather
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.binder import bind
from stoker._core.errors import Origin
from stoker._core.operator import Iteration, Operator
from stoker._core.plan import Plan, pending_in_order, settled
from stoker._device.gpu import Gpu
from stoker._engine.invocation import attribute, invoke, on_host
from stoker._util.stopwatch import switch
from stoker.dynamic import _samples
from stoker.dynamic._cells import Cell, borrowed
from stoker.dynamic._context import EvalContext
from stoker.dynamic._devices import placer
from stoker.dynamic._threads import METER
from stoker.dynamic._types import DType, type_id

_LATEST = "_latest_plan"  # in a template: its last input's key, and perhaps the plan for that

_LONGEST_CHAIN = 32  # of pending calls; a longer one would only hold memory and deepen recursion
_MOST_TEMPLATES = 1024
_LARGEST_KEY = 4096  # elements in an argument

_templates: dict[object, Operator] = {}


def input_key_of(source: Value) -> object:
    """Returns a key that is equal for inputs that differ only in elements; None if unsized."""
    if isinstance(source, Plan) and not source.is_sized:
        return None
    shapes = source.shapes
    return source.device, source.dtype, source.layout, shapes.shape, shapes.tobytes()


def remember(
    template: Operator, input_key: object, source: Value, outputs: Sequence[Value]
) -> None:
    """Keeps a call's plan once its input's key has come twice. Most that change never recur."""
    (latest_key, _), plan = vars(template).get(_LATEST, (None, None)), None
    recurs = latest_key == input_key and len(outputs) == 1
    if recurs and isinstance(output := outputs[0], Gather) and output.inputs[0] is source:
        plan = output.replace(inputs=(), sources=None)
    vars(template)[_LATEST] = input_key, plan


def replayed(template: Operator, input_key: object, source: Value, origin: Origin) -> Plan | None:
    latest_key, plan = vars(template).get(_LATEST, (None, None))
    if plan is None or latest_key != input_key:
        return None
    return plan.replace(inputs=(source,), sources=source.sources, origin=origin)


class Call(NamedTuple):
    """All that a call's outputs are a function of. An operand with one sample is repeated."""

    template: Operator
    operands: tuple[Cell, ...]  # the inputs, and then the arguments called `names`
    names: tuple[str, ...]
    size: int
    gpu: Gpu | None
    origin: Origin
    seed: int | None = None
    indices: Array | None = None  # the keys of a reader's random numbers


def template_for(
    declaration: type[Operator],
    input_count: int,
    keywords: Mapping[str, Any],
    size: int,
    device: str,
    gpu: Gpu | None,
    origin: Origin,
) -> Operator:
    """Returns the operator with its constants bound.

    It is cached, since loops repeat their calls.
    """
    try:
        constants = (*keywords, *map(_frozen, keywords.values()))
        key: object = declaration, input_count, size, device, gpu, constants
    except _NoKey:
        key = None
    if (template := _templates.get(key)) is None:
        template = prepared(
            bound(declaration, input_count, keywords, device, origin), size, gpu, origin
        )
        if len(_templates) >= _MOST_TEMPLATES:
            _templates.clear()
        if key is not None:
            _templates[key] = template
    return template


def bound(
    declaration: type[Operator],
    input_count: int,
    keywords: Mapping[str, Any],
    device: str,
    origin: Origin,
) -> Operator:
    if "name" in keywords:
        raise TypeError(f"{origin.operator}: only an operator in a pipeline takes a `name`")
    plain = {name: type_id(v) if isinstance(v, DType) else v for name, v in keywords.items()}
    return bind(declaration, input_count, plain, origin, Cell, device)[0]


def prepared(operator: Operator, size: int, gpu: Gpu | None, origin: Origin) -> Operator:
    placer().prepare(operator, operator.device, gpu, size, origin)
    return operator


class _NoKey(Exception):
    """An argument that could change, or is too large to compare."""


def _frozen(value: Any) -> object:
    """Returns a key that is equal only for arguments that bind alike.

    1 and 1.0, or 0.0 and -0.0, may not.
    """
    kind = type(value)
    if kind is int or kind is str or value is None:
        return value
    if kind is float:
        return float, value or str(value)
    if kind is Cell:
        return Cell
    if (kind is list or kind is tuple) and len(value) <= _LARGEST_KEY:
        return kind, *map(_frozen, value)
    if kind is bool or kind is DType or isinstance(value, enum.Enum):
        return kind, value
    if isinstance(value, type | np.dtype) or (kind.__module__, kind.__name__) == ("torch", "dtype"):
        return kind, value
    is_numpy = kind is np.ndarray or isinstance(value, np.generic)
    if is_numpy and value.size <= _LARGEST_KEY and not value.dtype.hasobject:
        return value.dtype, value.shape, value.tobytes()
    raise _NoKey


def run(call: Call, context: EvalContext) -> list[Cell]:
    outer = switch(METER.planning[call.origin])
    try:
        return _run(call, context)
    finally:
        switch(outer)


def _run(call: Call, context: EvalContext) -> list[Cell]:
    template, operands, names, size, gpu, origin, seed, indices = call
    if seed is not None:
        template = object.__new__(type(template))
        vars(template).update(vars(call.template), seed=seed)
    values: list[Value] = []
    for cell in operands:
        if len(cell.value) != size:
            values.append(_samples.repeated(cell.evaluate(), size))
        else:
            values.append(cell.evaluate() if cell.depth >= _LONGEST_CHAIN else cell.value)

    input_key = None
    if seed is None and len(values) == 1 and not names:
        source = settled(values[0])
        input_key = input_key_of(source)
        if (plan := replayed(template, input_key, source, origin)) is not None:
            return [_deferred(plan, operands, gpu, context)]

    def evaluated(value: Value) -> Stored:
        nonlocal input_key
        input_key = None  # the plan may depend on these elements
        if isinstance(value, Plan) and value.result is None:
            attribute(value, origin)
            # The operator's own plans are likely to read these operands again.
            needed = pending_in_order([value])
            for cell in operands:
                if cell.value in needed:
                    cell.evaluate()
            if value.result is None:
                _deferred(value, operands if len(value) == size else (), gpu, context).evaluate()
        return cast(Stored, settled(value))

    def compute(value: Value) -> HostBatch:
        return on_host(evaluated(value))

    def store(values: Sequence[Value]) -> list[Stored]:
        return list(map(evaluated, values))

    count = len(values) - len(names)
    arguments = dict(zip(names, values[count:], strict=True)) if names else {}
    iteration = Iteration(size, compute, store)
    if indices is not None:
        iteration.indices = indices
    outputs = invoke(template, values[:count], arguments, iteration, origin)
    if input_key is not None:
        remember(template, input_key, source, outputs)
    cells = []
    for output in outputs:
        if isinstance(output, Plan) and output.result is not None:
            output = output.result
        if isinstance(output, Stored):
            cells.append(borrowed(output))  # it may be a view of an input or of a constant
            continue
        if output in values:  # or two cells would hand out one result
            attribute(output := Copy(output), origin)
        cells.append(_deferred(output, operands, gpu, context))
    return cells


def _deferred(plan: Value, operands: Sequence[Cell], gpu: Gpu | None, context: EvalContext) -> Cell:
    cell = Cell(plan, gpu if plan.device == "gpu" else None)
    cell.defer([operand for operand in operands if operand.depth], context)
    return cell
