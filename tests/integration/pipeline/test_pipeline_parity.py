"""Pipelines, their definitions and their external sources, compared with DALI's."""

import functools
import inspect

import numpy as np
import pytest
from support import assert_same, build, compare

import stoker

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")

BASICS = {"batch_size": 2, "num_threads": 1, "device_id": None}


@pytest.fixture
def same(dali):
    """Asserts that `program(lib)` returns equal results on both libraries."""

    def check(program):
        assert program(stoker) == program(dali)

    return check


def filled(value, count=2):
    return np.full((count, 1), value, np.int32)


def counter(lib):
    return lib.fn.external_source(lambda iteration: filled(iteration))


def play(pipeline, script, log):
    """Calls the methods that `script` names, and logs what each returns."""
    for method in script.split():
        try:
            result = getattr(pipeline, method)()
        except StopIteration:
            result = "ended"
        is_batch = isinstance(result, tuple)
        log.append((method, [x.as_array().tolist() for x in result] if is_batch else result))
    return log


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prefetch_queue_depth": 1},
        {"prefetch_queue_depth": 5},
        {"prefetch_queue_depth": {"cpu_size": 3, "gpu_size": 2}},
        {"exec_pipelined": False, "exec_async": False},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "script",
    [
        "build run run run run run reset run run run run",
        "reset run run run reset run run run run reset run",
        "empty " + "schedule_run share_outputs release_outputs empty " * 4 + "reset",
        "schedule_run outputs " * 4 + "reset schedule_run outputs",
    ],
)
def test_sources_are_called_at_the_same_moments(same, options, script):
    def program(lib):
        log = []

        def source(place):
            log.append((place.epoch_idx, place.iteration))
            if place.iteration == 3:
                raise StopIteration
            return filled(10 * place.epoch_idx + place.iteration)

        def graph(lib):
            return lib.fn.external_source(source, batch_info=True)

        return play(build(graph, lib=lib, batch_size=2, **options), script, log)

    same(program)


class Rewinding:
    """The usual hand-written iterator, which rewinds itself as it ends."""

    def __iter__(self):
        self.count = 0
        return self

    def __next__(self):
        self.count += 1
        if self.count > 2:
            self.count = 0
            raise StopIteration
        return filled(self.count)


class Indexed:
    def __getitem__(self, index):
        return [filled(5), filled(6)][index]


class Generating:
    def __call__(self):
        yield filled(3)


class IterableAndCallable(Rewinding):
    def __call__(self):
        return filled(-1)


def generate(count=3):
    yield from (filled(value, 1 + value % 2) for value in range(count))


def by_sample(place):
    if place.idx_in_epoch == 5:
        raise StopIteration
    return np.int32([place.idx_in_epoch, place.idx_in_batch, place.iteration, place.epoch_idx])


ITERATED = {
    "list": lambda: list(generate()),
    "iterator": Rewinding,
    "sequence": Indexed,
    "generator function": lambda: generate,
    "partial": lambda: functools.partial(generate, 2),
    "generating object": Generating,
    "iterable and callable": IterableAndCallable,
}
OTHERS = {
    "generator": lambda: {"source": generate()},
    "no argument": lambda: {"source": lambda: filled(4)},
    "index": lambda: {"source": lambda iteration: filled(iteration)},
    "optional index": lambda: {"source": lambda iteration=7: filled(iteration)},
    "sample info": lambda: {"source": by_sample, "batch": False},
    "samples": lambda: {"source": list(np.arange(5)), "batch": False, "cycle": "raise"},
    "endless samples": lambda: {"source": list(np.arange(5)), "batch": False, "cycle": True},
    "one output": lambda: {"source": lambda i: [filled(i)], "num_outputs": 1},
    "two outputs": lambda: {"source": lambda i: (filled(i), filled(-i)), "num_outputs": 2},
    "two outputs by sample": lambda: {
        "source": lambda place: (by_sample(place), np.float32(0.5)),
        "num_outputs": 2,
        "batch": False,
    },
    "no effect": lambda: {
        "source": list(generate()),
        "no_copy": False,
        "cuda_stream": None,
        "use_copy_kernel": False,
        "blocking": False,
        "parallel": False,
    },
}
EPOCHS = "run " * 5 + "reset " + "run " * 4


