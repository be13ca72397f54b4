"""Races each operator against DALI's CPU version, on two threads."""

import argparse
import importlib
import pkgutil
import statistics
import time
from collections.abc import Callable
from typing import Any

from benchmarks import operators
from benchmarks.operators import BATCH_SIZE, Case

_SECONDS = 0.25


def all_cases() -> dict[str, Case]:
    names = [m.name for m in pkgutil.iter_modules(operators.__path__) if m.name != "__main__"]
    modules = [importlib.import_module(f"{operators.__name__}.{name}") for name in names]
    return {name: case for module in modules for name, case in module.CASES.items()}


def start(lib: Any, case: Case) -> Any:
    """Nothing is copied on the way in, and nothing runs ahead into the other's turn."""
    pipeline = lib.Pipeline(
        BATCH_SIZE, 2, device_id=None, seed=1, prefetch_queue_depth=1, exec_async=False,
        exec_pipelined=False,
    )  # fmt: skip
    with pipeline:
        data = lib.fn.external_source([case.data()], cycle=True, no_copy=True, layout=case.layout)
        outputs = case.graph(lib, data)
        pipeline.set_outputs(*outputs if isinstance(outputs, tuple | list) else [outputs])
    for _ in range(3):
        pipeline.run()
    return pipeline


def microseconds(pipeline: Any, clock: Callable[[], float]) -> float:
    """For each sample."""
    began, batches = clock(), 0
    while batches < 2 or clock() - began < _SECONDS:
        pipeline.run()
        batches += 1
    return (clock() - began) * 1e6 / (batches * BATCH_SIZE)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.operators", description=__doc__)
    parser.add_argument("names", nargs="*", help="the cases whose names start with these")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--wall", action="store_true", help="measure elapsed time, not CPU time")
    options = parser.parse_args()
    clock = time.perf_counter if options.wall else time.process_time
    libraries = [importlib.import_module(name) for name in ("stoker", "nvidia.dali")]
    print("| operator | stoker, µs a sample | DALI | ratio |\n|---|--:|--:|--:|")
    for name, case in all_cases().items():
        if name.startswith(tuple(options.names) or ""):
            pipelines = [start(lib, case) for lib in libraries]
            pairs = [[microseconds(p, clock) for p in pipelines] for _ in range(options.rounds)]
            ours, theirs = map(statistics.median, zip(*pairs, strict=True))
            ratio = statistics.median(other / own for own, other in pairs)
            print(f"| `{name}` | {ours:,.0f} | {theirs:,.0f} | {ratio:.2f}× |", flush=True)


main()
