"""Transforms with the names, arguments and results of `torchvision.transforms.v2`."""

from stoker._util.lazy import needing as _needing

with _needing(__name__, "torch"):
    from stoker.experimental.torchvision import v2
    from stoker.experimental.torchvision._arguments import InterpolationMode
    from stoker.experimental.torchvision._composition import Compose, RandomApply
    from stoker.experimental.torchvision._transforms import (
        CenterCrop,
        ColorJitter,
        GaussianBlur,
        Grayscale,
        Normalize,
        Pad,
        PILToTensor,
        RandomCrop,
        RandomGrayscale,
        RandomHorizontalFlip,
        RandomResizedCrop,
        RandomVerticalFlip,
        Resize,
        ToPILImage,
        ToPureTensor,
    )

__all__ = [
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "GaussianBlur",
    "Grayscale",
    "InterpolationMode",
    "Normalize",
    "PILToTensor",
    "Pad",
    "RandomApply",
    "RandomCrop",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
    "ToPILImage",
    "ToPureTensor",
    "v2",
]
