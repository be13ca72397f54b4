"""Dynamic mode's tensors, batches, calls and evaluation."""

import copy
import gc
import inspect
import os
import pickle
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import class_folders, encode, picture, python

import stoker.dynamic as ndd
from stoker import PipelineError, tensors, types
from stoker._compute import rewrite
from stoker._device import driver
from stoker._device import gpu as gpus
from stoker._engine.executor import StageRunner
from stoker._engine.program import GpuFallbackWarning
from stoker.dynamic import _cells, _devices

IMAGE = picture(120, 160)  # too large to skip the workers
RAGGED = [picture(5, 7, seed=1), picture(3, 9, seed=2), picture(6, 2, seed=3)]
JPEG = encode(IMAGE)


def same(tensor, expected):
    np.testing.assert_array_equal(np.array(tensor.cpu()), expected, strict=True)


def same_batch(batch, expected):
    for tensor, array in zip(batch, expected, strict=True):
        same(tensor, array)


@pytest.fixture
def steps(monkeypatch):
    """The names of the plans that have been run, after rewriting."""
    names, launch = [], StageRunner.launch

    def noting(runner, targets, is_urgent):
        names.extend(type(item.plan).__name__ for item in rewrite.rewritten(targets))
        return launch(runner, targets, is_urgent)

    monkeypatch.setattr(StageRunner, "launch", noting)
    monkeypatch.setattr(_cells, "_revisited", set())
    return names


@pytest.fixture(params=["cpu", "gpu"])
def device(request, gpu):
    return request.param


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (1, "i32"),
        ([[1.5]], "f32"),
        (True, "bool"),
        ([2**31], "u32"),
        ([2**40], "i64"),
        (np.zeros(2), "f64"),
        ([np.zeros(2)], "f64"),
        (np.int64(3), "i64"),
    ],
)
def test_python_numbers_are_narrow_and_arrays_keep_their_type(data, dtype):
    assert ndd.tensor(data).dtype == ndd.dtype(dtype)
    np.testing.assert_array_equal(np.asarray(ndd.tensor(data)), data)


def test_types_are_found_by_any_of_their_names():
    for name in ("f16", "float16", np.float16, np.dtype("f2"), types.FLOAT16):
        assert ndd.dtype(name) is ndd.float16
    assert ndd.type_id(ndd.uint8) is types.UINT8
    with pytest.raises(TypeError, match="bfloat16"):
        ndd.tensor([1], ndd.bfloat16)


def test_a_tensor_describes_itself(device):
    tensor = ndd.tensor(IMAGE, ndd.int16, device, "HWC")
    assert (tensor.shape, tensor.ndim, tensor.layout) == (IMAGE.shape, 3, "HWC")
    assert (tensor.size, tensor.itemsize, tensor.nbytes) == (IMAGE.size, 2, 2 * IMAGE.size)
    assert tensor.device == ndd.device(device) and tensor.to_device(device) is tensor
    assert "dtype=i16" in repr(tensor) and "num_samples=120" in repr(ndd.as_batch(tensor))
    for other in (pickle.loads(pickle.dumps(tensor)), copy.deepcopy(tensor)):
        assert (other.device, other.layout) == (tensor.device, "HWC")
        same(other, IMAGE.astype(np.int16))
    assert ndd.tensor([[7]], device=device).item() == 7 and not ndd.tensor(0)


def test_as_tensor_and_as_batch_share_memory_and_the_others_copy():
    array = np.zeros((2, 3), np.int32)
    views = ndd.as_tensor(array), ndd.as_batch(array), ndd.as_batch(list(array))
    copies = ndd.tensor(array), ndd.batch(array), ndd.batch(list(array)), ndd.tensor(views[0])
    array += 1
    assert [np.asarray(view).sum() for view in views] == [6] * 3
    assert [np.asarray(other).sum() for other in copies] == [0] * 4


def test_tensor_lists_count_as_batches():
    same_batch(ndd.flip(tensors.TensorListCPU(RAGGED)), [x[:, ::-1] for x in RAGGED])


@pytest.mark.parametrize("wrap", [lambda x: x, ndd.as_tensor, lambda x: ndd.as_batch([x])])
def test_a_call_sees_a_foreign_array_as_it_was(wrap):
    array = IMAGE.copy()
    data = wrap(array)
    flipped, moved = ndd.flip(data), ndd.cast(data, dtype=ndd.uint8)
    array[...] = 0
    np.testing.assert_array_equal(np.squeeze(flipped), IMAGE[:, ::-1])
    np.testing.assert_array_equal(np.squeeze(moved), IMAGE)


