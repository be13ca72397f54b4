"""The benchmarks' commands."""

import os
import subprocess
import sys
from xml.etree import ElementTree

from support import ROOT, class_folders, encode, picture


def test_the_benchmark_races_its_peers_on_a_folder(tmp_path):
    class_folders(tmp_path, 66)
    options = ["--only", "train", "--rounds", "1", "--batches", "1"]
    options += ["--chart", tmp_path / "chart.svg"]
    table = subprocess.check_output(
        [sys.executable, "-m", "benchmarks", tmp_path, *options], cwd=ROOT, text=True
    )
    rows = [line.split(" | ") for line in table.splitlines()[2:]]
    raced = [row[1] for row in rows if row[4].endswith("×")]
    assert [peer for peer in raced if peer != "ffcv"] == [
        "dali",
        "torchvision",
        "cv2",
        "turboloader",
    ]
    assert len(ElementTree.parse(tmp_path / "chart.svg").findall(".//{*}rect")) == 2


def test_the_benchmark_of_cores_labels_what_it_simulates(tmp_path):
    class_folders(tmp_path, 66)
    options = ["--only", "cores", "--rounds", "1", "--batches", "1"]
    command = [sys.executable, "-m", "benchmarks", tmp_path, *options]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    rows = [line.split(" | ")[1:3] for line in lines[-3:]]
    cores = len(os.sched_getaffinity(0))
    assert rows == [[str(n), "real" if n <= cores else "simulated"] for n in (16, 64, 128)]


def test_the_benchmark_of_decoding_runs_through(tmp_path):
    (tmp_path / "class").mkdir()
    encode(picture(480, 500)).tofile(tmp_path / "class" / "a.jpg")
    command = [sys.executable, "-m", "benchmarks.decoding", tmp_path, "--rounds=1", "--batches=1"]
    tables = subprocess.check_output(command, cwd=ROOT, text=True)
    assert all(word in tables for word in ("entropy", "reduce_to", "cache_size"))


def test_the_benchmark_of_sources_races_both_peers():
    options = ["--batch-size", "2", "--rounds", "1", "--batches", "1"]
    command = [sys.executable, "-m", "benchmarks.sources", *options]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert [line.count("×") for line in lines[2:]] == [2, 2, 2, 0, 0]


def test_the_benchmark_of_the_dataloader_runs_through(tmp_path):
    class_folders(tmp_path)
    options = ["--only", "train", "hand_written", "--rounds", "1", "--batches", "1"]
    command = [sys.executable, "-m", "benchmarks.dataloader", tmp_path, *options]
    assert subprocess.check_output(command, cwd=ROOT, text=True).count("×") == 2
