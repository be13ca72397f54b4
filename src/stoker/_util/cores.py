"""How many processor cores this process has, and how many of them are its fair share."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_GPUS = Path("/proc/driver/nvidia/gpus")


def usable_cores() -> int:
    """Returns the cores within the process's affinity and its container's quota."""
    return min([_affinity(0), *_quotas()])


def default_threads() -> int:
    """Returns the usable cores, shared evenly with the job's other ranks on this host.

    A rank that is pinned has its share already. So it is the cores of all ranks that are divided.
    """
    if ranks := _number("LOCAL_WORLD_SIZE"):  # torchrun, whose ranks run where it may
        shared = max(_affinity(0), _affinity(os.getppid()))
    else:
        ranks = _number("OMPI_COMM_WORLD_LOCAL_SIZE") or _number("MPI_LOCALNRANKS")
        ranks = ranks or _slurm_tasks() or _spawned_ranks() or 1
        shared = _number("SLURM_CPUS_ON_NODE") or os.cpu_count() or 1
    return max(1, min(_affinity(0), min([shared, *_quotas()]) // ranks))


def _affinity(process: int) -> int:
    with suppress(AttributeError, OSError):
        return len(os.sched_getaffinity(process))
    return os.cpu_count() or 1


def _number(variable: str) -> int:
    """Returns an environment variable as a whole number, or zero if it is not one."""
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else 0


def _slurm_tasks() -> int:
    """Returns the tasks on this node, from a list such as "4(x2),3" that only `srun` sets."""
    node, listed = _number("SLURM_NODEID"), os.environ.get("SLURM_STEP_TASKS_PER_NODE", "")
    for tasks, nodes in re.findall(r"(\d+)(?:\(x(\d+)\))?", listed):
        if (node := node - int(nodes or 1)) < 0:
            return int(tasks)
    return 0


def _spawned_ranks() -> int:
    """Returns the ranks on this host of a launcher, such as Lightning's, that gives only the total.

    There is at most one for each GPU, and the hosts before this one have as many.
    """
    if "LOCAL_RANK" not in os.environ:
        return 0
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = len(list(_GPUS.glob("*")) if visible is None else re.findall(r"[^,]+", visible))
    most = _number("WORLD_SIZE") // (_number("NODE_RANK") + 1)
    return max(min(most, gpus or most), _number("LOCAL_RANK") + 1)


def _quotas() -> Iterator[int]:
    """Yields the quota, in cores, of the process's control group and of each one above it."""
    try:
        groups = re.findall(r"(?m)^\d+:([^:]*):/(.*)$", os.fsdecode(_MEMBERSHIP.read_bytes()))
    except OSError:
        return
    for controllers, group in groups:
        if not controllers:  # version 2
            root, files = _CGROUPS, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            root, files = _CGROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # A container may see its own group as the root, and none of the folders on the way.
        for folder in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):  # no limit is written as "max", or as -1
                text = " ".join((root / folder / file).read_text() for file in files)
                quota, period = map(int, text.split())
                if quota > 0 and period > 0:
                    yield math.ceil(quota / period)
