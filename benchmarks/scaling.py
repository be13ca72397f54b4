"""`train`'s time and memory at ten times the records, and at ten times the pixels. Linux only."""

import argparse
import dataclasses
import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import race
from benchmarks.costs import resident_bytes
from benchmarks.data import make_tiled
from benchmarks.workloads import WORKLOADS, normalized

TRAIN = WORKLOADS["train"]
_RECORDS = 128_000  # so that ten times as many are ImageNet's


def from_list(lib: Any, listing: Path) -> Any:
    jpegs, labels = lib.fn.readers.file(file_list=str(listing), random_shuffle=True)
    images = lib.fn.decoders.image_random_crop(jpegs, random_area=[0.08, 1.0], num_attempts=100)
    return normalized(lib, lib.fn.resize(images, size=[224, 224])), labels


def measure(listing: Path) -> list[float]:
    """Seconds to the first batch, microseconds a sample, and peak megabytes of the process."""
    import stoker

    start = time.perf_counter()
    run = dataclasses.replace(TRAIN, graph=from_list).pipeline(stoker, listing).run
    run()
    first_batch = time.perf_counter() - start
    return [
        first_batch,
        1e6 / race.rate(lambda *_: run, TRAIN, listing, 24),
        resident_bytes("VmHWM") / 1e6,
    ]


def listed(root: Path, count: int, path: Path) -> Path:
    """A list that names the folder's files again and again."""
    lines = [f"{file.relative_to(path.parent)} 0\n" for file in sorted(root.glob("*/*"))]
    path.write_text("".join(itertools.islice(itertools.cycle(lines), count)), encoding="utf-8")
    return path


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("folder", type=Path, help="class folders, or `small` and `large` with them")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return print(json.dumps(measure(options.folder)))
    with tempfile.TemporaryDirectory() as name:
        scratch, root = Path(name), TRAIN.root(options.folder.resolve())
        make_tiled(root, scratch / "one", 1, 1)
        make_tiled(root, scratch / "ten", 5, 2)
        cases = {
            f"{_RECORDS:,} records": listed(scratch / "one", _RECORDS, scratch / "a"),
            "ten times the records": listed(scratch / "one", 10 * _RECORDS, scratch / "b"),
            "ten times the pixels": listed(scratch / "ten", _RECORDS, scratch / "c"),
        }
        command = [sys.executable, "-m", "benchmarks.scaling", "--measure"]
        figures = [
            [json.loads(subprocess.check_output([*command, path])) for path in cases.values()]
            for _ in range(options.rounds)
        ]
    print("| data | first batch | µs a sample | peak memory |\n|---|--:|--:|--:|")
    for case, (first, sample, memory) in zip(cases, np.median(figures, axis=0), strict=True):
        print(f"| {case} | {first:.2f} s | {sample:,.0f} | {memory:.0f} MB |")


main()
