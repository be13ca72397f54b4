"""stoker.DataLoader gives what PyTorch's gives, whatever the data set does."""

import io
import logging
import pickle
import random
from collections import namedtuple
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from PIL import Image, ImageFile
from scipy.stats import ks_2samp
from timm.data import ImageDataset, create_transform
from torch.utils.data import ConcatDataset, Dataset, IterableDataset, Subset, get_worker_info
from torchvision import datasets, tv_tensors
from torchvision.io import decode_image
from torchvision.models import ResNet50_Weights
from torchvision.transforms import v2
from translated import picture, seed_all

import stoker
from stoker._dataloader.engine import Engine

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")

TO_FLOAT = v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
FIXED = v2.Compose([v2.Resize(32), v2.CenterCrop(24), TO_FLOAT, v2.Normalize([0.5], [0.25])])
RANDOM = v2.Compose([v2.RandomResizedCrop(24), v2.ColorJitter(0.4, 0.4), TO_FLOAT])
WORKERS = pytest.mark.parametrize("workers", [0, 2])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Class folders with every kind of file that ImageFolder lists."""
    root, turned = tmp_path_factory.mktemp("classes"), Image.Exif()
    turned[0x0112] = 6
    kinds = [
        *(("jpg", "RGB", {}), ("jpg", "RGB", {"progressive": True}), ("png", "RGB", {})),
        *(("jpg", "L", {}), ("jpg", "CMYK", {}), ("jpg", "RGB", {"exif": turned})),
        *(("png", mode, {}) for mode in ("L", "LA", "RGBA", "P", "1", "I;16")),
        *((suffix, "RGB", {}) for suffix in ("bmp", "tiff", "webp", "ppm")),
        ("webp", "RGBA", {"lossless": True}),
        ("png", "P", {"transparency": 3}),
    ]
    for number, (suffix, mode, options) in enumerate(kinds):
        (folder := root / f"class{number // 9}").mkdir(exist_ok=True)
        image = picture(number, 40 + number, 70 - number)
        image = image.convert("L").convert(mode) if mode == "I;16" else image.convert(mode)
        if mode.endswith("A"):
            image.putalpha(image.convert("L").point(lambda level: 255 * (level > 128)))
        image.save(folder / f"{number:02}.{suffix}", **options)
    return root


@pytest.fixture
def native(monkeypatch):
    """Counts the images that the engine makes, by what they are made from."""
    counts, finish = {}, Engine.finish

    def counting(self, parcel, started):
        results, causes = finish(self, parcel, started)
        for group, own in zip(parcel.groups, results, strict=True):
            counts[group.work.source] = counts.get(group.work.source, 0) + len(own.places)
        return results, causes

    monkeypatch.setattr(Engine, "finish", counting)
    return counts


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, torch.Tensor | np.ndarray):
        torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=0)
    elif isinstance(ours, Image.Image):
        assert_same(np.array(ours), np.array(theirs))
    elif isinstance(ours, dict):
        assert_same(list(ours.items()), list(theirs.items()))
    elif isinstance(ours, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == theirs


def same_batches(make, batch_size=5, **settings):
    """Checks two epochs against PyTorch's, and returns the explanation."""
    epochs = []
    for cls in torch.utils.data.DataLoader, stoker.DataLoader:
        seed_all(0)
        loader = cls(make(), batch_size, shuffle=True, **settings)
        epochs.append([list(loader), list(loader)])
    assert_same(epochs[1], epochs[0])
    return loader.explain()


@WORKERS
@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize(
    "make", [datasets.ImageFolder, lambda it, t: ImageDataset(str(it), transform=t)]
)
def test_a_folder_is_read_natively_with_pillows_pixels(root, native, workers, make):
    explanation = same_batches(lambda: make(root, FIXED), num_workers=workers)
    assert "is read natively" in explanation
    assert native == {"a file": 2 * len(make(root, FIXED))}


def in_memory(cls, data, targets, transform):
    dataset = object.__new__(cls)
    vars(dataset).update(data=data, targets=targets, transform=transform, target_transform=None)
    return dataset


