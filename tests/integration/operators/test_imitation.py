"""`like` reproduces the evaluation preprocessing of torchvision and OpenCV."""

import cv2
import numpy as np
import pytest
from PIL import Image
from support import exact, picture, run, within_levels
from torchvision import transforms

from stoker import types

FILTERS = {
    "INTERP_NN": (Image.NEAREST, cv2.INTER_NEAREST),
    "INTERP_LINEAR": (Image.BILINEAR, cv2.INTER_LINEAR),
    "INTERP_CUBIC": (Image.BICUBIC, cv2.INTER_CUBIC),
    "INTERP_LANCZOS3": (Image.LANCZOS, cv2.INTER_LANCZOS4),
}


@pytest.fixture(scope="module")
def photos(real_data):
    paths = sorted(real_data.glob("photos/*/*"))[:6]
    harsh = (np.random.default_rng(0).random((301, 403, 3)) > 0.5).astype(np.uint8) * 255
    real = [np.asarray(Image.open(path).convert("RGB")) for path in paths]
    return [*real, harsh, picture(100, 133), picture(512, 256), picture(375, 500)]


@pytest.mark.parametrize("operator", ["resize_crop_mirror", "fast_resize_crop_mirror"])
@pytest.mark.parametrize("limit", [None, 330])
@pytest.mark.parametrize("name", FILTERS)
def test_torchvision(photos, name, limit, operator):
    steps = [transforms.Resize(256, FILTERS[name][0], limit), transforms.CenterCrop(151)]
    arguments = {"resize_shorter": 256, "max_size": limit, "crop": [151, 151], "antialias": True}
    arguments |= {"like": "pillow", "interp_type": getattr(types, name)}
    ours = run(lambda lib, x: getattr(lib.fn, operator)(x, **arguments), photos)
    for result, photo in zip(ours, photos, strict=True):
        expected = np.asarray(transforms.Compose(steps)(Image.fromarray(photo)))
        (exact if name == "INTERP_NN" else within_levels(1, 0.05))(result, expected)


@pytest.mark.parametrize("size", [(90, 380), (90, 100), (400, 90)])
def test_the_order_of_pillows_passes(photos, size):
    """The noisy image shows it, since each pass clamps what the filter overshoots."""
    for like in ("pillow", "pillow-12"):
        arguments = {"size": size, "like": like, "interp_type": types.INTERP_CUBIC}
        ours = run(lambda lib, x, given=arguments: lib.fn.resize(x, **given), photos[5:])
        for result, image in zip(ours, map(Image.fromarray, photos[5:]), strict=True):
            if like == "pillow-12":
                image = image.resize((size[1], image.height), Image.BICUBIC)
            within_levels(1, 0.05)(result, np.asarray(image.resize(size[::-1], Image.BICUBIC)))


@pytest.mark.parametrize("size", [(224, 224), (97, 700)])
@pytest.mark.parametrize("name", FILTERS)
def test_opencv(photos, name, size):
    arguments = {"size": size, "like": "opencv", "interp_type": getattr(types, name)}
    ours = run(lambda lib, x: lib.fn.resize(x, **arguments), photos)
    for result, photo in zip(ours, photos, strict=True):
        expected = cv2.resize(photo, size[::-1], interpolation=FILTERS[name][1])
        (exact if name == "INTERP_NN" else within_levels(1, 0.2))(result, expected)


@pytest.mark.parametrize("size", [(64, 90), (1400, 1500)])
def test_opencv_by_area(photos, size):
    ours = run(lambda lib, x: lib.fn.resize(x, size=size, like="opencv", antialias=True), photos)
    for result, photo in zip(ours, photos, strict=True):
        within_levels(1, 0.2)(result, cv2.resize(photo, size[::-1], interpolation=cv2.INTER_AREA))
