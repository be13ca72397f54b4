"""Reuses a plan while a loop repeats a call on inputs of one form.

An operator that draws nothing and reads no elements plans from its constants and its input's type,
layout and shapes alone. When those recur, so does the plan.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from stoker._core.batch import Value
from stoker._core.errors import Origin
from stoker._core.operator import Operator
from stoker._plans.gather import Gather
from stoker._plans.plan import Plan

_latest: WeakKeyDictionary[Operator, tuple[object, Gather]] = WeakKeyDictionary()


def form_of(source: Value) -> object:
    """Equal for inputs that differ only in their elements. None if it is not known yet."""
    if isinstance(source, Plan) and not source.is_sized:
        return None
    return source.device, source.dtype, source.layout, source.shapes.tobytes()


def remember(template: Operator, form: object, source: Value, outputs: Sequence[Value]) -> None:
    if len(outputs) == 1 and isinstance(plan := outputs[0], Gather) and plan.inputs[0] is source:
        _latest[template] = form, plan.replace(inputs=(), sources=None)


def replayed(template: Operator, form: object, source: Value, origin: Origin) -> Plan | None:
    latest = _latest.get(template)
    if latest is None or latest[0] != form:
        return None
    return latest[1].replace(inputs=(source,), sources=source.sources, origin=origin)
