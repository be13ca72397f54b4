"""The ragged iterator, copies, functions of tensors, the evaluator, samplers and the manual."""

import json
import time
from contextlib import nullcontext

import numpy as np
import pytest
from support import build, class_folders, exact, python, run, run_examples

import stoker
from stoker import fn

torch = pytest.importorskip("torch")

from stoker.plugin import pytorch  # noqa: E402
from stoker.plugin.pytorch.loader_evaluator import LoaderEvaluator  # noqa: E402

Ragged = pytorch.DALIRaggedIterator
RAGGED = [np.arange(rows * 2, dtype=np.int32).reshape(rows, 2) + rows for rows in (1, 3, 0, 2)]


def test_ragged_outputs():
    steps = Ragged(
        build(lambda lib, x: (x, x, fn.shapes(x)), RAGGED),
        ["list", "coo", "dense"],
        size=6,
        output_types=[Ragged.SPARSE_LIST_TAG, Ragged.SPARSE_COO_TAG, Ragged.DENSE_TAG],
        last_batch_policy=pytorch.LastBatchPolicy.PARTIAL,
    )
    padded = np.stack([np.pad(sample, ((0, 3 - len(sample)), (0, 0))) for sample in RAGGED])
    for [step], size in zip(steps, (4, 2), strict=True):
        assert [x.tolist() for x in step["list"]] == [x.tolist() for x in RAGGED[:size]]
        exact(step["coo"].to_dense(), padded[:size])
        assert step["dense"].tolist() == [list(x.shape) for x in RAGGED[:size]]


def test_ragged_mistakes():
    with pytest.raises(RuntimeError, match=r"output 'x' cannot be one tensor.*1, 2.*3, 2"):
        next(Ragged(build(lambda lib, x: x, RAGGED), ["x"]))
    for tags in ["sparse"], ["dense"] * 2:
        with pytest.raises(ValueError, match="`output_types` must have one of"):
            Ragged(build(lambda lib, x: x, RAGGED), ["x"], output_types=tags)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint16", "int64", "float16", "float64"])
def test_feeding(dtype):
    data = np.arange(24).reshape(4, 3, 2).astype(dtype)
    [batch] = build(lambda lib, x: x, list(data)).run()
    target = torch.zeros(2, 3, 4, dtype=pytorch.to_torch_type[batch.dtype]).permute(2, 1, 0)
    assert pytorch.feed_ndarray(batch, target) is target
    exact(target, data)
    pytorch.feed_ndarray(batch[1], target[0])
    exact(target[0], data[1])
    with pytest.raises(ValueError, match=r"\[3, 2\], but that of `arr` is \[4, 3, 2\]"):
        pytorch.feed_ndarray(batch[0], target)
    with pytest.raises(TypeError, match="float32"):
        pytorch.feed_ndarray(batch, target.float())


def test_feeding_from_a_gpu(gpu):
    [batch] = build(lambda lib, x: x.gpu(), RAGGED).run()
    exact(pytorch.feed_ndarray(batch[1], torch.zeros(3, 2, dtype=torch.int32)), RAGGED[1])


@pytest.mark.parametrize("options", [{}, {"batch_processing": False}, {"batch_processing": True}])
@pytest.mark.parametrize("as_class", [False, True])
def test_functions(options, as_class):
    def function(x):
        assert isinstance(x, list if options.get("batch_processing") else torch.Tensor)
        return ([t.T for t in x], [t * 3 for t in x]) if isinstance(x, list) else (x.T, x * 3)

    def graph(lib, x):
        if as_class:
            return pytorch.TorchPythonFunction(function, 2, **options)(x)
        return pytorch.fn.torch_python_function(x, function=function, num_outputs=2, **options)

    transposed, tripled = build(graph, RAGGED).run()
    for index, sample in enumerate(RAGGED):
        exact(transposed.at(index), sample.T)
        exact(tripled.at(index), sample * 3)


def test_a_function_on_a_gpu_runs_on_the_pipelines_stream(emulated, monkeypatch):
    """PyTorch cannot use the emulated device, so this checks only what it is asked to do."""
    streams = []
    monkeypatch.setattr(torch.cuda, "ExternalStream", lambda handle, device: handle)
    monkeypatch.setattr(torch.cuda, "stream", lambda s: nullcontext(streams.append(s)))
    monkeypatch.setattr(torch, "from_dlpack", lambda capsule: capsule)
    pipeline = build(
        lambda lib, x: pytorch.fn.torch_python_function(x.gpu(), function=lambda t: t), RAGGED[:2]
    )
    exact(pipeline.run()[0].as_cpu().at(1), RAGGED[1])
    assert set(streams) == {pipeline.output_stream()}


