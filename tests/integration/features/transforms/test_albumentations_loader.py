"""Data sets that call Albumentations, through `stoker.DataLoader` and through PyTorch's."""

import copy

import albumentations as A
import cv2
import numpy as np
import pytest
import torch
from translated import picture

import stoker
from stoker._dataloader.deferred import Pending

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TARGETS = {
    "bbox_params": A.BboxParams("pascal_voc", label_fields=["labels"], min_visibility=0.3),
    "keypoint_params": A.KeypointParams("xy"),
}


class Scenes(torch.utils.data.Dataset):
    """A white square on a dark picture, with its mask, its box and its centre."""

    def __init__(self, call, count=12):
        self.call, self.count = call, count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        image = np.array(picture(index, 80 + index % 3, 96)) // 4
        mask, x, y = np.zeros(image.shape[:2], np.uint8), 30 + index, 25 + index
        image[y : y + 20, x : x + 20], mask[y : y + 20, x : x + 20] = 255, 1
        if not isinstance(self.call, A.BaseCompose | A.BasicTransform):
            return self.call(image, mask)
        if not self.call.processors:
            return self.call(image=image, mask=mask)
        boxes, points = [[x, y, x + 20, y + 20]], [[x + 10, y + 10]]
        out = self.call(image=image, mask=mask, bboxes=boxes, labels=["square"], keypoints=points)
        return out | {"mask": out["mask"].long()}


def recipe(**options):
    members = [
        A.RandomResizedCrop((64, 64), (0.5, 1)),
        A.OneOf([A.HorizontalFlip(), A.RandomRotate90()], 0.8),
        A.Affine(translate_percent=(-0.2, 0.2), rotate=(-10, 10)),
        A.RandomBrightnessContrast(0.1, 0.1),
        A.SomeOf([A.RandomGamma(), A.RGBShift(), A.Blur(3)], 2),
        A.ToFloat(),
        A.ToTensorV2(),
    ]
    return A.Compose(members, **TARGETS, **options)


def samples(loader_class, call, workers=0):
    loader = loader_class(Scenes(call), 4, num_workers=workers, collate_fn=list)
    return [sample for batch in loader for sample in batch]


def explanation(call):
    return " ".join(stoker.DataLoader(Scenes(call), 4).explain().split())


def assert_as_pytorchs(make, workers=0, tolerance=0):
    ours = samples(stoker.DataLoader, make(), workers)
    for got, wanted in zip(
        ours, samples(torch.utils.data.DataLoader, make(), workers), strict=True
    ):
        assert list(got) == list(wanted)
        for key, value in wanted.items():
            assert type(got[key]) is type(value)
            if key == "image":
                torch.testing.assert_close(got[key], value, rtol=0, atol=tolerance)
            else:
                np.testing.assert_array_equal(got[key], value)


@pytest.fixture
def native(monkeypatch, caplog):
    """Fails a test in which a deferred image is computed by the library after all."""
    monkeypatch.setattr(Pending, "image", lambda _: pytest.fail("an image ran as written"))
    yield
    assert not caplog.get_records("call")


@pytest.mark.parametrize("workers", [0, 2])
def test_a_seeded_tree_gives_the_librarys_samples(workers, native):
    assert_as_pytorchs(lambda: recipe(seed=5), workers, tolerance=3 / 255)
    assert explanation(recipe()).count(" native ") == len(recipe())
    assert "as written" not in explanation(recipe())


@pytest.mark.parametrize("workers", [0, 2])
def test_the_image_and_its_targets_stay_aligned(workers, native):
    torch.manual_seed(0)
    for sample in samples(stoker.DataLoader, recipe(), workers):
        white, mask = sample["image"].mean(0) > 0.55, sample["mask"] == 1
        assert (white & mask).sum() >= 0.75 * (white | mask).sum()
        assert len(sample["labels"]) == len(sample["bboxes"])
        for left, top, right, bottom in np.array(sample["bboxes"]).round().astype(int):
            assert white[top:bottom, left:right].sum() >= 0.85 * white.sum()
        for x, y in sample["keypoints"]:
            assert white[int(y), int(x)]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("last", [A.NoOp, A.Spatter])
