"""The DataLoader's order against PyTorch's, its saved states, and its iterator's life."""

import copy
import gc
import json
import multiprocessing
import os
import pickle
import random
import signal
import threading
import time
import warnings
from collections import namedtuple
from itertools import islice

import numpy as np
import pytest
import torch
from stored_runs import STORED
from support import class_folders, python
from torch.utils import data
from torchvision import datasets, tv_tensors
from torchvision.transforms import v2

import stoker
from stoker._dataloader import resuming

SIZE = 10


class Numbers(data.Dataset):
    """Each sample is its index, and the seed of the worker that loaded it."""

    def __init__(self, bad=(), slow=()):
        self.bad, self.slow = bad, slow

    def __len__(self):
        return SIZE

    def __getitem__(self, index):
        if index in self.bad:
            raise ValueError("bad")
        time.sleep(index in self.slow)
        info = data.get_worker_info()
        assert info is None or info.dataset is self
        return torch.tensor([index, info.seed if info else 0])


class Stream(data.IterableDataset):
    def __init__(self, draws=random):
        self.draws = draws

    def __iter__(self):
        return iter(torch.tensor(self.draws.sample(range(100), 5)))


class Eager:
    """A batch sampler that draws as it is asked for an iterator."""

    def __iter__(self):
        return iter(torch.randperm(SIZE).view(-1, 2).tolist())


class Counting:
    """A sampler that counts its own epochs."""

    def __init__(self):
        self.epoch = 0

    def __len__(self):
        return SIZE

    def __iter__(self):
        self.epoch += 1
        return iter(random.Random(self.epoch).sample(range(SIZE), SIZE))


def seeded(seed):
    return torch.Generator().manual_seed(seed)


CASES = {
    "shuffle": lambda: {"shuffle": True},
    "generator": lambda: {"shuffle": True, "generator": seeded(5), "batch_size": 5},
    "drop_last": lambda: {"shuffle": True, "drop_last": True},
    "batch_sampler": lambda: {"batch_sampler": Eager(), "batch_size": 1},
    "weighted": lambda: {"sampler": data.WeightedRandomSampler(range(1, SIZE + 1), 8)},
    "distributed": lambda: {"sampler": data.DistributedSampler(Numbers(), 2, 1), "batch_size": 2},
    "counting": lambda: {"sampler": Counting()},
    "iterable": lambda: {"dataset": Stream()},
    "unbatched": lambda: {"shuffle": True, "batch_size": None},
}
WORKERS = {
    "none": {},
    "two": {"num_workers": 2},
    "kept": {"num_workers": 2, "persistent_workers": True},
}


def make(case, workers="none", kind=stoker.DataLoader, **more):
    return kind(**{"dataset": Numbers(), "batch_size": 4} | CASES[case]() | WORKERS[workers] | more)


def epoch_of(loader, epoch):
    if hasattr(loader.sampler, "set_epoch"):
        loader.sampler.set_epoch(epoch)
    return loader


def listed(batches):
    return [it.tolist() for it in batches]


def generators():
    return torch.get_rng_state(), random.getstate(), np.random.get_state()


def restore(states):
    torch.set_rng_state(states[0])
    random.setstate(states[1])
    np.random.set_state(states[2])


def resumed(loader, state):
    loader.load_state_dict(json.loads(json.dumps(state)))
    return loader


@pytest.fixture(autouse=True)
def _seeded():
    resuming.seed_generators(1)


@pytest.mark.parametrize(
    ("case", "workers"),
    [(case, workers) for case in CASES for workers in ("none", "kept")]
    + [(case, "two") for case in ("shuffle", "generator", "batch_sampler", "unbatched")],
)
def test_order_seeds_and_generators_are_pytorchs(case, workers):
    def run(kind):
        resuming.seed_generators(3)
        loader, seen = make(case, workers, kind), []
        for epoch in range(3):
            batches = iter(epoch_of(loader, epoch))
            seen.append(torch.rand(()).item())
            seen += [(it.tolist(), torch.rand(()).item()) for it in batches]
        own = loader.generator and torch.rand((), generator=loader.generator).item()
        return seen, own, torch.rand(()).item(), random.random(), np.random.random()

    assert run(stoker.DataLoader) == run(data.DataLoader)


