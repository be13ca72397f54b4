"""Automatic augmentation of UINT8 images (HWC) and videos (FHWC)."""

from stoker.auto_aug import augmentations, auto_augment, core, rand_augment, trivial_augment

__all__ = ["augmentations", "auto_augment", "core", "rand_augment", "trivial_augment"]
