"""The calls to nvJPEG, against a stub that is compiled from its header, and the library's names."""

import gc
import inspect
import re
import threading
from contextlib import contextmanager
from pathlib import Path

import emulated_gpu
import numpy as np
import nvjpeg_stub
import pytest
from support import assert_same, build, class_folders, encode, picture

import stoker
from stoker import backend, fn, types
from stoker._device import nvjpeg
from stoker._device.nvjpeg import decoder
from stoker._features.images.sharing import NO_ENGINE
from stoker.pipeline import GpuFallbackWarning, Route

JPEGS = [encode(picture(30 + i, 70 - i, 1 if i == 2 else 3, seed=i)) for i in range(12)]


@pytest.fixture
def stub(emulated, monkeypatch):
    """Puts the real `NvJpeg`, over the stub, in the emulated device."""
    if nvjpeg_stub.header() is None:
        pytest.skip("nvidia-nvjpeg is not installed")
    entered = []

    @contextmanager
    def current(driver):
        entered.append(threading.get_ident())
        yield
        entered.remove(threading.get_ident())

    stub = nvjpeg_stub.Stub(
        emulated.faults,
        emulated.enqueue,
        emulated.bytes_at,
        lambda: threading.get_ident() in entered,
    )
    monkeypatch.setattr(decoder, "load_library", lambda: stub.library)
    monkeypatch.setattr(emulated_gpu._Driver, "current", current)
    monkeypatch.setattr(emulated_gpu._Driver, "jpeg_decoder", decoder.open_decoder)
    return stub


def cropping(files, device="mixed", require_gpu=None, **arguments):
    def graph(lib, x):
        return fn.decoders.image_random_crop(x, device=device, seed=1, **arguments)

    return build(graph, files, prefetch_queue_depth=1, require_gpu=require_gpu)


@pytest.mark.parametrize("colours", [types.RGB, types.BGR, types.GRAY])
def test_a_batch_is_one_call_that_writes_each_window(stub, colours):
    arguments = {"output_type": colours, "jpeg_fancy_upsampling": colours is types.BGR}
    pipeline, on_cpu = cropping(JPEGS, **arguments), cropping(JPEGS, "cpu", **arguments)
    for _ in range(3):
        assert_same(pipeline.run(), on_cpu.run())
    assert (stub["batches"], stub["interpolates"]) == (3, colours is types.BGR)
    assert pipeline.placement().routes["JPEG"].gpu >= 3 * 7


@pytest.mark.parametrize("ending", ["closed", "dropped"])
def test_two_states_take_turns_however_late_the_stream_is(stub, emulated, tmp_path, ending):
    @stoker.pipeline_def(batch_size=5, num_threads=2, seed=1, prefetch_queue_depth=4)
    def reading(device):
        files, _ = fn.readers.file(file_root=tmp_path, random_shuffle=True)
        return fn.decoders.image_random_crop(files, device=device)

    class_folders(tmp_path)
    pipeline, on_cpu, stream = reading("mixed"), reading("cpu"), emulated.new_stream()
    for outputs in [pipeline.run(stream) for _ in range(14)]:
        assert_same(outputs, on_cpu.run())
    assert stub["states_used"] == 2 and stub["alive"] > 8
    if ending == "closed":
        pipeline.close()
    else:
        del pipeline, outputs
    gc.collect()
    assert stub["alive"] == 0


def test_each_file_is_checked(stub):
    stub["smallest_side"] = 33
    padded = JPEGS[5].tobytes().replace(b"\xff\xdb", b"\0\xff\xdb", 1)  # which libjpeg passes over
    files = [*JPEGS, np.frombuffer(padded, "B")]
    pipeline = cropping(files, hw_decoder_load=1)
    assert_same(pipeline.run(), cropping(files, "cpu").run())
    reasons = {
        "the engine does not support the file or its window": 3,
        "nvJPEG cannot parse the file": 1,
    }
    assert pipeline.placement().routes["JPEG"] == Route(9, 0, 4, reasons)


def test_a_failed_call_goes_to_the_host_and_its_state_serves_again(stub):
    stub["failures"] = 1
    pipeline, on_cpu = cropping(JPEGS, hw_decoder_load=1), cropping(JPEGS, "cpu")
    for _ in range(3):
        assert_same(pipeline.run(), on_cpu.run())
    reasons = {"nvJPEG failed on its batch (NVJPEG_STATUS_BAD_JPEG)": 12}
    assert pipeline.placement().routes["JPEG"] == Route(24, 0, 12, reasons)


@pytest.mark.parametrize("engines", [0, -1])  # the second cannot even open the back end
def test_without_an_engine_nothing_is_kept(stub, engines):
    stub["engines"] = engines
    pipeline = cropping(JPEGS)
    assert_same(pipeline.run(), cropping(JPEGS, "cpu").run())
    assert (pipeline.placement().routes["JPEG"].reasons, stub["alive"]) == ({NO_ENGINE: 12}, 0)


def test_a_library_that_cannot_start_is_a_fallback(stub):
    stub["is_broken"] = True
    with pytest.warns(GpuFallbackWarning, match="cannot start.*NVJPEG_STATUS_EXECUTION_FAILED"):
        assert_same(cropping(JPEGS, require_gpu=False).run(), cropping(JPEGS, "cpu").run())


def test_python_does_no_more_for_a_larger_batch(stub):
    def calls(count):
        made = []

        def note(frame, event, _):
            if "/stoker/" in frame.f_code.co_filename and event in ("call", "c_call"):
                made.append(event)

        threading.setprofile(note)
        try:
            pipeline = cropping(JPEGS * count)
            pipeline.run()
        finally:
            threading.setprofile(None)
        return len(made)

    calls(1)  # which loads the kernels
    assert 100 < calls(25) < calls(2) + 100


def test_the_real_library_has_every_function_and_the_header_every_status():
    pytest.importorskip("cuda.pathfinder")
    names = {f"nvjpeg{name}" for name in nvjpeg.FUNCTIONS}
    names |= set(re.findall(r"library\.(nvjpeg\w+)", inspect.getsource(decoder)))
    library, header = decoder.load_library(), nvjpeg_stub.header().read_text()
    assert len(names) == 18 and all(hasattr(library, name) for name in names)
    statuses = dict(re.findall(r"(NVJPEG_STATUS_\w+) += (\d+)", header))
    assert [decoder._named(int(it)) for it in statuses.values()] == list(statuses) != []
    assert backend.GetNvjpegVersion() >= 12000  # torchvision may have loaded a copy of its own


def test_the_version_is_the_librarys(stub):
    header = nvjpeg_stub.header().read_text()
    major, minor, patch = map(int, re.findall(r"NVJPEG_VER_(?:MAJOR|MINOR|PATCH) (\d+)", header))
    assert backend.GetNvjpegVersion() == 1000 * major + 10 * minor + patch


def test_the_benchmark_of_pythons_time_runs_through(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3])
    from benchmarks import gpu_python

    class_folders(tmp_path)
    monkeypatch.setattr(gpu_python, "_BATCH_SIZE", 8)
    _, load, share, *times, calls, _ = gpu_python.measure(tmp_path, 1).split("|")
    assert (load, share) == (" 1 ", " 100% ") and min(map(float, times)) > 0 and int(calls) < 40
