"""Finds the job that this process is part of. No framework is imported for that."""

import gc
import json
import os
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_LONGEST_FACTS = 1 << 14
_SIZE_VARIABLES = "WORLD_SIZE", "OMPI_COMM_WORLD_SIZE"

# The names of a device mesh's axes. Along the first two kinds, ranks need the same batch.
_PIPELINE_AXIS = re.compile(r"(^|_)(pp|pipe|pipeline)($|_)")
_MODEL_AXIS = re.compile(r"(^|_)(tp|mp|cp|sp|pp|tensor|model|context|sequence|pipe|pipeline)($|_)")
_DATA_AXIS = re.compile(r"dp|data|batch|replica|shard|inter|intra|node|expert|(^|_)ep($|_)")

Facts = dict[str, Any]


class ProcessGroup(NamedTuple):
    """A process's rank in its job. `rank` and `ranks` count those that get different samples.

    Peers, such as the ranks of one tensor-parallel group, get the same samples and count as one.
    """

    rank: int = 0
    ranks: int = 1
    gather: Callable[[Facts], list[Facts]] | None = None  # returns every process's facts
    problem: str | None = None  # why the rank is not known


def current_job() -> ProcessGroup | None:
    torch = sys.modules.get("torch.distributed")
    if torch is not None and torch.is_available() and torch.is_initialized():
        return _job_of_torch(torch)
    jax = sys.modules.get("jax")
    if jax is not None and jax.distributed.is_initialized():
        return ProcessGroup(jax.process_index(), jax.process_count(), _gather_by_jax)
    return None


def lone_process() -> ProcessGroup:
    """Returns the job of a process that has joined none, which may be a mistake."""
    for name in _SIZE_VARIABLES:
        if (size := os.environ.get(name, "1")).isdecimal() and int(size) > 1:
            return ProcessGroup(
                problem=f"{name} is {size}, but no process group has been initialised"
            )
    return ProcessGroup()


def _job_of_torch(torch: Any) -> ProcessGroup:
    rank, ranks = torch.get_rank(), torch.get_world_size()
    state = sys.modules.get("megatron.core.parallel_state")
    if state is not None and state.model_parallel_is_initialized():
        # Only some stages of a pipeline load data, so the ranks cannot compare notes.
        gather = None if state.get_pipeline_model_parallel_world_size() > 1 else _gather_by_torch
        return ProcessGroup(
            state.get_data_parallel_rank(), state.get_data_parallel_world_size(), gather
        )
    axes = _mesh_axes(torch) if ranks > 1 else {}
    for name, group in axes.items():
        if not _MODEL_AXIS.search(name) and not _DATA_AXIS.search(name) and len(group) < ranks:
            return ProcessGroup(
                problem=f"ranks along the device mesh's axis {name!r} may need one batch"
            )
    peers = {g for name, g in axes.items() if _MODEL_AXIS.search(name) and "dp" not in name}
    # Each axis is a digit of the rank. The highest goes first, so that the others keep their value.
    for group in sorted(peers, key=lambda group: group[1] - group[0], reverse=True):
        stride, size = group[1] - group[0], len(group)
        if any(set(group) < set(other) for other in peers):
            continue
        if group != tuple(range(group[0], group[0] + stride * size, stride)) or ranks % size:
            return ProcessGroup(problem="the ranks of its device mesh are not numbered in order")
        rank, ranks = rank // (stride * size) * stride + rank % stride, ranks // size
    return ProcessGroup(
        rank, ranks, None if any(map(_PIPELINE_AXIS.search, axes)) else _gather_by_torch
    )


def _mesh_axes(torch: Any) -> dict[str, tuple[int, ...]]:
    """Returns the ranks along each axis of any device mesh. PyTorch keeps no list of those."""
    kind = getattr(sys.modules.get("torch.distributed.device_mesh"), "DeviceMesh", None)
    if kind is None:
        return {}
    if is_frozen := all(it is not kind for it in gc.get_referrers(kind.__mro__)):
        gc.unfreeze()  # the collector does not list what the program has frozen
    meshes = [it for it in gc.get_referrers(kind) if type(it) is kind]
    if is_frozen:
        gc.freeze()
    return {
        name.lower(): tuple(sorted(torch.get_process_group_ranks(mesh.get_group(axis))))
        for mesh in meshes
        if mesh.get_coordinate() is not None
        for axis, name in enumerate(mesh.mesh_dim_names or map(str, range(mesh.ndim)))
        if mesh.size(axis) > 1
    }


def _gather_by_torch(facts: Facts) -> list[Facts]:
    torch = sys.modules["torch.distributed"]
    gathered: list[Any] = [None] * torch.get_world_size()
    if len(gathered) == 1:
        return [facts]
    torch.all_gather_object(gathered, facts)
    return gathered


def _gather_by_jax(facts: Facts) -> list[Facts]:
    from jax.experimental.multihost_utils import process_allgather

    text = np.frombuffer(json.dumps(facts).encode().ljust(_LONGEST_FACTS), np.uint8)
    return [json.loads(row.tobytes()) for row in np.asarray(process_allgather(text))]


def check_agreement(gathered: list[Facts]) -> None:
    """Raises RuntimeError if the ranks' facts differ. All have the same list, so all raise."""
    first, *others = gathered
    for rank, other in enumerate(others, 1):
        for name in (name for name in first if first[name] != other[name]):
            raise RuntimeError(
                f"the ranks disagree on {name}: rank 0 has {first[name]}, and rank {rank} has "
                f"{other[name]}"
            )


def is_under_lightning() -> bool:
    """Whether the caller was called by Lightning's trainer."""
    frame: Any = sys._getframe()
    while frame and not re.search(r"lightning\b.*\.trainer\.", frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    return frame is not None
