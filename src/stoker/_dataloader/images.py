"""The images that a data set hands to its transforms, and those whose decoding is put off."""

import io
import os
import weakref
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from PIL import Image, ImageFile

from stoker._core.arrays import Array
from stoker._dataloader.parcels import ENCODED, PIXELS, as_form
from stoker._features.transforms import canvas
from stoker._features.transforms.canvas import Form
from stoker._features.transforms.decoding import MODES
from stoker._features.transforms.table import Untranslatable, name_of

_CHANNELS = {mode: channels for channels, mode in MODES.items()}
_CONVERTED = {"RGB": ("RGB", "L", "RGBA", "CMYK"), "L": ("L",)}  # the modes that each is made from
_PLAIN_FILES = "JpegImageFile", "PngImageFile"
# These may follow the pixels.
_PNG_METADATA = b"eXIf", b"Xtexif", b"Raw profile type", b"XML:com.adobe.xmp"
_EXIF_ORIENTATION = 0x0112


class Snapshot(NamedTuple):
    """An image as it was when a transform got it."""

    source: str  # ENCODED or PIXELS
    form: Form
    data: Array  # the file, or HWC pixels
    size: tuple[int, int]  # H, W

    def image(self) -> Any:
        pixels = self.data
        if self.source == ENCODED:
            image = Image.open(io.BytesIO(pixels.data)).convert(MODES[self.form.channels])
            if self.form.kind == canvas.PILLOW:
                return image
            pixels = np.atleast_3d(np.asarray(image))
        planes = pixels.transpose(2, 0, 1) if self.form.kind in canvas.TENSORS else pixels
        return as_form(torch.from_numpy(planes.copy()), self.form)


class _Undecoded:
    """Stands for the pixels of a plain image, whose file is decoded when they are first used."""

    def __init__(self, image: Image.Image, encoded: bytes) -> None:
        self._image, self.encoded = weakref.ref(image), encoded

    def load(self) -> Any:
        """Takes the place of the image's own method, which Pillow calls before any use."""
        image = cast(Image.Image, self._image())
        if image._im is self:  # type: ignore[comparison-overlap]
            opened = Image.open(io.BytesIO(self.encoded))
            opened.load()
            plain = opened.convert(image.mode)
            image.im, image.info = plain.im, plain.info | image.info
        vars(image).pop("load", None)
        return image.load()

    def __getattr__(self, name: str) -> Any:
        self.load()
        return getattr(cast(Image.Image, self._image()).im, name)


def is_undecoded(image: Any) -> bool:
    return type(getattr(image, "_im", None)) is _Undecoded


def encoded_bytes(image: Any) -> bytes | None:
    """Returns the file of a plain JPEG or PNG that Pillow has opened and not decoded."""
    if is_undecoded(image):
        return cast(bytes, image._im.encoded)
    is_plain = isinstance(image, ImageFile.ImageFile) and type(image).__name__ in _PLAIN_FILES
    if not (is_plain and image.tile and image.fp and not image.decoderconfig):
        return None
    if getattr(image, "is_animated", False) or "transparency" in image.info:
        return None
    place = image.fp.tell()
    image.fp.seek(0)
    encoded: bytes = image.fp.read()
    image.fp.seek(place)
    if image._exclusive_fp:  # which decoding would have closed
        weakref.finalize(image, image.fp.close)
    return encoded


def converted_later(image: Image.Image, mode: object) -> Image.Image | None:
    """Returns what `image.convert(mode)` would, if its decoding can be put off."""
    if image.mode not in _CONVERTED.get(cast(str, mode), ()) or not (
        encoded := encoded_bytes(image)
    ):
        return None
    later = Image.Image()
    pixels = _Undecoded(later, encoded)
    vars(later).update(_im=pixels, load=pixels.load, _mode=mode, _size=image.size)
    later.info = image.info.copy()
    return later


