"""Each rule against its real class, with the same draws."""

import random

import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from PIL import Image
from scipy.stats import chi2_contingency
from torchvision import tv_tensors
from torchvision.models import EfficientNet_B0_Weights, ResNet50_Weights
from torchvision.transforms import InterpolationMode as Mode
from torchvision.transforms import v2
from translated import Noiseless, compared, computed, differences, picture, seed_all, translated

from stoker._core.batch import HostBatch
from stoker._core.random import Streams
from stoker._features.transforms.canvas import PILLOW, Canvas, Form
from stoker._features.transforms.table import Untranslatable, describe, key_of, rules
from stoker._features.transforms.translating import run, steps_of
from stoker._operators.draws import Draws

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToTensor", "ignore:Anti-alias")


def exact(t):
    """Those that give a Pillow image's very bits."""
    return [
        *(t.Resize(40), t.Resize((30, 120), Mode.BICUBIC), t.Resize(50, max_size=55)),
        *(t.Resize(70, Mode.NEAREST), t.Resize(33, Mode.NEAREST_EXACT)),
        *(t.Resize(20, antialias=False), t.Resize(90, Mode.BICUBIC, antialias=False)),
        *(t.CenterCrop(32), t.CenterCrop((70, 20)), t.CenterCrop((64, 100))),
        *(t.Pad(3), t.Pad((1, 2), fill=77), t.Pad((1, -2, 3, 4), fill=9)),
        *(t.Pad((3, 1, 0, 5), padding_mode=it) for it in ("edge", "reflect", "symmetric")),
        *(t.RandomCrop(32), t.RandomCrop((61, 40)), t.RandomCrop(56, padding=(4, 1, 2, 3))),
        t.RandomCrop((70, 90), padding=2, pad_if_needed=True, padding_mode="reflect"),
        *(t.RandomResizedCrop(24), t.RandomResizedCrop((20, 50), (0.9, 1), (0.3, 0.4))),
        t.RandomResizedCrop(32, (0.95, 1), (3, 4), Mode.BICUBIC),
        *(t.RandomHorizontalFlip(), t.RandomVerticalFlip(0.7)),
        *(t.ColorJitter(brightness=0.8), t.ColorJitter(contrast=0.8), t.ColorJitter(hue=0.5)),
        t.ColorJitter(saturation=(0, 3)),
        *(t.Grayscale(), t.Grayscale(3), t.RandomGrayscale(0.5), t.RandomInvert()),
        t.RandomAdjustSharpness(2.3),
        t.RandomApply([t.CenterCrop(20), t.RandomVerticalFlip()], 0.6),
    ]


def on_bytes(t):
    return [t.RandomPosterize(3), t.RandomSolarize(120), t.RandomAutocontrast(), t.RandomEqualize()]


def warps(t, mode):
    return [
        t.RandomRotation(170, mode),
        t.RandomRotation((10, 30), mode, center=(5, 9), fill=200),
        t.RandomAffine(20, (0.2, 0.1), (0.7, 1.3), (-10, 10, -5, 20), mode, fill=50),
        t.RandomAffine(0, shear=15, interpolation=mode, center=(0, 0)),
        t.RandomPerspective(0.6, 0.8, mode),
    ]


