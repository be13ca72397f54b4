"""What the real driver does to CUDA. `test_real_driver.py` runs this in a process with the mock."""

import ctypes
import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import av
import cupy
import mock_cuda
import numpy as np
import pytest
import real_gpu
from support import build, picture, samples
from videos import write

import stoker
from stoker import fn, types
from stoker._device.cuda_driver import CudaDriver
from stoker._device.driver import LEGACY_STREAM, PER_THREAD_STREAM, ReadRequest
from stoker._jit import parallel
from stoker._jit.assembling import assemble
from stoker.tensors import TensorGPU

IMAGES = [picture(12, 10, seed=seed) for seed in range(4)]
FLIPPED = np.stack(IMAGES)[:, :, ::-1]


@pytest.fixture(autouse=True)
def cuda(gpu):
    gc.collect()
    yield mock_cuda.install()
    gc.collect()


def flipping(**options):
    return build(lambda lib, x: fn.flip(x.gpu()), IMAGES, **options)


def on_a_new_thread(function):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


def usage(cuda):
    tables = cuda.memory, cuda.pinned, cuda.streams, cuda.events, cuda.modules
    return [len(table) for table in tables]


def test_a_rank_makes_no_context_on_another_gpu(cuda, monkeypatch):
    def rank():
        pipeline = flipping(device_id=1)
        for _ in range(5):
            [images] = pipeline.run()
            np.testing.assert_array_equal(samples(images), FLIPPED)
        pipeline.close()
        del pipeline, images
        gc.collect()
        return cupy.cuda.runtime.getDevice()

    monkeypatch.setattr(cuda, "contexts", set())
    assert on_a_new_thread(rank) == 0  # as the user had it
    assert cuda.contexts == {1}


def test_our_streams_go_before_the_default_priority_and_do_not_block(cuda):
    known, pipeline = set(cuda.streams), flipping()
    pipeline.run()
    ours = [cuda.streams[handle] for handle in cuda.streams.keys() - known]
    assert ours and all(stream.priority < 0 and stream.flags == 1 for stream in ours)


@pytest.mark.parametrize("way", ["run", "dlpack", "dynamic", "source"])
def test_a_stream_outlives_the_batches_that_it_was_given(cuda, way):
    import stoker.dynamic as ndd

    stream = cupy.cuda.Stream(non_blocking=True)
    handle = stream.ptr
    if way == "run":
        kept = flipping().run(stream)
    elif way == "dlpack":
        with stream:
            kept = cupy.from_dlpack(flipping().run()[0])
    elif way == "dynamic":
        with ndd.EvalContext(cuda_stream=stream):
            kept = ndd.as_tensor(TensorGPU(cupy.asarray(IMAGES[0])))
    else:
        array = cupy.asarray(FLIPPED.copy())
        source = fn.external_source(lambda: array, device="gpu", cuda_stream=stream)
        kept = build(lambda lib, node=source: node)
        del source
    del stream
    gc.collect()
    assert handle in cuda.streams
    if way == "source":
        np.testing.assert_array_equal(samples(kept.run()[0]), FLIPPED)
    del kept
    gc.collect()
    assert handle not in cuda.streams


def test_a_batch_from_a_per_thread_stream_may_be_dropped_on_another_thread(cuda):
    pipeline = flipping()
    outputs = [pipeline.run(PER_THREAD_STREAM)]
    pipeline.close()
    cuda.recorded.clear()
    on_a_new_thread(outputs.clear)
    assert cuda.recorded == {LEGACY_STREAM}


def test_a_loader_for_cupy_protects_the_current_stream(cuda):
    stream = cupy.cuda.Stream(non_blocking=True)
    pipeline = build(lambda lib: fn.flip(fn.external_source([IMAGES]).gpu()))
    with stream:
        [images] = stoker.Loader(pipeline, framework="cupy")
        np.testing.assert_array_equal(images.get(), FLIPPED)
    assert stream.ptr in cuda.waiting - cuda.recorded
    pipeline.close()
    del images
    assert stream.ptr in cuda.recorded