def test_writing_to_an_export_changes_later_calls_and_no_earlier_one():
    batch, flags = ndd.flip(ndd.batch([IMAGE, IMAGE]), horizontal=0), ndd.batch([True, True])
    earlier, row = ndd.flip(batch, horizontal=flags), batch.evaluate().slice[0]
    np.asarray(batch.tensors[1])[...] = 9
    np.asarray(flags)[...] = False
    np.asarray(row)[0] = 5
    same_batch(earlier, [IMAGE[:, ::-1]] * 2)
    same(row.tensors[1], IMAGE[0])
    same_batch(ndd.flip(batch, horizontal=flags), [IMAGE, np.full_like(IMAGE, 9)])


def test_a_list_argument_may_change_between_calls():
    size = [4, 5]
    first = ndd.resize(IMAGE, size=size)
    size[0] = 6
    assert (first.shape, ndd.resize(IMAGE, size=size).shape) == ((4, 5, 3), (6, 5, 3))
    one = ndd.tensor([1.0])
    assert [(1 / (one * zero)).item() for zero in (0.0, -0.0)] == [np.inf, -np.inf]


@pytest.mark.parametrize("chosen", [[2, 0], [-1, -1], [], slice(None, None, -2), np.array([1])])
def test_select_takes_exactly_the_samples_asked_for(chosen, device):
    batch = ndd.flip(ndd.batch(RAGGED, device=device))
    indices = range(3)[chosen] if isinstance(chosen, slice) else chosen
    same_batch(ndd.flip(batch.select(chosen)), [RAGGED[index] for index in indices])
    same(batch.tensors[-1], RAGGED[2][:, ::-1])
    with pytest.raises(IndexError, match="no sample 3 among 3"):
        batch.select([0, 3])


def test_batches_are_sliced_by_sample_and_take_part_in_expressions(device):
    batch = ndd.batch(RAGGED, device=device)
    bounds = [[0, 1, 5], [4, 3, 0], [2, 1, -2]]
    start, stop, step = map(ndd.Batch, bounds)
    expected = [x[a:b:c, 1] for x, a, b, c in zip(RAGGED, *bounds, strict=True)]
    same_batch(batch.slice[start:stop:step, 1], expected)
    same_batch(
        ndd.math.max(np.array([1, 2, 3], np.int32) * batch - start, ndd.tensor(9)),
        [
            np.maximum(x * np.int32([1, 2, 3]) - a, 9)
            for x, a in zip(RAGGED, bounds[0], strict=True)
        ],
    )
    same_batch(ndd.as_tensor(IMAGE)[start], IMAGE[bounds[0]])


def test_a_batch_becomes_a_tensor_only_if_uniform_or_padded(device):
    batch = ndd.batch(RAGGED, device=device, layout="HWC")
    with pytest.raises(ValueError, match="pad=True"):
        ndd.as_tensor(batch)
    padded = ndd.as_tensor(batch, pad=True)
    assert padded.layout == "NHWC" and ndd.as_batch(padded).layout == "HWC"
    same(
        padded,
        np.stack([np.pad(x, [(0, 6 - len(x)), (0, 9 - x.shape[1]), (0, 0)]) for x in RAGGED]),
    )
    same(ndd.tensor(ndd.Batch.broadcast(IMAGE, 2, device)), np.stack([IMAGE] * 2))
    same(ndd.tensor([batch.select(1)] * 2), np.stack([RAGGED[1]] * 2))