ONLY_V2 = [
    *(v2.Resize(None, max_size=40), v2.RGB(), v2.Identity(), v2.RandomChannelPermutation()),
    *(v2.ScaleJitter((50, 70)), v2.RandomShortestSize([30, 40], 50), v2.RandomResize(20, 70)),
    v2.RandomZoomOut({tv_tensors.Mask: 3, "others": 99}, (1, 2), 0.7),
    v2.RandomChoice([v2.CenterCrop(9), v2.RandomVerticalFlip(), v2.Pad(2)], [1, 2, 3]),
    v2.RandomOrder([v2.CenterCrop(9), v2.RandomVerticalFlip(), v2.Pad((1, 2, 3, 4))]),
]
EXACT = [*exact(v1), *exact(v2), *ONLY_V2]
ON_BYTES = on_bytes(v1) + on_bytes(v2)
BLURS = [t.GaussianBlur(*it) for t in (v1, v2) for it in ((23,), ((3, 7), (1, 4)))]
ONLY_PILLOW = [
    *(t.ColorJitter(0.4, 0.4, 0.4, 0.1) for t in (v1, v2)),
    *(t.Resize(31, it) for t in (v1, v2) for it in (Mode.LANCZOS, Mode.BOX, Mode.HAMMING)),
    *(t.RandomRotation(it, expand=True) for t in (v1, v2) for it in (60, (90, 90), (180, 180))),
    v2.RandomPhotometricDistort(),
    *(v2.RandAugment(3), v2.RandAugment(2, 25, fill=100), v2.TrivialAugmentWide()),
    *(v2.AutoAugment(policy) for policy in v2.AutoAugmentPolicy),
]
CONVERSIONS = [
    *([t.ToTensor(), t.Normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.1])] for t in (v1, v2)),
    *([t.PILToTensor(), t.ConvertImageDtype(torch.float32)] for t in (v1, v2)),
    *([t.PILToTensor(), t.ToPILImage(), t.RandomVerticalFlip()] for t in (v1, v2)),
    *([t.ToTensor(), t.RandomErasing(0.8, value=(0.1, 0.2, 0.3))] for t in (v1, v2)),
    *([t.PILToTensor(), t.RandomErasing(0.9, (0.5, 1), value=7)] * 2 for t in (v2,)),
    [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5], [0.25])],
    [
        v2.ToImage(),
        v2.ToDtype({tv_tensors.Image: torch.float32, "others": None}),
        v2.ToPureTensor(),
    ],
    [v2.ToImage(), v2.ToDtype(torch.float16, scale=True)],
    [v2.ToTensor(), v2.RandomApply([v2.Normalize([0.5], [2])]), v2.Pad(2, 0.5), v2.RandomErasing()],
    [v1.ToTensor(), torch.nn.Sequential(torch.nn.Identity(), v1.RandomHorizontalFlip())],
    [v1.RandomApply([v1.Compose([v1.Pad(1)])]), v2.RandomApply([v2.Compose([v2.Pad(1)])])],
]


def name(transform):
    return key_of(transform)


@pytest.mark.parametrize("transform", [*EXACT, *ON_BYTES, *ONLY_PILLOW], ids=name)
def test_a_pillow_image_gets_the_same_bits(transform):
    is_policy = "Augment" in type(transform).__name__
    for seed in range(60 if is_policy else 6):
        image = picture(seed % 6, channels=1 if seed == 5 else 3)
        assert compared(transform, image, seed).max() == 0, seed


@pytest.mark.parametrize("transform", [*EXACT, *ON_BYTES, *BLURS], ids=name)
def test_a_tensor_of_bytes_is_within_one_level(transform):
    for seed in range(5):
        image = v2.functional.pil_to_tensor(picture(seed, channels=1 if seed == 4 else 3))
        assert compared(transform, image, seed).max() <= 1, seed


@pytest.mark.parametrize("transform", [*EXACT, *BLURS, v2.ColorJitter(1, 1, 1, 0.5)], ids=name)
def test_floats_agree_closely(transform):
    chain = v2.Compose(
        [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.ToPureTensor(), transform]
    )
    for seed in range(3):
        assert compared(chain, picture(seed), seed).max() < 2e-4


@pytest.mark.parametrize("t", [v1, v2])
@pytest.mark.parametrize("mode", [Mode.NEAREST, Mode.BILINEAR, Mode.BICUBIC])
def test_warps(t, mode):
    for seed, transform in enumerate(warps(t, mode) * 3):
        assert compared(transform, picture(seed), seed).max() <= (mode != Mode.NEAREST), transform
        if mode != Mode.BICUBIC:
            far = compared(transform, v2.functional.pil_to_tensor(picture(seed)), seed) > 1
            # A point halfway between two pixels may take either.
            assert far.mean() <= (0.002 if mode == Mode.NEAREST else 0), transform


@pytest.mark.parametrize("transform", BLURS, ids=name)
def test_a_blur_is_within_one_level(transform):
    assert all(compared(transform, picture(seed), seed).max() <= 1 for seed in range(4))


@pytest.mark.parametrize("steps", CONVERSIONS)
def test_conversions(steps):
    for seed in range(5):
        half = getattr(steps[-1], "dtype", None) == torch.float16
        assert compared(v1.Compose(steps), picture(seed), seed).max() < (1e-3 if half else 1e-5)


