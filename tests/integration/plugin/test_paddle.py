"""PaddlePaddle's iterators."""

import numpy as np
import pytest
from frameworks import error_without, numbered_files, pipeline_of, ragged, watched
from numpy.testing import assert_array_equal
from support import build

import stoker

paddle = pytest.importorskip("paddle")
plugin = pytest.importorskip("stoker.plugin.paddle")


@pytest.fixture
def files(tmp_path):
    return numbered_files(tmp_path, 14)


@pytest.mark.parametrize("policy", ["FILL", "DROP", "PARTIAL"])
def test_epochs_are_dalis(dali, files, policy):
    # DALI's own for Paddle needs a GPU.
    reference = pytest.importorskip("nvidia.dali.plugin.pytorch")

    def epochs(lib, plugin):
        iterator = plugin.DALIClassificationIterator(
            [pipeline_of(files, n, 2, lib=lib, pad_last_batch=True) for n in range(2)],
            reader_name="files",
            auto_reset=True,
            last_batch_policy=lib.plugin.base_iterator.LastBatchPolicy[policy],
        )
        return [[x["data"].tolist() for step in iterator for x in step] for _ in range(2)]

    assert epochs(stoker, plugin) == epochs(dali, reference)


def test_tensors_are_the_pipelines_buffers_and_train():
    addresses = []
    [step] = next(plugin.DALIGenericIterator(watched(addresses), ["x"]))
    assert [step["x"].data_ptr()] == addresses
    assert_array_equal(step["x"].numpy(), watched([]).run()[0].as_array())
    layer = paddle.nn.Linear(64, 1)
    layer(step["x"]).sum().backward()
    np.testing.assert_allclose(layer.weight.grad[:, 0], step["x"].numpy().sum((0, 1)), atol=1e-3)


def test_static_mode():
    paddle.enable_static()
    try:
        with paddle.static.program_guard(program := paddle.static.Program()):
            doubled = paddle.static.data("x", [4, 64, 64]) * 2
        [step] = next(plugin.DALIGenericIterator(watched([]), ["x"]))
        [found] = paddle.static.Executor(paddle.CPUPlace()).run(program, step, [doubled])
    finally:
        paddle.disable_static()
    assert_array_equal(found, watched([]).run()[0].as_array() * 2)


@pytest.mark.parametrize("dtype", "?BHILbhilefd")
def test_the_loader_keeps_types(dtype):
    samples = [np.arange(n).astype(dtype) for n in (3, 5, 0, 2)]
    loader = stoker.Loader(build(lambda lib, x: x, samples), framework="paddle", ragged={0: "list"})
    for tensor, sample in zip(next(iter(loader)), samples, strict=True):
        expected = sample.astype(np.int32) if dtype == "H" else sample
        assert str(tensor.dtype) == f"paddle.{expected.dtype}"
        assert_array_equal(tensor.numpy(), expected, strict=True)


@pytest.mark.parametrize(
    ("level", "lengths", "shape"),
    [(1, [[2, 1, 3]], (6, 2, 3)), (2, [[2, 1, 3], [2] * 6], (12, 3))],
)
def test_levels_of_detail(level, lengths, shape):
    samples = [np.arange(n * 6, dtype=np.int32).reshape(n, 2, 3) for n in (2, 1, 3, 4)]
    with pytest.warns(DeprecationWarning):
        [[step]] = plugin.DALIGenericIterator(
            build(lambda lib, x: x, samples), [("x", level)], 3, fill_last_batch=False
        )
    assert [np.diff(offsets).tolist() for offsets in step["x"].lod()] == lengths
    assert_array_equal(np.array(step["x"]), np.concatenate(samples[:3]).reshape(shape))


def test_feed_ndarray_and_a_gpus_batches(emulated):
    data = np.arange(24, dtype=np.float32).reshape(4, 6)
    pipeline = build(lambda lib, x: (x, x.gpu() + 1), list(data))
    target = paddle.zeros([4, 6])
    assert (
        plugin.feed_ndarray(pipeline.run()[0].as_tensor(), target.data_ptr()) == target.data_ptr()
    )
    assert_array_equal(target.numpy(), data)
    [step] = next(plugin.DALIClassificationIterator(pipeline))
    assert_array_equal(step["label"].numpy(), data + 1)
    first, second = pipeline.run()[1], stoker.tensors.TensorListGPU([pipeline.run()[1][0]] * 4)
    plugin.feed_ndarray(first, second[0].data_ptr(), emulated.new_stream())
    assert_array_equal(second.as_cpu().as_array(), data + 1)


def test_mistakes_are_named():
    with pytest.raises(RuntimeError, match=r"output 'x' .* \[3\] .* \[5\]"):
        next(plugin.DALIGenericIterator(ragged(), ["x"]))
    with pytest.raises(RuntimeError, match=r"output 'x' .* level of detail is 2"):
        next(plugin.DALIGenericIterator(ragged(), [("x", 2)]))
    wide = build(lambda lib, x: x, [np.ones((1, 2)), np.ones((1, 3))])
    with pytest.raises(RuntimeError, match=r"output 'x' .* \[1, 2\] and \[1, 3\]"):
        next(plugin.DALIGenericIterator(wide, [("x", 1)]))
    with pytest.raises(TypeError, match="must be a stoker tensor"):
        plugin.feed_ndarray(np.ones(2), 0)
    assert "`pip install paddlepaddle setuptools`" in error_without("paddle", "paddle")
