"""GPU memory shared with other libraries, whose streams are busy and run late."""

from collections import defaultdict

import emulated_gpu
import numpy as np
import pytest
from support import build, picture, samples

from stoker import fn, types
from stoker._device.gpu import Gpu
from stoker.tensors import TensorGPU, TensorListGPU

protocols = pytest.mark.parametrize("protocol", ["dlpack", "interface"])


def frames(step):
    return np.stack([picture(40, 50, seed=4 * step + i) for i in range(4)])


def flipping(**options):
    return build(lambda lib: fn.flip(fn.external_source(frames).gpu()), **options)


@pytest.mark.parametrize("protocol", ["dlpack", "interface", "bound"])
def test_a_slow_consumer_reads_every_batch_though_it_lets_go_at_once(gpu, protocol):
    pipeline, stream, reads = flipping(), gpu.new_stream(), []
    for _ in range(25):
        gpu.keep_busy(stream)
        if protocol == "dlpack":  # ready for another stream, so the protocol must do the ordering
            reads.append(gpu.read_later(pipeline.run(1)[0], stream))
        else:
            [images] = pipeline.run(stream)
            assert images.stream == stream
            tensor = images.as_tensor()
            reads.append(
                gpu.read_later(tensor, stream, "dlpack" if protocol == "bound" else protocol)
            )
            del images, tensor
    for step, read in enumerate(reads):
        np.testing.assert_array_equal(read(), frames(step)[:, :, ::-1])


def test_without_a_stream_outputs_are_complete_for_any(gpu):
    [images] = flipping().run()
    target = gpu.array(np.zeros((4, 40, 50, 3), np.uint8), stream := gpu.new_stream())
    images.copy_to_external(gpu.pointer(target), stream, non_blocking=True)
    del images
    np.testing.assert_array_equal(gpu.read_later(target, stream)(), frames(0)[:, :, ::-1])


@protocols
@pytest.mark.parametrize("names_stream", [False, True])
def test_a_slow_producer_may_overwrite_its_buffer_once_it_is_fed(gpu, protocol, names_stream):
    pipeline = build(
        lambda lib: fn.flip(fn.external_source(name="x", device="gpu")), prefetch_queue_depth=3
    )
    buffer = gpu.array(frames(0), stream := gpu.new_stream(), protocol)
    for step in range(1, 4):
        pipeline.feed_input("x", buffer, cuda_stream=stream if names_stream else None)
        gpu.overwrite(buffer, frames(step))
    gpu.read_later(buffer, stream)()  # the producer finishes first
    for step in range(3):
        np.testing.assert_array_equal(samples(pipeline.run()[0]), frames(step)[:, :, ::-1])


@protocols
def test_a_source_of_ragged_gpu_samples(gpu, protocol):
    stream = gpu.new_stream()

    def sample(info):
        return gpu.array(picture(3 + info.idx_in_epoch, 5), stream, protocol)

    pipeline = build(
        lambda lib: fn.external_source(sample, batch=False, device="gpu", layout="HWC")
    )
    [found] = pipeline.run()
    assert found.layout() == "HWC"
    for index, values in enumerate(samples(found)):
        np.testing.assert_array_equal(values, picture(3 + index, 5))


def test_one_pipeline_feeds_another_without_the_host_waiting(gpu):
    first, stream = flipping(), gpu.new_stream()
    second = build(
        lambda lib: fn.flip(
            fn.external_source(lambda: first.run(stream)[0], device="gpu", cuda_stream=stream)
        )
    )
    for step in range(4):
        np.testing.assert_array_equal(samples(second.run()[0]), frames(step))


def test_a_host_source_refuses_gpu_data(gpu):
    pipeline = build(lambda lib: fn.external_source(name="x"))
    for data in (
        flipping().run()[0],
        gpu.array(frames(0), 1),
        gpu.array(frames(0), 1, "interface"),
    ):
        with pytest.raises(TypeError, match="not in host memory"):
            pipeline.feed_input("x", data)


@protocols
def test_tensors_share_a_foreign_array(gpu, protocol):
    values = np.arange(24, dtype=np.int32).reshape(2, 1, 3, 4)
    array = gpu.array(values, gpu.new_stream(), protocol)
    tensors = TensorListGPU(array, "HWC")
    assert (len(tensors), tensors.ndim(), tensors.dtype) == (2, 3, types.INT32)
    assert tensors.data_ptr() == gpu.pointer(array) and tensors.is_dense_tensor()
    assert tensors.as_tensor().layout() == "NHWC"
    del array

    second = tensors.at(-1)
    assert second.squeeze() and not second.squeeze(0)
    assert (second.shape(), second.get_property("layout")) == ([3, 4], "WC")
    np.testing.assert_array_equal(second.as_cpu(), values[1, 0])
    second.reinterpret(types.FLOAT)
    np.testing.assert_array_equal(second.as_cpu(), values[1, 0].view(np.float32))
    np.testing.assert_array_equal(tensors.as_reshaped_tensor([24]).as_cpu(), values.ravel())

    repeated = TensorListGPU.broadcast(tensors[0], 3)
    assert not repeated.is_dense_tensor()
    np.testing.assert_array_equal(repeated.as_tensor().as_cpu(), values[[0, 0, 0]])
    tensors.reset()
    assert len(tensors) == len(tensors.as_cpu()) == 0


def test_lists_of_foreign_samples(gpu):
    arrays = [gpu.array(picture(2 + i, 3), gpu.new_stream()) for i in range(3)]
    shared, packed = TensorListGPU.from_dlpack_list(arrays, "HWC"), TensorListGPU(arrays)
    assert shared[1].data_ptr() == gpu.pointer(arrays[1]) != packed[1].data_ptr()
    for tensors in (shared, packed):
        for index, values in enumerate(samples(tensors)):
            np.testing.assert_array_equal(values, picture(2 + index, 3))
    with pytest.raises(RuntimeError, match="one shape"):
        shared.as_tensor()
    assert "gpu" in repr(shared) and "gpu" in repr(shared[0])


def test_misuse_is_explained(gpu):
    array = gpu.array(np.zeros((4, 4), np.int16), 1, "interface")
    strided = type(
        "Strided",
        (),
        {"__cuda_array_interface__": array.__cuda_array_interface__ | {"strides": (2, 8)}},
    )
    with pytest.raises(ValueError, match="contiguous"):
        TensorGPU(strided())
    with pytest.raises(TypeError, match="on a GPU"):
        TensorGPU(np.zeros(3))
    with pytest.raises(TypeError, match="as_cpu"):
        np.asarray(TensorGPU(array))


@pytest.mark.parametrize("sabotage", ["wait", "hold", "retire"])
@pytest.mark.needs_gil("what another thread made is freed late")
def test_the_emulated_device_notices_a_missing_safeguard(emulated, monkeypatch, sabotage):
    if sabotage == "wait":
        monkeypatch.setattr(emulated_gpu._Driver, "wait", lambda *_: None)
    else:
        forgetful = {
            "hold": lambda gpu, stream, _: gpu.driver.record(stream),
            "retire": lambda *_: None,
        }
        monkeypatch.setattr(Gpu, sabotage, forgetful[sabotage])
    pipeline = flipping(prefetch_queue_depth=1)
    with pytest.raises(emulated_gpu.DeviceFault):
        read = emulated.read_later(pipeline.run()[0], emulated.new_stream())
        pipeline.run()
        read()
    emulated.queues.clear()
    emulated.finished = defaultdict(lambda: 1 << 30)
    emulated.faults.clear()
