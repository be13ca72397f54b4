"""Pillow's images and PyTorch's tensors as one thing, on which work can be left pending."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from PIL import Image

from stoker import dynamic

_MODES = ("L", "RGB", "RGBA")


def checked_device(device: str) -> str:
    if device not in ("cpu", "gpu"):
        raise ValueError(f"`device` must be 'cpu' or 'gpu', got {device!r}")
    return device


@dataclass(frozen=True)
class Images:
    """One or more images as a batch of dynamic mode, and the kind of object that they came from."""

    pixels: Any  # a batch of dynamic mode, as HWC
    leading: tuple[int, ...]  # a tensor's extents before its channels
    is_pil: bool

    @classmethod
    def of(cls, given: Any, device: str = "cpu") -> "Images":
        if isinstance(given, Images):
            images = given
        elif isinstance(given, Image.Image):
            if given.mode not in _MODES:
                raise ValueError(f"the image's mode must be one of {_MODES}, got {given.mode!r}")
            images = cls(
                dynamic.as_batch(np.atleast_3d(np.array(given))[None], layout="HWC"), (), True
            )
        elif isinstance(given, torch.Tensor):
            if given.ndim < 3 or given.numel() == 0:
                raise ValueError(
                    f"a tensor must be [..., C, H, W] and not empty, got {list(given.shape)}"
                )
            planes = given.detach().reshape(-1, *given.shape[-3:]).contiguous()
            pixels = dynamic.transpose(dynamic.as_batch(planes, layout="CHW"), perm=[1, 2, 0])
            images = cls(pixels, tuple(given.shape[:-3]), False)
        else:
            raise TypeError(f"expected a PIL image or a tensor, got {type(given).__name__}")
        return images.changed(images.pixels.gpu()) if checked_device(device) == "gpu" else images

    @property
    def size(self) -> tuple[int, int]:
        """The height and the width."""
        return self.pixels.shape[0][:2]

    @property
    def channels(self) -> int:
        return self.pixels.shape[0][2]

    @property
    def is_float(self) -> bool:
        return self.pixels.dtype in (dynamic.float16, dynamic.float32, dynamic.float64)

    def changed(self, pixels: Any) -> Self:
        return replace(self, pixels=pixels)

    def as_tensor(self) -> Self:
        return replace(self, is_pil=False)

    def as_pil(self) -> Self:
        if self.leading or self.channels > 4:
            shape = [*self.leading, self.channels, *self.size]
            raise ValueError(f"a PIL image has one to four channels and no batch, got {shape}")
        pixels = self.pixels
        if self.is_float:
            pixels = dynamic.cast(dynamic.math.floor(pixels * 255), dtype=dynamic.uint8)
        elif pixels.dtype != dynamic.uint8:
            raise TypeError(f"a PIL image is made from uint8 or floats, got {pixels.dtype}")
        return replace(self, pixels=pixels, is_pil=True)

    def result(self) -> Any:
        """Runs what is pending, and returns a PIL image or a tensor."""
        if self.is_pil:
            array = np.asarray(self.pixels.cpu())[0]
            return Image.fromarray(array[..., 0] if self.channels == 1 else array)
        planes = dynamic.transpose(self.pixels, perm=[2, 0, 1]).torch()
        return planes.reshape(*self.leading, *planes.shape[1:])
