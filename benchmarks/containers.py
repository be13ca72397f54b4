"""Trains from containers, local and remote, and opens ten million records.

python -m benchmarks.containers [--data FOLDER] [train] [open]
"""

import argparse
import gc
import os
import statistics
import struct
import subprocess
import sys
import tarfile
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import stoker
from benchmarks.data import generate
from benchmarks.workloads import normalized
from stoker import fn, tfrecord

TESTS = Path(__file__).parents[1] / "tests"
sys.path.append(str(TESTS))

from container_files import example, pair_features, recordio_bytes, tar_bytes  # noqa: E402

BATCH_SIZE, DELAY = 64, 0.03
# Every reader goes over this many links to its data, so that looking ahead cannot hold it all.
COPIES = 16
Read = Callable[[], tuple[Any, Any]]


def framed(messages: list[bytes]) -> bytes:
    from numba import njit

    @njit
    def crc32c(data: bytes) -> int:
        crc = 0xFFFFFFFF
        for byte in data:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ (crc & 1) * 0x82F63B78
        return crc ^ 0xFFFFFFFF

    def checked(data: bytes) -> bytes:
        crc = crc32c(data)
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    return b"".join(checked(struct.pack("<Q", len(it))) + checked(it) for it in messages)


def shards(path: Path, contents: bytes, count: int = COPIES) -> list[Path]:
    path.write_bytes(contents)
    links = [path.with_stem(f"{path.stem}{number}") for number in range(count)]
    for link in links:
        link.hardlink_to(path)
    return links


@contextmanager
def delayed_server(folder: Path) -> Iterator[str]:
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"
    command = [
        sys.executable,
        str(Path(__file__).with_name("range_server.py")),
        str(folder),
        str(DELAY),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@stoker.pipeline_def(batch_size=BATCH_SIZE, num_threads=2)
def train(read: Read) -> tuple[Any, Any]:
    jpegs, labels = read()
    images = fn.decoders.image_random_crop(jpegs, random_area=[0.08, 1.0], num_attempts=100)
    return normalized(stoker, fn.resize(images, size=[224, 224])), labels


def rates(read: Read, batches: int) -> tuple[float, float]:
    """Images per second of the clock, and per second of this process's processor time."""
    pipeline = train(read)
    for _ in range(8):
        pipeline.run()
    clock, processor = time.perf_counter(), time.process_time()
    for _ in range(batches):
        pipeline.run()
    count = batches * BATCH_SIZE
    return count / (time.perf_counter() - clock), count / (time.process_time() - processor)


def race(root: Path, folder: Path, rounds: int, batches: int) -> None:
    files = sorted(root.glob("*/*.jpg"))
    pairs = [(path.read_bytes(), number % 100) for number, path in enumerate(files)]
    records = shards(
        folder / "a.tfrecord", framed([example(data=[d], label=[n]) for d, n in pairs])
    )
    recs = shards(folder / "a.rec", b"".join(recordio_bytes(d, [n]) for d, n in pairs))
    members = [
        member
        for key, (jpeg, label) in enumerate(pairs)
        for member in [(f"{key}.jpg", jpeg), (f"{key}.cls", bytes([label]))]
    ]
    tars = shards(folder / "a.tar", tar_bytes(members))
    readers, shuffled = fn.readers, {"random_shuffle": True}
    with delayed_server(folder) as url:
        urls, remote = [f"{url}/{path.name}" for path in tars], f"tar, {DELAY * 1000:.0f} ms away"
        entrants: dict[str, Read] = {
            "folder": lambda: readers.file(files=files * COPIES, **shuffled),
            "TFRecord": lambda: readers.tfrecord(
                path=records, features=pair_features(stoker), **shuffled
            ).values(),
            "RecordIO": lambda: readers.mxnet(path=recs, **shuffled),
            "tar": lambda: readers.webdataset(paths=tars, ext=["jpg", "cls"], **shuffled),
            remote: lambda: readers.webdataset(paths=urls, ext=["jpg", "cls"], **shuffled),
        }
        turns = [{n: rates(read, batches) for n, read in entrants.items()} for _ in range(rounds)]
    for name in entrants:
        base = "tar" if name == remote else "folder"
        clock, processor = (
            statistics.median(turn[name][kind] / turn[base][kind] for turn in turns)
            for kind in (0, 1)
        )
        speed = statistics.median(turn[name][0] for turn in turns)
        print(
            f"{name:16} {speed:6.0f} images/s {clock:6.1%} of {base}; by CPU time {processor:.1%}"
        )


def open_many(folder: Path, count: int = 1000, each: int = 10_000) -> None:
    """Each shard is scanned and cached on its own. The first scan takes minutes."""
    names = [f"n{key * 7919 % 1000:08}_{key * 104729 % 99991}" for key in range(each)]
    tar = tar_bytes([(f"{name}.{ext}", b"x") for name in names for ext in "ab"], tarfile.GNU_FORMAT)
    feature = {"a": tfrecord.FixedLenFeature((), tfrecord.string, "")}
    records = framed([example(a=[bytes(300)])] * each)
    entrants: dict[str, dict[str, Any]] = {
        "tfrecord": {"path": shards(folder / "b.tfrecord", records, count), "features": feature},
        "mxnet": {"path": shards(folder / "b.rec", recordio_bytes(bytes(300), [1]) * each, count)},
        "webdataset": {"paths": shards(folder / "b.tar", tar, count), "ext": ["a", "b"]},
    }

    def opened(name: str) -> tuple[stoker.Pipeline, float]:
        start = time.perf_counter()
        with stoker.Pipeline(BATCH_SIZE, 2, None) as pipeline:
            outputs = getattr(fn.readers, name)(name="records", **entrants[name])
            pipeline.set_outputs(*outputs.values() if isinstance(outputs, dict) else outputs)
        assert pipeline.epoch_size("records") == count * each
        return pipeline, time.perf_counter() - start

    for name in entrants:
        scan, seconds = opened(name)[1], opened(name)[1]
        tracemalloc.start()
        pipeline = opened(name)[0]
        gc.collect()
        held = tracemalloc.get_traced_memory()[0] / (count * each)
        tracemalloc.stop()
        del pipeline
        print(
            f"{name:16} {count * each:,} records: scanned in {scan:.0f} s, then opened in "
            f"{seconds:.2f} s, at {held:.1f} bytes each"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="train, open, or by default both")
    parser.add_argument("--data", type=Path, help="class folders of JPEGs, or `small` holding them")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--batches", type=int, default=100)
    parser.add_argument("--shards", type=int, default=1000, help="of 10,000 records, to open")
    arguments = parser.parse_args()
    parts = arguments.parts or ["train", "open"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["STOKER_INDEX_DIR"] = name
        if "train" in parts:
            if (data := arguments.data) is None:
                generate(data := folder)
            root = data / "small" if (data / "small").is_dir() else data
            race(root, folder, arguments.rounds, arguments.batches)
        if "open" in parts:
            open_many(folder, arguments.shards)


if __name__ == "__main__":
    main()
