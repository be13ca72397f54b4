"""Prints the table of docs/performance.md."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import calls, chart, cores, costs, race
from benchmarks.data import generate, make_progressive
from benchmarks.peers import PEERS
from benchmarks.workloads import WORKLOADS

DYNAMIC = ["train_dynamic", "train_captured"]
CHOICES = [*WORKLOADS, *DYNAMIC, "calls", "costs", "cores"]
_DALI = "nvidia.dali"


def entries(name: str) -> list[tuple[race.Loader, str, race.Loader]]:
    """A workload's races: our loader, the module that the peer needs, and the peer."""
    pipeline = race.pipeline_of("stoker")
    if name == "train_captured":
        captured, plain = (race.dynamic_train("stoker.dynamic", it) for it in (True, False))
        return [(race.with_step(captured), "stoker.dynamic", race.with_step(plain))]
    if name == "train_dynamic":
        own = race.dynamic_train("stoker.dynamic")
        dali = race.dynamic_train(f"{_DALI}.experimental.dynamic")
        return [(own, _DALI, dali), (own, "stoker", pipeline)]
    peers = {_DALI: race.pipeline_of(_DALI)} | (PEERS if name == "train" else {})
    return [(pipeline, module, peer) for module, peer in peers.items()]


def print_races(
    names: list[str], data: Path, scratch: Path, rounds: int, batches: int
) -> dict[str, list[float]]:
    """Returns the ratios to DALI."""
    print("| workload | peer | stoker, samples/s | peer, samples/s | ratio | range |")
    print("|---|---|--:|--:|--:|--:|")
    against_dali = {}
    for name in names:
        workload, source = WORKLOADS["train" if name in DYNAMIC else name], data
        if name == "train_progressive":
            workload, source = WORKLOADS["train"], scratch / "progressive"
            make_progressive(workload.root(data), source)
        for own, module, peer in entries(name):
            if not workload.has_data(source):
                figures = "no data | | |"
            elif race.is_installed(module):
                result = race.race(own, peer, workload, source, rounds, batches)
                figures = f"{result.ours:,.0f} | {result.theirs:,.0f} | {result.summary}"
                if module == _DALI:
                    against_dali[name] = result.ratios
            else:
                figures = f"{race.rate(own, workload, source, batches):,.0f} | not installed | |"
            print(f"| `{name}` | {module.removeprefix('nvidia.')} | {figures} |", flush=True)
    return against_dali


def print_costs(data: Path, rounds: int) -> None:
    rows = [
        ("`import stoker`", "import_seconds", False, "{:.2f} s"),
        ("first batch, kernels cached", "first_batch_seconds", False, "{:.2f} s"),
        ("first batch, nothing cached", "first_batch_seconds", True, "{:.1f} s"),
    ]
    if sys.platform == "linux":
        rows += [
            ("peak memory beyond the batches in flight", "memory_megabytes", False, "{:.0f} MB"),
            ("opening a list of a million files", "long_list_seconds", False, "{:.2f} s"),
            ("peak memory for that", "long_list_megabytes", False, "{:.0f} MB"),
            ("answering Ctrl-C in a slow batch", "interrupt_seconds", False, "{:.3f} s"),
            ("noticing a killed worker process", "lost_worker_seconds", False, "{:.3f} s"),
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
        "(FLAC), `png`, `png_opencv`, `webp`, `tiny` and `tiny_png` (thumbnails), `videos`, "
        "`volumes` (.npy) and `boxes.json` (COCO, for `small`); "
        "default: generated images",
    )
    parser.add_argument("--only", nargs="+", choices=CHOICES, default=CHOICES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batches", type=int, default=24, help="timed in each round")
    parser.add_argument("--chart", type=Path, help="draw the ratios to DALI in this SVG file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data = (options.folder or Path(scratch)).resolve()
        if options.folder is None:
            generate(data)
        if names := [name for name in options.only if name in (*WORKLOADS, *DYNAMIC)]:
            ratios = print_races(names, data, Path(scratch), options.rounds, options.batches)
            if options.chart:
                options.chart.write_text(chart.bars(ratios), encoding="utf-8")
        if "calls" in options.only:
            calls.print_table()
        if "costs" in options.only:
            print_costs(data, options.rounds)
        if "cores" in options.only and sys.platform == "linux":
            cores.print_shares(data, options.rounds, options.batches)
            cores.print_scaling(data, options.rounds, options.batches)


main()
