"""TrivialAugment (Müller and Hutter, 2021): one random augmentation, at a random magnitude."""

from collections.abc import Sequence
from typing import Any

from stoker import fn
from stoker._graph.nodes import DataNode
from stoker.auto_aug import _suites
from stoker.auto_aug import augmentations as _known
from stoker.auto_aug._suites import Limit
from stoker.auto_aug.core import Augmentation, select, signed_bin
from stoker.auto_aug.core._policy import check_used, seed_for

__all__ = ["apply_trivial_augment", "get_trivial_augment_wide_suite", "trivial_augment_wide"]


def trivial_augment_wide(
    data: DataNode,
    num_magnitude_bins: int = 31,
    shape: Any = None,
    fill_value: int | None = 128,
    interp_type: Any = None,
    max_translate_abs: Limit = None,
    max_translate_rel: Limit = None,
    seed: int | None = None,
    excluded: Sequence[str] | None = None,
) -> DataNode:
    """Applies one augmentation of the wide suite, less the `excluded` names.

    The other arguments are as for `auto_augment`, with translations of up to 32 pixels.
    """
    suite = get_trivial_augment_wide_suite(shape is not None, max_translate_abs, max_translate_rel)
    suite = _suites.without(suite, excluded)
    kwargs = _suites.taken_by(suite, shape=shape, fill_value=fill_value, interp_type=interp_type)
    return apply_trivial_augment(suite, data, num_magnitude_bins, seed, **kwargs)


def apply_trivial_augment(
    augmentations: Sequence[Augmentation],
    data: DataNode,
    num_magnitude_bins: int = 31,
    seed: int | None = None,
    **kwargs: Any,
) -> DataNode:
    """Applies TrivialAugment with `augmentations`. Each gets the `kwargs` that it takes."""
    if not isinstance(num_magnitude_bins, int) or num_magnitude_bins < 1:
        raise ValueError(f"`num_magnitude_bins` must be positive, got {num_magnitude_bins!r}")
    if not augmentations:
        raise ValueError("there must be at least one augmentation")
    check_used(augmentations, kwargs)
    magnitude = fn.random.choice(num_magnitude_bins, seed=seed_for(seed, "bin"))
    return select(
        augmentations,
        fn.random.choice(len(augmentations), seed=seed_for(seed, "choice")),
        data,
        magnitude_bin=signed_bin(magnitude, seed=seed_for(seed, "sign")),
        num_magnitude_bins=num_magnitude_bins,
        **kwargs,
    )


def get_trivial_augment_wide_suite(
    use_shape: bool = False, max_translate_abs: Limit = None, max_translate_rel: Limit = None
) -> list[Augmentation]:
    """RandAugment's fourteen augmentations, with wider ranges."""
    enhancements = _known.brightness, _known.contrast, _known.color, _known.sharpness
    return [
        *_suites.translations(use_shape, max_translate_abs, max_translate_rel, 32, 1.0),
        *(item.augmentation((0, 0.99)) for item in (_known.shear_x, _known.shear_y)),
        _known.rotate.augmentation((0, 135)),
        *(item.augmentation((0.01, 0.99)) for item in enhancements),
        _known.posterize.augmentation((8, 2)),
        *(_known.solarize, _known.equalize, _known.auto_contrast, _known.identity),
    ]
