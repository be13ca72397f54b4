"""`experimental.torchvision` against torchvision, with the same seed."""

import pickle

import numpy as np
import pytest
from PIL import Image
from support import exact, picture, within_levels

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")

import stoker  # noqa: E402
from stoker.experimental import torchvision as ours  # noqa: E402

F = ours.v2.functional
PIXELS = picture(37, 52)
PLANES = torch.from_numpy(PIXELS).permute(2, 0, 1)
INPUTS = {
    "pil": Image.fromarray(PIXELS),
    "grey": Image.fromarray(PIXELS[..., 0]),
    "bytes": PLANES,
    "floats": torch.stack([PLANES, PLANES.flip(1)])[None] / 255,
}
CLOSE = within_levels(1, 0.5)


def check(mine, theirs, tolerance):
    assert type(mine) is type(theirs)
    if isinstance(theirs, Image.Image):
        assert mine.mode == theirs.mode
    mine, theirs = np.asarray(mine), np.asarray(theirs)
    assert (mine.shape, mine.dtype) == (theirs.shape, theirs.dtype)
    if mine.dtype.kind == "f":
        np.testing.assert_allclose(mine, theirs, atol=2e-4)
    else:
        tolerance(mine, theirs)


def resizing(mode, **options):
    return lambda t: t.Resize((20, 72), getattr(t.InterpolationMode, mode), **options)


TRANSFORMS = {
    "shorter side": (lambda t: t.Resize(21), exact),
    "max_size": (lambda t: t.Resize([30], max_size=33), exact),
    "only max_size": (lambda t: t.Resize(None, max_size=33), exact),
    "nearest": (resizing("NEAREST"), exact),
    "nearest exact": (resizing("NEAREST_EXACT"), exact),
    "bicubic": (resizing("BICUBIC"), exact),
    "aliased": (resizing("BILINEAR", antialias=False), exact),
    "centre": (lambda t: t.CenterCrop((20, 31)), exact),
    "padded centre": (lambda t: t.CenterCrop((42, 55)), exact),
    "fill": (lambda t: t.Pad((1, 2, 3, 4), fill=1), exact),
    "edge": (lambda t: t.Pad((3, 5), padding_mode="edge"), exact),
    "reflect": (lambda t: t.Pad(4, padding_mode="reflect"), exact),
    "symmetric": (lambda t: t.Pad([4], padding_mode="symmetric"), exact),
    "negative padding": (lambda t: t.Pad((-2, 3)), exact),
    "negative and reflected": (lambda t: t.Pad((-2, 3), padding_mode="reflect"), exact),
    "random crop": (lambda t: t.RandomCrop(30, padding=2), exact),
    "pad if needed": (lambda t: t.RandomCrop((44, 52), pad_if_needed=True), exact),
    "resized crop": (lambda t: t.RandomResizedCrop(24), exact),
    "no crop fits": (lambda t: t.RandomResizedCrop(24, (0.9, 1), (3, 4)), exact),
    "flips": (lambda t: t.Compose([t.RandomHorizontalFlip(), t.RandomVerticalFlip(0.6)]), exact),
    "grey": (lambda t: t.Grayscale(), exact),
    "grey in three": (lambda t: t.Grayscale(3), exact),
    "sometimes grey": (lambda t: t.RandomGrayscale(0.5), exact),
    "brightness": (lambda t: t.ColorJitter(brightness=0.6), exact),
    "contrast": (lambda t: t.ColorJitter(contrast=(0.2, 1.8)), exact),
    "saturation": (lambda t: t.ColorJitter(saturation=0.9), exact),
    "jitter": (lambda t: t.ColorJitter(0.4, 0.4, 0.4), exact),
    "blur": (lambda t: t.GaussianBlur((3, 7)), CLOSE),
    "sometimes": (lambda t: t.RandomApply([t.CenterCrop(9), t.Pad(1)], 0.5), exact),
}


@pytest.mark.filterwarnings("ignore:Anti-alias")
@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("kind", INPUTS)
def test_transforms(name, kind):
    make, tolerance = TRANSFORMS[name]
    for seed in range(3):
        results = []
        for library in ours, v2:
            torch.manual_seed(seed)
            results.append(make(library)(INPUTS[kind]))
        check(*results, tolerance)


