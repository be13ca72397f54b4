"""Dynamic mode's nodes inside torchdata's own."""

import pytest
from support import class_folders

from stoker import dynamic

torch = pytest.importorskip("torch")
torchdata = pytest.importorskip("torchdata.nodes")

from stoker.experimental.dynamic.pytorch import nodes  # noqa: E402


@pytest.fixture
def reader(tmp_path):
    names = list(map(str, class_folders(tmp_path, 10)))
    files = {"files": names, "labels": list(range(10))}
    return lambda batch_size=4, **options: nodes.Reader(
        dynamic.readers.File, batch_size=batch_size, **files, **options
    )


def loader(source, prefetch=False):
    node = nodes.DictMapper(source, dynamic.decoders.image)
    node = nodes.ToTorch(nodes.DictMapper(node, lambda x: dynamic.resize(x, size=[8, 8])))
    return torchdata.Loader(torchdata.Prefetcher(node, 2) if prefetch else node)


def labels(batches):
    return [label.reshape(-1).tolist() for _, label in batches]


def test_epochs(reader):
    source = reader(pad_last_batch=True)
    batches = loader(source)
    images, _ = next(iter(batches))
    assert (type(images), images.shape) == (torch.Tensor, (4, 8, 8, 3))
    assert labels(batches) == labels(batches) == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 9, 9]]
    assert source.get_metadata()["epoch_size"] == 10
    samples = loader(reader(None, num_shards=2, shard_id=1))
    assert labels(samples) + labels(samples) == [[n % 10] for n in range(5, 15)]


@pytest.mark.parametrize("prefetch", [False, True])
def test_resuming_at_every_step(reader, prefetch):
    whole, steps, states = loader(reader(random_shuffle=True), prefetch), [], []
    for _ in range(3):
        for batch in whole:
            steps += labels([batch])
            states.append(whole.state_dict())
    for done in range(1, 7):
        resumed = loader(reader(random_shuffle=True), prefetch)
        resumed.load_state_dict(states[done - 1])
        rest = labels(resumed) or labels(resumed)
        assert rest == steps[done : done // 3 * 3 + 3]


def test_names_and_mistakes(reader):
    assert list(next(reader(output_names=["x", "y"]))) == ["x", "y"]
    with pytest.raises(ValueError, match="2 different names"):
        reader(output_names=["x"])
    with pytest.raises(KeyError, match="Did you mean 'label'"):
        next(nodes.DictMapper(reader(), abs, "labels"))
    with pytest.raises(RuntimeError, match=r"'data' .* \(40, 56, 3\), \(41, 56, 3\)"):
        next(nodes.ToTorch(nodes.DictMapper(reader(), dynamic.decoders.image)))
    with pytest.raises(ValueError, match="batches of 4, not 2"):
        reader(2).reset(reader().state_dict())


def test_the_output_stream_waits(reader, emulated, monkeypatch):
    stream, given = emulated.new_stream(), []
    monkeypatch.setattr(dynamic.Tensor, "__dlpack__", lambda _, stream: given.append(stream))
    monkeypatch.setattr(torch, "from_dlpack", lambda capsule: capsule)
    node = nodes.DictMapper(reader(), lambda _: dynamic.zeros(shape=[2]).gpu())
    node = nodes.DictMapper(node, lambda label: label.gpu(), "label")
    next(nodes.ToTorch(node, output_stream=stream))
    assert given == [stream, stream]
