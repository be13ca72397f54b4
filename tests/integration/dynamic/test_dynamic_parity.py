"""The same dynamic-mode program on stoker and on DALI, and the exchange with PyTorch."""

import importlib

import numpy as np
import pytest
from support import class_folders, exact, picture, pointwise, resampled

import stoker.dynamic as ours

IMAGE = picture(20, 31)
RAGGED = [picture(12, 17, seed=1), picture(9, 20, seed=2), picture(15, 8, seed=3)]


@pytest.fixture(scope="module")
def theirs(dali):
    return importlib.import_module("nvidia.dali.experimental.dynamic")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return list(map(str, class_folders(tmp_path_factory.mktemp("images"), 10)))


def images(ndd):
    return ndd.batch(RAGGED, layout="HWC")


PROGRAMS = {
    "numbers": (lambda ndd, _: ndd.tensor([[1, 2**31]]), exact),
    "reals": (lambda ndd, _: ndd.batch([0.1, 2.0]), exact),
    "converted": (lambda ndd, _: ndd.tensor(np.array([1.5, 300, -2]), dtype=ndd.uint8), exact),
    "unstacked": (lambda ndd, _: ndd.as_batch(IMAGE, layout="WC"), exact),
    "padded": (lambda ndd, _: ndd.as_tensor(images(ndd), pad=True), exact),
    "broadcast": (lambda ndd, _: ndd.Batch.broadcast(IMAGE, 2, dtype=ndd.int16), exact),
    "selected": (lambda ndd, _: images(ndd).select(1), exact),
    "sample": (lambda ndd, _: images(ndd).tensors[-1], exact),
    "indexed": (lambda ndd, _: ndd.tensor(IMAGE, layout="HWC")[2:9, ::-2], exact),
    "sliced": (
        lambda ndd, _: images(ndd).slice[ndd.batch([0, 1, 2]) : 8 : ndd.batch([1, 2, 3])],
        exact,
    ),
    "expression": (lambda ndd, _: (images(ndd) // 3 - ndd.batch([1, 2, 3])) % 7 > 2, exact),
    "math": (lambda ndd, _: ndd.math.sqrt(images(ndd) * 0.5 + ndd.tensor([1, 2, 3])), pointwise),
    "repeated": (lambda ndd, _: ndd.flip(IMAGE, vertical=ndd.batch([0, 1])), exact),
    "batch_size": (lambda ndd, _: ndd.flip(IMAGE, batch_size=2), exact),
    "resized": (lambda ndd, _: ndd.resize(images(ndd), size=ndd.tensor([7.0, 9.0])), resampled),
    "normalized": (
        lambda ndd, _: ndd.crop_mirror_normalize(images(ndd), crop=[5, 6], mean=[9.0], mirror=1),
        pointwise,
    ),
    "read": (lambda ndd, files: ndd.imread(files[0]), exact),
    "read several": (lambda ndd, files: ndd.imread(files[:3]), exact),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_gives_the_same(theirs, files, name):
    program, tolerance = PROGRAMS[name]
    mine, other = program(ours, files), program(theirs, files).evaluate()
    for describe in (lambda x: type(x).__name__, lambda x: (x.shape, str(x.dtype), x.layout)):
        assert describe(mine) == describe(other)
    pairs = zip(mine, other, strict=True) if isinstance(mine, ours.Batch) else [(mine, other)]
    for one, another in pairs:
        tolerance(np.asarray(one), np.asarray(another))


@pytest.mark.parametrize("name", ["bool", "bfloat16", "float16", "float64", "int8", "uint64"])
def test_types_are_described_alike(theirs, name):
    mine, other = getattr(ours, name), getattr(theirs, name)
    assert mine.kind.name == other.kind.name
    for fact in ("name", "bits", "bytes", "exponent_bits", "significand_bits"):
        assert getattr(mine, fact) == getattr(other, fact)


@pytest.mark.parametrize("batch_size", [None, 1, 3, 4])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pad_last_batch": True},
        {"num_shards": 3, "shard_id": 1},
        {"num_shards": 3, "shard_id": 2},
        {"num_shards": 3, "shard_id": 1, "pad_last_batch": True},
        {"num_shards": 3, "shard_id": 2, "stick_to_shard": True},
    ],
    ids=str,
)
def test_epochs_have_the_same_records(theirs, files, batch_size, options):
    def epochs(ndd):
        reader = ndd.readers.File(files=files, **options)
        return [
            [np.array(ndd.tensor(labels)).tolist() for _, labels in reader.next_epoch(batch_size)]
            for _ in range(4)
        ], reader.get_metadata(batch_size)

    assert epochs(ours) == epochs(theirs)


def test_a_reader_resumes_alike(theirs, files):
    def resumed(ndd):
        first = ndd.readers.File(files=files, enable_checkpointing=True)
        next(first.next_epoch(4))
        second = ndd.readers.File(files=files)
        second.set_state(str(first.get_state()))
        return [np.array(ndd.tensor(labels)) for _, labels in second.next_epoch(4)]

    np.testing.assert_equal(resumed(ours), resumed(theirs))


def test_pytorch_shares_memory_in_both_directions():
    torch = pytest.importorskip("torch")
    source = torch.from_numpy(IMAGE.copy())
    flipped = ours.flip(source, batch_size=2)
    source.zero_()
    exact(flipped.torch(copy=True).zero_().numpy(), 0)
    exact(flipped.torch().numpy(), np.stack([IMAGE[:, ::-1]] * 2))
    flipped.torch(copy=False)[1] = 7
    exact(flipped.tensors[1].torch().numpy(), 7)
    assert ours.as_tensor(source).torch().data_ptr() == source.data_ptr()
    assert images(ours).torch(pad=True).shape == (3, 15, 20, 3)
    with pytest.raises(ValueError, match="`copy` is False"):
        images(ours).torch(copy=False, pad=True)
    assert ours.dtype(torch.float16) is ours.float16
    assert ours.device(torch.device("cpu")) == ours.Device.from_dlpack(source) == ours.Device.CPU
