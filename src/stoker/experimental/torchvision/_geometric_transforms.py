"""The transforms that move pixels."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from stoker.experimental.torchvision import _geometry as geometry
from stoker.experimental.torchvision._composition import Draws, Transform, checked_probability
from stoker.experimental.torchvision._geometry import Fill, InterpolationMode, Size
from stoker.experimental.torchvision._images import Images

_CROP_ATTEMPTS = 10


class Resize(Transform):
    """To (H, W), or so that the shorter side is `size` and the longer is at most `max_size`."""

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
    """`padding` is for all sides, for (x, y), or for (left, top, right, bottom).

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