@pytest.mark.parametrize("order", ["closed", "dropped", "batch first", "in a cycle"])
def test_nothing_leaks_whichever_goes_first(cuda, order):
    before, pipeline = usage(cuda), flipping()
    batches = [pipeline.run(LEGACY_STREAM) for _ in range(6)][-1:]
    if order == "closed":
        pipeline.close()
        assert len(cuda.memory) == before[0] + 1
        batches.clear()
        assert usage(cuda)[:2] == before[:2]
    elif order == "batch first":
        batches.clear()
    elif order == "in a cycle":
        batches += batches, pipeline
    del pipeline
    gc.collect()
    if order == "dropped":
        np.testing.assert_array_equal(samples(batches[0][0]), FLIPPED)
    del batches
    gc.collect()
    assert usage(cuda) == before


def test_a_driver_that_was_never_closed_frees_its_pool_after_its_last_allocation(cuda):
    before, driver = usage(cuda), CudaDriver(0)
    driver.allocate(1 << 20)  # which goes back to the pool, and is split by the next
    kept = driver.allocate(100)
    del driver
    assert kept.address in cuda.memory
    del kept
    assert usage(cuda) == before


def test_a_pytorch_tensor_is_taken_whichever_device_is_current(monkeypatch):
    """PyTorch's rule, and its own memory of the current device, are played by a stand-in."""
    remembered = [0]

    class Tensor:
        def __dlpack_device__(self):
            return 2, 1

        def __dlpack__(self, stream):
            if (remembered[-1], cupy.cuda.runtime.getDevice(), type(stream)) != (1, 1, int):
                raise BufferError("the tensor is not on the current device")
            return array.__dlpack__(stream=stream)

    @contextmanager
    def device(number):
        remembered.append(number)
        yield
        remembered.pop()

    with cupy.cuda.Device(1):
        array, stream = cupy.asarray(IMAGES[0]), cupy.cuda.Stream()
    torch = SimpleNamespace(Tensor=Tensor, cuda=SimpleNamespace(device=device))
    monkeypatch.setitem(sys.modules, "torch", torch)
    np.testing.assert_array_equal(TensorGPU(Tensor(), stream=stream).as_cpu(), IMAGES[0])


def test_a_pipeline_runs_on_while_the_user_captures_a_graph(cuda):
    stream, pipeline = cupy.cuda.Stream(non_blocking=True), flipping()
    warming = pipeline.run(stream)
    address = warming[0].data_ptr()
    with cuda.capturing(stream.ptr):
        del warming
        batches = [pipeline.run()[0] for _ in range(8)]  # so the pools grow
        assert address not in [batch.data_ptr() for batch in batches]
        with pytest.raises(cupy.cuda.runtime.CUDARuntimeError):  # the thread's mode is restored
            cupy.cuda.runtime.malloc(1)
        assert cuda.faults == ["allocating broke a capture"]
        cuda.faults.clear()
    np.testing.assert_array_equal(samples(batches[-1]), FLIPPED)
    batches += [pipeline.run()[0] for _ in range(8)]
    assert stream.ptr in cuda.recorded


def test_a_stages_kernels_are_compiled_together_and_loaded_before_any_runs(cuda, monkeypatch):
    def graph(lib, images):
        return fn.flip(images.gpu()), fn.lookup_table(images.gpu(), dtype=types.UINT8)

    def compile_missing(recipes, compile_missing=parallel.compile_missing):
        together.append([name.split("-")[0] for name, _ in recipes if "sm_90" in name])
        compile_missing(recipes)

    together = []
    monkeypatch.setattr(parallel, "compile_missing", compile_missing)
    cuda.log.clear()
    build(graph, IMAGES, prefetch_queue_depth=1).run()
    assert [what for what, _ in cuda.log] == ["load", "load", "launch", "launch"]
    assert [name for _, name in cuda.log[:2]] in together


def test_the_kernel_that_keeps_a_stream_busy_assembles():
    assert b"spin" in assemble(real_gpu.SPIN.decode(), (9, 0)).cubin


