"""A pipeline's Python workers, which may start before the rest of it is built."""

from collections.abc import Sequence
from typing import Any

from stoker._core import kinds
from stoker._engine.crews.delegate import Delegate, Delegating
from stoker._engine.crews.pickling import check_pickler
from stoker._engine.crews.work import START_METHOD, CrewSettings
from stoker._engine.program import Program
from stoker._graph.nodes import Node

_COUNT = kinds.between(0, kinds.MOST_WORKERS)


class PythonWorkers:
    def __init__(self, count: int | None, start_method: str | None, pickler: Any) -> None:
        check_pickler(pickler)
        self.settings = CrewSettings(
            _COUNT.checked("py_num_workers", 1 if count is None else count),
            START_METHOD.checked("py_start_method", start_method or "fork"),
            pickler,
        )
        self._delegates: dict[Node, Delegate] = {}

    def start(self, nodes: Sequence[Node], max_batch_size: int) -> None:
        for node in nodes:
            if isinstance(node.operator, Delegating) and node not in self._delegates:
                try:
                    delegate = node.operator.start_workers(self.settings, max_batch_size)
                except Exception as error:
                    raise node.origin.failure(error) from error
                if delegate is not None:
                    self._delegates[node] = delegate

    def assign(self, program: Program) -> list[Delegate]:
        for node, operator in program.operators.items():
            if isinstance(operator, Delegating):
                operator.delegate = self._delegates.get(node)
        return list(self._delegates.values())

    def capacities(self) -> list[int]:
        return [size for delegate in self._delegates.values() for size in delegate.capacities()]

    def close(self) -> None:
        for delegate in self._delegates.values():
            delegate.close()
