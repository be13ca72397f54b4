"""Finds the job that this process is part of. No framework is imported for that."""

import json
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_LONGEST_FACTS = 4096


class Job(NamedTuple):
    rank: int = 0
    ranks: int = 1
    gather: Callable[[dict[str, Any]], list[dict[str, Any]]] | None = None  # every rank's


def current_job() -> Job:
    torch = sys.modules.get("torch.distributed")
    if torch is not None and torch.is_available() and torch.is_initialized():
        return Job(torch.get_rank(), torch.get_world_size(), _gather_by_torch)
    jax = sys.modules.get("jax")
    if jax is not None and jax.distributed.is_initialized():
        return Job(jax.process_index(), jax.process_count(), _gather_by_jax)
    return Job()


def _gather_by_torch(facts: dict[str, Any]) -> list[dict[str, Any]]:
    torch = sys.modules["torch.distributed"]
    gathered: list[Any] = [None] * torch.get_world_size()
    torch.all_gather_object(gathered, facts)
    return gathered


def _gather_by_jax(facts: dict[str, Any]) -> list[dict[str, Any]]:
    from jax.experimental.multihost_utils import process_allgather

    text = np.frombuffer(json.dumps(facts).encode().ljust(_LONGEST_FACTS), np.uint8)
    return [json.loads(row.tobytes()) for row in np.asarray(process_allgather(text))]


def check_agreement(job: Job, facts: dict[str, Any]) -> None:
    """Every rank must call this, and every rank raises."""
    if job.gather is None or job.ranks == 1:
        return
    first, *others = job.gather(facts)
    for rank, other in enumerate(others, 1):
        for name in (name for name in first if first[name] != other[name]):
            raise RuntimeError(
                f"the ranks disagree on {name}: rank 0 has {first[name]}, and rank {rank} has "
                f"{other[name]}"
            )
