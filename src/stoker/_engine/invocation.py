"""One call of an operator on one batch, for a pipeline's planner and for dynamic mode alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from stoker._compute.copy.plan import Copy, on_gpu
from stoker._compute.copy.selection import relabelled
from stoker._compute.views import Frames
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.errors import Origin, PipelineError, SampleError
from stoker._core.operator import Iteration, Operator
from stoker._core.plan import Plan, pending_in_order, settled
from stoker._core.schema import Argument, Input, Needs
from stoker._device.batch import DeviceBatch


def invoke(
    template: Operator,
    inputs: Sequence[Value],
    arguments: Mapping[str, Value],
    iteration: Iteration,
    origin: Origin,
) -> list[Value]:
    """Plans the outputs. `arguments` are those that vary by sample; `template` has the rest."""
    try:
        if template.takes_frames and _varies_by_frame(template, inputs, arguments, iteration):
            planned: Value | tuple[Value, ...]
            planned = _by_frame(template, inputs, arguments, iteration, origin)
        else:
            operator = _bind(template, arguments, iteration)
            planned = operator.plan(*map(_present, inputs, operator.inputs, repeat(operator)))
    except PipelineError:
        raise  # from a stage that ran on the way, and already explained
    except SampleError as error:
        source = error.source or (inputs[0].source_of(error.sample) if inputs else "")
        raise origin.failure_on([(error.sample, source, error)]) from error
    except Exception as error:
        raise origin.failure(error) from error
    return place(planned if isinstance(planned, tuple) else (planned,), template.device, origin)


def _varies_by_frame(
    template: Operator,
    inputs: Sequence[Value],
    arguments: Mapping[str, Value],
    iteration: Iteration,
) -> bool:
    given = [value for name, value in arguments.items() if template.arguments[name].per_frame]
    given += [v for v, declared in zip(inputs, template.inputs, strict=False) if declared.per_frame]
    return iteration.sequence_of is None and any(value.layout[:1] == "F" for value in given)


def _by_frame(
    template: Operator,
    inputs: Sequence[Value],
    arguments: Mapping[str, Value],
    iteration: Iteration,
    origin: Origin,
) -> tuple[Value, ...]:
    """Runs the operator with frames for samples."""
    values = list(map(_present, inputs, template.inputs, repeat(_bind(template, {}, iteration))))
    declared: list[Input | Argument[Any]]
    declared = [*template.inputs[: len(values)], *map(template.arguments.__getitem__, arguments)]
    may_vary = [item.per_frame for item in declared]
    layout = ""
    is_repeated = bool(values) and template.repeats_for_frames and "F" not in values[0].layout
    if values and not may_vary[0] and not is_repeated:
        layout = values[0].layout
        may_vary = [item is declared[0] or item.per_frame for item in declared]  # it may repeat
        if "F" not in layout:
            raise ValueError(
                f"per-frame values need sequences, but the input's layout is {layout!r}"
            )
        if layout[0] != "F":
            values[0] = Copy(values[0], layout="F" + layout.replace("F", ""))
    stored = iteration.store([*values, *arguments.values()])
    varies = [may and value.layout[:1] == "F" for may, value in zip(may_vary, stored, strict=True)]
    lengths = [value.shapes[:, 0] for value, does in zip(stored, varies, strict=True) if does]
    frames = Frames(lengths[0] if layout else np.max(lengths, axis=0))
    split = [
        frames.split(value, item.name) if does else frames.repeat(value)
        for value, item, does in zip(stored, declared, varies, strict=True)
    ]
    rows = frames.sequence_of
    inner = replace(iteration, size=len(rows), sequence_of=rows)
    inner.indices, inner.places = iteration.indices[rows], iteration.places[rows]
    by_name = dict(zip(arguments, split[len(values) :], strict=True))
    outputs = invoke(template, split[: len(values)], by_name, inner, origin.renumbered(rows))
    packed = [Copy(v) if isinstance(v, Stored) and not v.is_contiguous else v for v in outputs]
    joined = map(frames.join, iteration.store(packed))
    return tuple(
        Copy(v, layout=layout) if v.layout != layout and sorted(v.layout) == sorted(layout) else v
        for v in joined
    )


def place(outputs: Iterable[Value], device: str, origin: Origin) -> list[Value]:
    """Returns an operator's outputs on its device, attributed to it."""
    placed = list(outputs if device == "cpu" else map(on_gpu, outputs))
    for value in placed:
        attribute(value, origin)
    return placed


def attribute(value: Value, origin: Origin) -> None:
    """Names the operator behind the plans that it has just made."""
    if isinstance(value, Plan) and value.origin is None:
        value.origin = origin
        for source in value.inputs:
            attribute(source, origin)


def pending(values: Iterable[Value]) -> list[Plan]:
    """Returns the distinct values that have yet to be computed."""
    return [v for v in dict.fromkeys(values) if isinstance(v, Plan) and v.result is None]


def sharing_work_with(target: Plan, live: Iterable[Value]) -> list[Plan]:
    """Returns the `live` plans that would repeat some of `target`'s work if they ran later."""
    work = set(pending_in_order([target]))
    return [
        plan
        for plan in pending(live)
        if plan is not target and not work.isdisjoint(pending_in_order([plan]))
    ]


def on_host(value: Value) -> HostBatch:
    """Returns a computed value in host memory."""
    result = settled(value)
    if isinstance(result, DeviceBatch):
        return result.download()
    assert isinstance(result, HostBatch)
    return result


def _bind(template: Operator, arguments: Mapping[str, Value], iteration: Iteration) -> Operator:
    """Returns a copy of the operator with this batch's iteration and per-sample arguments."""
    operator = object.__new__(type(template))
    bound = vars(operator)
    bound.update(vars(template), iteration=iteration)
    for name, value in arguments.items():
        batch = iteration.compute(value)
        try:
            bound[name] = operator.arguments[name].from_batch(batch)
        except ValueError as error:
            error.args = (f"`{name}`: {error}",)
            raise
    return operator


def _present(value: Value, declared: Input, operator: Operator) -> Value:
    """Returns an input on its operator's device, as far computed as its declaration asks."""
    value, device = settled(value), operator.device
    is_unsized = isinstance(value, Plan) and not value.is_sized
    if declared.needs is Needs.FORM:
        return operator.iteration.compute(value) if is_unsized else value
    if (
        declared.needs is Needs.DATA
        or (is_unsized and declared.needs is Needs.SHAPES)
        or (value.device == "gpu" and device != "gpu")
    ):
        value = operator.iteration.compute(value)
    if device == "gpu" and declared.needs is not Needs.DATA:
        value = on_gpu(value)
    return relabelled(value, declared.layout_for(value.layout, value.ndim))
