"""Moves a batch to a device."""

import copy
from collections.abc import Mapping, MutableMapping
from typing import Any

import torch


def moved(batch: Any, device: torch.device) -> Any:
    """Returns a batch with each tensor on the device, and each other thing that has a `to`."""
    if isinstance(batch, torch.Tensor):
        return batch.to(device, non_blocking=True)
    if callable(getattr(type(batch), "to", None)):
        result = batch.to(device)
        return batch if result is None else result
    if isinstance(batch, Mapping):
        items = {key: moved(it, device) for key, it in batch.items()}
        if not isinstance(batch, MutableMapping):
            return items
        batch = copy.copy(batch)
        batch.update(items)
    elif type(batch) in (list, tuple) or (isinstance(batch, tuple) and hasattr(batch, "_make")):
        return getattr(batch, "_make", type(batch))([moved(it, device) for it in batch])
    return batch