def test_tensors_are_repeated_beside_batches():
    same_batch(ndd.flip(IMAGE, horizontal=ndd.batch([0, 1])), [IMAGE, IMAGE[:, ::-1]])
    assert ndd.resize(ndd.batch(RAGGED), size=ndd.tensor([2, 4])).shape == [(2, 4, 3)] * 3
    assert ndd.resize(IMAGE, size=[2, 4], antialias=ndd.tensor(False)).shape == (2, 4, 3)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: ndd.flip(ndd.batch(RAGGED), vertical=ndd.batch([1])), "flip.*got 3 and 1"),
        (lambda: ndd.flip(ndd.batch(RAGGED), batch_size=2), "got 2 and 3"),
        (lambda: ndd.flip(IMAGE, vertcal=1), "Did you mean 'vertical'"),
        (lambda: ndd.flip("image"), "flip: expected an array"),
        (lambda: ndd.cast(IMAGE, dtype=ndd.batch([1])), "must be a constant"),
        (lambda: ndd.random.uniform(seed=1), "rng="),
        (lambda: ndd.random.uniform(rng=1), "must be a `random.RNG`"),
        (lambda: ndd.peek_image_shape(JPEG, device="gpu"), "only on the CPU"),
        (lambda: ndd.tensor(IMAGE, layout="HW"), "does not fit"),
        (lambda: ndd.batch([]), "needs a `dtype`"),
        (lambda: ndd.batch(RAGGED)[0], "use `select`"),
        (lambda: ndd.device("tpu"), "a device is"),
        (lambda: ndd.set_num_threads(0), "from 1 to"),
        (lambda: ndd.EvalContext(num_threads=1, thread_pool=ndd.ThreadPool(1)), "together"),
    ],
)
def test_misuse_is_refused_at_once(call, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        call()


def test_a_chain_waits_and_is_then_rewritten(steps):
    decoded = ndd.decoders.image(JPEG)
    resized = ndd.resize(decoded, size=[40, 40])
    output = ndd.crop_mirror_normalize(resized, crop=[8, 8], mirror=1)
    assert (output.shape, output.dtype, steps) == ((3, 8, 8), ndd.float32, ["ReadHeaders"])
    output.evaluate().evaluate()
    assert steps == ["ReadHeaders", "Decode", "Resample"]
    same(output, np.array(resized)[16:24, 16:24][:, ::-1].transpose(2, 0, 1).astype("f4"))
    assert decoded.evaluate().shape == IMAGE.shape


def test_what_two_results_need_is_computed_once(steps):
    decoded = ndd.decoders.image(JPEG)
    views = [ndd.resize(decoded, size=[size, size]) for size in (8, 9)]
    del decoded
    for view in views:
        view.evaluate()
    assert steps.count("Decode") == 1


def test_a_loop_learns_which_held_results_it_wants_later(steps):
    for _ in range(5):
        decoded = ndd.decoders.image(JPEG)
        ndd.resize(decoded, size=[8, 8]).evaluate()
        decoded.evaluate()
    assert steps.count("Decode") == 6


def test_a_long_loop_keeps_its_chain_short():
    image = ndd.tensor(IMAGE)
    for _ in range(1501):
        image = ndd.flip(image)
        assert image._cell.depth <= 32
    same(image, IMAGE[:, ::-1])
    assert len(ndd.EvalContext.current()._deferred) < 100


@pytest.mark.parametrize("mode", ndd.EvalMode)
def test_only_the_synchronous_modes_run_kernels_in_the_call(mode, steps):
    with mode, ndd.EvalContext() as context:
        assert ndd.EvalMode.current() is mode and ndd.EvalContext.current() is context
        held = ndd.flip(IMAGE)
    assert len(steps) == mode.name.startswith("sync")
    context.evaluate_all()
    assert len(steps) == 1 and ndd.EvalMode.current() is ndd.EvalMode.default
    same(held, IMAGE[:, ::-1])


def test_a_deferred_error_names_its_line_and_harms_nothing_else(tmp_path):
    (tmp_path / "cut.jpg").write_bytes(JPEG[:-900].tobytes())
    good, *_ = class_folders(tmp_path, 1)
    images, line = ndd.imread([good, tmp_path / "cut.jpg"]), inspect.currentframe().f_lineno
    for _ in range(12):
        with pytest.raises(PipelineError, match=rf"imread.*dynamic.py:{line}.*cut.jpg.*cut short"):
            ndd.flip(images).evaluate()
    same(ndd.imread(good), np.asarray(ndd.decoders.image(np.fromfile(good, np.uint8))))
    with pytest.raises(PipelineError, match=r"absent\.jpg"):
        ndd.imread(tmp_path / "absent.jpg")


def test_threads_may_share_pending_results():
    whole = np.array(ndd.decoders.image(JPEG))
    decoded = [ndd.decoders.image(JPEG) for _ in range(10)]

    def work(top):
        for image in decoded:
            same(ndd.flip(image[top : top + 50]), whole[top : top + 50, ::-1])

    with ThreadPoolExecutor(12) as threads:
        list(threads.map(work, range(12)))


def test_a_pool_has_its_threads_until_it_is_dropped():
    before = set(threading.enumerate())
    with ndd.EvalContext(num_threads=3) as context:
        flipped = ndd.flip(IMAGE)
    flipped.evaluate()
    started = set(threading.enumerate()) - before
    assert len(started) == context.num_threads == 3
    del context
    gc.collect()
    assert not any(thread.is_alive() for thread in started)


def test_the_default_pool_follows_the_setting(monkeypatch):
    monkeypatch.setenv("DALI_NUM_THREADS", "5")
    ndd.set_num_threads(3)
    assert ndd.EvalContext().num_threads == 3
    ndd.set_num_threads(None)
    assert ndd.get_num_threads() == 5


def test_without_a_gpu_the_cpu_stands_in_with_one_warning(monkeypatch):
    def absent(device_id):
        raise driver.NoGpuError("there is none")

    monkeypatch.setattr(gpus, "open_driver", absent)
    monkeypatch.delenv("STOKER_REQUIRE_GPU", raising=False)
    _devices._placer_for.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        image = ndd.flip(ndd.decoders.image(JPEG, device="gpu").gpu(), device="gpu")
    assert [(w.category, w.filename) for w in caught] == [(GpuFallbackWarning, __file__)]
    assert image.device == ndd.Device.current() == ndd.Device.CPU
    assert ndd.get_current_stream() is None
    monkeypatch.setenv("STOKER_REQUIRE_GPU", "1")
    with pytest.raises(PipelineError, match="a GPU is required"):
        image.gpu()


def test_calls_follow_their_inputs_between_gpus(emulated):
    with ndd.Device("gpu:1"):
        image = ndd.tensor(IMAGE).gpu()
    flipped = ndd.flip(image)
    assert (str(flipped.device), str(flipped.gpu().device)) == ("gpu:1", "gpu:0")
    same(ndd.flip(flipped.gpu(0)), IMAGE)
    same(ndd.flip(flipped, device="cpu"), IMAGE)
    with pytest.raises(ValueError, match="different GPUs"):
        flipped + flipped.gpu(0)
    with pytest.raises(TypeError, match="call `cpu` first"):
        np.asarray(flipped)


def test_gpu_tensors_are_exchanged_without_a_copy(gpu):
    flipped = ndd.flip(IMAGE, device="gpu")
    theirs = tensors.TensorGPU(flipped)
    assert theirs.data_ptr() == flipped.__cuda_array_interface__["data"][0]
    same(ndd.flip(theirs), IMAGE)


def test_results_are_ready_on_the_stream_in_use(emulated):
    ours, default = ndd.stream(), ndd.stream()
    assert ndd.stream(stream=ours.handle) == ours != default
    try:
        ndd.set_default_stream(default)
        assert ndd.get_current_stream() == ndd.get_default_stream() == default
        ndd.set_current_stream(ours)
        assert ndd.EvalContext().cuda_stream == ours
        ndd.flip(IMAGE, device="gpu").evaluate()
        ours.synchronize()
        assert not any(emulated.queues.values())
    finally:
        ndd.set_current_stream(None)
        ndd.set_default_stream(None)
    assert ndd.get_default_stream() is None


def test_it_loads_late_and_survives_ctrl_c_forking_and_exit(tmp_path):
    class_folders(tmp_path, 4)
    script = """
        import os, signal, sys, threading, time
        import numpy as np
        import stoker
        assert "stoker.dynamic" not in sys.modules
        ndd = stoker.experimental.dynamic
        from stoker.experimental.dynamic.random import RNG
        from stoker._features.images import formats
        from support import encode, picture

        pixels, decode = picture(9, 9), formats.decode
        def interrupted(*arguments):
            formats.decode = decode
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.3)
            return decode(*arguments)
        pending = ndd.decoders.image(encode(pixels, "BMP"))
        formats.decode = interrupted
        try:
            pending.evaluate()
        except KeyboardInterrupt:
            for thread in threading.enumerate()[1:]:
                thread.join(10)
            print("threads", threading.active_count())
        assert (np.asarray(pending) == pixels).all()

        epoch = ndd.readers.File(file_root=sys.argv[1]).next_epoch(1, capture=True)
        ndd.decoders.image(next(epoch)[0]).evaluate()
        sys.stdout.flush()
        child = os.fork()
        total = sum(int(np.asarray(ndd.decoders.image(files)).sum()) for files, _ in epoch)
        if child:
            assert os.waitpid(child, 0)[1] == 0
        print(total, ndd.random.get_default_rng().seed)
    """
    result = python(script, tmp_path, timeout=120, PYTHONPATH=os.pathsep.join(sys.path))
    assert result.returncode == 0, result.stderr
    threads, child, parent = map(str.split, result.stdout.splitlines())
    assert threads == ["threads", "1"]
    assert child[0] == parent[0] and child[1] != parent[1]
