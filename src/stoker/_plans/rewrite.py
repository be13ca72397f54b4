"""The rules that merge plans and shrink what they compute. None changes a bit of any result."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from stoker._core.batch import Value
from stoker._plans.copy import Copy
from stoker._plans.expression import Expression
from stoker._plans.gather import Gather
from stoker._plans.joining import join_expressions
from stoker._plans.plan import Plan, Window, pending_in_order, settled
from stoker._plans.selection import WithAxes
from stoker._plans.transfer import Upload


class Scheduled(NamedTuple):
    """A plan in a stage. `plan` computes the `window` of `value`, the name its consumers use."""

    value: Plan
    plan: Plan
    window: Window | None


def crop_at_the_source(producer: Plan, copy: Copy) -> Plan | None:
    """A plain crop becomes the region that its producer computes."""
    if not copy.only_crops:
        return None
    cropped = producer if copy.window is None else producer.cropped(copy.window)
    return None if cropped is None else cropped.replace(layout=copy.layout, sources=copy.sources)


def fold_into_last_write(producer: Plan, copy: Copy) -> Plan | None:
    """A crop, flip, transposition, scaling or conversion joins its producer's write."""
    if not isinstance(producer, Gather) or producer.fill is not None or copy.fill is not None:
        return None
    if copy.spacing is not None:
        return None
    channels = copy.channel_axis
    if channels >= 0 and (
        producer.write.order[channels] != producer.channel_axis
        or copy.write.flips[channels] is not None
    ):
        return None  # the channels' parameters would not line up
    write = producer.write.then(copy.write, producer.read_type)
    cropped = producer if copy.window is None else producer.cropped(copy.window)
    if write is None or cropped is None:
        return None
    return cropped.replace(
        write=write, dtype=copy.dtype, layout=copy.layout, shapes=copy.shapes, sources=copy.sources
    )


FUSIONS: tuple[Callable[[Plan, Copy], Plan | None], ...] = (
    crop_at_the_source,
    fold_into_last_write,
)


def as_written(targets: Sequence[Plan]) -> list[Scheduled]:
    """The stage that computes `targets`, with no rule applied."""
    return [Scheduled(plan, plan, None) for plan in pending_in_order(targets)]


def rewritten(targets: Sequence[Plan]) -> list[Scheduled]:
    """The stage that computes `targets`, with all rules applied."""
    order = pending_in_order(targets)
    if len(order) == 1:
        return [Scheduled(order[0], order[0], None)]
    if Expression in map(type, order):
        return _narrow(_fuse(join_expressions(order, targets), targets), targets)
    for plan in order:
        if isinstance(plan, (Gather, WithAxes)):  # every other rule starts from one
            return _narrow(_fuse({plan: plan for plan in order}, targets), targets)
    return [Scheduled(plan, plan, None) for plan in order]


def _fuse(given: dict[Plan, Plan], targets: Sequence[Plan]) -> dict[Plan, Plan]:
    """Maps each value that remains to the plan that now computes it, inputs first."""
    uses: list[Value] = [*targets]
    for plan in given.values():
        uses += plan.inputs
    plans: dict[Plan, Plan] = {}
    for value, plan in given.items():
        plans[value] = plan
        if not isinstance(plan, (Copy, WithAxes)):
            continue
        source = settled(plan.inputs[0])
        if isinstance(source, Plan) and uses.count(source) == 1:
            fused = _fused(plans[source], plan)
            if fused is not None:
                plans[value] = fused
                del plans[source]
    return plans


def _fused(producer: Plan, consumer: Plan) -> Plan | None:
    if isinstance(consumer, Copy):
        for rule in FUSIONS:
            if (fused := rule(producer, consumer)) is not None:
                return fused
    elif isinstance(consumer, WithAxes) and not isinstance(producer, Upload):
        inner = _fused(producer, consumer.inner)
        return None if inner is None else consumer.around(inner)
    return None


def _narrow(plans: dict[Plan, Plan], targets: Sequence[Plan]) -> list[Scheduled]:
    """Computes of each value only the union of what its consumers read."""
    wanted: dict[Value, Window | None] = dict.fromkeys(targets)
    stage = []
    for value, plan in reversed(plans.items()):
        window = wanted[value]
        part = None if window is None else plan.cropped(window)
        scheduled = Scheduled(value, plan, None) if part is None else Scheduled(value, part, window)
        stage.append(scheduled)
        if plans.keys().isdisjoint(plan.inputs):
            continue
        footprints = (window,) if isinstance(plan, Upload) else scheduled.plan.footprints()
        for source, footprint in zip(plan.inputs, footprints, strict=True):
            if source not in wanted or footprint is None:
                wanted[source] = footprint
            elif (earlier := wanted[source]) is not None:
                wanted[source] = earlier.union(footprint)
    return stage[::-1]
