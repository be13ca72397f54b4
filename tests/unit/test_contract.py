"""What holds for every operator in the registry."""

import inspect
import pkgutil

import numpy as np
import pytest
from operator_cases import CASES
from support import assert_same, class_folders

import stoker
from stoker import fn
from stoker._operators import all_operators

STEPS = 5
each_operator = pytest.mark.parametrize("name", CASES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("images")
    class_folders(root, 10)
    return root


def pipeline_for(name, folder, **options):
    data, graph = CASES[name]

    def definition():
        if data is None:
            return graph(folder)
        return graph(fn.external_source(lambda step: data[step % 4 :] + data[: step % 4]))

    return stoker.pipeline_def(definition, batch_size=4, seed=11, num_threads=2)(**options)


def batches(pipeline, count=STEPS):
    return [pipeline.run() for _ in range(count)]


def test_every_operator_has_a_case():
    assert set(CASES) == set(all_operators())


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
def test_threads_prefetching_and_rewrites_change_nothing(name, folder, options):
    pipeline = pipeline_for(name, folder, **options)
    for expected in batches(pipeline_for(name, folder)):
        assert_same(pipeline.run(), expected)


@each_operator
def test_a_checkpoint_restores_at_every_step(name, folder):
    original = pipeline_for(name, folder)
    steps = [(original.checkpoint(), original.run()) for _ in range(STEPS)]
    for first, (checkpoint, _) in enumerate(steps):
        resumed = pipeline_for(name, folder, checkpoint=checkpoint, seed=None)
        for _, expected in steps[first:]:
            assert_same(resumed.run(), expected)


@each_operator
def test_outputs_are_aligned_and_belong_to_the_user(name, folder):
    pipeline = pipeline_for(name, folder)
    for expected in batches(pipeline_for(name, folder)):
        outputs = pipeline.run()
        assert_same(outputs, expected)
        for tensors in outputs:
            assert tensors.data_ptr() % 64 == 0
            for tensor in tensors:
                np.asarray(tensor)[...] = 1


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