@pytest.mark.parametrize("workers", WORKERS)
def test_two_iterators_at_once_are_as_pytorchs(workers):
    def run(kind):
        torch.manual_seed(3)
        loader = make("shuffle", workers, kind, batch_size=3)
        return [listed(pair) for pair in zip(loader, loader, strict=True)]

    assert run(stoker.DataLoader) == run(data.DataLoader)


def history(loader, describe, epochs=3):
    """Returns each epoch's batches, and each state with its epoch, its step and the generators."""
    seen, saves = [], []
    for epoch in range(epochs):
        seen.append([])
        batches = iter(epoch_of(loader, epoch))
        saves.append((epoch, 0, loader.state_dict(), generators()))
        for batch in batches:
            seen[-1].append(describe(batch))
            torch.rand(1)  # as a model would
            saves.append((epoch, len(seen[-1]), loader.state_dict(), generators()))
        saves.append((epoch, len(seen[-1]), loader.state_dict(), generators()))
    return seen, saves


def require_every_state_resumes(new, describe, stride=1):
    seen, saves = history(new(), describe)
    for epoch, step, state, states in [it for it in saves if it[0] < 2][::stride]:
        loader = resumed(new(), state)
        assert loader.state_dict() == state
        restore(states)
        if step == len(seen[epoch]):
            epoch, step = epoch + 1, 0
        for number in range(epoch, 3):
            batches = []
            for batch in epoch_of(loader, number):
                batches.append(describe(batch))
                torch.rand(1)
            assert batches == seen[number][step * (number == epoch) :], (epoch, step, number)


@pytest.mark.parametrize("case", CASES)
def test_every_state_resumes(case):
    require_every_state_resumes(lambda: make(case), torch.Tensor.tolist)


@pytest.mark.parametrize(
    ("case", "workers"), [("generator", "two"), ("batch_sampler", "kept"), ("iterable", "two")]
)
def test_states_resume_with_workers(case, workers):
    def indices(batch):
        return (batch if case == "iterable" else batch[:, 0]).tolist()

    require_every_state_resumes(lambda: make(case, workers), indices, 3)


class OwnFolder(datasets.ImageFolder):
    def __getitem__(self, index):
        return super().__getitem__(index)[0], index


def photos(root, kind=datasets.ImageFolder, **settings):
    steps = [v2.RandomResizedCrop(8), v2.RandomHorizontalFlip(), v2.PILToTensor()]
    dataset = kind(root, v2.Compose(steps))
    return stoker.DataLoader(dataset, 4, True, num_threads=1, **settings)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    class_folders(folder := tmp_path_factory.mktemp("photos"), SIZE)
    return folder


@pytest.mark.parametrize("workers", WORKERS)
def test_native_random_pixels_resume(root, workers):
    assert "  native" in photos(root).explain()
    require_every_state_resumes(lambda: photos(root, **WORKERS[workers]), listed)


@pytest.mark.parametrize("workers", ["none", "two"])
def test_native_pixels_of_a_programs_own_data_set_resume(root, workers):
    def new():
        return photos(root, OwnFolder, **WORKERS[workers])

    assert "  native" in new().explain()
    seen, saves = history(new(), listed, 2)
    epoch, step, state, _ = saves[-4]
    assert (epoch, step) == (1, 1) and list(map(listed, resumed(new(), state))) == seen[1][1:]


def test_a_new_process_resumes_without_the_seed(root):
    batches = iter(loader := photos(root, num_workers=2))
    next(batches)
    script = """
        import json, sys
        from integration.dataloader.test_resuming import listed, photos, resumed
        loader = resumed(photos(sys.argv[1]), json.loads(sys.argv[2]))
        print(json.dumps(list(map(listed, loader))))
    """
    result = python(script, root, json.dumps(loader.state_dict()))
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == list(map(listed, batches))


def test_the_stored_state_resumes():
    state, expected = json.loads((STORED / "dataloader-2.json").read_text())
    loader = resumed(make("generator", batch_size=3), state)
    assert [[it[:, 0].tolist() for it in loader] for _ in range(2)] == expected


