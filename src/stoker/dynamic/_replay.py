"""Reuses a plan while a loop repeats a call on inputs of one form.

An operator that draws nothing and reads no elements plans from its constants and its input's type,
layout and shapes alone. When those recur, so does the plan.
"""

from collections.abc import Sequence

from stoker._core.batch import Value
from stoker._core.errors import Origin
from stoker._core.operator import Operator
from stoker._plans.gather import Gather
from stoker._plans.plan import Plan

_LATEST = "_latest_plan"  # in a template: the form that it last saw, and perhaps the plan for that


def form_of(source: Value) -> object:
    """Equal for inputs that differ only in their elements. None if it is not known yet."""
    if isinstance(source, Plan) and not source.is_sized:
        return None
    shapes = source.shapes
    return source.device, source.dtype, source.layout, shapes.shape, shapes.tobytes()


def remember(template: Operator, form: object, source: Value, outputs: Sequence[Value]) -> None:
    """Only once a form has come twice, since most that change never recur."""
    (latest_form, _), plan = vars(template).get(_LATEST, (None, None)), None
    recurs = latest_form == form and len(outputs) == 1
    if recurs and isinstance(output := outputs[0], Gather) and output.inputs[0] is source:
        plan = output.replace(inputs=(), sources=None)
    vars(template)[_LATEST] = form, plan


def replayed(template: Operator, form: object, source: Value, origin: Origin) -> Plan | None:
    latest_form, plan = vars(template).get(_LATEST, (None, None))
    if plan is None or latest_form != form:
        return None
    return plan.replace(inputs=(source,), sources=source.sources, origin=origin)
