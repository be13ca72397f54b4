"""RandAugment (Cubuk and others, 2019): a number of random augmentations, at one magnitude."""

from collections.abc import Sequence
from typing import Any

from stoker import fn
from stoker._graph.nodes import DataNode
from stoker.auto_aug import _suites
from stoker.auto_aug import augmentations as _known
from stoker.auto_aug._suites import Limit
from stoker.auto_aug.core import Augmentation, select, signed_bin
from stoker.auto_aug.core._policy import check_used, seed_for

__all__ = [
    "apply_rand_augment",
    "get_rand_augment_non_monotonic_suite",
    "get_rand_augment_suite",
    "rand_augment",
]


def rand_augment(
    data: DataNode,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    shape: Any = None,
    fill_value: int | None = 128,
    interp_type: Any = None,
    max_translate_abs: Limit = None,
    max_translate_rel: Limit = None,
    seed: int | None = None,
    monotonic_mag: bool = True,
    excluded: Sequence[str] | None = None,
) -> DataNode:
    """Applies `n` augmentations of the usual suite, less the `excluded` names, at the bin `m`.

    Without `monotonic_mag`, a higher bin is not always stronger. The other arguments are as for
    `auto_augment`, with translations of up to 100 pixels, or 100/224 of `shape`.
    """
    get = get_rand_augment_suite if monotonic_mag else get_rand_augment_non_monotonic_suite
    suite = _suites.without(get(shape is not None, max_translate_abs, max_translate_rel), excluded)
    kwargs = _suites.taken_by(suite, shape=shape, fill_value=fill_value, interp_type=interp_type)
    return apply_rand_augment(suite, data, n, m, num_magnitude_bins, seed, **kwargs)


def apply_rand_augment(
    augmentations: Sequence[Augmentation],
    data: DataNode,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    seed: int | None = None,
    **kwargs: Any,
) -> DataNode:
    """Applies RandAugment with `augmentations`. Each gets the `kwargs` that it takes."""
    if not isinstance(n, int) or n < 0:
        raise ValueError(f"`n` must be a number of augmentations, got {n!r}")
    if m not in range(num_magnitude_bins):
        raise ValueError(f"`m` must be from 0 to {num_magnitude_bins - 1}, got {m!r}")
    if n and not augmentations:
        raise ValueError("there must be at least one augmentation")
    check_used(augmentations, kwargs)
    for step in range(n):
        chosen = fn.random.choice(len(augmentations), seed=seed_for(seed, "choice", step))
        data = select(
            augmentations,
            chosen,
            data,
            magnitude_bin=signed_bin(int(m), seed=seed_for(seed, "sign", step)),
            num_magnitude_bins=num_magnitude_bins,
            **kwargs,
        )
    return data


def get_rand_augment_suite(
    use_shape: bool = False, max_translate_abs: Limit = None, max_translate_rel: Limit = None
) -> list[Augmentation]:
    """Fourteen augmentations, each of which grows stronger with its bin."""
    colours = [_known.brightness, _known.contrast, _known.color, _known.sharpness]
    colours += _known.posterize.augmentation((8, 4)), _known.solarize
    return _suite(colours, use_shape, max_translate_abs, max_translate_rel)


def get_rand_augment_non_monotonic_suite(
    use_shape: bool = False, max_translate_abs: Limit = None, max_translate_rel: Limit = None
) -> list[Augmentation]:
    """The suite of `get_rand_augment_suite`, with AutoAugment's ranges for the colours."""
    colours = _suites.unsigned_enhancements()
    colours += _known.posterize, _known.solarize.augmentation((0, 256))
    return _suite(colours, use_shape, max_translate_abs, max_translate_rel)


def _suite(
    colours: list[Augmentation], use_shape: bool, pixels: Limit, share: Limit
) -> list[Augmentation]:
    return [
        *_suites.translations(use_shape, pixels, share, 100, 100 / 224),
        *(_known.shear_x, _known.shear_y, _known.rotate),
        *colours,
        *(_known.equalize, _known.auto_contrast, _known.identity),
    ]
