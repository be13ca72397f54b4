"""A pipeline's Python workers, which may start before the rest of it is built."""

from collections.abc import Sequence
from typing import Any

from stoker._core import argtypes
from stoker._engine.program import Program
from stoker._engine.python_workers.pool import UsesWorkerPool, WorkerPool
from stoker._engine.python_workers.work import START_METHOD, WorkerSettings, check_pickler
from stoker._graph.nodes import Node

_COUNT = argtypes.between(0, argtypes.MOST_WORKERS)


class PythonWorkers:
    def __init__(self, count: int | None, start_method: str | None, pickler: Any) -> None:
        check_pickler(pickler)
        self.settings = WorkerSettings(
            _COUNT.checked("py_num_workers", 1 if count is None else count),
            START_METHOD.checked("py_start_method", start_method or "fork"),
            pickler,
        )
        self._worker_pools: dict[Node, WorkerPool] = {}

    def start(self, nodes: Sequence[Node], max_batch_size: int) -> None:
        for node in nodes:
            if isinstance(node.operator, UsesWorkerPool) and node not in self._worker_pools:
                try:
                    worker_pool = node.operator.start_workers(self.settings, max_batch_size)
                except Exception as error:
                    raise node.origin.failure(error) from error
                if worker_pool is not None:
                    self._worker_pools[node] = worker_pool

    def assign(self, program: Program) -> list[WorkerPool]:
        for node, operator in program.operators.items():
            if isinstance(operator, UsesWorkerPool):
                operator.worker_pool = self._worker_pools.get(node)
        return list(self._worker_pools.values())

    def capacities(self) -> list[int]:
        return [
            size for worker_pool in self._worker_pools.values() for size in worker_pool.capacities()
        ]

    def close(self) -> None:
        for worker_pool in self._worker_pools.values():
            worker_pool.close()
