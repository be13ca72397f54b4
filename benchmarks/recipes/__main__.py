"""Races each recipe against its reference library, with two threads or two workers."""

import argparse
import importlib
import statistics
from pathlib import Path

from benchmarks.race import Result, rate_of

FAMILIES = "speech", "vision", "medical", "robotics"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.recipes", description=__doc__)
    parser.add_argument("folder", type=Path, help="with `speech` (FLAC) and `photos` (in folders)")
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=FAMILIES)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batches", type=int, default=24, help="timed in each round")
    options = parser.parse_args()
    print("| job | reference | stoker, samples/s | reference, samples/s | ratio | range |")
    print("|---|---|--:|--:|--:|--:|")
    for family in options.only:
        races = importlib.import_module(f"{__package__}.{family}").races(options.folder.resolve())
        for name, reference, *loaders, size in races:
            pairs = [
                [size * rate_of(start(), options.batches) for start in loaders]
                for _ in range(options.rounds)
            ]
            ours, theirs = map(statistics.median, zip(*pairs, strict=True))
            summary = Result(ours, theirs, [mine / other for mine, other in pairs]).summary
            print(f"| {name} | {reference} | {ours:,.1f} | {theirs:,.1f} | {summary} |", flush=True)


if __name__ == "__main__":
    main()
