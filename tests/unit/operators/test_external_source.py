import array
import functools
import inspect
import threading

import numpy as np
import pytest
from support import build, samples

import stoker
from stoker import fn, types
from stoker.tensors import TensorCPU, TensorListCPU


def filled(value, count=2, dtype=np.int32):
    return np.full((count, 1), value, dtype)


def pipeline_of(*args, depth=2, checkpoint=None, **keywords):
    return build(
        lambda lib: fn.external_source(*args, **keywords),
        batch_size=2,
        prefetch_queue_depth=depth,
        checkpoint=checkpoint,
    )


def first_values(pipeline, count):
    return [pipeline.run()[0].at(0).item() for _ in range(count)]


def test_source_and_num_outputs_are_positional():
    parameters = list(inspect.signature(fn.external_source).parameters.values())
    positional = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    assert positional == ["source", "num_outputs"]
    assert isinstance(fn.external_source([], 1), list)
    assert isinstance(fn.external_source([]), stoker.pipeline.DataNode)
    with pytest.raises(TypeError, match="both by position and by name"):
        fn.external_source([], source=[])
    with pytest.raises(TypeError, match="at most 2"):
        fn.external_source([], 1, True)


GRID = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
FOREIGN = {
    "strided": (GRID[:, ::-1, ::2], GRID[:, ::-1, ::2]),
    "strided samples": ([sample.T for sample in GRID], GRID.transpose(0, 2, 1)),
    "big-endian": (GRID.astype(">i2"), GRID),
    "mixed byte order": ([GRID[0].astype(">i2"), GRID[1]], GRID),
    "unaligned": (np.frombuffer(b"x" + GRID.tobytes(), np.int16, offset=1).reshape(2, 3, 4), GRID),
    "broadcast": (np.broadcast_to(GRID[0], GRID.shape), GRID[[0, 0]]),
    "bytes": ([b"ab", bytearray(b"c")], [np.uint8([97, 98]), np.uint8([99])]),
    "buffers": ([array.array("q", [1]), memoryview(np.int64([2]))], np.int64([[1], [2]])),
    "scalars": ([np.float32(1), np.float32(2)], np.float32([1, 2])),
    "empty samples": (np.empty((2, 0, 3)), np.empty((2, 0, 3))),
    "one sample": (GRID[:1], GRID[:1]),
    "tensor": (TensorCPU(GRID), GRID),
    "tensors": ([TensorCPU(sample) for sample in GRID], GRID),
    "tensor list": (TensorListCPU(GRID), GRID),
}


@pytest.mark.parametrize(("data", "expected"), FOREIGN.values(), ids=FOREIGN)
def test_kinds_of_data(data, expected):
    (tensors,) = pipeline_of([data]).run()
    assert tensors.data_ptr() % 64 == 0 or not np.size(expected[0])
    for sample, wanted in zip(samples(tensors), expected, strict=True):
        np.testing.assert_array_equal(sample, wanted, strict=True)


@pytest.mark.parametrize("wrap", [lambda tensors: tensors, list])
def test_tensors_keep_layout_and_source_info(wrap):
    tensors = TensorListCPU(GRID, "HW")
    tensors._batch.sources = ["a.png", "b.png"]
    (output,) = pipeline_of([wrap(tensors)]).run()
    assert output.layout() == "HW"
    assert [tensor.source_info() for tensor in output] == ["a.png", "b.png"]


def test_a_source_may_reuse_its_buffer():
    buffer = filled(0)

    def batch(iteration):
        buffer[:] = iteration
        return buffer

    def sample(place):
        buffer[:] = place.idx_in_epoch
        return buffer[0]

    assert first_values(pipeline_of(batch), 3) == [0, 1, 2]
    assert pipeline_of(sample, batch=False).run()[0].as_array().tolist() == [[0], [1]]


def test_fed_data_is_copied_at_once():
    pipeline, data = pipeline_of(name="x"), filled(1)
    pipeline.feed_input("x", data)
    data[:] = 2
    assert first_values(pipeline, 1) == [1]


def test_pipelines_that_share_a_node_share_no_state():
    node = fn.external_source([filled(1), filled(2)])
    first, second = (build(lambda lib: node, batch_size=2) for _ in range(2))
    assert first_values(first, 2) == first_values(second, 2) == [1, 2]


def test_repeat_last_follows_the_newest_batch_and_hands_out_copies():
    pipeline = pipeline_of(name="x", repeat_last=True)
    np.asarray(pipeline.run(x=filled(1))[0])[:] = 9
    assert first_values(pipeline, 2) == [1, 1]
    pipeline.feed_input("x", filled(2))
    assert first_values(pipeline, 2) == [2, 2]