def epochs(lib, **keywords):
    return play(
        build(lambda _: lib.fn.external_source(**keywords), lib=lib, batch_size=2), EPOCHS, []
    )


@pytest.mark.parametrize("cycle", [None, False, "no", True, "quiet", "raise"])
@pytest.mark.parametrize("make", ITERATED.values(), ids=ITERATED)
def test_cycling(same, make, cycle):
    same(lambda lib: epochs(lib, source=make(), cycle=cycle))


@pytest.mark.parametrize("keywords", OTHERS.values(), ids=OTHERS)
def test_other_sources(same, keywords):
    same(lambda lib: epochs(lib, **keywords()))


@pytest.mark.parametrize(
    "declare",
    [
        lambda types: {"layout": "W", "dtype": types.INT32, "ndim": 1},
        lambda types: {"layout": ["A", "B"], "dtype": [types.INT32] * 2, "ndim": [1, 1]},
        lambda types: {"layout": ["A"]},
    ],
)
def test_declared_forms(dali, declare):
    def graph(lib):
        return lib.fn.external_source([(filled(1), filled(2))], 2, **declare(lib.types))

    compare(dali, graph)


@pytest.mark.parametrize("layout", [None, "B"])
def test_a_declared_layout_replaces_that_of_a_tensor_list(dali, layout):
    def graph(lib):
        return lib.fn.external_source([lib.tensors.TensorListCPU(filled(1), "A")], layout=layout)

    compare(dali, graph)


def test_pytorch_data():
    """DALI takes no PyTorch tensors without a GPU driver, so the truth is the input."""
    torch = pytest.importorskip("torch")
    data = torch.arange(12.0).reshape(2, 2, 3).requires_grad_().transpose(1, 2)
    outputs = build(lambda lib: lib.fn.external_source([(data, list(data))], 2)).run()
    assert [output.as_array().tolist() for output in outputs] == [data.tolist()] * 2


def test_feeding(dali):
    def outputs(lib):
        pipeline = build(
            lambda _: lib.fn.external_source(name="x"), lib=lib, prefetch_queue_depth=1
        )
        pipeline.feed_input("x", filled(1), layout="W")
        pipeline.feed_input("x", [np.int32([2, 3])], "W", None, False)
        fed = lib.tensors.TensorListCPU(filled(4, 3), "W")
        return *pipeline.run(), *pipeline.run(), *pipeline.run(x=fed)

    assert_same(outputs(stoker), outputs(dali))


def test_the_constructor_has_the_same_parameters(dali):
    ours, theirs = (inspect.signature(lib.Pipeline).parameters.values() for lib in (stoker, dali))
    described = [[(p.name, p.kind, p.default) for p in both] for both in (ours, theirs)]
    assert described[0][: len(theirs)] == described[1]


@pytest.mark.parametrize(
    "arguments",
    [
        (2, 1),
        (2, 3, 0, 5),
        (2, 1, -1, 0),
        (2, 1, -99999, -1),
        (2, 1, None, None, False, 3),
        (2, 1, None, 7, True, {"cpu_size": 3, "gpu_size": 2}),
    ],
    ids=str,
)
def test_properties(same, arguments):
    names = "batch_size", "max_batch_size", "num_threads", "device_id", "seed"
    for name in (*names, "prefetch_queue_depth"):
        same(lambda lib, name=name: getattr(lib.Pipeline(*arguments), name))


@pytest.mark.parametrize(
    "options",
    [
        {"exec_async": False, "exec_dynamic": False},
        {"exec_dynamic": True},
        {"experimental_exec_dynamic": True},
        {"bytes_per_sample": 100, "enable_memory_stats": True},
        {"set_affinity": False, "max_streams": 2, "default_cuda_stream_priority": 0},
        {"py_num_workers": 2, "py_start_method": "spawn", "py_callback_pickler": None},
        {"stream_policy": None, "concurrency": None},
    ],
    ids=str,
)
def test_tuning_changes_nothing(dali, options):
    compare(dali, counter, **options)


def error_of(action):
    try:
        action()
    except (TypeError, ValueError, KeyError, RuntimeError) as error:
        return type(error)
    return None


