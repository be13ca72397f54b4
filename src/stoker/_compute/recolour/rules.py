"""Finds runs of point-wise plans on RGB images, and makes one `Recolour` of each.

Steps that map each byte to a byte become one table: their own plans run on a ramp of all 256 levels
instead of on the image, so every rounding stays. A conditional whose branches are such runs joins
in too, with steps that the other branch's samples skip.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.branches import Rerouted
from stoker._compute.copy.plan import Copy, Upload
from stoker._compute.expression.formula import Scalar
from stoker._compute.expression.plan import Expression
from stoker._compute.pointwise.plan import (
    LOOK_UP_KERNEL,
    MIX_COLOURS_KERNEL,
    RegionPlan,
    for_each_sample,
)
from stoker._compute.recolour.plan import (
    DIVIDE,
    MATRIX,
    SCALE,
    STEP,
    TABLE,
    Recolour,
    can_recolour,
)
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.kernel import table_of
from stoker._core.plan import Plan, pending_in_order, settled

_RAMP = np.arange(256, dtype=np.uint8).repeat(3).reshape(1, 256, 3)
_LONGEST_RUN = 24  # which leaves an operand for each table


class _Link(NamedTuple):
    """A plan of a run. It has `steps`, or can be part of a table, or both."""

    value: Plan
    plan: Plan
    images: Value  # its input that the run comes from
    steps: list[Array] | None
    maps_bytes: bool = False
    inner: Sequence[Plan] = ()  # the values within a conditional


def join_runs(plans: dict[Plan, Plan], targets: Sequence[Plan]) -> dict[Plan, Plan]:
    """Returns the plan of each remaining value, inputs first."""
    finder, joined, needed = _Finder(plans, targets), dict[Plan, Plan](), set[Value](targets)
    folding = {plan.inputs[0] for plan in plans.values() if _is_write(plan)}
    for value, plan in reversed(plans.items()):
        if value not in needed:
            continue
        run = finder.run_into(value, _LONGEST_RUN)
        # On a GPU, the pass is quicker than even one of its plans alone.
        is_written = (value in folding and finder.uses[value] == 1) or plan.device == "gpu"
        made = {value: plan}
        # Conversions alone are better folded into the write before them.
        if len(run) + is_written > 1 and not all(isinstance(link.plan, Copy) for link in run):
            made = _as_one(run)
        joined.update(reversed(made.items()))
        needed.update(*(it.inputs for it in made.values()))
    return dict(reversed(joined.items()))


def as_one_pass(plan: Plan) -> Plan:
    """Returns a normalising write as a `Recolour`, which reads each pixel once, and else `plan`."""
    if not (isinstance(plan, Copy) and _is_write(plan) and plan.write.scaling is not None):
        return plan
    images, window = plan.inputs[0], plan.window
    has_all_channels = window is None or (window.extent[:, -1] == 3).all()
    if not (can_recolour(images) and has_all_channels and plan.write.flips[2] is None):
        return plan
    write = Recolour(images, [], [], plan.read_type)
    return write.replace(**vars(plan) | {"inputs": write.inputs})


def _is_write(plan: Plan) -> bool:
    return isinstance(plan, Copy) and plan.fill is None and plan.spacing is None


class _Finder:
    def __init__(self, plans: dict[Plan, Plan], targets: Sequence[Plan]) -> None:
        self._plans = plans
        self.uses = Counter([*targets, *(it for plan in plans.values() for it in plan.inputs)])

    def run_into(self, value: Value, most: int) -> list[_Link]:
        """Returns the run that ends in a value, in order. Nothing else reads what lies within."""
        run: list[_Link] = []
        readers = self.uses[value]
        while len(run) < most and isinstance(value, Plan) and value in self._plans:
            if self.uses[value] > readers or (link := self._link(value, most // 2)) is None:
                break
            run.append(link)
            value, readers = link.images, 2 if link.inner else 1
        return run[::-1]

    def _link(self, value: Plan, most: int) -> _Link | None:
        plan = self._plans[value]
        if not isinstance(plan, RegionPlan | Expression | Copy | Rerouted) or plan.layout != "HWC":
            return None
        if isinstance(plan, Rerouted):
            return self._conditional(value, plan, most) if len(plan.inputs) == 2 else None
        whole = [it for it in plan.inputs if it.ndim == 3 and (it.shapes == plan.shapes).all()]
        if len(whole) != 1 or not (can_recolour(images := whole[0]) and can_recolour(plan)):
            return None
        maps_bytes, steps = images.dtype == plan.dtype == np.uint8, None
        if isinstance(plan, Copy):
            maps_bytes, steps = False, [_scaling(plan, 1, -0.0)] if plan.only_converts else None
        elif isinstance(plan, Expression):
            others = [it.shapes[:, :-1] for it in plan.inputs if it is not images]
            if not all((shapes == 1).all() for shapes in others):
                return None
            steps = _arithmetic(plan, images)
        elif plan.kernel is MIX_COLOURS_KERNEL and plan.has_channels:
            maps_bytes, steps = False, [_step(plan, MATRIX, plan.setting["weights"])]
        elif plan.kernel is MIX_COLOURS_KERNEL:
            steps = [_step(plan, SCALE, plan.setting["weights"][:, :1])]
        else:
            maps_bytes &= plan.kernel is LOOK_UP_KERNEL
        return _Link(value, plan, images, steps, maps_bytes) if steps or maps_bytes else None

    def _conditional(self, value: Plan, merge: Rerouted, most: int) -> _Link | None:
        assert merge.routing is not None
        steps, inner, sources = [], list[Plan](), set()
        for branch, places in zip(merge.inputs, merge.routing.inputs, strict=True):
            run = self.run_into(branch, most) if self.uses[branch] == 1 else []
            split = run[0].images if run else branch
            if not (isinstance(split, Rerouted) and len(split.inputs) == self.uses[split] == 1):
                return None
            if split not in self._plans or any(link.steps is None for link in run):
                return None
            sources.add(split.inputs[0])
            inner += [split, *(it for link in run for it in (link.value, *link.inner))]
            for step in (step for link in run for step in link.steps or ()):
                steps.append(spread := np.zeros(len(merge), STEP))
                spread[merge.routing.places.searchsorted(places)] = step
        images = sources.pop()
        is_one = not sources and len(images) == len(merge) and can_recolour(images)
        return _Link(value, merge, images, steps, inner=inner) if is_one and steps else None


def _step(plan: Value, kind: int, weights: Array) -> Array:
    return table_of(STEP, len(plan), kind=kind, is_rounded=plan.dtype == np.uint8, weights=weights)


def _scaling(plan: Value, factors: Array | float, offsets: Array | float) -> Array:
    step = _step(plan, SCALE, np.zeros(1))
    step["weights"][..., 0], step["weights"][..., 3] = factors, offsets
    return step


def _arithmetic(plan: Expression, images: Value) -> list[Array] | None:
    """Returns the steps of a formula whose every term applies a known float32 to the one before."""
    steps, previous = [], plan.inputs.index(images)
    for place, (operation, operands, dtype) in enumerate(plan.terms, len(plan.inputs)):
        others = [_known(plan, operand) for operand in operands if operand != previous]
        number, is_first = others[0] if others else None, operands[0] == previous
        if operation == "cast" and is_first and dtype in (np.uint8, np.float32):
            step = _scaling(plan, 1, -0.0)
        elif len(others) != 1 or len(operands) != 2 or number is None or dtype != np.float32:
            return None
        elif operation in ("+", "-"):
            sign = -1 if operation == "-" else 1
            step = _scaling(plan, 1, sign * number) if is_first else _scaling(plan, sign, number)
        elif operation == "*" or (operation == "/" and is_first):
            step = _scaling(plan, number, -0.0)
            step["kind"] = SCALE if operation == "*" else DIVIDE
        else:
            return None
        step["is_rounded"], previous = dtype == np.uint8, place
        steps.append(step)
    return steps


def _known(plan: Expression, operand: int | Scalar) -> Array | None:
    """Returns an operand as float32 that broadcasts to (samples, channels), if it is computed."""
    if isinstance(operand, Scalar):
        values = operand.value
    elif operand < len(plan.inputs) and isinstance(
        batch := _on_host(plan.inputs[operand]), HostBatch
    ):
        if not (batch.is_uniform and batch.sizes[0] <= 3 * batch.dtype.itemsize):
            return None
        values = numpy_eval.stacked(batch)
    else:
        return None
    return (
        values.reshape(len(values), -1).astype(np.float32) if values.dtype.itemsize <= 4 else None
    )


def _on_host(value: Value) -> Value:
    """Returns a value as far as it is computed, or the one that it is about to be uploaded from."""
    if isinstance(value, Upload) and isinstance(staged := value.inputs[0], Copy):
        value = staged.inputs[0] if staged.only_crops and staged.window is None else value
    return settled(value)


def _as_one(run: Sequence[_Link]) -> dict[Plan, Plan]:
    """Returns the plans of the run's tables, and then its own."""
    plans: dict[Plan, Plan] = {}
    steps: list[Array] = []
    tables: list[Value] = []
    is_in_table = False
    for link in run:
        if link.steps and not (is_in_table and link.maps_bytes):
            steps, is_in_table = steps + link.steps, False
            continue
        if not is_in_table:
            steps.append(table_of(STEP, len(link.plan), kind=TABLE, table=len(tables)))
            tables.append(ramp := for_each_sample(_RAMP, link.plan))
            ramp.layout, is_in_table = "HWC", True
            plans.update((it, it) for it in pending_in_order([ramp] * isinstance(ramp, Upload)))
        inputs = tuple(tables[-1] if it is link.images else it for it in link.plan.inputs)
        tables[-1] = on_ramp = link.plan.replace(inputs=inputs, shapes=tables[-1].shapes)
        plans[on_ramp] = on_ramp
    last = run[-1]
    whole = plans[last.value] = Recolour(run[0].images, steps, tables, last.plan.dtype)
    whole.origin, whole.sources = last.plan.origin, last.plan.sources
    return plans