def test_running_unfed_is_an_error_that_feeding_cures():
    pipeline = pipeline_of(name="x")
    with pytest.raises(stoker.PipelineError, match=r"test_external_source\.py.*feed_input"):
        pipeline.run()
    assert pipeline.run(x=filled(3))[0].at(0) == 3


def test_a_refused_keyword_feeds_no_source():
    pipeline = build(lambda lib: (fn.external_source(name="a"), fn.external_source(name="b")))
    with pytest.raises(TypeError):
        pipeline.run(a=filled(1), b="text")
    assert [output.at(0) for output in pipeline.run(a=filled(2), b=filled(2))] == [2, 2]


def test_a_failed_sample_leaves_sources_in_step():
    numbers = [np.int32(number) for number in range(4)]
    flawed = [None, *numbers[1:]]
    pipeline = build(
        lambda lib: [fn.external_source(items, batch=False) for items in (flawed, numbers)],
        batch_size=2,
    )
    with pytest.raises(TypeError, match="got NoneType"):
        pipeline.run()
    assert [output.as_array().tolist() for output in pipeline.run()] == [[2, 3], [2, 3]]


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        (filled(0, dtype=np.int8), TypeError, "must have type int32, got int8"),
        (np.int32([0, 0]), ValueError, "must have 1 dimensions, got 0"),
        (TensorListCPU(filled(0), "W"), ValueError, "must have layout '', got 'W'"),
        (filled(0, 3), ValueError, "1 to 2 samples, got 3"),
        (filled(0, 0), ValueError, "1 to 2 samples, got 0"),
        ([], ValueError, "at least one sample"),
        (np.int32(0), ValueError, "got a scalar"),
        ([np.int32([0]), np.int8([0])], TypeError, "one type"),
        ([np.int32([0]), np.int32(0)], ValueError, "one number of dimensions"),
        (filled(0, dtype=complex), TypeError, "complex128"),
        (filled(0, dtype=object), TypeError, "object"),
        (None, TypeError, "got NoneType"),
    ],
)
def test_a_bad_batch_fails_in_its_turn(bad, error, message):
    pipeline = pipeline_of([filled(1), bad, filled(3)])
    assert first_values(pipeline, 1) == [1]
    with pytest.raises(error, match=message) as caught:
        pipeline.run()
    assert "fn.external_source (created at" in caught.value.__notes__[0]
    assert first_values(pipeline, 1) == [3]


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"source": 3}, TypeError, "`source` must be a callable"),
        ({"source": lambda a, b: 0}, TypeError, r"at most, not \(a, b\)"),
        ({"source": lambda a=0, b=0: 0}, TypeError, "several optional"),
        ({"source": lambda: 0, "cycle": True}, ValueError, "`cycle` needs an iterable"),
        ({"source": (x for x in []), "cycle": True}, TypeError, "generator function"),
        ({"source": [], "cycle": "quite"}, ValueError, "Did you mean 'quiet'"),
        ({"source": [], "repeat_last": True}, ValueError, "cannot go with a `source`"),
        ({"num_outputs": 2}, ValueError, "needs a `source`"),
        ({"layout": "HW", "ndim": 3}, ValueError, "does not fit"),
        ({"layout": ["H", "W"]}, ValueError, "2 entries for 1"),
        ({"parallel": True}, ValueError, "`parallel` needs a `source`"),
    ],
)
def test_bad_arguments_fail_where_they_are_written(keywords, error, message):
    with pytest.raises(error, match=message):
        fn.external_source(**keywords)


def test_the_number_of_outputs_is_checked():
    with pytest.raises(ValueError, match="must supply 2 outputs, got tuple of 3"):
        pipeline_of([(filled(0),) * 3], 2).run()


def test_a_callable_may_have_further_optional_parameters():
    source = functools.partial(lambda iteration, base: filled(base + iteration), base=10)
    assert first_values(pipeline_of(source), 2) == [10, 11]


def test_a_callable_that_takes_its_place_resumes_at_every_step():
    def source(place):
        if place.iteration == 2:
            raise StopIteration
        return np.int32([100 * place.epoch_idx + place.idx_in_epoch])

    def step(pipeline):
        try:
            return first_values(pipeline, 1)
        except StopIteration:
            pipeline.reset()
            return first_values(pipeline, 1)

    pipeline = pipeline_of(source, batch=False)
    for expected in (0, 2, 100, 102, 200):
        resumed = pipeline_of(source, batch=False, checkpoint=pipeline.checkpoint())
        assert step(resumed) == step(pipeline) == [expected]


