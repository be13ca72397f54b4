"""Albumentations' rules against the library itself, with the same parameters."""

import random

import albumentations as A
import cv2
import numpy as np
import pytest
import torch
from translated import computed, differences, picture

from stoker._compute.copy.plan import Copy
from stoker._core.batch import HostBatch
from stoker._core.random import Streams
from stoker._dataloader.images import form_of
from stoker._dataloader.parcels import as_form
from stoker._features.transforms.canvas import HWC_ARRAY, Canvas, Form
from stoker._features.transforms.rules.albumentations import GIVEN, READERS
from stoker._features.transforms.table import Untranslatable
from stoker._features.transforms.tracing import albumentations_edits, generators_of
from stoker._features.transforms.translating import replay
from stoker._operators.draws import Draws

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BOXES = {"bbox_params": A.BboxParams("coco", label_fields=["labels"])}
BORDERS = range(5)

EXACT = [
    A.NoOp(),
    A.HorizontalFlip(),
    A.VerticalFlip(),
    A.Transpose(),
    A.RandomRotate90(),
    A.D4(),
    A.SquareSymmetry(),
    A.RandomCrop(30, 41),
    A.CenterCrop(31, 40),
    A.Crop(3, 5, 40, 33),
    A.Crop(3, 5, 140, 133, pad_if_needed=True, fill=9.6),
    A.RandomCrop(70, 50, pad_if_needed=True, pad_position="random", fill=(1, 2, 3)),
    A.CenterCrop(70, 120, pad_if_needed=True, border_mode=cv2.BORDER_REFLECT),
    A.BBoxSafeRandomCrop(0.3),
    A.Pad((1, 2, 3, 4), fill=(7,)),
    *(A.PadIfNeeded(250, 90, position="random", border_mode=it, fill=200) for it in BORDERS),
    A.PadIfNeeded(None, None, 32, 32),
    A.Resize(40, 111, cv2.INTER_NEAREST),
    A.RandomBrightnessContrast(0.4, 0.4),
    A.RandomBrightnessContrast(0.9, 0.9, ensure_safe_range=True),
    A.RandomGamma(),
    A.RGBShift(),
    A.Solarize((0.2, 0.8)),
    A.Posterize((1, 7)),
    A.InvertImg(),
    A.Equalize(),
    A.ChannelShuffle(),
    A.ToGray(),
    A.MedianBlur(),
    A.CoarseDropout((1, 5), fill=77),
    A.ToTensorV2(),
]
CLOSE = [
    *(A.Resize(40, 111, it) for it in (1, 2, 4, 5)),
    A.Resize(31, 40, cv2.INTER_AREA),
    A.Resize(131, 140, cv2.INTER_AREA),
    A.LongestMaxSize([40, 50, 120], area_for_downscale="image"),
    A.SmallestMaxSize([40, 61, 99]),
    A.RandomScale(0.5),
    A.RandomResizedCrop((32, 48)),
    A.RandomSizedCrop((20, 40), (32, 48)),
    A.RandomSizedBBoxSafeCrop(32, 48, 0.3),
    *(A.Rotate(border_mode=it, fill=99) for it in BORDERS),
    A.Rotate(crop_border=True),
    A.Rotate(interpolation=cv2.INTER_CUBIC),
    A.Rotate(interpolation=cv2.INTER_AREA),
    A.ShiftScaleRotate(fill=(10, 20, 30)),
    A.Affine(),
    A.Affine((0.7, 1.3), 0.1, rotate=(-30, 30), shear=(-9, 9), fit_output=True),
    A.Perspective(fill=99),
    A.Perspective(keep_size=False, border_mode=cv2.BORDER_REFLECT_101),
    A.Perspective(fit_output=True, fill=(1, 90, 200)),
    A.HueSaturationValue(),
    A.ColorJitter(0.4, 0.4, 0.4, 0),
    A.ColorJitter(0, 0, 0, 0.5),
    A.Blur(),
    A.GaussianBlur(),
    A.GaussianBlur((3, 7), (0.1, 2)),
    A.MotionBlur((3, 13)),
    A.Sharpen(),
]
IN_FLOATS = [A.Normalize(), A.Normalize(0.5, 0.25), A.ToFloat(), A.ToFloat(100)]


