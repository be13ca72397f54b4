"""External sources in worker processes and threads."""

import functools
import gc
import os
import pickle
import signal
import subprocess
import sys
import textwrap
import threading
import time
import traceback
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, build, python, samples

import stoker
from stoker import fn, ops, types
from stoker.tensors import TensorCPU

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.skipif(sys.platform != "linux", reason="looks into /proc"),
]
quick_methods = pytest.mark.parametrize("method", ["fork", "thread"])
LARGE = 40_000  # elements; a batch of these is lent, and a smaller one is copied


def parallel(source, method="fork", workers=2, options=(), **keywords):
    return build(
        lambda lib: fn.external_source(source, **{"batch": False, "parallel": True} | keywords),
        **{"py_num_workers": workers, "py_start_method": method} | dict(options),
    )


def numbered(place):
    if place.idx_in_epoch >= 10:
        raise StopIteration
    return np.full(LARGE, 100 * place.epoch_idx + place.idx_in_epoch, np.int32)


def firsts(pipeline, count):
    found = []
    for _ in range(count):
        try:
            found.append([int(sample.flat[0]) for sample in samples(pipeline.run()[0])])
        except StopIteration:
            found.append("end")
            pipeline.reset()
    return found


EPOCHS = [[0, 1, 2, 3], [4, 5, 6, 7], "end", [100, 101, 102, 103], [104, 105, 106, 107], "end"]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def pid_of(place):
    time.sleep(0.005)
    return np.int64(os.getpid())


@pytest.mark.parametrize(
    ("method", "workers"), [("fork", 3), ("thread", 3), ("fork", 1), ("fork", 0)]
)
def test_samples_come_in_order_over_epochs(method, workers):
    pipeline = parallel(numbered, method, workers)
    assert (pipeline.py_start_method, pipeline.py_num_workers) == (method, workers)
    assert firsts(pipeline, 6) == EPOCHS


def test_spawned_workers_take_closures():
    base = np.int32([7])
    pipeline = parallel(lambda place: base + place.idx_in_epoch, "spawn")
    assert firsts(pipeline, 2) == [[7, 8, 9, 10], [11, 12, 13, 14]]


def test_the_class_works_by_sample_when_it_is_parallel():
    assert firsts(build(lambda lib: ops.ExternalSource(numbered, parallel=True)()), 6) == EPOCHS


def ragged(place):
    """Sizes hold for a while, then vary, then have a giant and an empty sample among them."""
    n = place.idx_in_epoch
    size = LARGE if n < 24 else {50: 40 * LARGE, 57: 0}.get(n, 1 + n * 7919 % LARGE)
    image = np.arange(2 * size, dtype=np.uint16).reshape(-1, 2)[:, ::-1] + np.uint16(n)
    return TensorCPU(np.ascontiguousarray(image), "HW"), np.float64(n), image[:3, 0].astype(np.int8)


def ragged_batch(place):
    rows = [ragged(types.SampleInfo(4 * place.iteration + n, 0, 0, 0)) for n in range(4)]
    return list(zip(*rows[: 1 + place.iteration % 4], strict=True))


@quick_methods
@pytest.mark.parametrize(
    "keywords",
    [
        {"source": ragged},
        {"source": ragged, "bytes_per_sample_hint": 1001, "prefetch_queue_depth": 5},
        {"source": ragged, "prefetch_queue_depth": 0},
        {"source": ragged_batch, "batch": True, "batch_info": True},
    ],
)
def test_workers_change_nothing_and_kept_batches_stay_valid(method, keywords):
    ours, plain = (parallel(method=method, workers=n, num_outputs=3, **keywords) for n in (2, 0))
    kept = [ours.run() for _ in range(24)]
    ours.close()
    for outputs in kept:
        assert_same(outputs, plain.run())
        assert all(tensors.data_ptr() % 64 == 0 for tensors in outputs)


