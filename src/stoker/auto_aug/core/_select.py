"""Applying a different operation to each sample."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from stoker._core.random import derive_seed
from stoker._graph.conditionals.switching import switch
from stoker._graph.nodes import DataNode, current_definition
from stoker.auto_aug.core._augmentation import Augmentation


def select(
    ops: Sequence[Callable[..., Any]], selected_op_idx: DataNode, *op_args: Any, **op_kwargs: Any
) -> DataNode:
    """Gives each sample the result of `ops[selected_op_idx](*op_args, **op_kwargs)`."""
    convert = current_definition().convert
    branches = [partial(convert(op), *op_args, **op_kwargs) for op in ops]
    return switch(selected_op_idx, branches, "auto_aug.select")


def check_used(augmentations: Iterable[Any], kwargs: Mapping[str, Any]) -> None:
    augmentations = list(augmentations)
    for item in augmentations:
        if not isinstance(item, Augmentation):
            raise TypeError(f"{item!r} is no augmentation; decorate it with `augmentation`")
    for name in kwargs:
        if not any(item._takes(name) for item in augmentations):
            raise TypeError(f"none of the augmentations has the argument `{name}`")


def seed_for(seed: int | None, *purpose: int | str) -> int | None:
    """Operators with equal seeds draw alike, so each needs its own."""
    return None if seed is None or seed < 0 else derive_seed("auto_aug", seed, *purpose)