def name(transform):
    return type(transform).__name__


def pictures(channels, count=8):
    return [np.array(picture(n, 61 - n % 3, 83 - 5 * (n % 4), channels)) for n in range(count)]


def natively(transform, images, is_stored=True):
    """Returns the results for one batch, in which each image's seed is its place."""
    form, count = form_of(images[0]), len(images)
    traced = [albumentations_edits(transform, it.shape[:2], form, n) for n, it in enumerate(images)]
    pixels = HostBatch.of_samples(list(map(np.atleast_3d, images)), "HWC")
    draws = Draws(Streams(np.zeros(count, np.uint64)))
    canvas = Canvas(pixels if is_stored else Copy(pixels), form, draws)
    replay(canvas, [edits for edits, _ in traced])
    assert {form for _, form in traced} == {canvas.form}
    result = computed(canvas)
    return [as_form(torch.from_numpy(result.sample(n).copy()), canvas.form) for n in range(count)]


def as_written(transform, images):
    targets = {"bboxes": [], "labels": []} if transform.processors else {}
    for seed, image in enumerate(images):
        transform.set_random_state(**generators_of(seed))
        yield transform(image=image, **targets)["image"]


def errors(members, images, is_stored=True):
    transform = A.Compose(members, **BOXES)
    pairs = natively(transform, images, is_stored), as_written(transform, images)
    return np.concatenate([it.ravel() for it in map(differences, *pairs)])


@pytest.mark.parametrize("channels", [3, 1])
@pytest.mark.parametrize("transform", [*EXACT, *CLOSE, *IN_FLOATS], ids=name)
def test_a_rule_gives_the_librarys_pixels(transform, channels):
    images = pictures(channels)
    found = errors([transform], images)
    assert found.max() <= (0 if transform in EXACT else 1 if transform in CLOSE else 1e-6)
    assert found.mean() < 0.2


def test_every_rule_is_compared():
    others = A.GaussNoise(), A.CLAHE()
    compared = {f"A.{name(it)}{GIVEN}" for it in (*EXACT, *CLOSE, *IN_FLOATS, *others)}
    assert compared == READERS.keys()


@pytest.mark.parametrize(
    "transform", [A.HueSaturationValue(180, 255, 255, p=1), A.ToGray(1, p=1)], ids=name
)
def test_colours_are_right_all_over_the_cube(transform):
    images = list(np.random.default_rng(0).integers(0, 256, (8, 128, 128, 3), np.uint8))
    found = errors([transform], images)
    assert found.max() <= 1
    assert found.mean() < 0.01


@pytest.mark.parametrize("transform", [A.CLAHE(), A.CLAHE((2, 30), (3, 5))])
def test_clahe_differs_only_by_the_roundings_of_cielab(transform):
    assert errors([transform], pictures(1)).max() == 0
    found = errors([transform], pictures(3))
    assert (found > 1).mean() < 2e-4
    assert found.max() <= 5


def test_a_whole_colour_jitter_differs_only_where_a_level_is_passed_on():
    images = [np.array(picture(n, 64, 128)) for n in range(24)]
    found = errors([A.ColorJitter(0.4, 0.4, 0.4, 0.2, p=0.8)], images)
    assert (found > 0).mean() < 1e-3


def test_a_nearest_warp_differs_only_at_ties():
    found = errors([A.Rotate(interpolation=cv2.INTER_NEAREST, p=1)], pictures(3))
    assert (found > 0).mean() < 1e-3


@pytest.mark.parametrize("per_channel", [True, False])
@pytest.mark.parametrize(("sigma", "mean"), [(0.01, 0.0), (0.3, 0.1)])
def test_noise_has_the_librarys_distribution(sigma, mean, per_channel):
    transform = A.Compose([A.GaussNoise((sigma, sigma), (mean, mean), per_channel, p=1)])
    images = [np.full((201, 203, 3), 100, np.uint8)] * 2
    ours, theirs = np.array(natively(transform, images)), np.array([*as_written(transform, images)])
    shares = [np.bincount(it.ravel(), minlength=256).cumsum() / it.size for it in (ours, theirs)]
    assert np.abs(shares[0] - shares[1]).max() < 0.01
    assert (ours[..., 0] == ours[..., 1]).all() != per_channel
    for other in ours[1, :, :-1], ours[0, :, 1:]:
        assert abs(np.corrcoef(ours[0, :, :-1].ravel(), other.ravel())[0, 1]) < 0.02