def test_uniform_batches_are_handed_out_in_shared_memory_which_is_reused():
    pipeline = parallel(lambda place: np.zeros(LARGE, np.int32), bytes_per_sample_hint=4 * LARGE)
    assert pipeline.external_source_shm_statistics()["capacities"] == []
    addresses = [pipeline.run()[0].data_ptr() for _ in range(30)]
    maps = Path("/proc/self/maps").read_text().splitlines()
    assert set(addresses) <= {
        int(line.split("-")[0], 16) for line in maps if "memfd:stoker" in line
    }
    assert len(set(addresses)) <= 8  # another thread may be late to let go of one
    statistics = pipeline.external_source_shm_statistics()
    assert set(statistics["capacities"]) == {16 * LARGE}
    assert set(statistics["per_sample_capacities"]) == {4 * LARGE}


def test_a_rare_giant_leaves_no_large_slots():
    pipeline = parallel(lambda at: np.zeros(10**7 if at.idx_in_epoch == 21 else 1000, np.uint8))
    firsts(pipeline, 20)
    assert max(pipeline.external_source_shm_statistics()["capacities"]) < 10**5


def two_batches():
    yield from (np.int32([n, n + 1]) for n in (0, 2))


@quick_methods
@pytest.mark.parametrize("source", [two_batches, list(two_batches())], ids=["generator", "list"])
@pytest.mark.parametrize(
    ("cycle", "expected"),
    [
        (None, [[0, 1], [2, 3], "end", "end", "end"]),
        ("raise", [[0, 1], [2, 3], "end", [0, 1], [2, 3], "end", [0, 1]]),
        ("quiet", [[0, 1], [2, 3]] * 3),
    ],
)
def test_one_worker_iterates(method, source, cycle, expected):
    pipeline = parallel(source, method, 3, batch=True, cycle=cycle)
    assert firsts(pipeline, len(expected)) == expected


class Stubborn(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


@pytest.mark.parametrize(("method", "workers"), [("fork", 2), ("thread", 2), ("fork", 0)])
def test_an_exception_comes_in_its_turn_with_its_traceback_and_sample(method, workers):
    def flawed(place):
        if place.idx_in_epoch == 6:
            raise KeyError("lost")
        return np.int32(place.idx_in_epoch)

    pipeline = parallel(flawed, method, workers)
    assert firsts(pipeline, 1) == [[0, 1, 2, 3]]
    with pytest.raises(KeyError, match="lost") as caught:
        pipeline.run()
    text = "".join(traceback.format_exception(caught.value))
    assert 'in flawed\n    raise KeyError("lost")' in text
    assert "sample 2 of batch 1 of epoch 0, whose `idx_in_epoch` is 6" in text
    assert "fn.external_source (created at" in text
    assert firsts(pipeline, 1) == [[8, 9, 10, 11]]


def test_an_exception_that_cannot_be_unpickled_keeps_its_text():
    def flawed(place):
        raise Stubborn(1, 2)

    with pytest.raises(RuntimeError, match="Stubborn: 1 and 2"):
        parallel(flawed).run()


@quick_methods
@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        (lambda at: np.zeros(2), {"dtype": types.INT8}, "must have type int8"),
        (lambda at: np.zeros([2] * at.idx_in_batch), {}, "one number of dimensions"),
        (lambda at: np.zeros(5), {"batch": True}, "1 to 4 samples, got 5"),
        (lambda at: {}, {}, "got dict"),
        (lambda at: [np.int8(1), np.int16(1)], {"batch": True}, "one type"),
        (lambda at: (np.zeros(1),), {"num_outputs": 2}, "must supply 2 outputs"),
    ],
)
def test_wrong_data_names_the_source(method, source, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message) as caught:
        parallel(source, method, **keywords).run()
    assert "test_parallel_sources.py" in caught.value.__notes__[0]


def test_errors_that_are_kept_do_not_use_up_the_shared_memory():
    pipeline, errors = parallel(lambda at: np.zeros([2] * at.idx_in_batch)), []
    for _ in range(20):
        with pytest.raises(ValueError, match="one number of dimensions") as caught:
            pipeline.run()
        errors.append(caught.value)


