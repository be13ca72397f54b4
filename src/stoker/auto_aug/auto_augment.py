"""AutoAugment (Cubuk and others, 2018): short sequences of augmentations that a search found."""

from typing import Any

import numpy as np

from stoker import fn
from stoker._core.errors import suggestion
from stoker._graph.nodes import DataNode
from stoker.auto_aug import _published, _suites
from stoker.auto_aug import augmentations as _known
from stoker.auto_aug._suites import Limit
from stoker.auto_aug.core import Policy, select, signed_bin
from stoker.auto_aug.core._augmentation import table_row
from stoker.auto_aug.core._select import check_used, seed_for

__all__ = [
    "apply_auto_augment",
    "auto_augment",
    "auto_augment_image_net",
    "get_image_net_policy",
    "get_reduced_cifar10_policy",
    "get_reduced_image_net_policy",
    "get_svhn_policy",
]


def auto_augment(
    data: DataNode,
    policy_name: str = "image_net",
    shape: Any = None,
    fill_value: int | None = 128,
    interp_type: Any = None,
    max_translate_abs: Limit = None,
    max_translate_rel: Limit = None,
    seed: int | None = None,
) -> DataNode:
    """Applies the policy "image_net", "reduced_image_net", "reduced_cifar10" or "svhn".

    Translations go up to `max_translate_abs` pixels, by default 250. If `shape` gives the images'
    (H, W), they go up to the share `max_translate_rel` of it, by default all. Either may be a pair.
    Warps use `interp_type`, and fill with `fill_value`; None repeats the edges.
    """
    if policy_name not in _published.POLICIES:
        known = list(_published.POLICIES)
        raise ValueError(
            f"`policy_name` must be one of {', '.join(known)}, got {policy_name!r}."
            + suggestion(policy_name, known)
        )
    policy = _policy(policy_name, shape is not None, max_translate_abs, max_translate_rel)
    suite = list(policy.augmentations.values())
    kwargs = _suites.taken_by(suite, shape=shape, fill_value=fill_value, interp_type=interp_type)
    return apply_auto_augment(policy, data, seed, **kwargs)


def auto_augment_image_net(
    data: DataNode,
    shape: Any = None,
    fill_value: int | None = 128,
    interp_type: Any = None,
    max_translate_abs: Limit = None,
    max_translate_rel: Limit = None,
    seed: int | None = None,
) -> DataNode:
    """`auto_augment` with its default policy."""
    limits = max_translate_abs, max_translate_rel
    return auto_augment(data, "image_net", shape, fill_value, interp_type, *limits, seed)


def apply_auto_augment(
    policy: Policy, data: DataNode, seed: int | None = None, **kwargs: Any
) -> DataNode:
    """Applies any policy. Each augmentation gets the `kwargs` that it takes."""
    if not policy.sub_policies:
        raise ValueError(f"the policy {policy.name} has no sub-policies")
    check_used(policy.augmentations.values(), kwargs)
    chosen = fn.random.choice(len(policy.sub_policies), seed=seed_for(seed, "choice"))
    idle = _known.identity, 0.0, None
    # Samples are grouped by augmentation, not by sub-policy, which makes for far fewer branches.
    for place in range(max(map(len, policy.sub_policies))):
        steps = [steps[place] if place < len(steps) else idle for steps in policy.sub_policies]
        choices = list(dict.fromkeys([_known.identity, *(item for item, _, _ in steps)]))
        numbers = table_row(np.array([choices.index(item) for item, _, _ in steps]), chosen)
        chances = table_row(np.array([chance for _, chance, _ in steps]), chosen)
        bins = table_row(np.array([bin or 0 for _, _, bin in steps], np.int32), chosen)
        data = select(
            choices,
            numbers * fn.random.coin_flip(probability=chances, seed=seed_for(seed, "run", place)),
            data,
            magnitude_bin=signed_bin(bins, seed=seed_for(seed, "sign", place)),
            num_magnitude_bins=policy.num_magnitude_bins,
            **kwargs,
        )
    return data


def get_image_net_policy(
    use_shape: bool = False, max_translate_abs: Limit = None, max_translate_rel: Limit = None
) -> Policy:
    """The policy for ImageNet. With `use_shape`, it must be applied with `shape`."""
    return _policy("image_net", use_shape, max_translate_abs, max_translate_rel)


def get_reduced_cifar10_policy(
    use_shape: bool = False, max_translate_abs: Limit = None, max_translate_rel: Limit = None
) -> Policy:
    """The policy that was found on a part of CIFAR-10."""
    return _policy("reduced_cifar10", use_shape, max_translate_abs, max_translate_rel)


def get_svhn_policy(
    use_shape: bool = False, max_translate_abs: Limit = None, max_translate_rel: Limit = None
) -> Policy:
    """The policy for house numbers."""
    return _policy("svhn", use_shape, max_translate_abs, max_translate_rel)


def get_reduced_image_net_policy() -> Policy:
    """The policy that was found on a part of ImageNet. It has no translations."""
    return _policy("reduced_image_net", False, None, None)


def _policy(key: str, use_shape: bool, pixels: Limit, share: Limit) -> Policy:
    suite = [
        *_suites.translations(use_shape, pixels, share, 250, 1.0),
        *_suites.unsigned_enhancements(),
        _known.solarize.augmentation((0, 256)),
        *(_known.shear_x, _known.shear_y, _known.rotate, _known.posterize, _known.solarize_add),
        *(_known.invert, _known.equalize, _known.auto_contrast),
    ]
    named, (name, rows) = {item.name: item for item in suite}, _published.POLICIES[key]
    return Policy(name, 11, [[(named[item], p, bin) for item, p, bin in row] for row in rows])