@pytest.mark.parametrize("workers", ["none", "two"])
def test_an_error_counts_as_a_batch(workers):
    def new():
        return stoker.DataLoader(Numbers(bad=[2]), 2, **WORKERS[workers])

    next(batches := iter(loader := new()))
    with pytest.raises(ValueError, match="bad"):
        next(batches)
    for rest in resumed(new(), loader.state_dict()), batches:
        assert [it[0, 0].item() for it in rest] == [4, 6, 8]


def test_a_timeout_does_not_count_as_a_batch():
    batches = iter(loader := stoker.DataLoader(Numbers(slow=[0]), 5, num_workers=1, timeout=0.05))
    with pytest.raises(RuntimeError, match="timed out"):
        next(batches)
    rest = resumed(stoker.DataLoader(Numbers(), 5), loader.state_dict())
    assert [it[0, 0].item() for it in rest] == [0, 5]


class Cursor:
    """A sampler that the program restores, to go on within an epoch."""

    place = 0

    def __iter__(self):
        while self.place < SIZE:
            self.place += 1
            yield self.place - 1
        self.place = 0

    def state_dict(self):
        return {"place": self.place}


class Unseeded:
    def __iter__(self):
        return iter(np.random.default_rng().permutation(SIZE).tolist())


def after_a_batch(loader):
    next(iter(loader))
    return loader.state_dict()


def test_what_cannot_be_replayed_is_refused_each_time():
    cursor, unseeded = Cursor(), Stream(random.SystemRandom())
    for first, second, message in (
        ({"sampler": Unseeded()}, {"sampler": Unseeded()}, "sampler does not repeat"),
        ({"sampler": cursor}, {"sampler": cursor}, "state of its own"),
        ({"dataset": unseeded}, {"dataset": unseeded}, "data set does not repeat"),
        ({"batch_size": 9}, {"batch_size": 8}, "batch size was 9 .* now 8"),
        ({"dataset": Stream(), "batch_size": 2}, {"dataset": Stream()}, "batch size was 2"),
        ({"dataset": range(20)}, {}, "number of batches was 3"),
    ):
        old, new = (
            stoker.DataLoader(**{"dataset": Numbers(), "batch_size": 8} | it)
            for it in (first, second)
        )
        resumed(new, after_a_batch(old))
        for _ in range(1 if cursor in second.values() else 2):  # the refusal has rewound that
            with pytest.raises(RuntimeError, match=message):
                list(new)
    with pytest.raises(RuntimeError, match="damaged"):
        new.load_state_dict(old.state_dict() | {"done": 2})


def test_between_epochs_the_batch_size_may_change():
    list(old := make("generator"))
    assert sorted(torch.cat(list(resumed(make("shuffle"), old.state_dict())))[:, 0]) == [*range(10)]


def test_the_first_ranks_state_serves_another_unless_that_would_repeat_samples(monkeypatch):
    def on(rank, ranks, is_shared=True):
        monkeypatch.setattr(resuming, "rank_and_ranks", lambda: (rank, ranks))
        torch.manual_seed(rank)
        sampler = data.DistributedSampler(Numbers(), ranks, rank) if is_shared else None
        return epoch_of(stoker.DataLoader(Numbers(), 2, not is_shared, sampler), 7)

    state, own = after_a_batch(on(0, 2)), after_a_batch(on(0, 2, False))
    assert listed(resumed(epoch_of(on(1, 2), 0), state)) == listed(on(1, 2))[1:]
    with pytest.raises(RuntimeError, match=r"number of ranks was 2 .* now 3"):
        list(resumed(on(1, 3), state))
    with pytest.raises(RuntimeError, match="would repeat that rank's order"):
        list(resumed(on(1, 2, False), own))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
@pytest.mark.parametrize("case", ["generator", "iterable"])
def test_a_running_loader_is_copied(case, clone):
    more = {"dataset": data.ChainDataset([Twice()])} if case == "iterable" else {}
    loader = make(case, "kept", **more)
    list(batches := iter(loader))
    other = clone(loader)
    assert other.state_dict() == loader.state_dict() and batches is not None
    assert [it[:, 0].tolist() for it in other] == [it[:, 0].tolist() for it in loader]


