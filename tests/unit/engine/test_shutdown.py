"""Threads stop when they should, and the process survives whatever stops them."""

import gc
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import assert_same, class_folders, encode, picture, python

import stoker
from stoker import fn
from stoker._core.batch import Value
from stoker._features.images import formats

pytestmark = pytest.mark.thorough


def our_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("stoker")}


@pytest.fixture
def new_threads():
    gc.collect()
    before = our_threads()
    return lambda: our_threads() - before


@stoker.pipeline_def(batch_size=4, num_threads=3, seed=1)
def loading(folder):
    files, _ = fn.readers.file(file_root=folder, random_shuffle=True)
    return fn.resize(fn.decoders.image_random_crop(files), size=8)


def test_close_is_final(tmp_path, new_threads):
    class_folders(tmp_path)
    pipeline = loading(tmp_path)
    pipeline.run()
    assert len(new_threads()) == 4
    pipeline.close()
    pipeline.close()
    assert not new_threads()
    with pytest.raises(RuntimeError, match="closed"):
        pipeline.run()


@pytest.mark.needs_gil("what another thread made is freed late")
def test_dropping_needs_no_garbage_collection_even_after_an_error(tmp_path, new_threads):
    class_folders(tmp_path, 3)[0].write_bytes(b"")
    gc.disable()
    try:
        pipeline = loading(tmp_path)
        try:
            pipeline.run()
        except stoker.PipelineError:
            assert new_threads()
        del pipeline
        assert not new_threads()
    finally:
        gc.enable()


def test_with_stops_the_threads_and_loses_no_batch(tmp_path, new_threads):
    class_folders(tmp_path)
    pipeline, found = loading(tmp_path), []
    for _ in range(3):
        with pipeline:
            found.append(pipeline.run())
        assert not new_threads()
    twin = loading(tmp_path)
    for outputs in found:
        assert_same(outputs, twin.run())


@pytest.fixture
def slow_batch(tmp_path, monkeypatch):
    """A pipeline that calls `on_start` from inside its first sample. Returns what was decoded."""
    (tmp_path / "a.bmp").write_bytes(encode(picture(9, 9), "BMP").tobytes())
    decoded, decode = [], formats.decode

    def make(on_start):
        def slowly(*arguments):
            decoded.append(1)
            if len(decoded) == 1:
                on_start()
            time.sleep(0.01)
            return decode(*arguments)

        monkeypatch.setattr(formats, "decode", slowly)
        return loading(tmp_path, batch_size=200, num_threads=1), decoded

    return make


def test_ctrl_c_abandons_a_slow_batch_which_comes_again(slow_batch, tmp_path, new_threads):
    pipeline, decoded = slow_batch(lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        pipeline.run()
    assert len(decoded) < 150
    assert not new_threads()
    assert_same(pipeline.run(), loading(tmp_path, batch_size=200).run())


def test_closing_from_another_thread_wakes_the_consumer(slow_batch):
    pipeline, decoded = slow_batch(lambda: threading.Thread(target=pipeline.close).start())
    with pytest.raises(RuntimeError, match="closed"):
        pipeline.run()
    assert len(decoded) < 150


PRELUDE = """
import os, sys, threading, stoker
from stoker import fn

@stoker.pipeline_def(batch_size=16, num_threads=3, seed=1)
def loading():
    files, _ = fn.readers.file(file_root=sys.argv[1])
    return fn.resize(fn.decoders.image_random_crop(files), size=128)
"""


def test_exiting_with_batches_under_way_is_clean(tmp_path):
    class_folders(tmp_path)
    result = python(
        PRELUDE + "pipeline = loading(); pipeline.run(); pipeline.schedule_run()", tmp_path
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_a_forked_child_carries_on_with_the_same_batches(tmp_path):
    class_folders(tmp_path)
    script = """
pipeline = loading()
pipeline.run()
child = os.fork()
os.write(1, b"%d " % pipeline.run()[0].as_array().sum())
sys.exit(child and os.waitpid(child, 0)[1])
"""
    result = python(PRELUDE + script, tmp_path)
    first, second = result.stdout.split()
    assert (result.returncode, first) == (0, second)


def test_hundreds_of_pipelines_leave_nothing_behind(tmp_path):
    class_folders(tmp_path)
    script = """
def usage():
    pages = int(open("/proc/self/statm").read().split()[1])
    return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd")), pages * 4096

import gc
loading().run()
gc.disable()  # batches are too large to wait for the collector
before = usage()
for _ in range(200):
    loading().run()
print(*(after - earlier for after, earlier in zip(usage(), before)))
"""
    if not os.path.exists("/proc/self/statm"):
        pytest.skip("needs /proc")
    threads, descriptors, memory = map(int, python(PRELUDE + script, tmp_path).stdout.split())
    assert threads <= 4  # the last pipeline's may be on their way out
    assert descriptors == 0
    assert memory < 20 << 20


@pytest.mark.parametrize("device", ["cpu", "mixed"])
def test_no_batch_waits_for_the_garbage_collector(tmp_path, gpu, device):
    class_folders(tmp_path)

    @stoker.pipeline_def(batch_size=4, seed=1, enable_conditionals=True)
    def branching():
        pictures = fn.decoders.image(fn.readers.file(file_root=tmp_path)[0], device=device)
        if fn.random.coin_flip():
            pictures = fn.flip(pictures)
        return fn.resize(pictures, size=40) + 1

    def run():
        pipeline = branching()
        for _ in range(5):
            pipeline.run()
        pipeline.close()

    run()  # loading kernels leaves cycles of Numba's
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        run()
        gc.collect()
        assert not [found for found in gc.garbage if issubclass(type(found), Value)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


def test_threads_that_share_a_pipeline_get_each_batch_once(tmp_path):
    class_folders(tmp_path)
    shared, twin = loading(tmp_path), loading(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda _: shared.run()[0].as_array().tobytes(), range(60))
    assert sorted(found) == sorted(twin.run()[0].as_array().tobytes() for _ in range(60))


def test_threads_define_run_and_drop_pipelines_side_by_side(tmp_path, new_threads):
    class_folders(tmp_path)

    def first_batches(seed):
        pipeline = loading(tmp_path, seed=seed)
        return [pipeline.run()[0].as_array().tobytes() for _ in range(2)]

    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(first_batches, [1, 2, 3] * 40))
    assert found == list(map(first_batches, [1, 2, 3])) * 40 and not new_threads()


def test_forking_again_and_again_while_another_thread_runs_a_pipeline(tmp_path):
    class_folders(tmp_path)
    script = """
import contextlib, signal

def busy(pipeline):
    with contextlib.suppress(RuntimeError):  # Python's exit closes it
        while True:
            pipeline.run()

pipeline = loading()
pipeline.run()
threading.Thread(target=busy, args=[pipeline], daemon=True).start()
for _ in range(20):
    if os.fork() == 0:
        signal.alarm(60)
        loading().run()
        try:
            pipeline.run()
        except RuntimeError as error:
            assert "fork" in str(error)
        os._exit(0)
    assert os.wait()[1] == 0
"""
    result = python(PRELUDE + script, tmp_path, PYTHONWARNINGS="ignore")
    assert (result.returncode, result.stderr) == (0, "")  # with the thread still at it
