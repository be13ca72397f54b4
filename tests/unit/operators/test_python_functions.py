"""`python_function` and `dl_tensor_python_function`."""

import gc
import threading
import time
import traceback
import weakref

import numpy as np
import pytest
from support import build, picture, run, samples

import stoker
import stoker.dynamic as ndd
from stoker import fn, ops
from stoker._device.foreign import Capsule

IMAGES = [picture(5 + n, 9 - n, seed=n) for n in range(4)]
WAYS = [{}, {"parallel": True}, {"batch_processing": True}]
each_way = pytest.mark.parametrize("way", WAYS, ids=str)


def lifted(function, way):
    """A function of samples, as one of batches if that is asked for."""
    if not way.get("batch_processing"):
        return function
    return lambda *batches: tuple(map(list, zip(*map(function, *batches), strict=True)))


@each_way
@pytest.mark.parametrize("name", ["python_function", "dl_tensor_python_function"])
def test_several_inputs_and_outputs(way, name):
    def function(image, flipped):
        if name != "python_function":
            image, flipped = (np.from_dlpack(Capsule(capsule)) for capsule in (image, flipped))
        return image[::-1] // 2 + flipped // 2, np.float32(image.sum())

    def graph(lib, x):
        arguments = {"num_outputs": 2, "output_layouts": ["HWC"], "batch_processing": False} | way
        return getattr(fn, name)(x, fn.flip(x), function=lifted(function, way), **arguments)

    mixed, sums = build(graph, IMAGES).run()
    assert (mixed.layout(), sums.layout()) == ("HWC", "")
    assert sums.as_array().tolist() == [image.sum() for image in IMAGES]
    for found, image in zip(samples(mixed), IMAGES, strict=True):
        np.testing.assert_array_equal(found, image[::-1] // 2 + image[:, ::-1] // 2)


@each_way
def test_changing_an_input_harms_nothing(way):
    def increment(x):
        x += 1
        return (x,)

    def graph(lib):
        constant = lib.types.Constant(np.int32([1]))
        return fn.python_function(constant, function=lifted(increment, way), **way), constant

    pipeline = build(graph)
    for _ in range(3):
        assert [x.as_array().tolist() for x in pipeline.run()] == [[[2]] * 4, [[1]] * 4]


def test_calls_come_in_order_ahead_of_run_and_may_reuse_a_buffer():
    buffer, is_ahead = np.int32([-1]), threading.Event()

    def count():
        buffer[0] += 1
        if buffer[0] == 7:
            is_ahead.set()
        return buffer

    pipeline = build(lambda lib: ops.PythonFunction(count, 1, "cpu", False)())
    assert pipeline.run()[0].as_array().ravel().tolist() == [0, 1, 2, 3]
    assert is_ahead.wait(30)
    assert pipeline.run()[0].as_array().ravel().tolist() == [4, 5, 6, 7]


def test_parallel_calls_overlap():
    meeting = threading.Barrier(2, timeout=30)
    turns = run(
        lambda lib: fn.python_function(function=lambda: np.int8(meeting.wait()), parallel=True),
        prefetch_queue_depth=1,
    )
    assert sorted(turns) == [0, 0, 1, 1]


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("outputs", [0, 1])
def test_it_runs_though_nothing_uses_it(outputs, debug):
    seen = []

    @stoker.pipeline.experimental.pipeline_def(batch_size=4, prefetch_queue_depth=1, debug=debug)
    def graph():
        x = fn.external_source([IMAGES])
        fn.python_function(x, function=lambda x: seen.append(len(x)) or x, num_outputs=outputs)
        return x

    graph().run()
    assert seen == [5, 6, 7, 8]


def test_a_branch_sends_only_its_samples():
    @stoker.pipeline_def(batch_size=4, enable_conditionals=True)
    def graph():
        x = fn.external_source([np.int32([0, 3, 0, 6])])
        if x:
            x = fn.python_function(x, function=lambda x: np.int32(12 // int(x)), parallel=True)
        return x

    assert graph().run()[0].as_array().tolist() == [0, 4, 0, 2]


@pytest.mark.parametrize("way", WAYS[:2], ids=str)
def test_an_exception_has_its_traceback_and_sample(way):
    def reciprocal(x):
        return np.float32(1 / int(x))

    def graph(lib):
        x = fn.external_source([np.int32([1, 1, 0, 0]), np.int32([2])])
        return fn.python_function(x, function=reciprocal, **way)

    pipeline = build(graph)
    with pytest.raises(stoker.PipelineError, match="on sample 2: ZeroDivisionError") as caught:
        pipeline.run()
    assert "in reciprocal" in "".join(traceback.format_exception(caught.value))
    assert pipeline.run()[0].as_array().tolist() == [0.5]


@pytest.mark.parametrize("way", WAYS[:2], ids=str)
def test_a_failure_that_nobody_collects_does_not_wait_for_the_garbage_collector(way):
    seen, has_failed = [], threading.Event()

    def fail(image):
        seen.append(weakref.ref(image))
        has_failed.set()
        raise KeyError

    gc.disable()
    try:
        pipeline = build(lambda lib, x: fn.python_function(x, function=fail, **way), IMAGES)
        pipeline.schedule_run()
        assert has_failed.wait(30)
        del pipeline
        deadline = time.monotonic() + 10
        while any(image() is not None for image in seen):
            assert time.monotonic() < deadline
            time.sleep(0.01)
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"function": lambda x: None}, "sample 0.*got NoneType"),
        ({"function": lambda x: x[:2], "num_outputs": 2}, "must supply 2 outputs"),
        ({"function": lambda x: (x, x)}, "must supply 1 outputs"),
        ({"function": lambda x: x if len(x) < 7 else x * 0.5}, "one type.*sample 2"),
        ({"function": lambda x: x[:3], "batch_processing": True}, "must have 4 samples, got 3"),
        ({"function": lambda x: x, "output_layouts": "HW"}, "does not fit"),
        ({"function": lambda x: next(iter(()))}, "StopIteration"),
        ({"function": 3}, "must be a callable"),
        ({"function": list, "batch_processing": True, "parallel": True}, "must be False"),
    ],
)
def test_wrong_results_name_the_operator(keywords, message):
    with pytest.raises(Exception, match=f"fn.python_function.*{message}"):
        run(lambda lib, x: fn.python_function(x, **keywords), IMAGES)