@pytest.mark.parametrize("turns", [-0.5, -0.1, 0.3])
@pytest.mark.parametrize("kind", INPUTS)
def test_hue(kind, turns):
    image = INPUTS[kind]
    tolerance = exact if kind == "pil" else CLOSE
    check(
        ours.ColorJitter(hue=(turns, turns))(image),
        v2.functional.adjust_hue(image, turns),
        tolerance,
    )


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("center_crop", [[11]]),
        ("crop", [-3, 40, 20, 30]),
        ("gaussian_blur", [[5, 3]]),
        ("gaussian_blur", [[5, 7], [0.7, 2.0]]),
        ("horizontal_flip", []),
        ("vertical_flip", []),
        ("pad", [[2, 1], [1, 0, 1]]),
        ("resize", [[50, 20], Image.BILINEAR]),
        ("resized_crop", [3, 4, 20, 30, [16]]),
        ("rgb_to_grayscale", [3]),
        ("to_grayscale", []),
        ("get_dimensions", []),
        ("get_size", []),
        ("get_image_size", []),
    ],
)
@pytest.mark.parametrize("kind", ["pil", "bytes", "floats"])
@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_functions(name, arguments, kind):
    results = [getattr(f, name)(INPUTS[kind], *arguments) for f in (F, v2.functional)]
    check(
        *results,
        CLOSE if "blur" in name else exact,
    )


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_conversions():
    theirs = v2.functional
    for kind in "pil", "grey":
        check(F.pil_to_tensor(INPUTS[kind]), theirs.pil_to_tensor(INPUTS[kind]), exact)
        check(F.to_tensor(INPUTS[kind]), theirs.to_tensor(INPUTS[kind]), exact)
        for transform in ours.PILToTensor(), ours.ToPureTensor():
            check(transform(INPUTS[kind]), theirs.pil_to_tensor(INPUTS[kind]), exact)
    for tensor in PLANES, PLANES[:1], PLANES / 256:
        check(ours.ToPILImage()(tensor), theirs.to_pil_image(tensor), exact)
    check(F.to_pil_image(PLANES, "HSV"), theirs.to_pil_image(PLANES, "HSV"), exact)
    check(F.to_pil_image(torch.from_numpy(PIXELS), input_layout="HWC"), INPUTS["pil"], exact)


def test_pillows_lanczos_and_alpha():
    check(*(resizing("LANCZOS")(t)(INPUTS["pil"]) for t in (ours, v2)), exact)
    alpha = np.where(np.arange(52) % 8 < 2, 0, 255).astype(np.uint8) * np.ones((37, 1), np.uint8)
    image = Image.fromarray(np.dstack([PIXELS, alpha]))
    check(ours.Resize(12)(image), v2.Resize(12)(image), exact)
    check(*(t.ColorJitter(contrast=(2, 2))(image) for t in (ours, v2)), exact)
    check(ours.Grayscale(3)(image), v2.Grayscale(3)(image), exact)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int64, torch.float16, torch.float64], ids=str)
def test_resizing_masks_of_any_type(dtype):
    mask = (PLANES // 100).to(dtype)
    check(F.resize(mask, [9, 21], 0), v2.functional.resize(mask, [9, 21], 0), exact)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float64], ids=str)
def test_other_floats_keep_their_type(dtype):
    def chain(t):
        steps = [t.Pad(2, 0.5), t.Resize(20), t.ColorJitter((0.7, 0.7)), t.GaussianBlur(3, 1)]
        return t.Compose([*steps, t.Grayscale(3), t.Normalize([0.5], [2])])

    result = chain(ours)(INPUTS["floats"].to(dtype))
    torch.testing.assert_close(result, chain(v2)(INPUTS["floats"]).to(dtype), atol=1e-3, rtol=0)


def test_large_ids_survive_geometry_and_the_input_is_not_shared():
    ids = PLANES.long() + 2**40
    check(F.horizontal_flip(F.pad(ids, 2, -1)), v2.functional.pad(ids, [2], -1).flip(-1), exact)
    planes = PLANES.contiguous()
    for given in planes, planes[:1], ids:
        assert not np.shares_memory(ours.RandomHorizontalFlip(0)(given), given)


def test_normalising():
    statistics, floats = ([0.4, 0.5, 0.6], [0.2, 0.3, 0.4]), INPUTS["floats"].clone()
    expected = v2.functional.normalize(floats, *statistics)
    check(F.normalize(floats, *statistics), expected, exact)
    check(floats, INPUTS["floats"], exact)
    assert F.normalize(floats, *statistics, inplace=True) is floats
    check(floats, expected, exact)
    check(F.normalize(PLANES, [128], [64]), (PLANES - 128.0) / 64, exact)


