"""The transforms: their arguments, and what each checks before its rule runs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from stoker import dynamic
from stoker._features.transforms.table import frozen
from stoker.experimental.torchvision import _arguments as arguments
from stoker.experimental.torchvision._arguments import Fill, InterpolationMode, Numbers, Size
from stoker.experimental.torchvision._composition import Transform
from stoker.experimental.torchvision._draws import OwnGenerator
from stoker.experimental.torchvision._images import Images


class Resize(Transform):
    """Resizes to (H, W), or the shorter side to `size` with the longer at most `max_size`."""

    def __init__(
        self,
        size: Size | None,
        interpolation: Any = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
        device: str = "cpu",
    ) -> None:
        super().__init__(device)
        arguments.check_size(size, max_size)
        self.size, self.max_size, self.antialias = size, max_size, antialias
        self.interpolation = arguments.interpolation_mode(interpolation)


class CenterCrop(Transform):
    """Cuts (H, W) from the middle. A smaller image is padded with zeros."""

    def __init__(self, size: Size, device: str = "cpu") -> None:
        super().__init__(device)
        self.size = arguments.pair("size", size)


class Pad(Transform):
    """Pads an image. `padding` is for all sides, for (x, y), or for (left, top, right, bottom).

    `padding_mode` is "constant", which uses `fill`, or "edge", "reflect" or "symmetric".
    """

    def __init__(
        self, padding: Size, fill: Fill = 0, padding_mode: str = "constant", device: str = "cpu"
    ) -> None:
        super().__init__(device)
        self.padding_mode = arguments.checked_border(padding_mode)
        self.padding, self.fill = arguments.margins(padding), fill


class RandomCrop(Pad):
    """Pads as `Pad` does, and then cuts (H, W) from anywhere.

    With `pad_if_needed`, an image that is still too small gets the shortfall on both sides.
    """

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
        device: str = "cpu",
    ) -> None:
        super().__init__(padding or 0, fill, padding_mode, device)
        self.size, self.pad_if_needed = arguments.pair("size", size), pad_if_needed

    def _apply(self, images: Images) -> None:
        (left, top, right, bottom), (height, width) = self.padding, images.sizes[0].tolist()
        padded = top + height + bottom, left + width + right
        if np.less(padded, self.size).any() and not self.pad_if_needed:
            raise ValueError(f"cannot cut {self.size} from {padded}; see `pad_if_needed`")
        super()._apply(images)


class RandomResizedCrop(Transform):
    """Resizes to (H, W) a window whose share of the area is in `scale`, and W / H in `ratio`."""

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Any = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
        device: str = "cpu",
    ) -> None:
        super().__init__(device)
        if len(scale) != 2 or not 0 <= scale[0] <= scale[1]:
            raise ValueError(f"`scale` must be a range from zero up, got {scale}")
        if len(ratio) != 2 or not 0 < ratio[0] <= ratio[1]:
            raise ValueError(f"`ratio` must be a range above zero, got {ratio}")
        self.size, self.scale, self.ratio = arguments.pair("size", size), scale, ratio
        self.interpolation, self.antialias = arguments.interpolation_mode(interpolation), antialias


class _RandomFlip(Transform):
    def __init__(self, p: float = 0.5, device: str = "cpu") -> None:
        super().__init__(device)
        self.p = arguments.checked_probability(p)


class RandomHorizontalFlip(_RandomFlip):
    """With probability `p`, swaps left and right."""


class RandomVerticalFlip(_RandomFlip):
    """With probability `p`, swaps top and bottom."""


class ColorJitter(Transform):
    """Changes brightness, contrast, saturation and hue in a random order.

    Each takes a range, or a distance from no change.
    """

    def __init__(
        self,
        brightness: Numbers | None = 0.0,
        contrast: Numbers | None = 0.0,
        saturation: Numbers | None = 0.0,
        hue: Numbers | None = 0.0,
        device: str = "cpu",
    ) -> None:
        super().__init__(device)
        self.brightness = _range("brightness", brightness, 1, 0, math.inf)
        self.contrast = _range("contrast", contrast, 1, 0, math.inf)
        self.saturation = _range("saturation", saturation, 1, 0, math.inf)
        self.hue = _range("hue", hue, 0, -0.5, 0.5)

    def _apply(self, images: Images) -> None:
        with images.colours():
            super()._apply(images)


def _range(
    name: str, given: Numbers | None, neutral: float, least: float, most: float
) -> tuple[float, float] | None:
    if given is None:
        return None
    limits = (
        given if isinstance(given, Sequence) else [max(neutral - given, least), neutral + given]
    )
    if len(limits) != 2 or not least <= limits[0] <= limits[1] <= most:
        raise ValueError(f"`{name}` must give a range within [{least}, {most}], got {given}")
    return None if limits[0] == limits[1] == neutral else (limits[0], limits[1])


class Grayscale(Transform):
    """Converts to the luma, in one channel or in three."""

    def __init__(self, num_output_channels: int = 1, device: str = "cpu") -> None:
        super().__init__(device)
        self.num_output_channels = num_output_channels

    def _apply(self, images: Images) -> None:
        if (channels := self.num_output_channels) not in (1, 3):
            raise ValueError(f"`num_output_channels` must be 1 or 3, got {channels!r}")
        with images.colours(keeps_alpha=False):
            super()._apply(images)


class RandomGrayscale(Transform):
    """With probability `p`, puts the luma in each channel."""

    def __init__(self, p: float = 0.1, device: str = "cpu") -> None:
        super().__init__(device)
        self.p = arguments.checked_probability(p)

    def _apply(self, images: Images) -> None:
        with images.colours():
            super()._apply(images)


class GaussianBlur(Transform):
    """Blurs with a Gaussian.

    `kernel_size` is odd, and may be (x, y). `sigma` is a number, or a range to draw it from.
    """

    def __init__(
        self, kernel_size: Size, sigma: Numbers = (0.1, 2.0), device: str = "cpu", seed: int = -1
    ) -> None:
        super().__init__(device)
        self.kernel_size, self.sigma = arguments.kernel_sizes(kernel_size), arguments.sigmas(sigma)
        if self.sigma[0] > self.sigma[1]:
            raise ValueError(f"the range of `sigma` must rise, got {sigma}")
        self._own = OwnGenerator.of(seed)


class Normalize(Transform):
    """`(tensor - mean) / std` for each channel. Integers become float32, and are not scaled.

    `inplace` writes the result to a tensor of floats that this is called on. In a chain it has no
    effect.
    """

    def __init__(
        self, mean: Numbers, std: Numbers, inplace: bool = False, device: str = "cpu"
    ) -> None:
        super().__init__(device)
        self.mean, self.std, self.inplace = mean, std, inplace

    def __call__(self, inpt: Any) -> Any:
        result = super().__call__(inpt)
        return inpt.copy_(result) if self.inplace and torch.is_floating_point(inpt) else result

    def _apply(self, images: Images) -> None:
        if images.is_pillow:
            raise TypeError("only tensors can be normalised; convert the PIL image first")
        channels = images.form.channels
        for name, values in ("mean", self.mean), ("std", self.std):
            if (count := np.size(frozen(values))) not in (1, channels):
                raise ValueError(f"`{name}` has {count} values for {channels} channels")
        if not np.all(frozen(self.std)):
            raise ValueError(f"`std` must not be zero, got {self.std}")
        if not images.has_fractions:
            images.cast("float32")
        with images.computable():
            super()._apply(images)


class PILToTensor(Transform):
    """A PIL image as a CHW tensor of uint8. A tensor stays as it is."""


class ToPureTensor(PILToTensor):
    """A plain `torch.Tensor`, from a subclass of it or from a PIL image."""


class ToPILImage(Transform):
    """A CHW tensor of uint8, or of floats from 0 to 1, as a PIL image."""

    def _apply(self, images: Images) -> None:
        if images.leading or images.form.channels > 4:
            shape = [*images.leading, images.form.channels, *images.sizes[0].tolist()]
            raise ValueError(f"a PIL image has one to four channels and no batch, got {shape}")
        if images.has_fractions:
            images.batch = dynamic.cast(dynamic.math.floor(images.batch * 255), dtype=dynamic.uint8)
        elif images.form.dtype != "uint8":
            raise TypeError(f"a PIL image is made from uint8 or floats, got {images.batch.dtype}")
        super()._apply(images)
