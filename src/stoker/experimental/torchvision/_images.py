"""A canvas for all that these transforms take: RGBA, stacks of images, any dtype, and a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from PIL import Image

from stoker import dynamic
from stoker._compute.copy.plan import Copy
from stoker._compute.fixed_resample import plan as fixed
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._features.transforms.canvas import PILLOW, TENSOR, Canvas, Form, Numbers
from stoker.dynamic._plans import array_of, batch_of, value_of
from stoker.experimental.torchvision._arguments import checked_device
from stoker.experimental.torchvision._draws import TorchDraws

_MODES = ("L", "RGB", "RGBA")


class Images(Canvas):
    """Between steps, the pixels have the dtype that they came in."""

    def __init__(self, given: Any) -> None:
        self.leading: tuple[int, ...] = ()  # a tensor's extents before its channels
        self._gpu = None
        pixels: Value
        if isinstance(given, Image.Image):
            if given.mode not in _MODES:
                raise ValueError(f"the image's mode must be one of {_MODES}, got {given.mode!r}")
            kind, pixels = PILLOW, HostBatch.of_array(np.atleast_3d(np.asarray(given))[None], "HWC")
        elif isinstance(given, torch.Tensor):
            if given.ndim < 3 or given.numel() == 0:
                raise ValueError(
                    f"a tensor must be [..., C, H, W] and not empty, got {list(given.shape)}"
                )
            planes = given.detach().reshape(-1, *given.shape[-3:]).contiguous()
            if planes.is_cpu and planes.dtype in (torch.uint8, torch.float32):  # the quick way
                pixels = HostBatch.of_array(planes.numpy(), "CHW")
            else:
                pixels, self._gpu = value_of(dynamic.as_batch(planes, layout="CHW"))
            kind, pixels, self.leading = TENSOR, Copy(pixels, layout="HWC"), given.shape[:-3]
        else:
            raise TypeError(f"expected a PIL image or a tensor, got {type(given).__name__}")
        form = Form(kind, int(pixels.shapes[0, 2]), pixels.dtype.name)
        super().__init__(pixels, form, TorchDraws(len(pixels)))

    @classmethod
    def of(cls, given: Any, device: str = "cpu") -> "Images":
        images = given if isinstance(given, Images) else cls(given)
        if checked_device(device) == "gpu" and images._gpu is None:
            images.batch = images.batch.gpu()
        return images

    @property
    def batch(self) -> Any:
        """The pixels as a batch of dynamic mode, for the work that no rule does."""
        return batch_of(self.pixels, self._gpu, "torchvision")

    @batch.setter
    def batch(self, batch: Any) -> None:
        pixels, self._gpu = value_of(batch)
        self.pixels = pixels
        self.form = Form(self.form.kind, int(pixels.shapes[0, 2]), pixels.dtype.name)

    @property
    def has_fractions(self) -> bool:
        return self.form.dtype.startswith("float")

    def _written(self, dtype: str, layout: str) -> Value:
        return super()._written(self.form.dtype, layout)

    def cast(self, dtype: str) -> None:
        if dtype != self.form.dtype:
            self.pixels = Copy(self.pixels, dtype=np.dtype(dtype))
            self.form = self.form._replace(dtype=dtype)

    @contextmanager
    def computable(self) -> Iterator[None]:
        """Within this, the pixels are bytes or float32, which are all that kernels compute in."""
        dtype = self.form.dtype
        self.cast("uint8" if dtype == "uint8" else "float32")
        yield
        self.cast(dtype)

    @contextmanager
    def colours(self, keeps_alpha: bool = True) -> Iterator[None]:
        """Within this, the pixels are computable, and have no alpha."""
        if not self.has_fractions and self.form.dtype != "uint8":
            raise TypeError(f"colours must be uint8 or floats, got {self.batch.dtype}")
        if self.form.channels not in ((1, 3, 4) if self.is_pillow else (1, 3)):
            raise ValueError(f"an image must have 1 or 3 channels, got {self.form.channels}")
        alpha = None
        if self.form.channels == 4:
            self.batch, alpha = self._split()
        with self.computable():
            yield
        if alpha is not None and keeps_alpha:
            self._join(self.batch, alpha)

    def _split(self) -> tuple[Any, Any]:
        batch = self.batch
        return batch.slice[:, :, :3], batch.slice[:, :, 3:]

    def _join(self, colours: Any, alpha: Any) -> None:
        self.batch = dynamic.cat(dynamic.cast(colours, dtype=dynamic.uint8), alpha, axis=2)

    def resize(
        self, sizes: Numbers, filters: Array | int, antialias: bool = True, in_floats: bool = False
    ) -> None:
        if (self.sizes == sizes).all():
            return
        if filters == fixed.LANCZOS and not (antialias or self.is_pillow):
            raise ValueError("LANCZOS needs `antialias=True`")
        # Pillow weights colours by their opacity, so that those of clear pixels do not show.
        is_weighted = self.is_pillow and self.form.channels == 4
        is_weighted &= filters not in (fixed.NEAREST, fixed.NEAREST_EXACT)
        if is_weighted:
            colours, alpha = self._split()
            self._join(colours * (alpha / 255.0), alpha)
        with self.computable():
            super().resize(sizes, filters, antialias, in_floats)
        if is_weighted:
            colours, alpha = self._split()
            self._join(dynamic.math.floor(colours * 255.0 / (alpha + (alpha == 0) * 255)), alpha)

    def blur(self, sigmas: Numbers, radii: Numbers) -> None:
        with self.computable():
            super().blur(sigmas, radii)

    def finished(self) -> Any:
        """Runs what is pending, and returns a PIL image or a tensor."""
        if self.is_pillow:
            array = array_of(self.batch if self._gpu is None else self.batch.cpu())[0]
            return Image.fromarray(array[..., 0] if self.form.channels == 1 else array)
        batch = batch_of(self.result(), self._gpu, "torchvision")
        planes = torch.from_numpy(array_of(batch)) if self._gpu is None else batch.torch()
        return planes.reshape(*self.leading, *planes.shape[1:])