def test_a_method_of_the_pipeline_can_be_spawned():
    class Counting(stoker.Pipeline):
        def count(self, iteration):
            return np.full(self.batch_size, iteration)

        def define_graph(self):
            return fn.external_source(self.count, parallel=True)

    pipeline = Counting(2, py_start_method="spawn")
    assert firsts(pipeline, 2) == [[0, 0], [1, 1]]
    pipeline.close()


def test_a_killed_worker_fails_one_batch_and_is_replaced(tmp_path):
    def mortal(place):
        if place.idx_in_epoch == 0 and not (tmp_path / "died").exists():
            time.sleep(600)  # so that only the other worker's death can end the wait
        if place.idx_in_epoch == 3:
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return np.int32(place.idx_in_epoch)

    pipeline = parallel(mortal)
    with pytest.raises(RuntimeError, match=r"worker process \d+ was killed by SIGKILL"):
        pipeline.run()
    assert firsts(pipeline, 2) == [[4, 5, 6, 7], [8, 9, 10, 11]]


def test_an_iterator_does_not_start_again_after_its_worker_has_died():
    def dying():
        os._exit(3)
        yield

    pipeline = parallel(dying, batch=True)
    with pytest.raises(RuntimeError, match="exited with status 3"):
        pipeline.run()
    with pytest.raises(RuntimeError, match="place was lost"):
        pipeline.run()


@quick_methods
def test_ctrl_c_loses_no_batch(method, tmp_path):
    trainer = os.getpid()

    def interrupting(place):
        if place.idx_in_epoch == 1 and not (tmp_path / "sent").exists():
            (tmp_path / "sent").touch()
            time.sleep(0.05)
            for pid in {trainer, os.getpid()}:
                os.kill(pid, signal.SIGINT)
            eventually((tmp_path / "seen").exists)
        return numbered(place)

    pipeline = parallel(interrupting, method)
    with pytest.raises(KeyboardInterrupt):
        pipeline.run()
    (tmp_path / "seen").touch()
    assert firsts(pipeline, 6) == EPOCHS


@quick_methods
def test_closing_from_another_thread_wakes_the_consumer(method):
    release = threading.Event()
    pipeline = parallel(lambda place: release.wait(60), method)
    pipeline.build()
    threading.Timer(0.1, pipeline.close).start()
    with pytest.raises(RuntimeError):
        pipeline.run()
    release.set()


def test_dropping_ends_the_workers_without_the_collector():
    firsts(parallel(pid_of), 1)
    gc.collect()
    gc.disable()
    try:
        descriptors = len(os.listdir("/proc/self/fd"))
        pipeline = parallel(pid_of)
        workers = set()
        for _ in range(500):  # one worker may be slow to start
            if len(workers := workers.union(*firsts(pipeline, 1))) == 2:
                break
        assert len(workers - {os.getpid()}) == 2
        del pipeline
        assert not any(map(is_alive, workers))
        assert len(os.listdir("/proc/self/fd")) == descriptors
    finally:
        gc.enable()


def test_workers_draw_different_random_numbers():
    np.random.seed(1)
    pipeline = parallel(lambda at: np.int64(time.sleep(0.005) or np.random.randint(1 << 62)))
    assert len({number for batch in firsts(pipeline, 5) for number in batch}) == 20


def test_workers_start_before_the_gpu_is_opened_and_work_after_it(emulated):
    pipeline = parallel(numbered, device="gpu")
    streams = emulated.new_stream()
    pipeline.start_py_workers()
    assert emulated.new_stream() == streams + 1
    assert firsts(pipeline, 2) == EPOCHS[:2]
    assert firsts(parallel(numbered, device="gpu"), 6) == EPOCHS  # beside the first one's threads


def test_a_checkpoint_resumes_in_the_middle_of_an_epoch():
    pipeline = parallel(numbered)
    firsts(pipeline, 4)
    resumed = parallel(numbered, options={"checkpoint": pipeline.checkpoint()})
    assert firsts(resumed, 2) == EPOCHS[4:]


