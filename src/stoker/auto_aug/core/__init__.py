"""The parts from which users make augmentations and policies of their own."""

from stoker._util.lazy import offer_submodules as _offer_submodules
from stoker.auto_aug.core._augmentation import Augmentation, augmentation, signed_bin
from stoker.auto_aug.core._policy import Policy, select

__all__ = ["Augmentation", "Policy", "augmentation", "select", "signed_bin"]

_offer_submodules(__name__, "decorator", "policy")