def opened_for_datasets(feature: Any, value: Any) -> Image.Image | None:
    """Returns what Hugging Face's `Image` would decode, if that needs no turn."""
    if not (feature.decode and isinstance(value, dict)):
        return None
    if (data := value["bytes"]) is None:
        if not os.path.isfile(value["path"] or ""):
            return None
        with open(value["path"], "rb") as file:  # or a whole batch's files would stay open
            data = file.read()
    try:
        image = Image.open(io.BytesIO(data))
    except OSError:  # whose message should name the file
        return None
    if not encoded_bytes(image):
        return None
    if image.format == "PNG" and any(it in data for it in _PNG_METADATA):
        return None
    image.filename = value["path"] if value["bytes"] is None else ""
    orientation = None if image.format == "PNG" else image.getexif().get(_EXIF_ORIENTATION)
    if orientation is None and feature.mode in (None, image.mode):
        return image
    # An image that says it is upright is copied.
    return converted_later(image, feature.mode or image.mode) if orientation in (None, 1) else None


def as_decode_image_would(given: Any) -> Snapshot | None:
    """Returns what `torchvision.io.decode_image` gives for a path or bytes, if we decode alike."""
    if isinstance(given, torch.Tensor) and given.dtype == torch.uint8 and given.ndim == 1:
        given = io.BytesIO(given.numpy().tobytes())
    elif not isinstance(given, str | os.PathLike):
        return None
    with Image.open(given) as image:
        if image.mode not in _CHANNELS or not (encoded := encoded_bytes(image)):
            return None
        if image.format == "PNG" and image.tile[0].args != image.mode:  # not 8 bits deep
            return None
        form = Form(canvas.TENSOR, _CHANNELS[image.mode])
        return Snapshot(ENCODED, form, np.frombuffer(encoded, np.uint8), image.size[::-1])


def form_of(image: Any) -> Form:
    """Raises `Untranslatable` for anything but one grey or RGB image of bytes."""
    kind = type(image)
    if issubclass(kind, Image.Image):
        if image.mode not in _CHANNELS or 0 in image.size:
            raise Untranslatable(f"it is given an image of mode {image.mode}")
        if "transparency" in image.info:  # which a later step may read, and a snapshot would lose
            raise Untranslatable("it is given an image with a transparent colour")
        return Form(canvas.PILLOW, _CHANNELS[image.mode])
    is_tv_image = issubclass(kind, torch.Tensor) and kind.__name__ == "Image"
    if not (kind in (np.ndarray, torch.Tensor) or is_tv_image):
        raise Untranslatable(f"it is given a {name_of(image)}")
    shape, is_bytes = tuple(image.shape), str(image.dtype).endswith("uint8")
    if is_bytes and 0 not in shape:
        if kind is not np.ndarray and len(shape) == 3 and shape[0] in MODES and image.is_cpu:
            return Form(canvas.TV_IMAGE if is_tv_image else canvas.TENSOR, shape[0])
        if kind is np.ndarray and len(shape) == 2:
            return Form(canvas.HW_ARRAY, 1)
        if kind is np.ndarray and len(shape) == 3 and shape[2] in MODES:
            return Form(canvas.HWC_ARRAY, shape[2])
    raise Untranslatable(f"it is given {image.dtype} of shape {list(shape)}, not an image of bytes")


def snapshot_of(image: Any) -> Snapshot:
    form = form_of(image)
    if form.kind == canvas.PILLOW and (encoded := encoded_bytes(image)):
        return Snapshot(ENCODED, form, np.frombuffer(encoded, np.uint8), image.size[::-1])
    if form.kind == canvas.PILLOW:
        pixels = np.asarray(image)
    else:
        pixels = np.array(
            image.numpy().transpose(1, 2, 0) if form.kind in canvas.TENSORS else image, order="C"
        )
    return Snapshot(PIXELS, form, np.atleast_3d(pixels), (pixels.shape[0], pixels.shape[1]))
