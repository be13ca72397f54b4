"""Which generators the DataLoader's native draws and its `collate_fn` follow."""

import random
from functools import partial

import numpy as np
import pytest
import torch
from support import class_folders
from timm.data.transforms import RandomResizedCropAndInterpolation
from torch.utils import data
from torchvision import datasets
from torchvision.transforms import v2
from translated import seed_all

import stoker

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")

CROP = v2.Compose([v2.RandomResizedCrop(8), v2.PILToTensor()])
TIMMS = v2.Compose([RandomResizedCropAndInterpolation(8), v2.PILToTensor()])
FIXED = v2.Compose([v2.Resize((8, 8)), v2.PILToTensor()])
KINDS = data.DataLoader, stoker.DataLoader
# A `target_transform` makes a folder run in workers.
TARGETS = pytest.mark.parametrize("target", [None, int])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    class_folders(folder := tmp_path_factory.mktemp("photos"), 12)
    return folder


def torchs(seed):
    return lambda worker: torch.manual_seed(seed + worker)


def pythons(seed):
    return lambda worker: random.seed(seed + worker)


def opaque(seed, worker):
    """Is more than stoker can prove to be harmless."""
    seed_all(abs(seed + worker))


def pixels(loader):
    """Leaves out the batches in which a worker's first sample runs as written."""
    return torch.cat([images for images, _ in loader][2:])


@pytest.mark.parametrize(
    ("target", "transform", "init", "expected"),
    [
        (None, CROP, torchs, [True, False]),
        (int, CROP, torchs, [True, False]),
        (None, CROP, lambda seed: partial(opaque, seed), [True, False]),
        (None, CROP, pythons, [False, True]),
        (None, TIMMS, pythons, [False, False]),
    ],
)
def test_draws_follow_what_a_worker_init_fn_seeds(root, target, transform, init, expected):
    def run(seed, own):
        torch.manual_seed(seed)
        dataset = datasets.ImageFolder(root, transform, target)
        loader = stoker.DataLoader(dataset, 3, num_workers=2, worker_init_fn=init(own))
        return pixels(loader)

    first = run(0, 100)
    assert torch.equal(first, run(0, 100))
    assert [torch.equal(first, run(1, 100)), torch.equal(first, run(0, 200))] == expected


@pytest.mark.parametrize("init", [torchs(7), partial(opaque, 7)])
def test_seeds_of_a_worker_init_fn_resume(root, init):
    def new():
        dataset = datasets.ImageFolder(root, CROP)
        return stoker.DataLoader(dataset, 2, num_workers=2, worker_init_fn=init)

    batches = iter(loader := new())
    for _ in range(3):
        next(batches)
    (resumed := new()).load_state_dict(loader.state_dict())
    assert [it.tolist() for it, _ in resumed] == [it.tolist() for it, _ in batches]


@pytest.mark.parametrize("kind", KINDS)
@TARGETS
def test_without_workers_draws_follow_the_global_seed_and_not_the_generator(root, kind, target):
    dataset = datasets.ImageFolder(root, CROP, target)
    loader = kind(dataset, 3, generator=torch.Generator().manual_seed(1))
    list(loader)
    first, again, other = (torch.manual_seed(it) and pixels(loader) for it in (5, 5, 6))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert not torch.equal(pixels(loader), pixels(loader))


def drawing(samples):
    info = data.get_worker_info()
    draws = torch.rand(()).item(), random.random(), np.random.random()
    return data.default_collate(samples)[1].tolist(), (info.id, info.num_workers, info.seed), draws


@TARGETS
def test_a_collate_function_has_its_workers_info_and_generators_of_its_own(root, target):
    def run(kind, init=None, step=int):
        seed_all(0)
        dataset = datasets.ImageFolder(root, FIXED, target)
        loader = kind(dataset, 3, True, num_workers=2, collate_fn=drawing, worker_init_fn=init)
        batches = [(it, step())[0] for _ in range(2) for it in loader]
        assert data.get_worker_info() is None
        after = torch.rand(()).item(), random.random(), np.random.random()
        return [it[:2] for it in batches], after, [draw for it in batches for draw in it[2]]

    *ours, draws = run(stoker.DataLoader)
    assert ours == list(run(data.DataLoader)[:2]) and len(set(draws)) == len(draws)
    assert draws == run(stoker.DataLoader, step=lambda: (random.seed(0), np.random.seed(0)))[2]
    ranks = [run(stoker.DataLoader, partial(opaque, it))[2] for it in (100, 200)]
    assert set(ranks[0]).isdisjoint(ranks[1])


def test_seeding_in_a_workers_place_spares_the_accelerators_generator(root, monkeypatch):
    seeded = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeded.append)
    loader = stoker.DataLoader(
        datasets.ImageFolder(root, CROP),
        6,
        num_workers=1,
        worker_init_fn=torchs(1),
        collate_fn=lambda samples: torch.manual_seed(2) and data.default_collate(samples),
    )
    assert not any(images.is_shared() for images, _ in loader)
    torch.manual_seed(3)
    assert seeded == [3]
