"""Functions with the names, arguments and results of `torchvision.transforms.v2.functional`.

They take a PIL image or a tensor of [..., C, H, W], and return the same kind.
"""

from typing import Any

import numpy as np
import torch
from PIL import Image

from stoker._core.arrays import Array
from stoker.experimental.torchvision import _arguments, _transforms
from stoker.experimental.torchvision._arguments import Fill, InterpolationMode, Numbers, Size
from stoker.experimental.torchvision._images import Images

__all__ = [
    "center_crop",
    "crop",
    "gaussian_blur",
    "get_dimensions",
    "get_image_size",
    "get_size",
    "horizontal_flip",
    "normalize",
    "pad",
    "pil_to_tensor",
    "resize",
    "resized_crop",
    "rgb_to_grayscale",
    "to_grayscale",
    "to_pil_image",
    "to_tensor",
    "vertical_flip",
]


def get_dimensions(inpt: Any) -> list[int]:
    """Returns an image's [C, H, W]."""
    if isinstance(inpt, Image.Image):
        return [len(inpt.getbands()), inpt.height, inpt.width]
    if not isinstance(inpt, torch.Tensor) or inpt.ndim < 2:
        raise TypeError(f"expected a PIL image or a tensor with two axes or more, got {inpt!r}")
    return [1, *inpt.shape][-3:]


def get_size(inpt: Any) -> list[int]:
    """Returns an image's [H, W]."""
    return get_dimensions(inpt)[1:]


def get_image_size(inpt: Any) -> list[int]:
    """Returns an image's [W, H]."""
    return get_size(inpt)[::-1]


def resize(
    inpt: Any,
    size: Size | None,
    interpolation: Any = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
    device: str = "cpu",
) -> Any:
    """Resizes to (H, W), or the shorter side to `size` with the longer at most `max_size`."""
    return _transforms.Resize(size, interpolation, max_size, antialias, device)(inpt)


def crop(inpt: Any, top: int, left: int, height: int, width: int, device: str = "cpu") -> Any:
    """Cuts a window from an image. What lies outside the image is zero."""
    return _cropped(inpt, top, left, height, width, device).finished()


def _cropped(inpt: Any, top: int, left: int, height: int, width: int, device: str) -> Images:
    images, start = Images.of(inpt, device), _arguments.integers("top and left", (top, left), (2,))
    images.crop(start, _arguments.pair("size", (height, width)))
    return images


def _flipped(inpt: Any, axis: str, device: str) -> Any:
    images = Images.of(inpt, device)
    images.flip(axis)
    return images.finished()


def center_crop(inpt: Any, output_size: Size, device: str = "cpu") -> Any:
    """Cuts (H, W) from the middle. A smaller image is padded with zeros."""
    return _transforms.CenterCrop(output_size, device)(inpt)


def resized_crop(
    inpt: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Size,
    interpolation: Any = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
    device: str = "cpu",
) -> Any:
    """Applies `crop` and then `resize`."""
    window = _cropped(inpt, top, left, height, width, device)
    return resize(window, size, interpolation, antialias=antialias)


def pad(
    inpt: Any, padding: Size, fill: Fill = 0, padding_mode: str = "constant", device: str = "cpu"
) -> Any:
    """Pads an image; see `Pad`."""
    return _transforms.Pad(padding, fill, padding_mode, device)(inpt)


def horizontal_flip(inpt: Any, device: str = "cpu") -> Any:
    """Swaps left and right."""
    return _flipped(inpt, "W", device)


def vertical_flip(inpt: Any, device: str = "cpu") -> Any:
    """Swaps top and bottom."""
    return _flipped(inpt, "H", device)


def gaussian_blur(
    inpt: Any, kernel_size: Size, sigma: Numbers | None = None, device: str = "cpu"
) -> Any:
    """Blurs an image. Pairs are (x, y). By default, `sigma` is `0.15 * kernel_size + 0.35`."""
    images, sizes = Images.of(inpt, device), _arguments.kernel_sizes(kernel_size)
    sigmas = _arguments.sigmas([0.15 * size + 0.35 for size in sizes] if sigma is None else sigma)
    images.blur(sigmas[::-1], [size // 2 for size in sizes[::-1]])
    return images.finished()


def normalize(
    input_data: Any, mean: Numbers, std: Numbers, inplace: bool = False, device: str = "cpu"
) -> Any:
    """Returns `(input_data - mean) / std` for each channel; see `Normalize`."""
    return _transforms.Normalize(mean, std, inplace, device)(input_data)


def rgb_to_grayscale(inpt: Any, num_output_channels: int = 1, device: str = "cpu") -> Any:
    """The luma, in one channel or in three."""
    return _transforms.Grayscale(num_output_channels, device)(inpt)


to_grayscale = rgb_to_grayscale


def pil_to_tensor(inpt: Image.Image) -> torch.Tensor:
    """Returns a PIL image as a CHW tensor, with the image's own type and values."""
    if not isinstance(inpt, Image.Image):
        raise TypeError(f"expected a PIL image, got {type(inpt).__name__}")
    return _planar(np.asarray(inpt))


def _planar(pixels: Array) -> torch.Tensor:
    return torch.from_numpy(np.atleast_3d(pixels).transpose(2, 0, 1).copy())


def to_tensor(inpt: Any) -> torch.Tensor:
    """A PIL image or an HWC array as CHW. uint8 becomes float32 from 0 to 1."""
    tensor = _planar(inpt) if isinstance(inpt, np.ndarray) else pil_to_tensor(inpt)
    if tensor.dtype == torch.bool:
        return tensor.float()
    return tensor / 255 if tensor.dtype == torch.uint8 else tensor


def to_pil_image(inpt: Any, mode: str | None = None, input_layout: str = "CHW") -> Image.Image:
    """Returns a tensor of uint8, or of floats from 0 to 1, as a PIL image of that `mode`."""
    if input_layout not in ("CHW", "HWC"):
        raise ValueError(f"`input_layout` must be 'CHW' or 'HWC', got {input_layout!r}")
    if isinstance(inpt, np.ndarray):
        inpt, input_layout = torch.from_numpy(inpt.copy()), "HWC"
    if not isinstance(inpt, torch.Tensor):
        raise TypeError(f"expected a tensor or an HWC array, got {type(inpt).__name__}")
    if inpt.ndim == 2:
        inpt = inpt[None]
    elif input_layout == "HWC":
        inpt = inpt.movedim(-1, 0)
    if mode in ("F", "I") and len(inpt) == 1:
        return Image.fromarray(inpt[0].numpy(force=True).astype("f4" if mode == "F" else "i4"))
    image = _transforms.ToPILImage()(inpt)
    if mode is not None and Image.getmodebands(mode) != len(inpt):
        raise ValueError(f"the mode {mode!r} does not have {len(inpt)} channels")
    return image if mode is None else Image.frombytes(mode, image.size, image.tobytes())
