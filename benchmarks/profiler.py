"""What the profiler costs: `python -m benchmarks.profiler FOLDER [WORKLOAD ...]`.

Its counts cannot be switched off, and a machine's noise is larger than they are. So this counts the
readings of the clock in a batch, and prices each at several times what it costs in a tight loop.
"""

import json
import sys
import tempfile
import time
import timeit
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import numpy as np

import stoker
from benchmarks.workloads import WORKLOADS
from stoker._util.stopwatch import Account, switch

_BATCHES = 12
_MARGIN = 10  # for caches that the workers have emptied, and for the counts around each reading


def _unit_costs(folder: Path, is_traced: bool) -> dict[str, float]:
    """The seconds for a switch of accounts, and for a whole step whose kernel copies one byte."""
    with stoker.Pipeline(4096, 2) as pipeline:
        data = stoker.fn.external_source([np.zeros((4096, 1), np.uint8)], cycle=True)
        pipeline.set_outputs(stoker.fn.copy(data))
    account = Account("")
    with stoker.profiling.trace(folder / "unit.json") if is_traced else nullcontext():
        for _ in range(6):
            pipeline.run()
        (kernel,) = pipeline.stats().kernels
        seconds = min(timeit.repeat(lambda: switch(account), number=1000, repeat=10)) / 1000
        switch(None)
    return {"Python": _MARGIN * seconds, "kernel": kernel.seconds / (4096 * 5)}


def main(data: Path, names: list[str]) -> None:
    print("| workload | readings a batch | overhead | while tracing |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        prices = [_unit_costs(folder, is_traced) for is_traced in (False, True)]
        for name in names:
            pipeline = WORKLOADS[name].pipeline(stoker, data)
            for _ in range(4):
                pipeline.run()
            with stoker.profiling.trace(folder / "trace.json"):
                began = time.process_time()
                for _ in range(_BATCHES):
                    pipeline.run()
                spent = time.process_time() - began
            pipeline.close()
            events = json.loads((folder / "trace.json").read_text())["traceEvents"]
            counts = Counter(event["cat"] for event in events if "cat" in event)
            plain, traced = (sum(counts[k] * price[k] for k in counts) / spent for price in prices)
            print(f"| `{name}` | {counts.total() / _BATCHES:,.0f} | {plain:.2%} | {traced:.2%} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["train", "auto_augment", "detection", "speech"])