@pytest.mark.parametrize("t", [v1, v2])
def test_erasing_with_noise_covers_the_same_box_with_normal_numbers(t):
    transform, noise = t.Compose([t.ToTensor(), t.RandomErasing(1, value="random")]), []
    for seed in range(4):
        plain = t.ToTensor()(picture(seed))
        seed_all(seed)
        is_erased = (transform(picture(seed)) - plain).abs() > 1e-6
        seed_all(seed)
        ours = translated(transform, picture(seed))
        assert torch.equal((ours - plain).abs() > 1e-6, is_erased)
        noise.append(ours[is_erased])
    assert abs(torch.cat(noise).mean()) < 0.1 and abs(torch.cat(noise).std() - 1) < 0.1


def test_every_colour_turns_as_in_pillow():
    levels = np.arange(0, 2**24, 7, dtype="<u4")[: 1500**2]
    image = Image.fromarray(levels.view(np.uint8).reshape(1500, 1500, 4)[..., :3].copy())
    for turn in -0.37, 0.11:
        assert compared(v2.ColorJitter(hue=(turn, turn)), image, 0).max() == 0


def outputs(transform, images, seed=0):
    """Returns the images of one batch, each with draws of its own."""
    pixels = HostBatch.of_samples([np.asarray(it) for it in images], "HWC")
    streams = Streams.at(seed, 0, np.arange(len(images)))
    canvas = Canvas(pixels, Form(PILLOW, 3), Draws(streams))
    run(canvas, steps_of(transform, canvas.form))
    return computed(canvas).samples()


V1_IN_ANOTHER_ORDER = [
    *(v1.RandAugment(1), v1.RandAugment(1, 24, fill=7), v1.TrivialAugmentWide(4), v1.AutoAugment()),
    v1.RandomChoice([v1.CenterCrop(9), v1.Pad(1), v1.Pad(2)], [1, 2, 5]),
    v1.RandomOrder([v1.CenterCrop(9), v1.RandomVerticalFlip(), v1.Pad((1, 2, 3, 4))]),
]
WITH_FEW_OUTCOMES = [v2.RandAugment(1), v2.RandomCrop((19, 21)), v2.RandomChannelPermutation()]


@pytest.mark.parametrize("transform", [*V1_IN_ANOTHER_ORDER, *WITH_FEW_OUTCOMES], ids=name)
def test_a_batch_has_the_librarys_outcomes_as_often(transform):
    seed_all(0)
    image, count = picture(0, 21, 23), 2000
    theirs = [np.asarray(transform(image)).tobytes() for _ in range(count)]
    ours = [it.tobytes() for it in outputs(transform, [image] * count)]
    table = [[own.count(it) for it in {*theirs, *ours}] for own in (theirs, ours)]
    assert chi2_contingency(table).pvalue > 1e-3


def random_composition(rng):
    def member(depth):
        if depth < 2 and rng.random() < 0.3:
            inner = [member(depth + 1) for _ in range(rng.randint(1, 3))]
            return rng.choice([v2.Compose, v2.RandomApply, v2.RandomChoice, v2.RandomOrder])(inner)
        return rng.choice(pool)

    pool = [it for it in (*EXACT, *ON_BYTES, *ONLY_PILLOW) if key_of(it).startswith("v2.")]
    pool = [it for it in pool if not isinstance(it, v2.Grayscale | v2.RandomCrop | v2.RandomChoice)]
    pool = [it for it in pool if not isinstance(it, v2.RandomOrder | v2.ScaleJitter)]
    pool += [v2.RandomCrop(24, 2, True), *warps(v2, Mode.NEAREST)[:4]]
    return v2.Compose([member(0) for _ in range(rng.randint(2, 6))])


@pytest.mark.parametrize("seed", range(40))
def test_random_compositions_give_the_same_bits(seed):
    transform = random_composition(random.Random(seed))
    for number in range(3):
        assert compared(transform, picture(number), seed + number).max() == 0


