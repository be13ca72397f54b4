"""The default number of threads, on made-up hosts."""

import os

import pytest

import stoker
from stoker._util import cores

V2, V1 = "0::/job/task\n", "4:memory:/other\n3:cpu,cpuacct:/job/task\n0::/\n"


@pytest.fixture
def host(tmp_path, monkeypatch):
    """It has 64 cores. Returns the default for a process on it."""

    def threads(affinity=64, launcher=64, groups=None, files=(), **environment):
        for name, text in {**dict(files), **({"groups": groups} if groups else {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(cores, "_MEMBERSHIP", tmp_path / "groups")
        monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
        monkeypatch.setattr(cores, "_GPUS", tmp_path / "gpus")
        with monkeypatch.context() as patch:
            allowed = lambda process: range(launcher if process else affinity)  # noqa: E731
            patch.setattr(os, "sched_getaffinity", allowed, raising=False)
            patch.setattr(os, "cpu_count", lambda: 64)
            patch.setattr(os, "environ", environment)
            return stoker.Pipeline(1).num_threads

    return threads


def version_1(folder, quota):
    return {f"cpu/{folder}cpu.cfs_quota_us": quota, f"cpu/{folder}cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, 64),
        ({"affinity": 6}, 6),
        ({"groups": V2, "files": {"job/task/cpu.max": "max 100000"}}, 64),
        ({"groups": V2, "files": {"job/task/cpu.max": "250000 100000"}}, 3),
        ({"groups": V2, "files": {"job/task/cpu.max": "9 1", "job/cpu.max": "4 1"}}, 4),
        ({"groups": V2, "files": {"cpu.max": "10000 100000"}}, 1),
        ({"groups": V2, "files": {"cpu.max": "8 0", "job/cpu.max": "nonsense"}}, 64),
        ({"groups": V1, "files": version_1("job/task/", -1)}, 64),
        ({"groups": V1, "files": version_1("job/task/", 500000)}, 5),
        ({"groups": V1, "files": version_1("", 500000), "affinity": 2}, 2),
        ({"groups": V1, "files": version_1("", 1600000), "LOCAL_WORLD_SIZE": "4"}, 4),
        ({"LOCAL_WORLD_SIZE": "8"}, 8),
        ({"LOCAL_RANK": "3", "NODE_RANK": "0", "WORLD_SIZE": "8"}, 8),
        ({"LOCAL_RANK": "0", "NODE_RANK": "1", "WORLD_SIZE": "8"}, 16),
        ({"LOCAL_RANK": "1", "WORLD_SIZE": "32", "CUDA_VISIBLE_DEVICES": "0,1,2,3"}, 16),
        ({"LOCAL_RANK": "0", "WORLD_SIZE": "32", "files": {"gpus/a": "", "gpus/b": ""}}, 32),
        ({"LOCAL_WORLD_SIZE": "4", "affinity": 16, "launcher": 16}, 4),
        ({"LOCAL_WORLD_SIZE": "4", "affinity": 16}, 16),
        ({"LOCAL_WORLD_SIZE": "100"}, 1),
        ({"LOCAL_WORLD_SIZE": "-1"}, 64),
        ({"LOCAL_WORLD_SIZE": "8", "SLURM_STEP_TASKS_PER_NODE": "1(x2)"}, 8),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "4", "affinity": 32}, 16),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "4", "affinity": 16, "launcher": 16}, 16),
        ({"SLURM_STEP_TASKS_PER_NODE": "4(x2),2", "SLURM_NODEID": "1"}, 16),
        ({"SLURM_STEP_TASKS_PER_NODE": "4(x2),2", "SLURM_NODEID": "2"}, 32),
        ({"SLURM_STEP_TASKS_PER_NODE": "4", "SLURM_CPUS_ON_NODE": "24", "affinity": 24}, 6),
        ({"SLURM_NTASKS_PER_NODE": "8"}, 64),  # a batch script, which is no rank
    ],
)
def test_the_default(given, expected, host):
    assert host(**given) == expected
