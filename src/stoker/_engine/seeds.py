"""Seeds for the random operators that were given none."""

from stoker._core.operator import Operator, Seeded
from stoker._core.random import derive_seed
from stoker._graph.nodes import DETACHED, Node


class Seeder:
    """An operator's seed follows from the pipeline's and from its number in the definition.

    Unused operators count too, so a seed is known as soon as its operator is called, which debug
    mode needs. Operators that were made elsewhere are numbered apart, as they are met.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._home = DETACHED
        self._borrowed: dict[tuple[int, int], int] = {}

    def seed(self, node: Node, operator: Operator) -> None:
        if not isinstance(operator, Seeded):
            return
        definition, number = draw = node.draw or (DETACHED, -1 - node.serial)
        if self._home == DETACHED:
            self._home = definition
        if definition == DETACHED or definition != self._home:
            number = -1 - self._borrowed.setdefault(draw, len(self._borrowed))
        if operator.seed < 0:
            vars(operator)["seed"] = derive_seed("operator", self._seed, number)
