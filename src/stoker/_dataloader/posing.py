"""Lets code that PyTorch would run in a worker run in this process, and notice no difference."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch.utils.data._utils import worker
from torch.utils.data._utils.collate import default_collate_fn_map

from stoker._dataloader import resuming

# `torch.manual_seed` calls these too. From a worker it cannot reach the model's generators.
_DEVICE_SEEDERS = {
    "cuda": "manual_seed_all",
    "mps": "manual_seed",
    "xpu": "manual_seed_all",
    "mtia": "manual_seed_all",
}

# Two threads that swapped the generators at once would each restore the other's.
_lock = threading.RLock()


@contextmanager
def as_worker(loader: Any, number: int, base_seed: int) -> Iterator[None]:
    """Sets what `get_worker_info` returns, and puts the global generators back afterwards."""
    info = worker.WorkerInfo(
        id=number, num_workers=loader.num_workers, seed=base_seed + number, dataset=loader.dataset
    )
    with _lock, resuming.global_generators_kept(), ExitStack() as undoing:

        def swap(owner: dict[Any, Any], key: Any, value: Any) -> None:
            undoing.callback(owner.__setitem__, key, owner[key])
            owner[key] = value

        stack = partial(_outside, worker._worker_info, default_collate_fn_map[torch.Tensor])
        swap(default_collate_fn_map, torch.Tensor, stack)
        swap(vars(worker), "_worker_info", info)
        for device, name in _DEVICE_SEEDERS.items():
            if hasattr(module := getattr(torch, device, None), name):
                swap(vars(module), name, lambda seed: None)
        yield


def _outside(outer: Any, stack: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """In a worker, PyTorch stacks tensors in shared memory, which here would only cost time."""
    inner, worker._worker_info = worker._worker_info, outer
    try:
        return stack(*args, **kwargs)
    finally:
        worker._worker_info = inner


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