def test_cifar_mnist_subsets_and_concatenations(root, native):
    pixels = np.random.default_rng(0).integers(0, 256, (9, 32, 32, 3), np.uint8)
    cifar = in_memory(datasets.CIFAR100, pixels, list(range(9)), FIXED)
    grey = torch.from_numpy(pixels[..., 0].copy()), torch.arange(9)
    mnist = in_memory(datasets.FashionMNIST, *grey, v2.Compose([v2.RGB(), FIXED]))
    folder = Subset(datasets.ImageFolder(root, FIXED), [3, -1, 0])
    everything = Subset(ConcatDataset([cifar, folder, mnist]), range(-20, 0))
    assert same_batches(lambda: everything).count("is read natively") == 3
    assert native == {"decoded pixels": 34, "a file": 6}


class Own(Dataset):
    def __init__(self, root, function, count=9):
        self.paths, self.function = sorted(Path(root).glob("*/*"))[:count], function

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.function(self.paths[index], index)


def rgb(path):
    return Image.open(path).convert("RGB")


def closed_early(path, index):
    with open(path, "rb") as file:
        image = Image.open(file).convert("RGB")
    return FIXED(image), image.size, image.mode


def changed_afterwards(path, index):
    pixels = np.array(rgb(path))
    first = FIXED(Image.fromarray(pixels)), v2.Compose([v2.ToImage(), v2.CenterCrop(9)])(pixels)
    pixels[:] = index
    return first


def shared_then_apart(path, index):
    base = v2.Resize((20, 20))(rgb(path))
    return [FIXED(base), TO_FLOAT(v2.Grayscale()(base))]


Pair = namedtuple("Pair", "image label")
FROM_PATH = v2.Compose([str, decode_image, v2.CenterCrop(9), v2.ToDtype(torch.float32)])
DEFERRED = {
    "a dict": lambda path, n: {"x": FIXED(rgb(path)), "y": torch.tensor([n, 2]), "name": path.name},
    "a named tuple": lambda path, n: Pair(FIXED(rgb(path)), np.float32(n)),
    "bytes": lambda path, n: FIXED(rgb(io.BytesIO(path.read_bytes()))),
    "a closed file": closed_early,
    "step by step": lambda path, n: v1.Normalize([1], [2])(
        v1.ToTensor()(v1.CenterCrop(9)(rgb(path)))
    ),
    "shared work": shared_then_apart,
    "a loader among the steps": lambda path, n: v1.Compose([datasets.folder.pil_loader, FIXED])(
        path
    ),
    "two images": lambda path, n: (FIXED(rgb(path)), FIXED(rgb(path.with_name("00.jpg")))),
    "a wrapper of views": lambda path, n: v1.Compose([rgb, lambda it: [FIXED(it), FIXED(it)]])(
        path
    ),
}
DECODED = {
    "a lambda first": lambda path, n: v2.Compose([lambda it: it.rotate(n), FIXED])(rgb(path)),
    "a changed image": lambda path, n: FIXED(
        (image := rgb(path), image.paste(n, (5, 5, 40, 40)))[0]
    ),
    "a buffer used again": changed_afterwards,
    "a tensor": lambda path, n: v2.CenterCrop(7)(v2.functional.pil_to_tensor(rgb(path))),
}


@WORKERS
@pytest.mark.parametrize("name", [*DEFERRED, *DECODED])
def test_a_data_sets_own_code_has_its_transforms_deferred(root, native, workers, name):
    explanation = same_batches(lambda: Own(root, (DEFERRED | DECODED)[name]), num_workers=workers)
    source = "an encoded image" if name in DEFERRED else "decoded pixels"
    assert native[source] >= 14 and "  native" in explanation


def test_a_path_is_decoded_as_torchvision_would(root, native):
    same_batches(lambda: Own(root, lambda path, n: FROM_PATH(path), 3))
    assert native == {"an encoded image": 5}


class Overriding(v2.RandomHorizontalFlip):
    def transform(self, given, params):
        return v2.functional.vertical_flip(given)


@dataclass
class Holder:
    image: object


def in_step(save, restore):
    """An image and its mask, which get the same crop by the same random numbers."""

    def sample(path, index):
        crop, state = v1.RandomCrop(16), save(index)
        image = v1.Compose([crop, v1.PILToTensor()])(rgb(path))
        restore(state)
        return image, v1.Compose([crop, np.array])(rgb(path))

    return sample


