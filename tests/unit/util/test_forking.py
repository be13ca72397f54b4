"""A fork at any moment leaves a child that works, and the parent goes on too."""

import os
import threading

import numpy as np
import pytest
from support import python

import stoker

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork"),
]

PRELUDE = """
    import os, signal, sys, threading, time
    import numpy as np
    from stoker import Pipeline, fn
    from stoker._util import forking

    def started(graph, batch_size):
        with Pipeline(batch_size, 2, None) as pipe:
            pipe.set_outputs(graph())
        pipe.schedule_run()
        return pipe

    def in_child(work):
        if (child := os.fork()) == 0:
            signal.alarm(100)
            work()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
"""


def check(script, *arguments):
    run = python(PRELUDE + script, *arguments)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("parallel", [False, True])
def test_while_a_library_holds_its_lock(parallel):
    check(f"""
    lock = threading.Lock()

    def decode():
        with lock:
            time.sleep(0.005)
        return np.int32(1)

    pipe = started(lambda: fn.python_function(function=decode, parallel={parallel}), 8)
    for _ in range(5):
        pipe.run()
        pipe.schedule_run()
        time.sleep(0.002)
        in_child(pipe.run)
    """)


def test_while_sound_is_decoded(tmp_path):
    pytest.importorskip("soundfile").write(tmp_path / "a.wav", np.zeros(1600), 16000)
    script = """
    pipe = started(lambda: fn.decoders.audio(fn.readers.file(files=sys.argv[1:])[0])[0], 256)
    for _ in range(10):
        time.sleep(0.003)
        in_child(pipe.run)
        pipe.run()
        pipe.schedule_run()
    """
    check(script, tmp_path / "a.wav")


def test_while_kernels_are_loaded_however_long_that_takes():
    check("""
    forking._PATIENCE_SECONDS = 0.05
    images = [np.zeros((200, 200, 3), np.uint8)]
    pipe = started(lambda: fn.resize(fn.readers.dataset(images, layout="HWC"), size=[64, 64]), 1)
    while "stoker._jit.cache" not in sys.modules:
        time.sleep(0.001)
    in_child(pipe.run)
    pipe.run()
    """)


def test_a_function_that_waits_for_the_forking_thread_delays_one_fork():
    check("""
    entered, go = threading.Event(), threading.Event()
    wait = lambda: np.bool_(entered.set() or go.wait())
    pipe = started(lambda: fn.python_function(function=wait), 1)
    entered.wait()
    forking._PATIENCE_SECONDS = 0.05
    in_child(list)
    forking._PATIENCE_SECONDS = 1000
    in_child(list)
    go.set()
    assert pipe.run()[0].at(0)
    """)


def test_the_workers_of_a_mix_are_forked_on_the_users_thread(monkeypatch):
    """From another thread, the child would hang while it frees PyAV's thread-local scaler."""
    forkers, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: forkers.append(threading.current_thread()) or fork())

    def graph():
        sets = [np.arange(4), np.arange(6)]
        readers = [stoker.fn.readers.dataset(dataset=it, num_workers=1) for it in sets]
        return stoker.fn.readers.mix(sources=readers)

    with stoker.pipeline_def(graph, batch_size=5)() as pipeline:
        assert sum(len(pipeline.run()[0]) for _ in range(2)) == 10
    assert forkers == [threading.current_thread()] * 2
