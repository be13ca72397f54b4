"""The rule that makes a chain of element-wise operations one pass over memory."""

from collections.abc import Sequence

import numpy as np

from stoker._core.batch import Value
from stoker._kernels.tables import MAX_OPERANDS, MAX_REGISTERS
from stoker._plans.copy import Copy
from stoker._plans.expression import Expression
from stoker._plans.formula import Scalar, Term
from stoker._plans.plan import Plan

# An input, a number and a term each need one register at most. This leaves enough for the
# temporaries and constants that translating a term brings.
_MOST_VALUES = MAX_REGISTERS - 16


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
    """Maps each value that remains to the plan that now computes it, inputs first."""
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