class StandInFile:
    """kvikio's `CuFile`, as its manual describes it, less the calls that wait for stream 0."""

    def __init__(self, path, flags):
        if "refused" in str(path):
            raise RuntimeError("the file system is not supported")
        self._descriptor, self._pending = os.open(path, os.O_RDONLY), []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._descriptor)

    def raw_read_async(self, buf, raw_stream, size=None, file_offset=0, dev_offset=0):
        address = buf.__cuda_array_interface__["data"][0] + dev_offset
        cuda = mock_cuda.install()
        assert raw_stream in cuda.streams and cuda._holds(cuda.memory, address, size)
        assert address % 4096 == size % 4096 == file_offset % 4096 == 0

        def finish():
            contents = os.pread(self._descriptor, size, file_offset)
            ctypes.memmove(address, contents, len(contents))
            return len(contents)

        return SimpleNamespace(check_bytes_done=finish)


@pytest.fixture
def kvikio(monkeypatch):
    library = SimpleNamespace(
        CuFile=StandInFile,
        defaults=SimpleNamespace(is_compat_mode_preferred=lambda: False),
        cufile_driver=SimpleNamespace(get={"is_gds_available": True}.get),
    )
    for name in "kvikio", "kvikio.defaults", "kvikio.cufile_driver":
        monkeypatch.setitem(sys.modules, name, library)


def read_arrays(paths):
    def graph(lib):
        return fn.readers.numpy(files=list(map(str, paths)), device="gpu")[1:]

    pipeline = build(graph, batch_size=len(paths), prefetch_queue_depth=1)
    return samples(pipeline.run()[0]), pipeline


def refusals(pipeline):
    return {name: str(it.reasons) for name, it in pipeline.placement().routes.items()}


def test_direct_reads_are_whole_pages_and_only_refused_ones_take_pinned_memory(
    cuda, kvikio, tmp_path
):
    arrays = {name: picture(300, 301, seed=n) for n, name in enumerate(["a", "b", "c", "d"])}
    arrays["refused"] = picture(9, 7)
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    known = set(cuda.pinned)
    found, pipeline = read_arrays([tmp_path / f"{name}.npy" for name in arrays])
    for ours, array in zip(found, arrays.values(), strict=True):
        np.testing.assert_array_equal(ours, array[1:])
    assert "not supported" in refusals(pipeline)["GPUDirect Storage"]
    _, *staging = sorted((len(cuda.pinned[at]) for at in cuda.pinned.keys() - known), reverse=True)
    assert sum(staging) < 4096  # the largest took the results back to the host


def test_a_file_that_has_changed_is_not_read_directly(kvikio, tmp_path):
    (tmp_path / "a").write_bytes(b"abcde")
    target = cupy.zeros(2, np.uint8)
    cases = ("a", 5, 1), ("a", 6, 0), ("a", 5, 4), ("b", 5, 0)
    requests = [ReadRequest(str(tmp_path / name), *it, 2, target.data.ptr) for name, *it in cases]
    whole, changed, short, missing = CudaDriver(0).file_reader().read(requests)
    assert (whole, target.get().tobytes()) == (None, b"bc")
    assert "changed" in changed and "too few" in short and "No such file" in missing


def test_why_there_are_no_direct_reads_is_kept(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "kvikio", None)
    np.save(tmp_path / "a", IMAGES[0])
    _, pipeline = read_arrays([tmp_path / "a.npy"])
    assert "kvikio is not usable" in refusals(pipeline)["GPUDirect Storage"]


def test_ffmpeg_opens_the_context_that_cupy_has_started(cuda, tmp_path, monkeypatch):
    """This is the real FFmpeg, on the mock of the driver's library."""
    monkeypatch.setattr(cuda, "contexts", set())
    engine = CudaDriver(1).video_engine(av)
    with av.open(write(tmp_path / "a.mp4", 2)) as container:
        codec = on_a_new_thread(lambda: engine.open(container.streams.video[0].codec_context))
    assert codec._codec.is_hwaccel and cuda.contexts == {1}


def test_why_nvdec_refused_a_file_is_kept_and_software_decodes_it(tmp_path):
    def reading(device):
        path = str(tmp_path / "a.mp4")
        return build(lambda _: fn.readers.video(filenames=path, sequence_length=2, device=device))

    write(tmp_path / "a.mp4", 8)
    pipeline = reading("gpu")
    np.testing.assert_array_equal(samples(pipeline.run()[0]), samples(reading("cpu").run()[0]))
    assert "cannot be decoded" in refusals(pipeline)["NVDEC"]  # there is no libnvcuvid
