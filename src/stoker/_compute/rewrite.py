"""The rules that merge plans and shrink what they compute. None changes a bit of any result."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stoker._compute.copy.plan import Copy, Gather, Upload
from stoker._compute.copy.selection import WithAxes
from stoker._compute.expression.formula import MAX_REGISTERS, Scalar, Term
from stoker._compute.expression.plan import Expression
from stoker._compute.pointwise.plan import RegionPlan
from stoker._compute.recolour.rules import as_one_pass, join_runs
from stoker._core.batch import Value
from stoker._core.plan import Plan, Window, pending_in_order, settled
from stoker._jit.records import MAX_OPERANDS

# An input, a number and a term each need one register at most. This leaves enough for the
# temporaries and constants that translating a term brings.
_MOST_VALUES = MAX_REGISTERS - 16
_REWRITTEN = Expression, Gather, RegionPlan, WithAxes  # every rule starts from one


def _term_of(plan: Plan) -> Term | None:
    if isinstance(plan, Expression):
        return plan.terms[0] if len(plan.terms) == 1 else None
    return Term("cast", (0,), plan.dtype) if isinstance(plan, Copy) and plan.only_converts else None


class _Chain:
    """A value, and the operations before it whose results nothing else reads."""

    def __init__(self, last: Plan) -> None:
        self.last = last
        self.terms: dict[Plan, Term] = {}  # consumers first
        self._inputs: dict[Value, None] = {}
        self._numbers = 0

    def take(self, plan: Plan, term: Term) -> bool:
        """Adds the operation if there is room, and if broadcasting would not repeat its work."""
        inputs = self._inputs | dict.fromkeys(plan.inputs)
        inputs.pop(plan, None)
        numbers = self._numbers + sum(isinstance(operand, Scalar) for operand in term.operands)
        if (
            len(inputs) >= MAX_OPERANDS
            or len(inputs) + numbers + len(self.terms) >= _MOST_VALUES
            or not np.array_equal(plan.shapes, self.last.shapes)
        ):
            return False
        self.terms[plan], self._inputs, self._numbers = term, inputs, numbers
        return True

    def as_one(self) -> Expression:
        places = {value: n for n, value in enumerate([*self._inputs, *reversed(self.terms)])}
        terms = [
            Term(
                operation,
                tuple(v if isinstance(v, Scalar) else places[plan.inputs[v]] for v in operands),
                dtype,
            )
            for plan, (operation, operands, dtype) in reversed(self.terms.items())
        ]
        last = self.last
        joined = Expression(list(self._inputs), terms, last.shapes, last.layout)
        joined.origin, joined.sources = last.origin, last.sources
        return joined


def join_expressions(order: Sequence[Plan], targets: Sequence[Plan]) -> dict[Plan, Plan]:
    """Joins chains of expressions. Returns the plan of each remaining value, inputs first."""
    only_reader: dict[Value, _Chain | None] = dict.fromkeys(targets)
    chains = []
    for plan in reversed(order):
        chain = None
        if (term := _term_of(plan)) is not None:
            chain = only_reader[plan]
            if chain is None or not chain.take(plan, term):
                chains.append(chain := _Chain(plan))
                chain.take(plan, term)
        for source in plan.inputs:
            only_reader[source] = chain if only_reader.get(source, chain) is chain else None

    plans = {plan: plan for plan in order}
    for chain in chains:
        # Conversions alone are better folded into the write before them.
        if len(chain.terms) > 1 and any(isinstance(plan, Expression) for plan in chain.terms):
            for plan in chain.terms.keys() - {chain.last}:
                del plans[plan]
            plans[chain.last] = chain.as_one()
    return plans


class Scheduled(NamedTuple):
    """A plan in a stage. `plan` computes the `window` of `value`, the name its consumers use."""

    value: Plan
    plan: Plan
    window: Window | None


def crop_at_the_source(producer: Plan, copy: Copy) -> Plan | None:
    """Merges a plain crop into its producer, which then computes only that region."""
    if not copy.only_crops:
        return None
    cropped = producer if copy.window is None else producer.cropped(copy.window)
    return None if cropped is None else cropped.replace(layout=copy.layout, sources=copy.sources)


def fold_into_last_write(producer: Plan, copy: Copy) -> Plan | None:
    """Merges a crop, flip, transposition, scaling or conversion into its producer's write."""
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
    kinds = set(map(type, order))
    if len(order) == 1 or not any(issubclass(kind, _REWRITTEN) for kind in kinds):
        return [Scheduled(plan, as_one_pass(plan), None) for plan in order]
    plans = join_expressions(order, targets) if Expression in kinds else {it: it for it in order}
    if Expression in kinds or RegionPlan in kinds:
        plans = join_runs(plans, targets)
    fused = _fuse(plans, targets)
    return _narrow({value: as_one_pass(plan) for value, plan in fused.items()}, targets)


def _fuse(given: dict[Plan, Plan], targets: Sequence[Plan]) -> dict[Plan, Plan]:
    """Merges copies into their producers. Returns each remaining value's plan, inputs first."""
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
    """Returns the stage with each value cropped to the union of what its consumers read."""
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
