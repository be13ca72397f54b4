"""What the three schemes share in putting their augmentations together."""

from collections.abc import Sequence
from typing import Any

from stoker.auto_aug import augmentations
from stoker.auto_aug.core import Augmentation

Limit = float | Sequence[float] | None  # one for both axes, or (H, W)


def translations(
    use_shape: bool, pixels: Limit, share: Limit, default_pixels: int, default_share: float
) -> list[Augmentation]:
    """Returns the translations along x and along y."""
    if (pixels if use_shape else share) is not None:
        raise ValueError(
            "use `max_translate_rel` with a shape, and `max_translate_abs` without one"
        )
    limit, default = (share, default_share) if use_shape else (pixels, default_pixels)
    limit = default if limit is None else limit
    height, width = limit if isinstance(limit, Sequence) else (limit, limit)
    across = augmentations.translate_x if use_shape else augmentations.translate_x_no_shape
    down = augmentations.translate_y if use_shape else augmentations.translate_y_no_shape
    return [across.augmentation((0, width)), down.augmentation((0, height))]


def unsigned_enhancements() -> list[Augmentation]:
    """Returns the enhancements of the AutoAugment paper, whose middle bin changes nothing."""
    plain = augmentations.brightness, augmentations.contrast, augmentations.color
    kernel = augmentations.sharpness_kernel_shifted
    return [
        *(item.augmentation((0.1, 1.9), False, None) for item in plain),
        augmentations.sharpness.augmentation((0.1, 1.9), False, kernel),
    ]


def without(suite: list[Augmentation], excluded: Sequence[str] | None) -> list[Augmentation]:
    names = [item.name for item in suite]
    for name in excluded or ():
        if name not in names:
            raise ValueError(f"cannot exclude {name!r}; the augmentations are {', '.join(names)}")
    return [item for item in suite if item.name not in (excluded or ())]


def taken_by(suite: Sequence[Augmentation], **kwargs: Any) -> dict[str, Any]:
    """Returns the `kwargs` that some augmentation of the suite takes."""
    return {key: value for key, value in kwargs.items() if any(item._takes(key) for item in suite)}