def seeded(index):
    torch.manual_seed(index)
    return index


def written_to(path, index):
    (image := RANDOM(rgb(path)))[0] = index
    return image


AS_WRITTEN = {
    "a lambda last": lambda path, n: v2.Compose([RANDOM, lambda it: it**2])(rgb(path)),
    "an overriding subclass": lambda path, n: v2.Compose([RANDOM, Overriding()])(rgb(path)),
    "arithmetic": lambda path, n: RANDOM(rgb(path)) + n,
    "stacking": lambda path, n: torch.stack([RANDOM(rgb(path)) for _ in range(2)]),
    "its shape": lambda path, n: (image := RANDOM(rgb(path)), image.shape[-1]),
    "isinstance": lambda path, n: (image := RANDOM(rgb(path)), isinstance(image, torch.Tensor)),
    "its type": lambda path, n: (
        it.flip(0) if type(it := RANDOM(rgb(path))) is tv_tensors.Image else it
    ),
    "writing to it": written_to,
    "the same seed twice": in_step(seeded, torch.manual_seed),
    "the same state twice": in_step(lambda _: torch.get_rng_state(), torch.set_rng_state),
    "a palette image": lambda path, n: v1.PILToTensor()(v1.RandomCrop(9)(rgb(path).convert("P"))),
    "no transform": lambda path, n: (torch.rand(2), random.random(), get_worker_info() is None),
}


@WORKERS
@pytest.mark.parametrize("name", AS_WRITTEN)
def test_what_is_not_understood_runs_as_written_with_the_same_draws(root, native, workers, name):
    explanation = same_batches(lambda: Own(root, AS_WRITTEN[name]), num_workers=workers)
    assert native == {} and "as written" in explanation


USES = [
    *(lambda it: it * 2, lambda it: 2 - it, torch.flipud, np.asarray, lambda it: it.mean(0)),
    *(lambda it: torch.cat([it, it])[:3], lambda it: it[1:], lambda it: torch.as_tensor(it) + 1),
    *(lambda it: torch.from_numpy(it.numpy()), lambda it: torch.tensor(len(it)), Holder),
]


@pytest.mark.parametrize("use", USES)
def test_a_use_that_only_a_later_sample_makes(root, use):
    def sample(path, index):
        image = FIXED(rgb(path))
        return use(image) if index == 4 else image

    ours = list(stoker.DataLoader(Own(root, sample), 3, collate_fn=list))
    theirs = list(torch.utils.data.DataLoader(Own(root, sample), 3, collate_fn=list))
    if use is Holder:
        ours[1][1], theirs[1][1] = ours[1][1].image + 0, theirs[1][1].image + 0
    assert_same(ours, theirs)


def test_a_type_that_only_a_later_sample_takes(root):
    def sample(path, index):
        image = rgb(path)
        is_plain, result = type(image) is Image.Image, FIXED(image)
        return result, is_plain, index < 4 or type(result) is tv_tensors.Image

    assert "use `isinstance`" in same_batches(lambda: Own(root, sample))


CROP = v1.Compose([v1.RandomCrop(16), v1.PILToTensor()])
TWINS = {
    "deferred": lambda image: CROP(image),
    "as written": lambda image: v1.Compose([CROP, torch.clone])(image),
    "by hand": lambda image: v1.functional.pil_to_tensor(
        v1.functional.crop(image, *v1.RandomCrop.get_params(image, (16, 16)))
    ),
}


@pytest.mark.parametrize(
    "names", [*(("deferred", it) for it in TWINS), ("as written", "deferred")], ids=str
)
def test_a_generator_that_only_a_later_sample_restores(root, names):
    def sample(path, index):
        if index < 4:
            return [CROP(rgb(path))] * 2
        state, first = torch.default_generator.get_state(), TWINS[names[0]](rgb(path))
        torch.default_generator.set_state(state)
        return first, TWINS[names[1]](rgb(path))

    torch.manual_seed(0)
    [(firsts, seconds)] = stoker.DataLoader(Own(root, sample), 9, collate_fn=transposed)
    assert_same(firsts, seconds)