class Twice(data.IterableDataset):
    def __iter__(self):
        return iter(torch.arange(8).view(4, 2))


def test_a_subclass_keeps_its_device_and_its_iterator():
    class Doubling(stoker.DataLoader):
        def __init__(self, dataset):
            self.device = "meta"
            super().__init__(dataset, 2)

        def _get_iterator(self):
            return (2 * it for it in super()._get_iterator())

    loader = Doubling(range(4))
    assert loader.device == "meta" and listed(loader) == [[0, 2], [4, 6]]
    assert listed(resumed(Doubling(range(4)), after_a_batch(loader))) == [[4, 6]]


def running():
    threads = {it for it in threading.enumerate() if it.name.startswith("stoker")}
    return threads | set(multiprocessing.active_children())


def require_ended(before):
    deadline = time.monotonic() + 10
    while running() - before and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not running() - before


@pytest.mark.parametrize("kind", [datasets.ImageFolder, OwnFolder])
@pytest.mark.parametrize("workers", ["two", "kept"])
def test_dropping_stops_threads_and_workers_without_the_collector(root, kind, workers):
    before = running()
    gc.disable()
    try:
        next(batches := iter(loader := photos(root, kind, **WORKERS[workers])))
        assert running() - before
        del batches
        loader = None if workers == "kept" else loader
        require_ended(before)
    finally:
        gc.enable()


@pytest.mark.parametrize("kind", [datasets.ImageFolder, OwnFolder])
@pytest.mark.parametrize("last", [9, 99])
def test_dropping_stops_them_while_the_end_or_an_error_waits(root, kind, last):
    before, dataset = running(), photos(root, kind).dataset
    gc.disable()
    try:
        loader = stoker.DataLoader(dataset, 2, sampler=[0, 1, 2, last], num_workers=1)
        next(batches := iter(loader))
        assert running() - before
        del batches
        require_ended(before)
    finally:
        gc.enable()


def test_an_iterator_that_its_own_loader_reaches_is_collected(root):
    before, loader = running(), photos(root, num_workers=1)
    loader.dataset.batches = iter(loader)
    assert running() - before
    del loader
    gc.collect()
    require_ended(before)


def test_ctrl_c_ends_the_epoch_and_loses_no_batch():
    before, loader = running(), stoker.DataLoader(Numbers(slow=[5]), 5, num_workers=1)
    next(batches := iter(loader))

    def press():
        for process in running() - before:
            os.kill(process.pid, signal.SIGINT)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Timer(0.2, press).start()
    with pytest.raises(KeyboardInterrupt):
        next(batches)
    require_ended(before)
    with pytest.raises(RuntimeError, match="was interrupted"):
        next(batches)
    [rest] = resumed(stoker.DataLoader(Numbers(), 5), loader.state_dict())
    assert rest[:, 0].tolist() == [5, 6, 7, 8, 9]


def test_device_moves_every_kind_of_batch():
    feature = pytest.importorskip("transformers").BatchFeature
    pair = namedtuple("pair", "boxes name")

    def collate(_):
        boxes = tv_tensors.BoundingBoxes([[0, 0, 1, 1]], format="XYXY", canvas_size=(2, 3))
        packed = torch.nn.utils.rnn.pack_sequence([torch.ones(2)])
        return {"a": [pair(boxes, "x")], "b": feature({"x": torch.ones(1)}), "c": packed}

    [batch] = islice(stoker.DataLoader(range(2), collate_fn=collate, device="meta"), 1)
    [(boxes, name)] = batch["a"]
    assert boxes.is_meta and (boxes.canvas_size, name) == ((2, 3), "x")
    assert type(batch["b"]) is feature and batch["b"]["x"].is_meta
    assert batch["c"].data.is_meta and batch["c"].batch_sizes.is_cpu


@pytest.mark.parametrize("case", ["shuffle", "iterable", "unbatched"])
def test_pin_memory_warns_as_pytorch_does(case, monkeypatch):
    def warned(kind):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            list(make(case, kind=kind, pin_memory=True))
        return [(it.category, str(it.message)) for it in caught]

    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    assert warned(stoker.DataLoader) == warned(data.DataLoader) != []
