"""The transforms."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import torch

from stoker.experimental.torchvision import _geometry as geometry
from stoker.experimental.torchvision import _pixels as pixels
from stoker.experimental.torchvision._composition import Draws, Transform, checked_probability
from stoker.experimental.torchvision._geometry import Fill, InterpolationMode, Size
from stoker.experimental.torchvision._images import Images
from stoker.experimental.torchvision._pixels import Numbers

_CROP_ATTEMPTS = 10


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
        geometry.resized_size((1, 1), size, max_size)  # raises now what the first image would
        self.size, self.max_size, self.antialias = size, max_size, antialias
        self.interpolation = geometry.interpolation_mode(interpolation)

    def _apply(self, images: Images, draws: Draws) -> Images:
        size = geometry.resized_size(images.size, self.size, self.max_size)
        return geometry.resize(images, size, self.interpolation, self.antialias)


class CenterCrop(Transform):
    """Cuts (H, W) from the middle. A smaller image is padded with zeros."""

    def __init__(self, size: Size, device: str = "cpu") -> None:
        super().__init__(device)
        self.size = geometry.pair("size", size)

    def _apply(self, images: Images, draws: Draws) -> Images:
        return geometry.center_crop(images, self.size)


class Pad(Transform):
    """Pads an image. `padding` is for all sides, for (x, y), or for (left, top, right, bottom).

    `padding_mode` is "constant", which uses `fill`, or "edge", "reflect" or "symmetric".
    """

    def __init__(
        self, padding: Size, fill: Fill = 0, padding_mode: str = "constant", device: str = "cpu"
    ) -> None:
        super().__init__(device)
        geometry.border(padding_mode)
        self.padding, self.fill, self.padding_mode = geometry.margins(padding), fill, padding_mode

    def _apply(self, images: Images, draws: Draws) -> Images:
        return geometry.pad(images, self.padding, self.fill, self.padding_mode)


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
        self.size, self.pad_if_needed = geometry.pair("size", size), pad_if_needed

    def _apply(self, images: Images, draws: Draws) -> Images:
        (left, top, right, bottom), (height, width) = self.padding, images.size
        padded = top + height + bottom, left + width + right
        y, x = (max(new - old, 0) for old, new in zip(padded, self.size, strict=True))
        if (x or y) and not self.pad_if_needed:
            raise ValueError(f"cannot cut {self.size} from {padded}; see `pad_if_needed`")
        padding = left + x, top + y, right + x, bottom + y
        images = geometry.pad(images, padding, self.fill, self.padding_mode)
        top, left = (
            draws.below(old - new + 1) if old > new else 0
            for old, new in zip(images.size, self.size, strict=True)
        )
        return geometry.crop(images, top, left, *self.size)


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
        self.size, self.scale, self.ratio = geometry.pair("size", size), scale, ratio
        self.interpolation, self.antialias = geometry.interpolation_mode(interpolation), antialias

    def _apply(self, images: Images, draws: Draws) -> Images:
        window = geometry.crop(images, *self._window(*images.size, draws))
        return geometry.resize(window, self.size, self.interpolation, self.antialias)

    def _window(self, height: int, width: int, draws: Draws) -> tuple[int, int, int, int]:
        narrowest, widest = self.ratio
        for _ in range(_CROP_ATTEMPTS):
            area = height * width * draws.uniform(*self.scale)
            ratio = math.exp(draws.uniform(math.log(narrowest), math.log(widest)))
            rows, columns = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < rows <= height and 0 < columns <= width:
                top, left = draws.below(height - rows + 1), draws.below(width - columns + 1)
                return top, left, rows, columns
        rows, columns = min(height, round(width / narrowest)), min(width, round(height * widest))
        return (height - rows) // 2, (width - columns) // 2, rows, columns


class _RandomFlip(Transform):
    _is_horizontal: ClassVar[bool]

    def __init__(self, p: float = 0.5, device: str = "cpu") -> None:
        super().__init__(device)
        self.p = checked_probability(p)

    def _apply(self, images: Images, draws: Draws) -> Images:
        return geometry.flip(images, self._is_horizontal) if draws.happens(self.p) else images


class RandomHorizontalFlip(_RandomFlip):
    """With probability `p`, swaps left and right."""

    _is_horizontal = True


class RandomVerticalFlip(_RandomFlip):
    """With probability `p`, swaps top and bottom."""

    _is_horizontal = False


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
    """Converts to the luma, in one channel or in three."""

    def __init__(self, num_output_channels: int = 1, device: str = "cpu") -> None:
        super().__init__(device)
        self.num_output_channels = num_output_channels

    def _apply(self, images: Images, draws: Draws) -> Images:
        return pixels.grayscale(images, self.num_output_channels)


class RandomGrayscale(Transform):
    """With probability `p`, puts the luma in each channel."""

    def __init__(self, p: float = 0.1, device: str = "cpu") -> None:
        super().__init__(device)
        self.p = checked_probability(p)

    def _apply(self, images: Images, draws: Draws) -> Images:
        return pixels.grayscale(images, images.channels) if draws.happens(self.p) else images


class GaussianBlur(Transform):
    """Blurs with a Gaussian.

    `kernel_size` is odd, and may be (x, y). `sigma` is a number, or a range to draw it from.
    """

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