def test_on_a_gpu_the_function_gets_device_arrays_on_the_current_stream(emulated):
    other = emulated.new_stream()

    def halve(image):
        values = emulated.read_later(image, ops.PythonFunction.current_stream().ptr)()
        return emulated.array(values // 2, other)

    found = run(lambda lib, x: fn.python_function(fn.flip(x.gpu()), function=halve), IMAGES)
    for result, image in zip(found, IMAGES, strict=True):
        np.testing.assert_array_equal(result, image[:, ::-1] // 2)
    assert ops.PythonFunction.current_stream() is None


@pytest.mark.parametrize("synchronize", [True, False])
def test_capsules_are_complete_for_any_stream_only_if_that_is_asked(emulated, synchronize):
    def read_elsewhere(capsule):
        tensor = stoker.tensors.TensorGPU(capsule)
        size = int(np.prod(tensor.shape()))
        return emulated.bytes_at(tensor.data_ptr(), size).reshape(tensor.shape()).copy()

    def graph(lib, x):
        operator = ops.DLTensorPythonFunction(read_elsewhere, 1, "gpu", synchronize, False)
        return operator(x.gpu())

    assert np.array_equal(run(graph, IMAGES)[0], IMAGES[0]) == synchronize


def test_capture_calls_a_function_once_for_each_batch():
    seen = []
    for numbers in ndd.ExternalSource([np.int32(n) for n in range(5)]).captured(1):
        ndd.python_function(numbers, function=lambda x: seen.append(int(x)), num_outputs=0)
    assert seen == [0, 1, 2, 3, 4]
