"""The DataLoader under Lightning, Accelerate and Hugging Face's Trainer.

One process uses `stoker.DataLoader` by name. The job of two runs under `stoker run --dataloader`.
"""

import json
import sys
from itertools import islice

import pytest
import torch
from support import class_folders

import stoker
from tests.integration.loading.test_torchrun import torchrun

accelerate = pytest.importorskip("accelerate")
pytest.importorskip("transformers")

from dataloader_ranks import RECORDS, fitted, run, stops  # noqa: E402

ALL = [*range(RECORDS)]


def forget_accelerators():
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
    accelerate.state.GradientState._reset_state()


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    one, two = map(tmp_path_factory.mktemp, ("one", "two"))
    for root in one, two:
        class_folders(root / "photos", RECORDS)
    launcher = [sys.executable, "-m", "stoker", "run", "--dataloader"]
    torchrun("tests/dataloader_ranks.py", two, launcher=launcher)
    try:
        alone = run(one, 1)
    finally:
        forget_accelerators()
    return {1: [alone], 2: [json.loads((two / f"{rank}.json").read_text()) for rank in range(2)]}


@pytest.fixture
def accelerator():
    yield accelerate.Accelerator(cpu=True, device_placement=False)
    forget_accelerators()


RUNS = [(it, ranks) for it in ("lightning", "shard", "dispatch", "override") for ranks in (1, 2)]
each_run = pytest.mark.parametrize(("name", "ranks"), [*RUNS, ("unchanged", 2)])


@each_run
def test_each_epoch_has_every_sample_once_from_the_engine(jobs, name, ranks):
    runs = [it[name] for it in jobs[ranks]]
    half = len(runs[0]["steps"]) // 2
    first, second = (
        [label for seen in runs for step in seen["steps"][part] for label in step[0]]
        for part in (slice(half), slice(half, None))
    )
    assert sorted(first) == sorted(second) == ALL and ALL != first != second
    assert sorted(it for seen in runs for it in seen["native"]) == sorted(ALL * 2)


@each_run
def test_a_resumed_run_goes_on_with_the_very_next_batch(jobs, name, ranks):
    for job in jobs[ranks]:
        for done, steps in zip(stops(ranks), job[name]["resumed"], strict=True):
            assert steps == job[name]["steps"][done:], done


@pytest.mark.parametrize("ranks", [1, 2])
def test_skipping_batches_stays_native(jobs, ranks):
    for seen in (it["skipping"] for it in jobs[ranks]):
        assert seen["rest"][:2] == seen["whole"][2:]
        assert seen["native"] == [it for step in seen["rest"] for it in step]


class Faulty(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return 6 // index


def test_accelerate_gives_each_loader_its_own_settings(accelerator):
    dataset = Faulty()
    dropping = stoker.DataLoader(dataset, 4, on_error="drop")
    moving = stoker.DataLoader(dataset, sampler=[1, 2], device="meta")
    plain = accelerator.prepare(torch.utils.data.DataLoader(dataset, 4))
    assert type(plain.base_dataloader) is torch.utils.data.DataLoader
    with pytest.raises(ZeroDivisionError):
        list(plain)
    assert [it.tolist() for it in accelerator.prepare(dropping)] == [[6, 3, 2]]
    assert [it.source for it in dropping.bad_samples()] == ["sample 0"]
    assert [it.is_meta for it in accelerate.skip_first_batches(moving, 1)] == [True]


class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return ((torch.zeros(1), it) for it in range(4))


@pytest.mark.parametrize(
    ("dataset", "settings"), [(Stream(), {}), (list(Stream()), {"limit_train_batches": 3})]
)
def test_lightning_resumes_where_its_loop_was(tmp_path, dataset, settings):
    def fit(resume=None):
        return fitted(tmp_path, lambda: stoker.DataLoader(dataset), resume, **settings)

    steps = [it[1] for it in fit()]
    for done in range(1, 6):
        assert [it[1] for it in fit(done)] == steps[done:], done


def test_accelerate_has_one_writer_for_each_file_of_a_checkpoint(tmp_path):
    def prepared(seed, steps):
        torch.manual_seed(seed)
        plain = stoker.DataLoader(range(8))
        adapter = accelerate.data_loader.prepare_data_loader(plain, use_stateful_dataloader=True)
        list(islice(adapter, steps))
        return adapter

    def saved(rank, steps):
        adapter = prepared(rank, steps)
        accelerate.checkpointing.save_accelerator_state(tmp_path, [], [], [], [adapter], rank, 0)
        return adapter.state_dict()

    def loaded(rank):
        adapter = prepared(9, 0)
        accelerate.checkpointing.load_accelerator_state(tmp_path, [], [], [], [adapter], rank)
        return adapter.state_dict()

    try:
        second = saved(1, 2)
        assert loaded(1) == second  # as on a node with a disk of its own
        first, second = saved(0, 2), saved(1, 2)
        assert first != second
        assert [loaded(rank) for rank in range(3)] == [first, second, first]
        later = saved(0, 3)
        assert loaded(1) == later
    finally:
        forget_accelerators()