def test_draws_follow_pytorchs_seed_and_never_repeat(workers, last):
    def two_epochs(seed):
        transform = A.Compose([A.RandomBrightnessContrast(p=1), last(p=0)])

        def call(image, mask):
            return transform(image=image)["image"], transform[0].get_applied_params()["alpha"]

        torch.manual_seed(seed)
        loader = stoker.DataLoader(Scenes(call, 8), 2, num_workers=workers, collate_fn=list)
        return [alpha for _ in range(2) for batch in loader for _, alpha in batch]

    first = two_epochs(1)
    assert len(set(first)) == 16
    assert first == two_epochs(1)
    assert workers or set(first).isdisjoint(two_epochs(2))


@pytest.mark.parametrize("workers", [0, 2])
def test_large_masks_and_a_first_shrinking_arrive_whole(workers, native):
    def make():
        members = A.RandomResizedCrop((31, 33)), A.D4(), A.PadIfNeeded(301, 303, fill_mask=2)
        return A.Compose([*members, A.ToTensorV2()], seed=8)

    assert_as_pytorchs(make, workers, tolerance=1)


def test_deep_copies_draw_in_step(native):
    first = A.Compose([A.RandomCrop(40, 40), A.D4()])
    second = copy.deepcopy(first)

    def call(image, mask):
        return [it(image=image)["image"] for it in (first, second, first)]

    for one, same, other in samples(stoker.DataLoader, call):
        assert np.array_equal(one, same)
        assert not np.array_equal(one, other)


def test_one_call_may_follow_another(native):
    def make():
        first = A.Compose([A.RandomCrop(50, 40), A.Transpose()], seed=1)
        second = A.Compose([A.RandomCrop(30, 30), A.InvertImg()], p=0.7, seed=2)
        return lambda image, mask: second(**first(image=image, mask=mask))

    assert_as_pytorchs(make)


def test_the_members_up_to_an_unknown_one_run_as_written(native):
    def make():
        return A.Compose([A.D4(), A.ElasticTransform(), A.RandomCrop(30, 30), A.RGBShift()], seed=3)

    assert_as_pytorchs(make)
    assert (
        "D4 as written: it comes before ElasticTransform ElasticTransform as written: there is no "
        "rule for it RandomCrop native RGBShift native"
    ) in explanation(make())


def test_an_image_that_a_rule_declines_gets_the_librarys_pixels():
    def make():
        area = A.Resize(40, 60, cv2.INTER_AREA)
        members = A.RandomCrop(70, 50), A.GaussNoise(), A.OneOf([area], 1), A.RGBShift()
        return A.Compose(members, seed=4)

    assert_as_pytorchs(make)
    assert "OneOf as written: INTER_AREA" in explanation(make())


def test_a_data_set_that_uses_the_image_gets_the_librarys():
    def make():
        transform = A.Compose([A.RandomCrop(50, 40), A.GaussNoise(), A.Rotate()], seed=6)
        return lambda image, mask: {"image": transform(image=image)["image"] + 1}

    assert_as_pytorchs(make)


def test_further_images_and_replays_run_as_written():
    def pair():
        transform = A.Compose([A.Rotate()], additional_targets={"other": "image"}, seed=7)
        return lambda image, mask: transform(image=image, other=image[::-1], mask=mask)

    def replayed(image, mask):
        first = A.ReplayCompose([A.RandomCrop(9, 9)])(image=image)
        return first["image"], A.ReplayCompose.replay(first["replay"], image=image)["image"]

    assert_as_pytorchs(pair)
    assert "several images" in explanation(pair())
    assert all(np.array_equal(*it) for it in samples(stoker.DataLoader, replayed))


def test_a_bad_crop_raises_the_librarys_error():
    with pytest.raises(ValueError, match="Values for crop should be non negative"):
        samples(stoker.DataLoader, A.Compose([A.HorizontalFlip(), A.Crop(0, 0, 96, 81)]))


def test_the_default_collation_stacks_a_bare_transforms_results(native):
    ours, theirs = (
        next(iter(loader(Scenes(A.CenterCrop(30, 40)), 6)))
        for loader in (stoker.DataLoader, torch.utils.data.DataLoader)
    )
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
