"""Hugging Face's image processors against the real classes, with both backends."""

import numpy as np
import pytest
import torch
import transformers
from translated import differences, picture, translated

from stoker._features.transforms.canvas import PILLOW, Form
from stoker._features.transforms.table import Untranslatable
from stoker._features.transforms.translating import steps_of

SHAPES = (61, 83), (90, 47), (40, 40), (25, 70)
backends = pytest.mark.parametrize("backend", ["", "Pil"], ids=["torchvision", "pil"])


def made(name, backend="", **options):
    return getattr(transformers, f"{name}ImageProcessor{backend}")(**options)


def check(processor, image):
    theirs = processor(image, return_tensors="pt")["pixel_values"][0]
    assert differences(translated(processor, image), theirs).max() < 1e-4  # far below a level


@backends
@pytest.mark.parametrize(
    "name",
    ["ViT", "CLIP", "Siglip", "DeiT", "Bit", "MobileNetV1", "MobileNetV2", "Blip", "ConvNext"],
)
def test_the_defaults(name, backend):
    for seed, shape in enumerate(SHAPES[:2]):
        check(made(name, backend), picture(seed, *shape))


@backends
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(("ViT", {"size": 32, "resample": it}) for it in (0, 1, 2, 3)),
        ("ViT", {"size": {"shortest_edge": 33, "longest_edge": 50}}),
        ("ViT", {"size": {"shortest_edge": 40, "longest_edge": 69}}),
        ("ViT", {"size": {"max_height": 37, "max_width": 50}, "do_pad": True, "pad_size": 52}),
        ("ViT", {"size": 20, "do_normalize": False}),
        ("ViT", {"size": 20, "do_rescale": False, "image_mean": 100.0, "image_std": 50.0}),
        ("ViT", {"size": 20, "do_rescale": False, "do_normalize": False}),
        ("CLIP", {"do_resize": False, "crop_size": {"height": 64, "width": 50}}),
        ("CLIP", {"size": 31, "crop_size": 28, "rescale_factor": 1 / 127.5}),
        ("ConvNext", {"size": 32, "crop_pct": 0.9, "do_pad": True, "pad_size": 40}),
        ("ConvNext", {"size": 33, "crop_pct": 1.2}),
        ("MobileNetV2", {"size": 31, "crop_size": 28, "do_pad": True, "pad_size": 40}),
    ],
    ids=str,
)
def test_options(name, options, backend):
    for seed, shape in enumerate(SHAPES):
        check(made(name, backend, **options), picture(seed, *shape))


@backends
def test_other_inputs(backend):
    processor, pixels = made("CLIP", backend, size=30, crop_size=28), np.array(picture(0))
    for image in picture(1, channels=1), pixels, torch.from_numpy(pixels).permute(2, 0, 1):
        check(processor, image)
    check(made("ViT", backend, image_mean=[0.5], image_std=[0.2]), picture(1, channels=1))


def test_only_one_backend_spreads_grey_over_three_means():
    check(made("ViT"), picture(1, channels=1))
    with pytest.raises(Untranslatable, match="for each channel"):
        steps_of(made("ViT", "Pil"), Form(PILLOW, 1))


def test_a_subclass_may_set_defaults():
    class Small(transformers.ViTImageProcessor):
        size = 24

    check(Small(), picture(0))


def test_what_is_not_understood_is_refused():
    class Inverted(transformers.ViTImageProcessor):
        def rescale(self, image, scale, **_):
            return 1 - image * scale

    patched = made("ViT")
    patched.resize = lambda image, **_: image
    for processor, reason in [
        (Inverted(), "overrides `rescale`"),
        (patched, "`resize` has been replaced"),
        (made("Donut"), "it overrides"),
        (made("ViT", do_pad=True), "`pad_size` has no height"),
        (made("ViT", input_data_format="channels_last"), "input_data_format"),
        (made("ViT", resample=4), "no such filter"),
        (made("MobileNetV2", "Pil", do_reduce_labels=True), "do_reduce_labels"),
    ]:
        with pytest.raises(Untranslatable, match=reason):
            steps_of(processor, Form(PILLOW, 3))
