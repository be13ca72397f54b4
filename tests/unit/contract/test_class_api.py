"""The `ops` classes and subclasses of `Pipeline`."""

import numpy as np
import operator_cases
import pytest
from support import assert_same, build, class_folders, picture, samples

import stoker
from stoker import fn, ops
from stoker._operators.namespaces import class_path

pytestmark = pytest.mark.thorough


class ThroughClasses:
    """Stands in for `fn`."""

    def __init__(self, path=()):
        self._path = path

    def __getattr__(self, name):
        return ThroughClasses((*self._path, name))

    def __call__(self, *inputs, **arguments):
        found = ops
        for part in class_path(".".join(self._path)).split("."):
            found = getattr(found, part)
        return found(**arguments)(*inputs)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", operator_cases.CASES)
def test_classes_agree_with_functions(name, tmp_path, monkeypatch, no_gpu):
    class_folders(tmp_path)
    data, graph = operator_cases.CASES[name]

    def first_batch(graph):
        if data is None:
            return build(lambda _: graph(tmp_path)).run()
        return build(lambda _, x: graph(x), data).run()

    expected = first_batch(graph)
    for module in operator_cases.MODULES:
        monkeypatch.setattr(module, "fn", ThroughClasses())
    is_bare = graph.__module__.startswith("stoker.fn")
    assert_same(first_batch(ThroughClasses((name,)) if is_bare else graph), expected)


def test_a_list_of_inputs_draws_alike_and_two_calls_do_not():
    crop = ops.Compose([ops.RandomResizedCrop(size=[8, 8]), ops.Flip()])
    outputs = build(lambda _, x: [*crop([x, x]), crop(x)], [picture(40, 50)] * 4).run()
    first, second, third = (tensors.as_array() for tensors in outputs)
    assert (first == second).all() and (first != third).any()


def test_iter_setup_feeds_and_ends_epochs():
    class Counting(stoker.Pipeline):
        def __init__(self):
            self.iter = iter(range(3))
            super().__init__(1, 1)
            self.input = ops.ExternalSource()

        def define_graph(self):
            self.source = self.input(name="numbers")
            return self.source

        def iter_setup(self):
            if (number := next(self.iter, None)) is None:
                self.iter = iter(range(3))
                raise StopIteration
            self.feed_input(self.source, np.int32([number]))

    pipeline = Counting()
    for _ in range(2):
        assert [samples(pipeline.run()[0]) for _ in range(3)] == [[0], [1], [2]]
        with pytest.raises(StopIteration):
            pipeline.run()
        pipeline.reset()


def test_old_names_warn_and_mistakes_are_caught():
    for old in (ops.CoinFlip, fn.coin_flip):
        with pytest.warns(DeprecationWarning, match="random"):
            old()
    with pytest.raises(TypeError, match="Did you mean 'vertical'"):
        ops.Flip(verticl=1)
    with pytest.raises(ValueError, match="constructor and the call"):
        ops.random.Uniform(name="a")(name="b")
