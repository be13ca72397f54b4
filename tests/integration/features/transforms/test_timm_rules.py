"""timm's transforms against the real classes, with the same draws."""

import numpy as np
import pytest
import torch
from timm.data import auto_augment, create_transform, transforms
from timm.data.random_erasing import RandomErasing
from torchvision.transforms import Compose, ToTensor
from translated import TimmDraws, compared, picture, seed_all, translated

from stoker._core.random import Streams
from stoker._features.transforms.canvas import PILLOW, Form
from stoker._features.transforms.rules.timm import OPERATIONS
from stoker._features.transforms.table import Untranslatable
from stoker._features.transforms.translating import steps_of
from stoker._operators.draws import Draws

LEVEL = 1 / 255 / 0.224  # once it is normalised


def test_every_operation_has_a_rule():
    assert set(OPERATIONS) == set(auto_augment.NAME_TO_OP)


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation(name):
    is_blended = name.startswith(("Rotate", "Shear", "Translate"))
    for seed, magnitude in enumerate([0, 1, 3, 5, 7, 9, 10, 14]):
        settings = {"translate_const": 20, "magnitude_std": 0.5 * (seed % 2), "magnitude_max": 15}
        operation = auto_augment.AugmentOp(name, 0.9, magnitude, settings)
        assert compared(operation, picture(seed), seed, TimmDraws).max() <= is_blended, seed


@pytest.mark.parametrize(
    "config",
    [
        *("rand-m9-mstd0.5-inc1", "rand-m7-n3-p0.8", "rand-m12-mmax15-mstd101"),
        *("rand-m9-tweights", "rand-m9-inc1-t3aw", "rand-n1-t3a", "original-mstd0.5", "v0r", "3a"),
    ],
)
def test_policies_give_the_same_bits(config):
    make = (
        auto_augment.rand_augment_transform
        if "rand" in config
        else auto_augment.auto_augment_transform
    )
    policy = make(config, {"translate_const": 20, "img_mean": (1, 2, 3), "interpolation": 0})
    for seed in range(40):
        assert compared(policy, picture(seed % 4), seed, TimmDraws).max() == 0, seed


@pytest.mark.parametrize(
    "transform",
    [
        transforms.RandomResizedCropAndInterpolation(32, interpolation="random"),
        transforms.RandomResizedCropAndInterpolation((20, 30), (0.9, 1), (3, 4), "bicubic"),
        transforms.ResizeKeepRatio(40, 0.3, "random", 0.5, (0.8, 1.2), True, 0.5),
        *(transforms.CenterCropOrPad((70, 40), 9), transforms.CenterCropOrPad(90, 0, "reflect")),
        *(transforms.ToNumpy(), transforms.ToTensor(), transforms.MaybePILToTensor()),
        Compose([transforms.MaybeToTensor(), transforms.MaybeToTensor()]),
        Compose([ToTensor(), RandomErasing(0.8, max_count=3, device="cpu")]),
    ],
)
def test_the_other_classes(transform):
    for seed in range(8):
        assert compared(transform, picture(seed), seed, TimmDraws).max() < 1e-6, seed


@pytest.mark.parametrize("mode", ["pixel", "rand"])
def test_erasing_with_noise(mode):
    transform = Compose([ToTensor(), RandomErasing(1, mode=mode, max_count=2, device="cpu")])
    for seed in range(4):
        plain = ToTensor()(picture(seed))
        seed_all(seed)
        is_erased = (transform(picture(seed)) - plain).abs() > 1e-6
        seed_all(seed)
        ours = translated(transform, picture(seed), TimmDraws)
        assert torch.equal((ours - plain).abs() > 1e-6, is_erased)
        assert (len(ours[is_erased].unique()) <= 6) == (mode == "rand")


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_evaluation(mode):
    transform = create_transform(48, interpolation="bicubic", crop_mode=mode)
    assert compared(transform, picture(0), 0, TimmDraws).max() < 1e-3 * LEVEL


def test_weighted_choices_are_as_likely_as_numpys():
    weights, count = np.array([6, 3, 1, 0.5]) / 10.5, 4000
    ours = Draws(Streams.at(0, 0, np.arange(count))).choices(2, 4, weights)
    rng = np.random.RandomState(0)
    theirs = np.array([rng.choice(4, 2, False, weights) for _ in range(count)])
    ours, theirs = (np.bincount(it @ [4, 1], minlength=16) / count for it in (ours, theirs))
    assert np.abs(ours - theirs).max() < 0.03


def test_an_operation_of_ones_own_is_refused():
    policy = auto_augment.rand_augment_transform("rand-m9", {})
    policy.ops[3].aug_fn = lambda image, *_, **__: image
    with pytest.raises(Untranslatable, match="program's own code"):
        steps_of(policy, Form(PILLOW, 3))