def test_a_function_may_change_its_input_and_return_a_gradient():
    weight = torch.tensor(2.0, requires_grad=True)

    def graph(lib, x):
        call = pytorch.fn.torch_python_function
        return call(x, function=lambda t: (t.add_(1) * weight).T, output_layouts="WH") + 0 * x[0, 0]

    exact(run(graph, RAGGED[:2])[1], (RAGGED[1].T + 1) * 2)


def test_the_evaluator(tmp_path, capsys):
    def slowly(batch):
        time.sleep(0.01)
        loaded.append(batch)
        return batch

    loaded, file = [], tmp_path / "metrics.json"
    loader = torch.utils.data.DataLoader(range(5), None, collate_fn=slowly)
    log = LoaderEvaluator(loader, metrics_file=file)
    assert (log.get_metrics(), len(log), list(log), list(log)) == ({}, 5, *[[0, 1, 2, 3, 4]] * 2)
    metrics = json.loads(file.read_text())
    assert metrics == log.get_metrics()
    assert metrics["total_batches"] == 5
    assert metrics["total_time"] >= sum(metrics["batch_times"]) >= 0.05
    log.print_summary()
    assert capsys.readouterr().out.startswith("log: 5 batches")

    loaded.clear()
    replay = LoaderEvaluator(loader, "replay", 2)
    assert (list(replay), loaded) == ([0, 1, 0, 1, 0], [0, 1])
    replay.save_metrics(file)
    assert json.loads(file.read_text())["cached_batches"] == 2
    assert list(LoaderEvaluator(iter(range(3)), "replay", 2)) == [0, 1, 0]
    with pytest.raises(ValueError, match="no batch to replay"):
        LoaderEvaluator([], "replay")


def test_the_evaluators_metrics_are_dalis(dali):
    from nvidia.dali.plugin.pytorch import loader_evaluator

    loader = torch.utils.data.DataLoader(range(5))
    ours, theirs = LoaderEvaluator(loader), loader_evaluator.LoaderEvaluator(loader)
    assert list(ours) == list(theirs)
    assert ours.get_metrics().keys() == theirs.get_metrics().keys()


@pytest.mark.parametrize("weighted", [False, True])
def test_pytorchs_samplers(tmp_path, weighted):
    class_folders(tmp_path, 12)

    def loader(seed=1, **options):
        data, generator = torch.utils.data, torch.Generator().manual_seed(seed)
        sampler = data.RandomSampler(range(12), generator=generator)
        if weighted:
            sampler = data.WeightedRandomSampler([0] * 6 + [1] * 5 + [9], 200, generator=generator)
        pipeline = build(lambda lib: fn.readers.file(file_root=tmp_path, sampler=sampler)[1])
        return stoker.Loader(pipeline, extras=["index"], **options)

    def epoch(loader):
        return [index for _, indices in loader for index in indices.tolist()]

    whole = loader()
    first, state, second = epoch(whole), whole.state_dict(), epoch(whole)
    assert second != first != epoch(loader(seed=2))
    if weighted:
        assert (len(first), min(first)) == (200, 6)
        assert 100 < first.count(11) < 155
    else:
        assert sorted(first) == sorted(second) == list(range(12))
    torch.manual_seed(5)
    (resumed := loader()).load_state_dict(state)
    assert epoch(resumed) == second
    shards = [epoch(loader(rank=rank, world_size=2)) for rank in range(2)]
    assert sorted(shards[0] + shards[1]) == sorted(first)


def test_a_missing_framework_gives_the_command():
    script = """
        import importlib, sys
        sys.modules["torch"] = None
        for name in "plugin.pytorch", "experimental.torchvision", "dynamic.pytorch.nodes":
            try:
                importlib.import_module(f"stoker.{name}")
            except ModuleNotFoundError as error:
                print(str(error).split("`")[1])
    """
    commands = python(script).stdout.splitlines()
    assert commands == ["pip install torch"] * 2 + ["pip install torch torchdata"]


def test_the_manual(tmp_path, monkeypatch):
    pytest.importorskip("torchdata")
    class_folders(tmp_path / "photos", 14)
    monkeypatch.chdir(tmp_path)
    run_examples("pytorch")
    run_examples("from-dataloader")
