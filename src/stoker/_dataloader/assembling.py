"""Turns a parcel whose images are done into the batch that PyTorch's DataLoader would give."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch.utils.data._utils.collate import collate, default_collate, default_collate_fn_map

from stoker._dataloader.engine import Results
from stoker._dataloader.parcels import Slot, replaced


def filled(sample: Any, results: Sequence[Results], copies: bool = False) -> Any:
    def image(slot: Slot) -> Any:
        found = results[slot.group].image(slot.node, slot.place)
        if copies:
            found = found.clone() if isinstance(found, torch.Tensor) else copy.copy(found)
        return found[(None,) * slot.lead] if slot.lead else found

    return replaced(sample, Slot, image)


def collated(samples: list[Any], results: Sequence[Results], function: Callable[..., Any]) -> Any:
    """The default function stacks nothing where the images lie in one buffer already."""
    given: set[tuple[int, int]] = set()  # the buffers that a field of the batch has

    def stacked(slots: Sequence[Any], **_: Any) -> torch.Tensor:
        first = slots[0]
        expected = [
            Slot(first.group, first.node, it, first.lead) for it in results[first.group].places
        ]
        is_whole = all(type(it) is Slot for it in slots) and list(slots) == expected
        if not is_whole or (batch := results[first.group].stacked(first.node)) is None:
            return default_collate(filled(list(slots), results))
        if (first.group, first.node) in given:
            batch = batch.clone()
        given.add((first.group, first.node))
        return batch[(slice(None), *[None] * first.lead)]

    if function is default_collate and all(len(it.places) == len(samples) for it in results):
        with suppress(TypeError):  # a slot among tensors; any other cause comes again below
            return collate(samples, collate_fn_map={Slot: stacked, **default_collate_fn_map})
    return function(filled(samples, results))
