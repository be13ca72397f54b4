"""Prints the table of docs/performance.md."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import calls, costs, race
from benchmarks.data import generate
from benchmarks.workloads import WORKLOADS

# These are raced against stoker's own `train`.
DYNAMIC = {
    "train_dynamic": race.dynamic_train(capture=False),
    "train_captured": race.dynamic_train(capture=True),
}
CHOICES = [*WORKLOADS, *DYNAMIC, "calls", "costs"]


def print_races(names: list[str], data: Path, rounds: int, batches: int) -> None:
    print("| workload | peer | stoker, samples/s | peer, samples/s | ratio | range |")
    print("|---|---|--:|--:|--:|--:|")
    pipeline, dali = race.pipeline_of("stoker"), race.pipeline_of("nvidia.dali")
    entries = [(name, pipeline, "nvidia.dali", dali) for name in names if name in WORKLOADS]
    if "train" in names:
        entries.append(("train", pipeline, "torchvision", race.torchvision_train))
    entries += [(name, DYNAMIC[name], "stoker", pipeline) for name in names if name in DYNAMIC]
    for name, own, module, peer in entries:
        workload = WORKLOADS["train" if name in DYNAMIC else name]
        if not workload.has_data(data):
            figures = "no data | | |"
        elif race.is_installed(module):
            result = race.race(own, peer, workload, data, rounds, batches)
            ratios = result.ratios
            figures = (
                f"{result.ours:,.0f} | {result.theirs:,.0f} | {statistics.median(ratios):.2f}×"
            )
            figures += f" | {min(ratios):.2f}–{max(ratios):.2f}"
        else:
            ours = race.rate(own, workload, data, batches)
            figures = f"{ours:,.0f} | not installed | |"
        print(f"| `{name}` | {module.removeprefix('nvidia.')} | {figures} |", flush=True)


def print_costs(data: Path, rounds: int) -> None:
    rows = [
        ("`import stoker`", "import_seconds", False, "{:.2f} s"),
        ("first batch, kernels cached", "first_batch_seconds", False, "{:.2f} s"),
        ("first batch, nothing cached", "first_batch_seconds", True, "{:.1f} s"),
    ]
    if sys.platform == "linux":
        rows += [
            ("share of CPU time with the GIL, batch 256", "gil_share", False, "{:.2%}"),
            ("peak memory over the batches in flight", "memory_ratio", False, "{:.2f}×"),
        ]
    print("\n| cost | median |\n|---|--:|")
    for label, name, with_empty_cache, style in rows:
        median = statistics.median(
            costs.measure(name, data, with_empty_cache) for _ in range(rounds)
        )
        print(f"| {label} | {style.format(median)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        help="class folders of images; or `small` and `large` with them, beside any of `speech` "
        "(FLAC), `volumes` (.npy) and `boxes.json` (COCO, for `small`); default: generated images",
    )
    parser.add_argument("--only", nargs="+", choices=CHOICES, default=CHOICES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batches", type=int, default=24, help="timed in each round")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data = (options.folder or Path(scratch)).resolve()
        if options.folder is None:
            generate(data)
        if names := [name for name in options.only if name in WORKLOADS | DYNAMIC]:
            print_races(names, data, options.rounds, options.batches)
        if "calls" in options.only:
            calls.print_table()
        if "costs" in options.only:
            print_costs(data, options.rounds)


main()