def transposed(samples):
    return list(zip(*samples, strict=True))


@WORKERS
def test_an_image_is_returned_beside_its_transform(root, native, workers):
    dataset = Own(root, lambda path, n: (FIXED(image := rgb(path)), image))
    same_batches(lambda: dataset, collate_fn=list, num_workers=workers, timeout=20 * bool(workers))
    assert native["an encoded image"] >= 14


def test_what_cannot_be_pickled_is_left_to_the_collate_function(root):
    dataset = Own(root, lambda path, n: (FIXED(rgb(path)), (it for it in ())))
    settings = {"num_workers": 1, "timeout": 20, "collate_fn": lambda it: transposed(it)[0]}
    assert "cannot be pickled" in same_batches(lambda: dataset, **settings)


class Unloadable:
    def __reduce__(self):
        return int, ("not a number",)


def failing_locally(path, index):
    class LocalError(Exception):
        pass

    raise LocalError("of its own")


def test_a_batch_that_cannot_travel_is_an_error(root):
    unpicklable = Own(root, lambda path, n: (FIXED(rgb(path)), lambda: n))
    for dataset, size, collate, error, message in (
        (unpicklable, 4, list, pickle.PicklingError, "lambda"),
        (unpicklable, None, list, pickle.PicklingError, "lambda"),
        (Numbers(), 2, lambda it: lambda: it, pickle.PicklingError, "lambda"),
        (Own(root, lambda path, n: Unloadable()), 4, list, ValueError, "not a number"),
        (Own(root, failing_locally), 4, list, RuntimeError, "LocalError: of its own"),
    ):
        batches = iter(
            stoker.DataLoader(dataset, size, num_workers=1, collate_fn=collate, timeout=20)
        )
        for _ in range(2):
            with pytest.raises(error, match=message):
                next(batches)


def test_tensors_of_every_dtype_travel_beside_an_image(root, native):
    names = "uint16", "uint32", "uint64", "bfloat16", "float8_e5m2", "complex64"

    def sample(path, index):
        numbers = [torch.arange(index, index + 4).to(getattr(torch, it))[::2] for it in names]
        return FIXED(rgb(path)), numbers, tv_tensors.Mask(numbers[0][None])

    def described(samples):
        tensors = [it for _, numbers, mask in samples for it in (*numbers, mask)]
        return [(type(it), it.dtype, it.to(torch.complex64).tolist()) for it in tensors]

    same_batches(lambda: Own(root, sample), collate_fn=described, num_workers=1)
    assert native


def test_two_fields_of_one_result_share_no_memory(root):
    dataset = Own(root, lambda path, n: dict.fromkeys("ab", FIXED(rgb(path))))
    for batch, expected in zip(
        stoker.DataLoader(dataset, 3), torch.utils.data.DataLoader(dataset, 3), strict=True
    ):
        batch["a"].zero_()
        assert_same(batch["b"], expected["b"])


def test_a_result_that_is_cached_stays_the_same(root):
    cache = {}

    def sample(path, index):
        return cache.setdefault(index, RANDOM(rgb(path)))

    loader = stoker.DataLoader(Own(root, sample), 4)
    assert_same(list(loader), list(loader))


@WORKERS
def test_a_collate_function_gets_the_same_types(root, workers):
    for transform in v2.Resize(9), v2.Compose([v2.Resize(9), v2.ToImage()]), v1.ToTensor():
        dataset = Subset(datasets.ImageFolder(root, transform), range(6))
        same_batches(lambda it=dataset: it, collate_fn=list, num_workers=workers)


def test_ragged_images_give_pytorchs_error(root):
    with pytest.raises(RuntimeError, match="stack expects each tensor to be equal size"):
        list(stoker.DataLoader(datasets.ImageFolder(root, v1.ToTensor()), 4))


def flipping(number):
    get_worker_info().dataset.transform = v2.Compose([v2.RandomVerticalFlip(1), FIXED])


def test_a_worker_init_fn_gets_the_data_set_and_may_change_it(root, native):
    make = lambda: datasets.ImageFolder(root, FIXED)  # noqa: E731
    same_batches(make, num_workers=1, worker_init_fn=flipping)
    assert native["an encoded image"] > 10