def generate():
    yield from (filled(value) for value in range(9))


@pytest.mark.parametrize("source", [generate, list(generate()), lambda: filled(0)])
def test_other_sources_refuse_a_checkpoint_unless_it_is_at_the_start(source):
    pipeline = pipeline_of(source)
    assert first_values(pipeline_of(source, checkpoint=pipeline.checkpoint()), 1) == [0]
    pipeline.run()
    with pytest.raises(stoker.PipelineError, match="can only give what comes next"):
        pipeline_of(source, checkpoint=pipeline.checkpoint()).build()


def test_declared_type_and_rank_apply_to_the_first_batch():
    assert first_values(pipeline_of([filled(3)], dtype=types.INT32, ndim=1, layout="W"), 1) == [3]
    with pytest.raises(TypeError, match="float32"):
        pipeline_of([filled(0)], dtype=types.FLOAT).run()
    with pytest.raises(ValueError, match="2 dimensions"):
        pipeline_of([filled(0)], ndim=2).run()


@pytest.mark.parametrize("batch", [True, False])
def test_no_copy_reads_the_users_memory_and_never_hands_it_out(batch):
    data = filled(1)
    pipeline = pipeline_of(lambda: data if batch else data[0], batch=batch, no_copy=True)
    np.asarray(pipeline.run()[0])[:] = 9
    assert data.tolist() == [[1], [1]]
    data[:] = 2  # the second batch has been fetched already
    assert first_values(pipeline, 1) == [2]


def pipeline_in(mode, graph):
    return stoker.pipeline.experimental.pipeline_def(graph)(batch_size=2, debug=mode == "debug")


both_modes = pytest.mark.parametrize("mode", ["graph", "debug"])


@both_modes
def test_a_blocking_source_waits_for_another_thread(mode):
    pipeline = pipeline_in(mode, lambda: fn.external_source(name="x", blocking=True))
    pipeline.run(x=filled(0))
    for value in (1, 2):
        threading.Timer(0.15, pipeline.feed_input, ("x", filled(value))).start()
        assert first_values(pipeline, 1) == [value]
    threading.Timer(0.05, pipeline.close).start()
    with pytest.raises(RuntimeError):
        pipeline.run()


@both_modes
def test_a_fed_batch_outlasts_the_end_of_another_source(mode):
    def graph():
        return fn.external_source(name="x"), fn.external_source([filled(0)], cycle="raise")

    pipeline = pipeline_in(mode, graph)
    pipeline.run(x=filled(1))
    with pytest.raises(StopIteration):
        pipeline.run(x=filled(2))
    pipeline.reset()
    assert first_values(pipeline, 1) == [2]


def test_a_refused_keyword_feeds_no_source_in_debug_mode():
    pipeline = pipeline_in("debug", lambda: tuple(fn.external_source(name=name) for name in "ab"))
    for value in (2, 3):  # before the sources are known, and after
        with pytest.raises(TypeError):
            pipeline.run(a=filled(1), b="text")
        assert [x.at(0) for x in pipeline.run(a=filled(value), b=filled(value))] == [value] * 2


def test_a_live_source_is_asked_only_for_the_batch_that_is_wanted():
    now = [0]
    pipeline = pipeline_of(lambda: filled(now[0]), depth=3, prefetch_queue_depth=0)
    for now[0] in (5, 6, 7):
        assert first_values(pipeline, 1) == now


def test_the_feed_count_fills_the_queue():
    assert pipeline_of(name="x", depth=3).input_feed_count("x") == 3
    assert pipeline_of(name="x", depth=3, repeat_last=True).input_feed_count("x") == 1
    with pytest.raises(KeyError, match="no external source named 'y'"):
        pipeline_of(name="x").input_feed_count("y")


@pytest.mark.parametrize("batch", [True, False])
def test_an_iterator_that_rewinds_in_iter_is_rewound_once_an_epoch(batch):
    class Counting:
        def __iter__(self):
            self.count = 0
            return self

        def __next__(self):
            self.count += 1
            if self.count > 3:
                raise StopIteration
            return [np.int32(self.count)] if batch else np.int32(self.count)

    source = {"source": Counting(), "batch": batch, "cycle": "quiet"}
    pipeline = stoker.pipeline_def(lambda: fn.external_source(**source), batch_size=1)()
    assert [pipeline.run()[0].as_array().item() for _ in range(7)] == [1, 2, 3, 1, 2, 3, 1]
