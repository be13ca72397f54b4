"""For every operator in the registry, dynamic mode gives what a pipeline gives."""

import inspect
import pkgutil

import numpy as np
import pytest
from operator_cases import CASES, MODULES
from support import class_folders, samples

import stoker
import stoker.dynamic as ndd
from stoker._core.random import derive_seed
from stoker._features import all_operators
from stoker._stream.reader import ReaderOperator
from stoker._stream.source import Source

SEED, SIZE = 11, 4
OPERATORS = all_operators()
# Python's own `if` does their job here.
ONLY_IN_GRAPHS = {name for name in CASES if ".control." in OPERATORS[name].__module__}


def class_path(name):
    return f"{name.rpartition('.')[0]}.{OPERATORS[name].__name__}"


class PipelineSeeds(ndd.random.RNG):
    """Gives each random call the seed that a pipeline would give that operator."""

    def _seed_of(self, draw):
        return derive_seed("operator", SEED, draw)


class AsFn:
    """Stands in for `fn`, adding only what a pipeline knows: batch size, seeds and device."""

    def __init__(self, size, on_gpu, path=None, rng=None):
        self._size, self._on_gpu, self._path, self._rng = size, on_gpu, path, rng or PipelineSeeds()

    def __getattr__(self, name):
        path = name if self._path is None else f"{self._path}.{name}"
        return AsFn(self._size, self._on_gpu, path, self._rng)

    def __call__(self, *inputs, **arguments):
        declaration = OPERATORS[self._path]
        if issubclass(declaration, ReaderOperator):
            reader = pkgutil.resolve_name(f"stoker.dynamic.{class_path(self._path)}")
            seed = self._rng._seed_of(self._rng._take(1))
            return reader(**{"seed": seed, **arguments})(batch_size=self._size)
        function = pkgutil.resolve_name(f"stoker.dynamic.{self._path}")
        if "rng" in inspect.signature(function).parameters:
            arguments["rng"] = self._rng
        if self._on_gpu and declaration.devices != ("cpu",):
            arguments["device"] = "gpu"
        return function(*inputs, batch_size=self._size, **arguments)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("images")
    class_folders(root, 10)
    return root


def in_a_pipeline(name, folder, size):
    data, graph = CASES[name]

    def definition():
        return graph(folder if data is None else stoker.fn.external_source([data[:size]]))

    outputs = stoker.pipeline_def(definition, batch_size=size, seed=SEED, num_threads=2)().run()
    return [(tensors.layout(), samples(tensors)) for tensors in outputs]


def in_dynamic_mode(name, folder, size, on_gpu, monkeypatch):
    data, graph = CASES[name]
    stand_in = AsFn(size, on_gpu)
    if getattr(graph, "__module__", "").startswith("stoker.fn"):
        graph = getattr(stand_in, name)
    for module in MODULES:
        monkeypatch.setattr(module, "fn", stand_in)
    # What the cases ask of nodes, and batches spell differently.
    monkeypatch.setattr(ndd.Batch, "__getitem__", lambda batch, index: batch.slice[index])
    for holder in (ndd.Tensor, ndd.Batch):
        monkeypatch.setattr(holder, "shape", lambda x: stand_in.shapes(x))
        monkeypatch.setattr(
            holder, "property", lambda x, key: stand_in.get_property(x, key=key), raising=False
        )
    if data is None:
        outputs = graph(folder)
    else:
        outputs = graph(ndd.tensor(data[0]) if size is None else ndd.batch(data))
    return outputs if isinstance(outputs, tuple | list) else [outputs]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("size", [SIZE, None], ids=["batch", "sample"])
@pytest.mark.parametrize("name", sorted(CASES.keys() - ONLY_IN_GRAPHS))
def test_dynamic_mode_agrees_with_fn(name, size, device, folder, gpu, monkeypatch):
    expected = in_a_pipeline(name, folder, size or 1)
    outputs = in_dynamic_mode(name, folder, size, device == "gpu", monkeypatch)
    for output, (layout, arrays) in zip(outputs, expected, strict=True):
        assert isinstance(output, ndd.Batch if size else ndd.Tensor)
        assert (output.layout or "") == layout
        tensors = output.cpu().tensors if size else [output.cpu()]
        for tensor, array in zip(tensors, arrays, strict=True):
            np.testing.assert_array_equal(np.asarray(tensor), array, strict=True)


@pytest.mark.parametrize(
    "name",
    [name for name, op in OPERATORS.items() if name[0] != "_" and not issubclass(op, Source)],
)
def test_every_operator_is_offered_under_both_names_with_its_arguments(name):
    declaration = OPERATORS[name]
    path = class_path(name) if issubclass(declaration, ReaderOperator) else name
    member = pkgutil.resolve_name(f"stoker.dynamic.{path}")
    assert member is pkgutil.resolve_name(f"stoker.experimental.dynamic.{path}")
    assert declaration.arguments.keys() - inspect.signature(member).parameters.keys() <= {"seed"}
