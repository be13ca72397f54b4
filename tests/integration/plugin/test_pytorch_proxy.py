"""A pipeline as the transform of a PyTorch data set."""

import pickle
from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from support import build, class_folders, exact, reference

from stoker import fn

torch = pytest.importorskip("torch")

from stoker.plugin.pytorch.experimental.proxy import DALIServer, DataLoader  # noqa: E402


def noisy(**options):
    def graph(lib):
        noise = fn.random.uniform(range=[0, 1])
        return fn.external_source(name="a") - fn.external_source(name="b") + noise, noise

    return DALIServer(build(graph, **options))


class Numbers:
    def __init__(self, proxy):
        self.proxy, self.buffer = proxy, np.zeros(2, np.float32)

    def __len__(self):
        return 22

    def __getitem__(self, index):
        self.buffer[:] = 3 * index
        total, noise = self.proxy(b=torch.tensor(2.0 * index), a=self.buffer)
        return {"total": total, "more": (noise, index)}


def checked(batch):
    noise, indices = batch["more"]
    torch.testing.assert_close(batch["total"][:, 1], indices + noise)
    return indices.tolist(), noise.tolist()


def test_workers_change_nothing():
    def epochs(workers, **options):
        with noisy() as server:
            data = Numbers(pickle.loads(pickle.dumps(server.proxy)))
            loader = DataLoader(server, data, 4, num_workers=workers, **options)
            loader.ensure_server_listening()
            assert len(loader) == len(iter(loader)) == 6
            return [checked(batch) for _ in range(2) for batch in loader]

    alone = epochs(0)
    assert [index for indices, _ in alone for index in indices] == [*range(22)] * 2
    assert alone[0] != alone[6]
    assert alone == epochs(2) == epochs(2, persistent_workers=True)


def test_pytorchs_own_loader_and_batches_larger_than_the_pipelines():
    server = noisy()
    server.start_thread()
    for batch in torch.utils.data.DataLoader(Numbers(server.proxy), 9, num_workers=2):
        checked({name: server.produce_data(part) for name, part in batch.items()})
    server.stop_thread()


def test_a_loop_that_is_left_early_does_not_shift_the_next():
    server = noisy()
    loader = DataLoader(server, Numbers(server.proxy), 4, shuffle=True)
    first = iter(loader)
    checked(next(first))
    assert sorted(index for batch in loader for index in checked(batch)[0]) == [*range(22)]
    checked(next(first))


def test_any_container():
    @dataclass(frozen=True)
    class Record:
        value: object

    server, other = noisy(), noisy()
    value, foreign = server.proxy(a=5, b=1)[0], other.proxy(a=1, b=1)[0]
    nest = [Record(value), namedtuple("Pair", "x y")(value, "text"), SimpleNamespace(value=value)]
    record, pair, space, left = server.produce_data([*nest, foreign])
    assert 4 <= record.value == pair.x == space.value < 5
    assert (pair.y, left, nest[0].value) == ("text", foreign, value)


def decoding(paths, **options):
    pipeline = build(lambda lib: fn.decoders.image(fn.io.file.read(fn.external_source(name="x"))))
    server = DALIServer(pipeline, deterministic=True)
    return DataLoader(server, list(map(server.proxy, paths)), 2, **options)


def test_ragged_outputs(tmp_path):
    paths = class_folders(tmp_path, 2)
    with pytest.raises(RuntimeError, match=r"output 0 .* \(40, 56, 3\), \(41, 56, 3\)"):
        list(decoding(paths))
    [images] = decoding(paths, collate_fn=list)
    for image, path in zip(images, paths, strict=True):
        exact(image, reference(np.fromfile(path, np.uint8)))


def test_a_bad_batch_fails_in_its_turn(tmp_path):
    paths = class_folders(tmp_path, 6)
    paths[2].write_bytes(b"text")
    batches = iter(decoding(paths, collate_fn=list, num_workers=2))
    assert len(next(batches)[0]) == 40
    with pytest.raises(RuntimeError, match=paths[2].name):
        next(batches)
    assert [len(images[0]) for images in batches] == [44]


def test_a_bad_input_leaves_the_sources_in_step():
    server = noisy()
    with pytest.raises((TypeError, ValueError)):
        server.produce_data([server.proxy(a=9, b=1), server.proxy(a=9, b=[1])])
    assert 2 <= server.produce_data(server.proxy(a=3, b=1))[0] < 3


def test_mistakes():
    with pytest.raises(TypeError, match=r"takes \['a', 'b'\], by name"):
        noisy().proxy(1, 2)
    with pytest.raises(ValueError, match="part it from the label"):
        noisy(on_error="replace")
    with pytest.raises(ValueError, match="needs an external source"):
        DALIServer(build(lambda lib: fn.random.uniform()))
