"""What holds for every operator in the registry."""

import copy
import inspect
import pickle
import pkgutil
from functools import partial

import cloudpickle
import numpy as np
import pytest
from gpu_routes import assert_on_gpu
from operator_cases import CASES
from support import assert_same, class_folders, exact, python, within_levels

import stoker
from stoker import fn
from stoker._core.operator import Seeded
from stoker._features import all_operators
from stoker._graph import nodes
from stoker._stream.reader import ReaderOperator
from stoker.tensors import TensorListCPU, TensorListGPU

STEPS = 5
each_operator = pytest.mark.parametrize("name", CASES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("images")
    class_folders(root, 10)
    return root


def pipeline_for(name, folder, on_gpu=False, **options):
    """With `on_gpu`, every operator that can be is `gpu` or `mixed`."""
    data, graph = CASES[name]

    def definition():
        if data is None:
            return graph(folder)
        return graph(fn.external_source(lambda step: data[step % 4 :] + data[: step % 4]))

    def best_device(declaration, device, inputs, origin):
        if not on_gpu:
            return "cpu"
        return "cpu" if declaration.name == "external_source" else declaration.devices[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nodes, "_device", best_device)
        return stoker.pipeline_def(definition, batch_size=4, seed=11, num_threads=2)(**options)


@pytest.fixture(params=[False, True], ids=["cpu", "gpu"])
def make(request, gpu, name, folder):
    return partial(pipeline_for, name, folder, request.param)


def batches(pipeline, count=STEPS):
    return [pipeline.run() for _ in range(count)]


def test_every_operator_has_a_case():
    assert set(CASES) == set(all_operators()) - {"experimental.inputs.video"}  # it must be fed


@each_operator
@pytest.mark.parametrize(
    "options",
    [
        {"num_threads": 1, "prefetch_queue_depth": 1},
        {"num_threads": 5, "prefetch_queue_depth": 4},
        {"rewrite": False},
    ],
    ids=str,
)
def test_threads_prefetching_and_rewrites_change_nothing(make, options):
    pipeline = make(**options)
    for expected in batches(make()):
        assert_same(pipeline.run(), expected)


@each_operator
def test_a_checkpoint_restores_at_every_step(make):
    original = make()
    steps = [(original.checkpoint(), original.run()) for _ in range(STEPS)]
    for first, (checkpoint, _) in enumerate(steps):
        resumed = make(checkpoint=checkpoint, seed=None)
        for _, expected in steps[first:]:
            assert_same(resumed.run(), expected)


def test_a_pipeline_that_is_not_yet_built_can_be_sent_to_another_process(folder, tmp_path):
    """An address that an operator has kept would mean nothing there."""
    pipelines = {name: pipeline_for(name, folder) for name in CASES if "custom" not in name}
    (tmp_path / "sent").write_bytes(cloudpickle.dumps(pipelines))
    script = """
        import pathlib, pickle, sys
        folder = pathlib.Path(sys.argv[1])
        pipelines = pickle.loads((folder / "sent").read_bytes())
        outputs = {name: pipelines.pop(name).run() for name in list(pipelines)}
        (folder / "returned").write_bytes(pickle.dumps(outputs))
    """
    result = python(script, tmp_path)
    assert result.returncode == 0, result.stderr[-2000:]
    for name, outputs in pickle.loads((tmp_path / "returned").read_bytes()).items():
        assert_same(outputs, pipelines.pop(name).run())
    assert not pipelines


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_of_a_pipeline_has_its_own_names_and_constants(folder, clone):
    def make():
        with stoker.Pipeline(2, 1) as pipeline:
            files, _ = fn.readers.file(files=sorted(folder.glob("*/*.jpg")))
            pipeline.set_outputs(files, fn.sequence_rearrange([7, 8, 9], new_order=[2, 0]))
        return pipeline

    original = make()
    copied = clone(original)
    # As if the original's memory had been put to another use.
    original._graph_outputs[0]._node.operator.files._text[:4] = b"gone"
    assert_same(copied.run(), make().run())


@each_operator
def test_outputs_are_aligned_and_belong_to_the_user(make):
    pipeline = make()
    for expected in batches(make()):
        outputs = pipeline.run()
        assert_same(outputs, expected)
        for tensors in outputs:
            assert tensors.data_ptr() % 64 == 0
            for tensor in tensors if isinstance(tensors, TensorListCPU) else ():
                np.asarray(tensor)[...] = 1


@each_operator
def test_the_devices_agree(gpu, name, folder):
    on_gpu = pipeline_for(name, folder, on_gpu=True)
    # nvJPEG has arithmetic of its own, and these images are mostly edges.
    tolerance = within_levels(255, 12) if gpu.is_real and name.startswith("decoders") else exact
    for expected in batches(pipeline_for(name, folder)):
        outputs = on_gpu.run()
        assert_same(outputs, expected, tolerance)
    if len(all_operators()[name].devices) > 1 and name != "external_source":
        assert isinstance(outputs[0], TensorListGPU)
    if name.startswith("decoders.image"):
        assert_on_gpu(on_gpu)


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("_")])
def test_every_argument_is_documented_and_misspellings_are_caught(name):
    function = pkgutil.resolve_name(f"stoker.fn.{name}")
    declaration = all_operators()[name]
    assert declaration.__doc__
    for argument in declaration.arguments.values():
        assert argument.name in inspect.signature(function).parameters
        assert argument.doc.endswith(".") and argument.doc in function.__doc__
    inputs = [0 for declared in declaration.inputs if not declared.optional]
    with pytest.raises(TypeError, match=f"fn.{name}.*'preserv'. Did you mean 'preserve'"):
        function(*inputs, preserv=True)


