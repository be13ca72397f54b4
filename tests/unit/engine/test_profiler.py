"""The profiler. Sleeps stand for slow work."""

import dataclasses
import json
import time

import numpy as np
import pytest
from PIL import Image
from support import build, class_folders, encode, picture, python, run_examples

import stoker
import stoker.dynamic as ndd
from stoker import fn
from stoker._engine.profile import report
from stoker.profiling import Fallback, KernelTime, OperatorTime


def photos(root, **options):
    with stoker.Pipeline(4, 2, **options) as pipeline:
        files, _ = fn.readers.file(file_root=root, name="files")
        images = fn.resize(fn.decoders.image(files), size=[8, 9], name="resize")
        pipeline.set_outputs(fn.flip(images))
    return pipeline


def after(pipeline, batches):
    for _ in range(batches):
        pipeline.run()
    return pipeline.stats()


def test_kernels_name_the_operators_that_share_them(tmp_path):
    class_folders(tmp_path)
    stats = after(photos(tmp_path, prefetch_queue_depth=1), 5)
    kernels = {kernel.kernel: kernel for kernel in stats.kernels}
    line = photos.__code__.co_firstlineno + 3
    assert kernels["resample"].operators == (
        f"fn.resize (test_profiler.py:{line})",
        f"fn.flip (test_profiler.py:{line + 1})",
    )
    assert len(kernels) == 4
    assert all(k.samples == 20 and k.seconds > 0 == k.in_python for k in stats.kernels)
    assert (stats.batches, stats.samples, sum(stats.queue), stats.fallbacks) == (4, 16, 4, ())
    assert {(o.operator, o.file, o.line) for o in stats.operators} > {("fn.resize", __file__, line)}
    assert 0 < stats.waited <= stats.elapsed
    assert 4 << 20 <= stats.buffer_bytes <= stats.peak_buffer_bytes
    assert "fn.resize" in str(stats)
    apart = after(photos(tmp_path, rewrite=False, prefetch_queue_depth=1), 2)
    assert [len(kernel.operators) for kernel in apart.kernels] == [1] * 5


def test_counts_outlast_the_threads_and_can_be_reset(tmp_path):
    class_folders(tmp_path)
    loader = stoker.Loader(photos(tmp_path))
    assert loader.stats().is_bottleneck is None
    assert "Too little" in str(loader.stats())
    list(loader)
    loader.pipeline.close()
    stats = loader.stats(reset=True)
    assert (stats.batches, stats.buffer_bytes) == (2, 0)
    assert stats.peak_buffer_bytes > 0
    assert (loader.stats().batches, loader.stats().waited) == (0, 0)
    assert not any(kernel.seconds for kernel in loader.stats().kernels)


def test_fallbacks_have_their_reasons(tmp_path):
    paths = class_folders(tmp_path)
    for path in paths[1:3]:
        path.write_bytes(encode(picture(9, 9), "BMP").tobytes())
    Image.new("CMYK", (9, 9)).save(paths[7])
    stats = after(photos(tmp_path, prefetch_queue_depth=1), 3)
    bmp, cmyk = stats.fallbacks
    assert (bmp.reason, bmp.samples) == ("the file is BMP, which only a library decodes", 2)
    assert (cmyk.reason, cmyk.samples) == ("the file is CMYK JPEG", 1)
    assert cmyk.example.endswith(paths[7].name)
    assert 0 < cmyk.kernel.in_python < cmyk.kernel.seconds
    assert "left 2 of 12 samples" in str(stats)


def test_a_slow_source_is_blamed():
    def source():
        time.sleep(0.03)
        return np.zeros((4, 1))

    stats = after(build(lambda lib: fn.external_source(source)), 5)
    assert stats.is_bottleneck
    assert 0.12 <= stats.operators[0].fetching <= stats.waited
    assert "parallel=True" in stats.verdict


def test_a_stage_that_planning_waits_for_is_not_charged_to_planning():
    def slow(sample):
        time.sleep(0.02)
        return sample

    graph = lambda lib, x: fn.python_function(x, function=slow, parallel=True)  # noqa: E731
    stats = after(build(graph, [np.zeros(1)] * 4, prefetch_queue_depth=1), 4)
    (kernel,) = stats.kernels
    assert kernel.kernel == "Python"
    assert 12 * 0.02 <= kernel.in_python <= kernel.seconds
    assert sum(operator.planning for operator in stats.operators) < stats.waited / 2


def test_a_slow_loop_finds_its_batches_ready():
    pipeline = build(lambda lib, x: fn.copy(x), [np.zeros(9)] * 4)
    for _ in range(5):
        pipeline.run()
        pipeline.schedule_run()
        while not all(
            p.promise.peek() and p.promise.peek().is_done for p in pipeline._handle._queue
        ):
            time.sleep(0.001)
    assert pipeline.stats().queue == (0, 0, 4)


def figures(kernel="decode_jpeg", busy=0.0, planning=0.0, in_python=0.0, **changes):
    kernel = KernelTime(kernel, ("decode (a.py:1)",), 100, busy, in_python)
    fields = {
        "batches": 10,
        "elapsed": 10.0,
        "waited": 5.0,
        "compiling": 0,
        "kernels": (kernel,),
        "operators": (OperatorTime("resize", "a.py", 2, planning, 0),),
        "fallbacks": (Fallback(kernel, "it is PNG", 50, ""),),
    }
    return dataclasses.replace(build(lambda lib: 1).stats(), **fields | changes)