def test_a_target_transform_and_a_spawned_worker(root):
    make = lambda: datasets.ImageFolder(root, FIXED, float)  # noqa: E731
    [(images, labels)] = stoker.DataLoader(
        make(), 18, num_workers=1, multiprocessing_context="spawn"
    )
    assert_same([images, labels], next(iter(torch.utils.data.DataLoader(make(), 18))))


@WORKERS
def test_a_changed_transform_counts_from_the_next_epoch(root, workers):
    resize = v2.Resize((8, 8))
    loader = stoker.DataLoader(
        datasets.ImageFolder(root, v2.Compose([resize, TO_FLOAT])), 6, num_workers=workers
    )
    for side in 8, 12:
        resize.size = [side, side]
        assert {images.shape[-1] for images, _ in loader} == {side}


def test_a_transform_that_is_changed_between_calls(root, native):
    def make():
        mean, crop = torch.zeros(3), v2.CenterCrop(9)
        inner = v2.RandomApply([crop], 1)
        transform = v2.Compose([inner, TO_FLOAT, v1.Normalize(mean, [1])])
        changes = {
            3: lambda: mean.add_(1),
            5: lambda: setattr(crop, "size", (5, 5)),
            7: lambda: inner.transforms.append(v2.Pad(1)),
            9: lambda: crop.register_forward_hook(lambda _, given, image: image.rotate(90)),
        }
        return Own(root, lambda path, n: (changes.get(n, int)(), transform(rgb(path)))[1], 12)

    ours, theirs = (
        list(cls(make(), 12, collate_fn=list))
        for cls in (stoker.DataLoader, torch.utils.data.DataLoader)
    )
    assert_same(ours, theirs)
    assert sum(native.values()) == 11


@pytest.mark.parametrize("own", [False, True])
def test_random_transforms_follow_the_seed_and_nothing_else(root, own):
    def images(seed, **settings):
        torch.manual_seed(seed)
        one = Subset(datasets.ImageFolder(root, RANDOM, int if own else None), [0] * 12)
        loader = stoker.DataLoader(one, 4, **settings)
        return torch.cat([images for _ in range(2) for images, _ in loader])

    first = images(1, num_workers=2)
    assert len(first.unique(dim=0)) == 24
    assert torch.equal(first, images(1, num_workers=2, num_threads=1))
    assert len(torch.cat([first, images(2, num_workers=2)]).unique(dim=0)) == 48


def test_views_of_one_image_draw_apart_and_share_what_came_before(root):
    def sample(path, index):
        base = v2.RandomCrop(24)(rgb(path))
        return RANDOM(base), RANDOM(base), v2.PILToTensor()(base), v2.PILToTensor()(base)

    [(first, second, third, fourth)] = stoker.DataLoader(Own(root, sample), 9)
    assert (first != second).flatten(1).any(1).all() and torch.equal(third, fourth)


def test_timms_recipe_has_the_same_statistics(root):
    transform = create_transform(
        32, is_training=True, auto_augment="rand-m9-mstd0.5-inc1", re_prob=0.25, re_mode="pixel"
    )
    dataset = Subset(datasets.ImageFolder(root, transform), [0, 2] * 600)
    seed_all(0)
    [(ours, _)], [(theirs, _)] = (
        cls(dataset, 1200) for cls in (stoker.DataLoader, torch.utils.data.DataLoader)
    )
    for measure in torch.mean, torch.std, torch.amax, lambda it, axes: it[:, 0, 0, 0]:
        assert (
            ks_2samp(*(measure(it, (1, 2, 3)).round(decimals=3) for it in (ours, theirs))).pvalue
            > 1e-3
        )


GEOMETRY = [
    v2.Compose(
        [v2.RandomZoomOut(), v2.RandomIoUCrop(), v2.SanitizeBoundingBoxes(labels_getter=None)]
    ),
    v2.Compose([v2.RandomResizedCrop(30), v2.RandomHorizontalFlip(), v2.RandomVerticalFlip()]),
    v2.RandomChoice(
        [v2.ScaleJitter((40, 40), (0.5, 2)), v2.RandomShortestSize(30), v2.RandomResize(20, 40)]
    ),
    v2.RandomOrder([v2.RandomCrop(44, 3, True), v2.Pad(2), v2.CenterCrop(36), v2.Resize(50)]),
    v2.RandomApply([v2.RandomRotation(30), v2.RandomAffine(9, (0.1, 0.1), shear=5)], 0.8),
    v2.RandomPerspective(),
]


