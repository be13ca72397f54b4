"""Transforms with the names, arguments and results of `torchvision.transforms.v2`."""

from stoker._core.frameworks import needing as _needing

with _needing(__name__, "torch"):
    from stoker.experimental.torchvision import v2
    from stoker.experimental.torchvision._composition import Compose, RandomApply
    from stoker.experimental.torchvision._geometric_transforms import (
        CenterCrop,
        Pad,
        RandomCrop,
        RandomHorizontalFlip,
        RandomResizedCrop,
        RandomVerticalFlip,
        Resize,
    )
    from stoker.experimental.torchvision._geometry import InterpolationMode
    from stoker.experimental.torchvision._pixel_transforms import (
        ColorJitter,
        GaussianBlur,
        Grayscale,
        Normalize,
        PILToTensor,
        RandomGrayscale,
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