@each_operator
def test_arguments_without_an_effect_have_none(name, folder, gpu, monkeypatch):
    expected = pipeline_for(name, folder).run()
    declaration = all_operators()[name]
    idle = {
        key: 0 if argument.default is None else argument.default
        for key, argument in declaration.arguments.items()
        if argument.doc.startswith("Has no effect")
    } | {"bytes_per_sample_hint": 1 << 20, "preserve": True}
    bind = nodes.bind

    def with_more(bound, count, keywords, *rest):
        return bind(bound, count, keywords | idle if bound is declaration else keywords, *rest)

    monkeypatch.setattr(nodes, "bind", with_more)
    assert_same(pipeline_for(name, folder, on_gpu=name == "_to_cpu").run(), expected)


@pytest.mark.parametrize(
    "name", [name for name in CASES if issubclass(all_operators()[name], ReaderOperator)]
)
def test_every_reader_follows_the_shared_sampler(name, folder, monkeypatch):
    declaration, bind, read = all_operators()[name], nodes.bind, all_operators()[name].read

    def records(count, **arguments):
        """Those that the reader is asked for."""
        asked = []

        def with_more(bound, inputs, keywords, *rest):
            if bound is declaration:
                own = ReaderOperator.arguments.keys() | {"ratios", "num_samples"}
                keywords = {key: v for key, v in keywords.items() if key not in own} | arguments
            return bind(bound, inputs, keywords, *rest)

        def noting(reader, index, chosen):
            asked.append((len(index), chosen.tolist()))
            return read(reader, index, chosen)

        monkeypatch.setattr(nodes, "bind", with_more)
        monkeypatch.setattr(declaration, "read", noting)
        pipeline = pipeline_for(name, folder, batch_size=1, exec_pipelined=False)
        batches(pipeline, count)
        return asked[0][0], [record for _, some in asked for record in some]

    size, _ = records(1, lazy_init=True)
    assert records(3, sampler=[size - 1, 0])[1] == [size - 1, 0, size - 1]
    half = size - size // 2
    for shuffling in (
        {"stick_to_shard": True, "random_shuffle": True, "initial_fill": 9, "shuffle_block": 2},
        {"shuffle_after_epoch": True, "shuffle_after_epoch_seed": 4},
    ):
        options = {"num_shards": 2, "pad_last_batch": True} | shuffling
        first, second = (set(records(half, shard_id=n, **options)[1]) for n in (0, 1))
        assert first.isdisjoint(second) and first | second == set(range(size))


@pytest.mark.parametrize(
    "name", [name for name in CASES if issubclass(all_operators()[name], Seeded)]
)
def test_a_seed_of_its_own_frees_an_operator_from_the_pipelines(name, folder, monkeypatch):
    bind = nodes.bind

    def seeded(bound, count, keywords, *rest):
        own = {"seed": 5} if issubclass(bound, Seeded) else {}
        return bind(bound, count, keywords | own, *rest)

    monkeypatch.setattr(nodes, "bind", seeded)
    assert_same(*(pipeline_for(name, folder, seed=seed).run() for seed in (1, 2)))