@pytest.mark.parametrize("seed", range(15))
def test_a_sample_of_a_batch_is_what_it_would_be_alone(seed):
    transform = random_composition(random.Random(100 + seed))
    images = [picture(n, 40 + 3 * n, 70 - 2 * n) for n in range(8)]
    for number, (image, together) in enumerate(
        zip(images, outputs(transform, images), strict=True)
    ):
        alone = translated(
            transform, image, lambda _, n=number: Draws(Streams.at(0, 0, np.array([n])))
        )
        assert differences(np.asarray(alone), together).max() == 0


PRESETS = [
    ResNet50_Weights.DEFAULT.transforms(crop_size=33, resize_size=40),
    EfficientNet_B0_Weights.DEFAULT.transforms(crop_size=50, resize_size=45),
]


@pytest.mark.parametrize("preset", PRESETS)
def test_the_transforms_of_pretrained_weights(preset):
    level = 1 / 255 / min(preset.std)
    for image, most in (picture(0), 0), (v1.PILToTensor()(picture(0)), level):
        torch.testing.assert_close(
            translated(preset, image), preset(image), atol=most + 1e-5, rtol=0
        )


SCALE = 2


@pytest.mark.parametrize(
    "function",
    [
        *(lambda x: x * x, lambda x: 1 / x, lambda x: x * SCALE, lambda x: x**2, lambda x: x),
        *(lambda x: x.mul_(2), lambda x: x / 0, lambda x: x * 2 if x.ndim else x, lambda x: x - x),
        *(lambda x: x.convert("L"), lambda x: x.convert("RGB").convert("L"), lambda x: 2),
        *(lambda x, y=2: x * y, lambda *x: x * 2, lambda x: x + 1e9 - 1e9, lambda x: x * 1j),
        v2.Lambda(lambda x: x * 2, tv_tensors.Mask),
    ],
)
def test_a_function_that_is_not_proven_is_refused(function):
    with pytest.raises(Untranslatable, match="own code"):
        describe(function)


def test_every_class_with_a_rule_is_tested():
    def keys(step):
        inner = dict(step.settings).get("transforms", ())
        return {step.key}.union(*map(keys, inner))

    everything = [*EXACT, *ON_BYTES, *BLURS, *ONLY_PILLOW, *V1_IN_ANOTHER_ORDER, *PRESETS]
    everything += [*warps(v1, Mode.NEAREST), *warps(v2, Mode.NEAREST)]
    everything += [
        it for steps in CONVERSIONS for it in steps if type(it) is not torch.nn.Sequential
    ]
    wanted = {key for key in rules() if key[:3] in ("v1.", "v2.") and " " not in key}
    assert wanted - set().union(*(keys(describe(it)) for it in everything)) == set()


class Harmless(v2.RandomHorizontalFlip):
    def __init__(self):
        super().__init__(1.0)


class Overriding(v2.RandomHorizontalFlip):
    def transform(self, given, params):
        return given


def altered(change):
    transform = v2.Resize(8)
    change(transform)
    return transform


@pytest.mark.parametrize(
    ("transform", "reason"),
    [
        (Overriding(), "overrides or adds `transform`"),
        (lambda image: image, "program's own code"),
        (v2.RandomApply([v2.Lambda(abs)]), "holds Lambda"),
        (v2.ElasticTransform(), "no rule"),
        (altered(lambda it: it.register_forward_hook(print)), "hook"),
        (altered(lambda it: setattr(it, "forward", abs)), "`forward` is not known"),
        (altered(lambda it: setattr(it, "new_option", 1)), "`new_option` is not known"),
        (v2.RandomApply([v2.Grayscale()]), "only some images"),
        (v2.Compose([v2.ToImage(), v1.RandomVerticalFlip()]), "may or may not unwrap"),
        (v1.Normalize([0], [1]), "given a Pillow image"),
        (v2.Compose([v2.ToImage(), v2.ToDtype(torch.float64)]), "into float64"),
        (v2.Compose([v2.ToTensor(), v2.RandomEqualize()]), "only for bytes"),
    ],
)
def test_what_is_not_understood_is_refused(transform, reason):
    with pytest.raises(Untranslatable, match=reason):
        steps_of(transform, Form(PILLOW, 3))


def test_a_subclass_that_only_sets_arguments_is_translated():
    assert compared(Harmless(), picture(0), 0, Noiseless).max() == 0