def recipe(t, **options):
    steps = [t.RandomResizedCrop(16, interpolation=0), t.RandomHorizontalFlip(), t.PILToTensor()]
    return t.Compose(
        [*steps, v2.ToDtype(torch.float32, True), t.Normalize([0.5], [0.2])], **options
    )


def test_a_chain_may_hold_torchvisions_transforms_and_be_pickled():
    results = []
    for chain in pickle.loads(pickle.dumps(recipe(ours, num_threads=2))), recipe(v2):
        torch.manual_seed(1)
        results.append(chain(INPUTS["pil"]))
    check(*results, exact)


def test_seeds():
    for make in lambda: recipe(ours, seed=3), lambda: ours.GaussianBlur(5, seed=3):
        first, second = make(), pickle.loads(pickle.dumps(make()))
        results = [np.asarray(transform(INPUTS["pil"])) for transform in (first, first, second)]
        exact(results[0], results[2])
        assert not np.array_equal(results[0], results[1])


def test_forked_workers_draw_differently():
    chain = recipe(ours, seed=3)
    chain(INPUTS["pil"])
    loader = torch.utils.data.DataLoader(
        [INPUTS["pil"]] * 4, None, collate_fn=chain, num_workers=2, timeout=60
    )
    assert len({image.numpy().tobytes() for _ in range(2) for image in loader}) == 8


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a").mkdir()
    for number in range(4):
        Image.fromarray(picture(30 + number, 41)).save(tmp_path / "a" / f"{number}.png")
    return lambda transform: pytest.importorskip("torchvision").datasets.ImageFolder(
        tmp_path, transform
    )


def fixed_chain(**options):
    steps = [ours.Resize(20), ours.RandomApply([ours.Pad((1, 2)), ours.Grayscale(3)], 1)]
    steps += [ours.CenterCrop(21), ours.RandomVerticalFlip(1), ours.PILToTensor()]
    return ours.Compose([*steps, ours.Normalize([99], [50])], **options)


@pytest.mark.parametrize("has_own_getitem", [False, True])
@pytest.mark.parametrize("seed", [None, 3])
def test_the_data_loader_translates_them(folder, has_own_getitem, seed):
    images = folder(fixed_chain(seed=seed))
    images.target_transform = float if has_own_getitem else None
    loader = stoker.DataLoader(images, 2, num_threads=1)
    torch.testing.assert_close(list(loader), list(torch.utils.data.DataLoader(images, 2)))
    assert ("Resize              native" in loader.explain()) == (seed is None)
    assert ("a seed of its own" in loader.explain()) == (seed is not None)


def test_the_data_loader_leaves_a_gpus_transform_alone(folder, gpu):
    assert '`device` is "gpu"' in stoker.DataLoader(folder(ours.Pad(1, device="gpu"))).explain()


def test_on_a_gpu(gpu):
    def chain(device):
        steps = [ours.Resize(20, device=device), ours.ColorJitter((1.2, 1.2), hue=(0.1, 0.1))]
        return ours.Compose(steps, seed=0)(INPUTS["pil"])

    check(chain("gpu"), chain("cpu"), within_levels(2, 0.5))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ours.Resize((3, 4), max_size=9), "only with the size of the shorter side"),
        (lambda: ours.Resize(0), "at least 1"),
        (lambda: ours.Resize(8, ours.InterpolationMode.BOX), "got BOX"),
        (lambda: ours.Pad((1, 2, 3)), "1 or 2 or 4 values"),
        (lambda: ours.ColorJitter(hue=0.6), "`hue` must give a range"),
        (lambda: ours.GaussianBlur(4), "must be odd"),
        (lambda: ours.RandomApply([], p=2), "from 0 to 1"),
        (lambda: ours.Compose([], sed=1), "sed"),
        (lambda: ours.RandomCrop(60)(PLANES), r"cannot cut \(60, 60\) from \(37, 52\)"),
        (lambda: F.normalize(PLANES, [0, 0], [1]), "2 values for 3 channels"),
        (lambda: F.normalize(INPUTS["pil"], [0], [1]), "only tensors"),
        (lambda: F.resize(PIXELS, 8), "got ndarray"),
        (lambda: F.resize(INPUTS["pil"].convert("P"), 8), "got 'P'"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