@pytest.mark.parametrize(
    ("given", "said", "unsaid"),
    [
        ({"waited": 0.4, "busy": 19}, "not the bottleneck", "num_threads"),
        ({"busy": 19}, "from 2 to 4", "PNG"),
        ({"busy": 39, "num_threads": 4}, "all 4 cores", "Raise"),
        ({"busy": 39, "num_threads": 4, "kernel": "read_file"}, "Storage", "cores. Find"),
        ({"busy": 19, "in_python": 12}, "50% of the samples miss", "Planning"),
        ({"busy": 5, "planning": 8}, "resize (a.py:2)", "num_threads"),
        ({"busy": 5, "queue": (10, 0)}, "Nothing is prefetched", "Planning"),
        ({"busy": 5}, "Raise `prefetch_queue_depth`", "Nothing"),
        ({"busy": 5, "uses_gpu": True}, "for the GPU", "Raise"),
        ({"busy": 5, "queue": ()}, "capture=True", "Raise"),
        ({"compiling": 4}, "Compiling", "Raise"),
    ],
)
def test_verdicts(given, said, unsaid, monkeypatch):
    monkeypatch.setattr(report, "default_threads", lambda: 4)
    assert said in figures(**given).verdict
    assert unsaid not in figures(**given).verdict


def test_dynamic_mode():
    images = ndd.batch([picture(200, 200)] * 3, layout="HWC")
    ndd.stats(reset=True)
    ndd.flip(ndd.resize(images, size=[100, 100])).evaluate()
    stats = ndd.stats()
    (kernel,) = [kernel for kernel in stats.kernels if kernel.seconds]
    assert [name.split()[0] for name in kernel.operators] == ["dynamic.resize", "dynamic.flip"]
    assert len([operator for operator in stats.operators if operator.planning]) == 2
    assert 0 < stats.waited <= stats.elapsed
    assert str(stats).startswith("dynamic mode")


def test_on_a_gpu(gpu):
    stats = after(build(lambda lib, x: fn.copy(x.gpu()), [np.zeros(9)] * 4), 4)
    assert stats.uses_gpu
    assert sum(stats.queue) == stats.batches == 3


def test_the_sizes_of_outputs(tmp_path):
    sizes = [path.stat().st_size for path in class_folders(tmp_path, 4)]
    pipeline = photos(tmp_path, enable_memory_stats=True)
    pipeline.run()
    found = pipeline.executor_statistics()
    assert found["CPU_files"]["real_memory_size"] == [sum(sizes), 16]
    assert found["CPU_files"]["max_real_memory_size"] == [max(sizes), 4]
    assert found["CPU_resize"]["reserved_memory_size"] == [4 * 8 * 9 * 3]
    after(plain := photos(tmp_path), 1)
    assert plain.executor_statistics() == {}


@pytest.mark.parametrize("exec_async", [True, False])
def test_a_trace_has_every_step_in_its_threads_order(exec_async, tmp_path):
    pipeline = build(
        lambda lib, x: fn.copy(x),
        [picture(300, 300)] * 6,
        exec_pipelined=False,
        exec_async=exec_async,
    )
    pipeline.run()
    began = time.perf_counter()
    with stoker.profiling.trace(tmp_path / "trace.json"):
        after(pipeline, 3)
    microseconds = (time.perf_counter() - began) * 1e6
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    assert sorted(s["args"]["sample"] for s in spans if s["name"] == "copy") == sorted(
        [*range(6)] * 3
    )
    assert sum(span["name"].startswith("planning fn.copy") for span in spans) == 3
    assert sum(event["ph"] == "C" for event in events) == 3
    for lane in {span["tid"] for span in spans}:
        assert any(event["ph"] == "M" and event["tid"] == lane for event in events)
        own = sorted((s["ts"], s["ts"] + s["dur"]) for s in spans if s["tid"] == lane)
        assert (np.diff([0, *np.ravel(own), microseconds]) > -1e-3).all()


def test_the_command(tmp_path):
    (script := tmp_path / "train.py").write_text(
        "import sys\n"
        "from nvidia.dali import fn, pipeline_def\n"
        "pipe = pipeline_def(lambda: fn.random.uniform(), batch_size=2)()\n"
        "for _ in range(5): pipe.run()\n"
        "del pipe\n"
        "print(__name__, sys.argv[1:])\n"
        "raise ValueError('the end')\n"
    )
    command = "import sys, stoker.cli; sys.exit(stoker.cli.main())"
    done = python(command, "profile", "--trace", tmp_path / "t.json", script, "--trace", RANK="3")
    assert (done.returncode, done.stdout) == (1, "__main__ ['--trace']\n")
    assert 'train.py", line 7' in done.stderr
    assert "pipeline (train.py:4): 4 batches" in done.stderr
    assert "planning fn.random.uniform (train.py:3)" in done.stderr
    assert json.loads((tmp_path / "t-3.json").read_text())["traceEvents"]


def test_the_manual(tmp_path, monkeypatch):
    class_folders(tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    assert run_examples("profiling")["stats"].batches == 9


def test_the_first_batch_is_timed_by_itself():
    class Slow(list):
        def __getitem__(self, index):
            time.sleep(0.05)
            return index

    pipeline = stoker.pipeline_def(lambda: fn.readers.dataset(Slow([0])), batch_size=1)()
    pipeline.run()
    assert pipeline.stats().first_batch > 0.02 and pipeline.stats().waited == 0