@pytest.mark.parametrize("geometry", GEOMETRY)
def test_boxes_and_masks_move_with_the_image(root, native, geometry):
    types = {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
    last = [v2.Grayscale(3), v2.ToImage(), v2.ToDtype(types, scale=True), v2.ToPureTensor()]
    transform = v2.Compose([geometry, *last])

    def sample(path, index):
        image = rgb(path)
        boxes = tv_tensors.BoundingBoxes(
            [[5.0, 8, 50, 38]], format="XYXY", canvas_size=image.size[::-1]
        )
        mask = tv_tensors.Mask(
            torch.arange(image.height)[:, None].expand(1, -1, image.width).byte()
        )
        image, target = transform(image, {"boxes": boxes, "masks": mask, "id": index})
        return image, target["boxes"] / 2, target["masks"].sum(0)

    same_batches(lambda: Own(root, sample), collate_fn=list, num_workers=1)
    assert sum(native.values()) == 17


class Numbers(IterableDataset):
    def __iter__(self):
        return (FIXED(picture(it)) for it in range(3))


def test_iterable_data_sets_and_single_samples(root):
    assert_same(
        list(stoker.DataLoader(Numbers(), 2)), list(torch.utils.data.DataLoader(Numbers(), 2))
    )
    assert "as written" in same_batches(lambda: Own(root, DEFERRED["a dict"]), None)


def test_the_libraries_are_left_as_they_were(root):
    before = [dict(vars(it)) for it in (v1.Compose, v2.Resize, Image.Image, random)]
    list(stoker.DataLoader(Own(root, DEFERRED["bytes"]), 4))
    assert before == [dict(vars(it)) for it in (v1.Compose, v2.Resize, Image.Image, random)]


def test_the_explanation_names_each_step_and_the_remedy(root):
    transform = v2.Compose([v2.Resize(30), v2.ElasticTransform(), v2.CenterCrop(9), v2.ToImage()])
    state = torch.get_rng_state()
    lines = stoker.DataLoader(datasets.ImageFolder(root, transform), 4, True).explain().splitlines()
    assert lines[2:6] == [
        "  Resize            as written: it comes before ElasticTransform",
        "  ElasticTransform  as written: there is no rule for it",
        "  CenterCrop        native",
        "  ToImage           native",
    ]
    assert "Replace a step" in lines[6] and torch.equal(state, torch.get_rng_state())


def test_the_explanation_gives_the_true_cause(root):
    def explained(function):
        return stoker.DataLoader(Own(root, lambda path, n: function(rgb(path))), 4).explain()

    blur = v1.RandomApply([lambda it: it.rotate(1)])
    moco = explained(v1.Compose([v1.RandomApply([v1.ColorJitter(0.4)]), blur, blur, FIXED]))
    assert "no reader for Own" in moco and "Image.open" not in moco
    assert "it comes before RandomApply(<lambda>), which is step 3" in moco
    assert "Image.open" in explained(lambda it: FIXED(it.rotate(1)))
    pair = explained(lambda it: FIXED(it, it))
    assert "only with one image" in pair and "last steps" not in pair
    assert "return a list" in explained(lambda it: torch.stack([FIXED(it), FIXED(it)]))


def to_rgb(image):
    """As in CLIP's recipe."""
    return image.convert("RGB")


RECIPES = {
    "weights": ResNet50_Weights.DEFAULT.transforms(crop_size=24, resize_size=30),
    "CLIP": v1.Compose([v1.Resize(24), v1.CenterCrop(24), to_rgb, v1.ToTensor()]),
    "diffusion": v1.Compose([v1.Resize((9, 9)), v1.ToTensor(), v1.Lambda(lambda x: x * 2 - 1)]),
    "v2": v2.Compose([FIXED, v2.Lambda(lambda x: (1 - x.mul(3)) / 4), lambda x: 0.5 + x]),
}


@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize("name", RECIPES)
def test_common_recipes_are_native(root, native, name):
    same_batches(lambda: datasets.ImageFolder(root, RECIPES[name]))
    same_batches(lambda: Own(root, lambda path, n: RECIPES[name](rgb(path)), 7))
    assert native == {"a file": 36, "an encoded image": 13}


def test_clips_recipe_on_files_of_any_mode(root):
    same_batches(lambda: Own(root, lambda path, n: RECIPES["CLIP"](Image.open(path)), 17))


@pytest.fixture
def damaged(tmp_path):
    (tmp_path / "class").mkdir()
    for number in range(8):
        picture(number).save(tmp_path / "class" / f"{number}.jpg")
    (cut := tmp_path / "class" / "2.jpg").write_bytes(cut.read_bytes()[:-700])
    (tmp_path / "class" / "5.jpg").write_text("not an image")
    return tmp_path


ROUTES = pytest.mark.parametrize(("target", "workers"), [(None, 2), (int, 0), (int, 2)])


@ROUTES
def test_a_bad_file_gives_pillows_error_and_loses_only_its_batch(damaged, target, workers):
    batches = iter(
        stoker.DataLoader(datasets.ImageFolder(damaged, FIXED, target), 2, num_workers=workers)
    )
    next(batches)
    with pytest.raises(OSError, match="truncated") as caught:
        next(batches)
    assert "sample 2 " in "".join([str(caught.value), *getattr(caught.value, "__notes__", ())])
    with pytest.raises(OSError, match=r"5\.jpg"):
        next(batches)
    assert len(list(batches)) == 1


@ROUTES
@pytest.mark.parametrize("policy", ["drop", "replace"])
def test_on_error(damaged, target, workers, policy, caplog):
    dataset = datasets.ImageFolder(damaged, FIXED, target)
    loader = stoker.DataLoader(dataset, 4, num_workers=workers, on_error=policy)
    with caplog.at_level(logging.WARNING, "stoker"):
        images = torch.cat([images for images, _ in loader])
    kept = [0, 1, 3, 4, 6, 7] if policy == "drop" else [0, 1, 0, 3, 4, 4, 6, 7]
    assert_same(images, torch.stack([dataset[it][0] for it in kept]))
    names = ["sample 2", "sample 5"] if target else ["2.jpg", "5.jpg"]
    assert [Path(it.source).name for it in loader.bad_samples()] == names
    assert len(caplog.records) == 2


def test_a_replacement_is_not_changed_by_writing_to_an_earlier_batch(damaged):
    dataset = datasets.ImageFolder(damaged, FIXED)
    batches = iter(stoker.DataLoader(dataset, sampler=[0, 5], on_error="replace"))
    next(batches)[0].zero_()
    assert_same(next(batches)[0], torch.stack([dataset[0][0]]))


def test_too_many_bad_samples_stop_the_run(damaged):
    dataset = Subset(datasets.ImageFolder(damaged, FIXED), [0, 5, 5, 5] * 20)
    with pytest.raises(RuntimeError, match=r"5\.jpg cannot be loaded"):
        list(stoker.DataLoader(dataset, 4, on_error="drop"))


@WORKERS
def test_a_data_sets_own_handling_of_bad_files_holds(damaged, workers, monkeypatch):
    def forgiving(path, index):
        try:
            image = rgb(path)
        except OSError:
            return torch.zeros(3, 24, 24)
        return FIXED(image)

    same_batches(lambda: Own(damaged, forgiving), num_workers=workers)
    same_batches(lambda: ImageDataset(str(damaged), transform=FIXED), num_workers=workers)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    same_batches(
        lambda: Subset(datasets.ImageFolder(damaged, FIXED), range(5)), num_workers=workers
    )


def test_an_image_that_a_transform_refuses_gives_that_transforms_error(root):
    dataset = datasets.ImageFolder(root, v2.Compose([v2.RandomCrop(42), v2.ToImage()]))
    with pytest.raises(ValueError, match="Required crop size"):
        list(stoker.DataLoader(dataset, 4))
