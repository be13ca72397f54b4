"""AutoAugment (Cubuk and others, 2018): short sequences of augmentations that a search found."""

from typing import Any

import numpy as np

from stoker import fn
from stoker._core.errors import suggestion
from stoker._graph.nodes import DataNode
from stoker.auto_aug import _suites
from stoker.auto_aug import augmentations as _known
from stoker.auto_aug._suites import Limit
from stoker.auto_aug.core import Policy, select, signed_bin
from stoker.auto_aug.core._augmentation import table_row
from stoker.auto_aug.core._policy import check_used, seed_for

__all__ = [
    "apply_auto_augment",
    "auto_augment",
    "auto_augment_image_net",
    "get_image_net_policy",
    "get_reduced_cifar10_policy",
    "get_reduced_image_net_policy",
    "get_svhn_policy",
]

# The sub-policies that AutoAugment's authors published: each step's probability, and its bin.
POLICIES: dict[str, tuple[str, list[list[tuple[str, float, int | None]]]]] = {
    "image_net": (
        "ImageNetPolicy",
        [
            [("equalize", 0.8, None), ("shear_y", 0.8, 4)],
            [("color", 0.4, 9), ("equalize", 0.6, None)],
            [("color", 0.4, 1), ("rotate", 0.6, 8)],
            [("solarize", 0.8, 3), ("equalize", 0.4, None)],
            [("solarize", 0.4, 2), ("solarize", 0.6, 2)],
            [("color", 0.2, 0), ("equalize", 0.8, None)],
            [("equalize", 0.4, None), ("solarize_add", 0.8, 3)],
            [("shear_x", 0.2, 9), ("rotate", 0.6, 8)],
            [("color", 0.6, 1), ("equalize", 1.0, None)],
            [("invert", 0.4, None), ("rotate", 0.6, 0)],
            [("equalize", 1.0, None), ("shear_y", 0.6, 3)],
            [("color", 0.4, 7), ("equalize", 0.6, None)],
            [("posterize", 0.4, 6), ("auto_contrast", 0.4, None)],
            [("solarize", 0.6, 8), ("color", 0.6, 9)],
            [("solarize", 0.2, 4), ("rotate", 0.8, 9)],
            [("rotate", 1.0, 7), ("translate_y", 0.8, 9)],
            [("solarize", 0.8, 4)],
            [("shear_y", 0.8, 0), ("color", 0.6, 4)],
            [("color", 1.0, 0), ("rotate", 0.6, 2)],
            [("equalize", 0.8, None)],
            [("equalize", 1.0, None), ("auto_contrast", 0.6, None)],
            [("shear_y", 0.4, 7), ("solarize_add", 0.6, 7)],
            [("posterize", 0.8, 2), ("solarize", 0.6, 10)],
            [("solarize", 0.6, 8), ("equalize", 0.6, None)],
            [("color", 0.8, 6), ("rotate", 0.4, 5)],
        ],
    ),
    "reduced_image_net": (
        "ReducedImageNetPolicy",
        [
            [("posterize", 0.4, 8), ("rotate", 0.6, 9)],
            [("solarize", 0.6, 5), ("auto_contrast", 0.6, None)],
            [("equalize", 0.8, None), ("equalize", 0.6, None)],
            [("posterize", 0.6, 7), ("posterize", 0.6, 6)],
            [("equalize", 0.4, None), ("solarize", 0.2, 4)],
            [("equalize", 0.4, None), ("rotate", 0.8, 8)],
            [("solarize", 0.6, 3), ("equalize", 0.6, None)],
            [("posterize", 0.8, 5), ("equalize", 1.0, None)],
            [("rotate", 0.2, 3), ("solarize", 0.6, 8)],
            [("equalize", 0.6, None), ("posterize", 0.4, 6)],
            [("rotate", 0.8, 8), ("color", 0.4, 0)],
            [("rotate", 0.4, 9), ("equalize", 0.6, None)],
            [("equalize", 0.8, None)],
            [("invert", 0.6, None), ("equalize", 1.0, None)],
            [("color", 0.6, 4), ("contrast", 1.0, 8)],
            [("rotate", 0.8, 8), ("color", 1.0, 2)],
            [("color", 0.8, 8), ("solarize", 0.8, 7)],
            [("sharpness", 0.4, 7), ("invert", 0.6, None)],
            [("shear_x", 0.6, 5), ("equalize", 1.0, None)],
            [("color", 0.4, 0), ("equalize", 0.6, None)],
            [("equalize", 0.4, None), ("solarize", 0.2, 4)],
            [("solarize", 0.6, 5), ("auto_contrast", 0.6, None)],
            [("invert", 0.6, None), ("equalize", 1.0, None)],
            [("color", 0.6, 4), ("contrast", 1.0, 8)],
            [("equalize", 0.8, None), ("equalize", 0.6, None)],
        ],
    ),
    "reduced_cifar10": (
        "ReducedCifar10Policy",
        [
            [("invert", 0.1, None), ("contrast", 0.2, 6)],
            [("rotate", 0.7, 2), ("translate_x", 0.3, 9)],
            [("sharpness", 0.8, 1), ("sharpness", 0.9, 3)],
            [("shear_y", 0.5, 8), ("translate_y", 0.7, 9)],
            [("auto_contrast", 0.5, None), ("equalize", 0.9, None)],
            [("shear_y", 0.2, 7), ("posterize", 0.3, 7)],
            [("color", 0.4, 3), ("brightness", 0.6, 7)],
            [("sharpness", 0.3, 9), ("brightness", 0.7, 9)],
            [("equalize", 0.6, None), ("equalize", 0.5, None)],
            [("contrast", 0.6, 7), ("sharpness", 0.6, 5)],
            [("color", 0.7, 7), ("translate_x", 0.5, 8)],
            [("equalize", 0.3, None), ("auto_contrast", 0.4, None)],
            [("translate_y", 0.4, 3), ("sharpness", 0.2, 6)],
            [("brightness", 0.9, 6), ("color", 0.2, 8)],
            [("solarize", 0.5, 2)],
            [("equalize", 0.2, None), ("auto_contrast", 0.6, None)],
            [("equalize", 0.2, None), ("equalize", 0.6, None)],
            [("color", 0.9, 9), ("equalize", 0.6, None)],
            [("auto_contrast", 0.8, None), ("solarize", 0.2, 8)],
            [("brightness", 0.1, 3), ("color", 0.7, 0)],
            [("solarize", 0.4, 5), ("auto_contrast", 0.9, None)],
            [("translate_y", 0.9, 9), ("translate_y", 0.7, 9)],
            [("auto_contrast", 0.9, None), ("solarize", 0.8, 3)],
            [("equalize", 0.8, None), ("invert", 0.1, None)],
            [("translate_y", 0.7, 9), ("auto_contrast", 0.9, None)],
        ],
    ),
    "svhn": (
        "SvhnPolicy",
        [
            [("shear_x", 0.9, 4), ("invert", 0.2, None)],
            [("shear_y", 0.9, 8), ("invert", 0.7, None)],
            [("equalize", 0.6, None), ("solarize", 0.6, 6)],
            [("invert", 0.9, None), ("equalize", 0.6, None)],
            [("equalize", 0.6, None), ("rotate", 0.9, 3)],
            [("shear_x", 0.9, 4), ("auto_contrast", 0.8, None)],
            [("shear_y", 0.9, 8), ("invert", 0.4, None)],
            [("shear_y", 0.9, 5), ("solarize", 0.2, 6)],
            [("invert", 0.9, None), ("auto_contrast", 0.8, None)],
            [("equalize", 0.6, None), ("rotate", 0.9, 3)],
            [("shear_x", 0.9, 4), ("solarize", 0.3, 3)],
            [("shear_y", 0.8, 8), ("invert", 0.7, None)],
            [("equalize", 0.9, None), ("translate_y", 0.6, 6)],
            [("invert", 0.9, None), ("equalize", 0.6, None)],
            [("contrast", 0.3, 3), ("rotate", 0.8, 4)],
            [("invert", 0.8, None)],
            [("shear_y", 0.7, 6), ("solarize", 0.4, 8)],
            [("invert", 0.6, None), ("rotate", 0.8, 4)],
            [("shear_y", 0.3, 7), ("translate_x", 0.9, 3)],
            [("shear_x", 0.1, 6), ("invert", 0.6, None)],
            [("solarize", 0.7, 2), ("translate_y", 0.6, 7)],
            [("shear_y", 0.8, 4), ("invert", 0.8, None)],
            [("shear_x", 0.7, 9), ("translate_y", 0.8, 3)],
            [("shear_y", 0.8, 5), ("auto_contrast", 0.7, None)],
            [("shear_x", 0.7, 2), ("invert", 0.1, None)],
        ],
    ),
}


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
    if policy_name not in POLICIES:
        known = list(POLICIES)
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
    for step in range(max(map(len, policy.sub_policies))):
        steps = [steps[step] if step < len(steps) else idle for steps in policy.sub_policies]
        choices = list(dict.fromkeys([_known.identity, *(item for item, _, _ in steps)]))
        numbers = table_row(np.array([choices.index(item) for item, _, _ in steps]), chosen)
        chances = table_row(np.array([chance for _, chance, _ in steps]), chosen)
        bins = table_row(np.array([bin or 0 for _, _, bin in steps], np.int32), chosen)
        data = select(
            choices,
            numbers * fn.random.coin_flip(probability=chances, seed=seed_for(seed, "run", step)),
            data,
            magnitude_bin=signed_bin(bins, seed=seed_for(seed, "sign", step)),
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
    named, (name, rows) = {item.name: item for item in suite}, POLICIES[key]
    return Policy(name, 11, [[(named[item], p, bin) for item, p, bin in row] for row in rows])
