"""PyTorch's samplers and workers, with the stream of samples."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROOT, python

import stoker
import stoker.dynamic as ndd
from stoker import fn

torch = pytest.importorskip("torch")
data = torch.utils.data


def loader(size=4, reading=(), **options):
    define = stoker.pipeline_def(fn.readers.dataset)
    return stoker.Loader(define(range(10), batch_size=size, **dict(reading)), **options)


@pytest.mark.parametrize("drop_last", [False, True])
def test_a_batch_sampler_gives_the_data_loaders_batches(drop_last):
    sampler = data.BatchSampler([9, 1, 4, 4, 0, 2, 7], 3, drop_last)
    ours, theirs = loader(batch_sampler=sampler), data.DataLoader(range(10), batch_sampler=sampler)
    assert [step.tolist() for step in ours] == [step.tolist() for step in theirs]
    assert len(ours) == len(theirs)


def test_a_random_batch_sampler_follows_the_seed_and_resumes():
    def make(seed):
        return loader(
            batch_sampler=data.BatchSampler(data.RandomSampler(range(10)), 3, False), seed=seed
        )

    def epoch(steps):
        return [record for step in steps for record in step.tolist()]

    first, second = epoch(whole := make(1)), epoch(whole)
    assert sorted(first) == [*range(10)] and second != first == epoch(make(1)) != epoch(make(2))
    next(iter(begun := make(1)))
    (resumed := make(None)).load_state_dict(begun.state_dict())
    assert (epoch(resumed), epoch(resumed)) == (first[3:], second)


def test_a_distributed_sampler_is_not_shared_out_again():
    share = data.DistributedSampler(range(10), num_replicas=2, rank=1, shuffle=False)
    for options in (
        {"reading": {"sampler": share}},
        {"batch_sampler": data.BatchSampler(share, 4, False)},
    ):
        with pytest.raises(ValueError, match="rank=0, world_size=1"):
            loader(rank=1, world_size=2, **options)
        assert np.concatenate(list(loader(rank=0, world_size=1, **options))).tolist() == [*share]


def test_megatrons_data_parallel_rank(monkeypatch):
    """Its module is imitated: Megatron itself needs a GPU."""
    answers = {"get_data_parallel_rank": 1, "get_data_parallel_world_size": 2}
    answers |= {"model_parallel_is_initialized": True, "get_pipeline_model_parallel_world_size": 2}
    state = SimpleNamespace(**{name: lambda it=it: it for name, it in answers.items()})
    monkeypatch.setitem(sys.modules, "megatron.core.parallel_state", state)
    for name, value in {"is_initialized": True, "get_rank": 7, "get_world_size": 8}.items():
        monkeypatch.setattr(torch.distributed, name, lambda it=value: it)
    assert [step.tolist() for step in loader(5)] == [[5, 6, 7, 8, 9]]


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_a_data_loaders_workers_draw_differently_and_repeatably(tmp_path, start_method):
    (
        script := tmp_path / "train.py"
    ).write_text(f"""import numpy as np, torch, stoker.dynamic as ndd
ndd.random.set_seed(0)

class Draws(list):
    def __getitem__(self, index):
        return np.asarray(ndd.random.uniform()).item()

if __name__ == "__main__":
    steps = torch.utils.data.DataLoader(
        Draws(range(4)), 2, num_workers=2, multiprocessing_context={start_method!r}
    )
    for seed in 0, None, 0:
        if seed is not None:
            ndd.random.set_seed(seed)
            {start_method == "fork"} or torch.manual_seed(seed)
        print(*torch.cat(list(steps)).tolist())
""")
    done = python("import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')", script)
    first, second, again = (line.split() for line in done.stdout.splitlines())
    assert len({*first, *second}) == 8 and again == first


def test_a_nodes_state_of_version_1_carries_on():
    from stoker.dynamic.pytorch import nodes

    def labels():
        return [np.ravel(ndd.as_tensor(step["label"])).tolist() for step in node]

    stored = json.loads((ROOT / "tests/stored" / "node-1.json").read_text())
    node = nodes.Reader(ndd.readers.File, batch_size=4, files=["unread"] * 10, random_shuffle=True)
    node.reset(stored["state"])
    node.reset(node.state_dict())
    assert labels() == stored["rest"]
    node.reset()
    assert labels() == stored["next"]
