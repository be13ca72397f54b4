"""PyTorch's iterators with outputs on a GPU."""

import numpy as np
import pytest
from support import build, picture

from stoker import fn

torch = pytest.importorskip("torch")


def frames(step):
    return np.stack([picture(40, 50, seed=4 * step + i) for i in range(4)])


def iterator(**options):
    from stoker.plugin.pytorch import DALIGenericIterator

    pipeline = build(lambda lib: fn.flip(fn.external_source(frames).gpu()))
    return DALIGenericIterator(pipeline, ["images"], **options)


def test_the_hand_over_orders_the_streams_without_waiting(emulated, monkeypatch):
    from stoker.plugin.pytorch import LastBatchPolicy

    stream = emulated.new_stream()
    monkeypatch.setattr(torch, "from_dlpack", lambda tensor: emulated.read_later(tensor, stream))
    batches = iterator(size=10, last_batch_policy=LastBatchPolicy.PARTIAL)
    steps = list(batches)
    assert not emulated.waiters
    found = np.concatenate([step[0]["images"]() for step in steps])
    np.testing.assert_array_equal(
        found, np.concatenate([frames(i) for i in range(3)])[:10, :, ::-1]
    )


@pytest.mark.gpu
@pytest.mark.parametrize("on_side_stream", [False, True])
def test_a_busy_training_loop_sees_every_batch(gpu, on_side_stream):
    stream, kept = torch.cuda.Stream() if on_side_stream else torch.cuda.default_stream(), []
    with torch.cuda.stream(stream):
        for [batch] in iterator(size=160):
            torch.cuda._sleep(20_000_000)
            kept.append(batch["images"].clone())
        for step, images in enumerate(kept):
            np.testing.assert_array_equal(images.cpu(), frames(step)[:, :, ::-1])


@pytest.mark.gpu
def test_tensors_pass_both_ways_without_a_copy(gpu):
    from stoker.tensors import TensorGPU

    original = torch.arange(12.0, device="cuda").reshape(3, 4)
    assert torch.from_dlpack(TensorGPU(original)).data_ptr() == original.data_ptr()