def test_what_cannot_be_sent_is_explained():
    lock = threading.Lock()
    with pytest.raises(stoker.PipelineError, match=r"cannot be sent to a spawned process.*lock"):
        parallel(lambda place: lock, "spawn").build()
    with pytest.raises(ValueError, match="`py_start_method` must be"):
        parallel(numbered, "forkserver")
    with pytest.raises(TypeError, match="`py_callback_pickler` must have"):
        parallel(numbered, options={"py_callback_pickler": os})


def test_the_users_pickler_is_used():
    options = {"py_callback_pickler": (pickle, {"protocol": 4}, {"fix_imports": False})}
    with pytest.raises(stoker.PipelineError, match="local object"):
        parallel(lambda place: 0, "spawn", options=options).build()
    assert firsts(parallel(functools.partial(np.full, 1), "spawn", 1, options, batch=True), 2) == [
        [0],
        [1],
    ]


def test_pickle_by_value_needs_no_import(tmp_path):
    (tmp_path / "vanishing.py").write_text(
        "import numpy, stoker\n"
        "@stoker.pickling.pickle_by_value\n"
        "def source(n): return numpy.int32([0]) if n == 0 else source(n - 1) + 2\n"
    )
    script = """
        import sys, support, stoker
        sys.path.append(sys.argv[1])
        from vanishing import source
        sys.path.pop()
        graph = lambda lib: lib.fn.external_source(source, parallel=True)
        pipeline = support.build(graph, py_start_method="spawn")
        print([pipeline.run()[0].at(0).item() for _ in range(3)])
    """
    assert python(script, tmp_path).stdout == "[0, 2, 4]\n"


SCRIPT = """
import os, sys, threading, time, numpy as np, stoker

LOCK = threading.Lock()  # cannot be pickled, so a spawned worker has to import this file

def source(place):
    with LOCK:
        time.sleep(0.01 if place.iteration < 4 else 600)
    return np.int64(os.getpid())

def start():
    graph = lambda: stoker.fn.external_source(source, batch=False, parallel=True)
    workers = {"py_num_workers": 2, "py_start_method": sys.argv[1]}
    pipeline = stoker.pipeline_def(graph)(batch_size=4, **workers)
    pipeline.run()
    return pipeline
"""


def script_of(folder, ending, method):
    (folder / "train.py").write_text(SCRIPT + textwrap.dedent(ending))
    environment = os.environ | {"PYTHONPATH": str(Path(stoker.__file__).parents[1])}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, folder / "train.py", method], env=environment, **pipes)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_killed_trainer_leaves_no_workers_and_nothing_in_dev_shm(tmp_path, method):
    ending = """
        if __name__ == "__main__":
            pipeline = start()
            print(*set(pipeline.run()[0].as_array()), flush=True)
            time.sleep(600)
    """
    with script_of(tmp_path, ending, method) as trainer:
        try:
            workers = list(map(int, trainer.stdout.readline().split()))
            assert workers and all(map(is_alive, workers))
            for pid in (trainer.pid, *workers):
                assert "/dev/shm" not in Path(f"/proc/{pid}/maps").read_text()
        finally:
            trainer.kill()
    assert eventually(lambda: not any(map(is_alive, workers)))


def test_a_script_without_a_main_guard_is_told_so(tmp_path):
    _, errors = script_of(tmp_path, "start()", "spawn").communicate(timeout=60)
    assert "under `if __name__ == '__main__':`" in errors


def test_a_forked_child_gets_an_error_and_leaves_the_workers_alone(tmp_path):
    ending = """
        pipeline = start()
        if os.fork() == 0:
            try:
                pipeline.run()
            except RuntimeError as error:
                sys.exit(print(error))
        os.wait()
        print(len(pipeline.run()[0]), len(pipeline.run()[0]))
    """
    output, errors = script_of(tmp_path, ending, "fork").communicate(timeout=60)
    assert "belong to the process that started them" in output
    assert output.endswith("4 4\n"), errors
