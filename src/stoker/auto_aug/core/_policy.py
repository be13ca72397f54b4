"""AutoAugment's policies, and applying a different operation to each sample."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from stoker._core.random import derive_seed
from stoker._graph.nodes import DataNode, current_definition
from stoker._operators.control.branches import switch
from stoker.auto_aug.core._augmentation import Augmentation

Step = tuple[Augmentation, float, int | None]


class Policy:
    """Sub-policies, of which each sample gets one.

    A sub-policy is a list of steps: an augmentation, its probability, and its magnitude's bin,
    or None if it has no magnitude. Different augmentations with one name get numbered names.
    """

    def __init__(
        self, name: str, num_magnitude_bins: int, sub_policies: Sequence[Sequence[Step]]
    ) -> None:
        if not isinstance(num_magnitude_bins, int) or num_magnitude_bins < 1:
            raise ValueError(f"`num_magnitude_bins` must be positive, got {num_magnitude_bins!r}")
        self.name, self.num_magnitude_bins = name, num_magnitude_bins
        steps = [self._checked(step) for sub_policy in sub_policies for step in sub_policy]
        distinct = list(dict.fromkeys(step[0] for step in steps))
        uses = Counter(item.name for item in distinct)
        renamed = {
            item: item if uses[item.name] == 1 else item.augmentation(name=f"{number}__{item.name}")
            for number, item in enumerate(distinct)
        }
        self.sub_policies = tuple(
            tuple((renamed[item], probability, bin) for item, probability, bin in sub_policy)
            for sub_policy in sub_policies
        )
        self.augmentations = dict(sorted((item.name, item) for item in renamed.values()))

    def _checked(self, step: Step) -> Step:
        if not (
            isinstance(step, Sequence) and len(step) == 3 and isinstance(step[0], Augmentation)
        ):
            raise TypeError(f"a step must be (augmentation, probability, bin), got {step!r}")
        item, probability, bin = step
        if not 0 <= probability <= 1:
            raise ValueError(f"the probability of {item.name} must be 0 to 1, got {probability}")
        if item.mag_range is not None and bin not in range(self.num_magnitude_bins):
            raise ValueError(
                f"the bin of {item.name} must be from 0 to {self.num_magnitude_bins - 1}, got {bin}"
            )
        return step

    def __repr__(self) -> str:
        rows = [[(item.name, *rest) for item, *rest in steps] for steps in self.sub_policies]
        lines = "".join(f"    {row},\n" for row in rows)
        return f"Policy({self.name!r}, {self.num_magnitude_bins}, [\n{lines}])"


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
    """Returns a seed for one operator, since operators with equal seeds draw alike."""
    return None if seed is None or seed < 0 else derive_seed("auto_aug", seed, *purpose)