@pytest.mark.parametrize(
    ("declare", "error"),
    [
        (lambda types: {"output_dtype": types.INT32, "output_ndim": 1}, None),
        (lambda types: {"output_dtype": [None], "output_layout": ["W"]}, None),
        (lambda types: {"output_layout": ""}, None),
        (lambda types: {"output_dtype": types.FLOAT}, RuntimeError),
        (lambda types: {"output_ndim": [2]}, RuntimeError),
        (lambda types: {"output_ndim": [1, 1]}, RuntimeError),
        (lambda types: {"output_layout": "H"}, RuntimeError),
        (lambda types: {"output_dtype": types.NO_TYPE}, ValueError),
        (lambda types: {"output_ndim": -1}, ValueError),
    ],
)
def test_declared_outputs(dali, declare, error):
    def run(lib):
        build(lambda _, x: x, filled(0), lib=lib, layout="W", **declare(lib.types)).run()

    assert error_of(lambda: run(stoker)) is error_of(lambda: run(dali)) is error


@pytest.mark.parametrize(
    "misuse",
    [
        lambda lib: build(counter, lib=lib).epoch_size("absent"),
        lambda lib: build(counter, lib=lib).reader_meta("absent"),
        lambda lib: build(counter, lib=lib).feed_input("absent", filled(0)),
        lambda lib: build(counter, lib=lib, prefetch_queue_depth=0).build(),
        lambda lib: build(lambda _: ([counter(lib), counter(lib)], 1), lib=lib).build(),
        lambda lib: build(lambda _: (counter(lib), None), lib=lib).build(),
        lambda lib: lib.pipeline_def(lambda batch_size: 1, **BASICS)(),
        lambda lib: lib.fn.external_source(num_outputs=2),
    ],
)
def test_misuse_raises_the_same_type(dali, misuse):
    assert error_of(lambda: misuse(stoker)) is error_of(lambda: misuse(dali)) is not None


def test_checkpoints(same, tmp_path):
    def program(lib):
        pipeline = build(counter, lib=lib, enable_checkpointing=True)
        log = play(pipeline, "run run run epoch_size reader_meta", [])
        saved = pipeline.checkpoint()
        pipeline.checkpoint(filename=str(tmp_path / "state"))
        assert (tmp_path / "state").read_bytes() == saved
        resumed = build(counter, lib=lib, enable_checkpointing=True, checkpoint=saved)
        return type(saved), play(resumed, "run run", log)

    same(program)


@pytest.mark.parametrize(
    "returned", [[1, 2, 3], (1, 2.0, True, [1, 2]), np.arange(2), (np.ones((1, 2)),)], ids=str
)
def test_constants_as_outputs(dali, returned):
    assert_same(*(lib.pipeline_def(lambda: returned)(**BASICS).run() for lib in (stoker, dali)))


@pytest.mark.parametrize(
    ("args", "keywords"),
    [
        ((1,), {}),
        ((), {"value": 1, "batch_size": 3}),
        ((1, 2), {"num_threads": 2}),
        ((1,), {"seed": 9, "enable_conditionals": False}),
    ],
    ids=str,
)
def test_keywords_are_routed_alike(same, args, keywords):
    def program(lib):
        class Loader:
            @lib.pipeline_def(**BASICS, seed=4)
            def pipeline(self, value, seed=0):
                """Its own words."""
                return value, seed, lib.Pipeline.current().max_batch_size

        factory = Loader().pipeline
        pipeline = factory(*args, **keywords)
        facts = [factory.__name__, factory.__doc__, pipeline.seed, pipeline.num_threads]
        return play(pipeline, "run", [*facts, lib.Pipeline.current()])

    same(program)


def test_subclasses_may_use_common_names_and_be_empty(same):
    names = "device", "input", "iter", "layout", "reader", "train", "source"

    def program(lib):
        class Custom(lib.Pipeline):
            def __init__(self):
                for name in names:
                    setattr(self, name, name)
                super().__init__(2, 1, None, seed=12)
                with self:
                    assert lib.Pipeline.current() is self
                    self.set_outputs(counter(lib))

            def __len__(self):
                return 0

        pipeline = Custom()
        return play(pipeline, "build run run", []), [getattr(pipeline, name) for name in names]

    same(program)
