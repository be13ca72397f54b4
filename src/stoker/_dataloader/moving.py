"""Moves a batch to a device."""

import copy
from collections.abc import Mapping, MutableMapping
from typing import Any

import torch


def moved(batch: Any, device: torch.device, pins: bool = False) -> Any:
    """Returns a batch with each tensor on the device, and each other thing that has a `to`.

    With `pins`, tensors that are still on the host go by way of pinned memory.
    """
    if isinstance(batch, torch.Tensor):
        batch = batch.pin_memory() if pins and batch.is_cpu else batch
        return batch.to(device, non_blocking=True)
    if callable(getattr(type(batch), "to", None)):
        result = batch.to(device)
        return batch if result is None else result
    if isinstance(batch, Mapping):
        items = {key: moved(it, device, pins) for key, it in batch.items()}
        if not isinstance(batch, MutableMapping):
            return items
        batch = copy.copy(batch)
        batch.update(items)
    elif type(batch) in (list, tuple) or (isinstance(batch, tuple) and hasattr(batch, "_make")):
        return getattr(batch, "_make", type(batch))([moved(it, device, pins) for it in batch])
    return batch
