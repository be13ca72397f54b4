"""The transforms that change pixels' values, or what holds them."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from stoker.experimental.torchvision import _pixels as pixels
from stoker.experimental.torchvision._composition import Draws, Transform, checked_probability
from stoker.experimental.torchvision._geometry import Size
from stoker.experimental.torchvision._images import Images
from stoker.experimental.torchvision._pixels import Numbers


class ColorJitter(Transform):
    """Changes four things in a random order. Each takes a range, or a distance from no change."""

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

    def _apply(self, images: Images, draws: Draws) -> Images:
        changes = pixels.brightness, pixels.contrast, pixels.saturation, pixels.hue
        ranges = self.brightness, self.contrast, self.saturation, self.hue
        order = draws.order(len(changes))
        amounts = [None if limits is None else draws.uniform(*limits) for limits in ranges]
        for number in order:
            if (amount := amounts[number]) is not None:
                images = changes[number](images, amount)
        return images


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
    """The luma, in one channel or in three."""

    def __init__(self, num_output_channels: int = 1, device: str = "cpu") -> None:
        super().__init__(device)
        self.num_output_channels = num_output_channels

    def _apply(self, images: Images, draws: Draws) -> Images:
        return pixels.grayscale(images, self.num_output_channels)


class RandomGrayscale(Transform):
    """With probability `p`, the luma in each channel."""

    def __init__(self, p: float = 0.1, device: str = "cpu") -> None:
        super().__init__(device)
        self.p = checked_probability(p)

    def _apply(self, images: Images, draws: Draws) -> Images:
        return pixels.grayscale(images, images.channels) if draws.happens(self.p) else images


class GaussianBlur(Transform):
    """`kernel_size` is odd, and may be (x, y). `sigma` is a number, or a range to draw it from."""

    def __init__(
        self, kernel_size: Size, sigma: Numbers = (0.1, 2.0), device: str = "cpu", seed: int = -1
    ) -> None:
        super().__init__(device)
        self.kernel_size, self.sigma = pixels.kernel_sizes(kernel_size), pixels.sigmas(sigma)
        if self.sigma[0] > self.sigma[1]:
            raise ValueError(f"the range of `sigma` must rise, got {sigma}")
        self._draws = Draws(seed)

    def _apply(self, images: Images, draws: Draws) -> Images:
        sigma = self._draws.unless_unseeded(draws).uniform(*self.sigma)
        return pixels.gaussian_blur(images, self.kernel_size, sigma)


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

    def _apply(self, images: Images, draws: Draws) -> Images:
        return pixels.normalize(images, self.mean, self.std)


class PILToTensor(Transform):
    """A PIL image as a CHW tensor of uint8. A tensor stays as it is."""

    def _apply(self, images: Images, draws: Draws) -> Images:
        return images.as_tensor()


class ToPureTensor(PILToTensor):
    """A plain `torch.Tensor`, from a subclass of it or from a PIL image."""


class ToPILImage(Transform):
    """A CHW tensor of uint8, or of floats from 0 to 1, as a PIL image."""

    def _apply(self, images: Images, draws: Draws) -> Images:
        return images.as_pil()