def test_noise_is_the_same_in_vectors_and_in_a_rows_tail():
    transform = A.Compose([A.GaussNoise(p=1)])
    short, long = (natively(transform, [np.full((1, n), 128, np.uint8)])[0] for n in (31, 64))
    assert np.array_equal(short, long[:, :31])
    assert len(np.unique(short)) > 16


@pytest.mark.parametrize("seed", range(20))
def test_random_trees_of_exact_rules_are_exact(seed):
    rng = random.Random(seed)
    fragile = "RandomCrop", "CenterCrop", "Crop", "BBoxSafeRandomCrop", "ToTensorV2"
    leaves = [it for it in EXACT if name(it) not in fragile or getattr(it, "pad_if_needed", 0)]

    def tree(depth):
        if depth == 0 or rng.random() < 0.4:
            return rng.choice(leaves)
        members = [tree(depth - 1) for _ in range(3)]
        return rng.choice(
            [
                A.OneOf(members, 0.8),
                A.SomeOf(members, 2, replace=True),
                A.RandomOrder(members, 3),
                A.Sequential(members),
                A.OneOrOther(*members[:2]),
                A.Compose(members, p=0.7),
            ]
        )

    ending = A.Normalize(), A.HorizontalFlip(), A.CoarseDropout(), A.D4(), A.ToTensorV2()
    members = [*(tree(2) for _ in range(3)), *ending]
    assert errors(members, pictures(3), is_stored=seed % 2).max() < 1e-5


@pytest.mark.parametrize("seed", range(10))
def test_random_sequences_of_close_rules_are_close(seed):
    stretches = [it for it in CLOSE if getattr(it, "interpolation", 0) != cv2.INTER_AREA]
    members = random.Random(seed).sample([it for it in stretches if "Crop" not in name(it)], 4)
    assert errors(members, pictures(3), is_stored=False).mean() < 1


class Brighter(A.RandomGamma):
    def apply(self, img, **params):
        return img + 1


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ([A.ElasticTransform()], "ElasticTransform .* no rule"),
        ([A.OneOf([A.Blur(), Brighter()])], "holds Brighter"),
        ([A.RandomBrightnessContrast(brightness_by_max=False)], "depend on the pixels"),
        ([A.Normalize(normalization="image")], "`normalization`"),
        ([A.Normalize(p=0.5)], "only some images"),
        ([A.Normalize(), A.Blur()], "Blur .* float32"),
        ([A.CoarseDropout(fill="random")], "`fill`"),
        ([A.GaussNoise(noise_scale_factor=0.5)], "`noise_scale_factor`"),
        ([A.Rotate(interpolation=cv2.INTER_LANCZOS4)], "`interpolation`"),
        ([A.Resize(9, 9, cv2.INTER_NEAREST_EXACT)], "`interpolation`"),
        ([A.Resize(9, 99, cv2.INTER_AREA)], "INTER_AREA"),
        ([A.ToGray(method="pca")], "weighted average"),
        ([A.Equalize(mode="pil")], "mode 'cv'"),
        ([A.Sharpen(method="gaussian")], "`method`"),
    ],
)
def test_what_is_not_reproduced_is_refused(members, reason):
    with pytest.raises(Untranslatable, match=reason):
        albumentations_edits(A.Compose(members), (40, 50), Form(HWC_ARRAY, 3), 0)


def test_another_version_is_refused(monkeypatch):
    monkeypatch.setattr(A, "__version__", "2.0.9")
    with pytest.raises(Untranslatable, match=r"this is 2\.0\.9"):
        albumentations_edits(A.Blur(), (40, 50), Form(HWC_ARRAY, 3), 0)


def test_a_change_of_the_tree_is_noticed():
    transform, images = A.Compose([A.Resize(20, 30)]), pictures(3, 1)
    assert natively(transform, images)[0].shape == (20, 30, 3)
    transform[0].height = 25
    assert natively(transform, images)[0].shape == (25, 30, 3)
    transform.transforms.append(A.Transpose(p=1))
    assert natively(transform, images)[0].shape == (30, 25, 3)
