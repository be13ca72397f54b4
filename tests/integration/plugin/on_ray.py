"""Run by test_ray.py."""

import os
import runpy
import signal
import sys
from functools import partial

import numpy as np
import pytest
from file_server import serving
from support import ROOT, assert_same, class_folders, run_examples

import stoker
from benchmarks import local_ray
from stoker import fn
from stoker.plugin.ray import distribute


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with local_ray.cluster(cpus=8):
        yield


@pytest.fixture
def factory(tmp_path):
    class_folders(tmp_path, 22)

    @stoker.pipeline_def(batch_size=4, num_threads=1, seed=3, enable_checkpointing=True)
    def ragged_crops(counted=False):
        files, labels = fn.readers.file(file_root=str(tmp_path), random_shuffle=True)
        if counted:
            labels += fn.external_source(lambda info: np.int32(info.idx_in_epoch), batch=False)
        return fn.noise.gaussian(fn.decoders.image_random_crop(files), stddev=5), labels

    return ragged_crops


def test_batches_are_the_local_ones_through_a_kill_and_a_checkpoint(factory):
    import ray

    local, remote = factory(True), distribute(partial(factory, True), 2)
    for step in range(20):
        if step == 7:
            os.kill(
                ray.get(remote.actors[0].__ray_call__.remote(lambda _: os.getpid())), signal.SIGKILL
            )
        assert_same(remote.run(), local.run())
    assert len(remote._handle._queue) <= 4
    restored = distribute(partial(factory, True, checkpoint=remote.checkpoint()), 1)
    for _ in range(3):
        assert_same(restored.run(), local.run())


def test_a_seed_that_was_not_given_is_the_trainers(factory):
    remote = distribute(partial(factory, seed=-1), 1)
    assert_same(remote.run(), factory(seed=remote._handle.program.seed).run())


def test_epochs_with_a_bad_file(factory, tmp_path):
    (tmp_path / "class1" / "009.jpg").write_bytes(b"no image")
    mending = partial(factory, on_error="replace", error_limit=0.5)
    local, remote = (
        stoker.Loader(pipe, ragged={0: "list"}) for pipe in (mending(), distribute(mending, 2))
    )
    for _ in range(2):
        np.testing.assert_equal(list(remote), list(local))
    with pytest.raises(stoker.PipelineError, match=r"decoders\.image_random_crop.*009\.jpg"):
        list(stoker.Loader(distribute(factory, 1), ragged={0: "list"}))


def test_an_actor_with_other_data_is_refused(factory, tmp_path):
    remote = distribute(factory, 1)
    (tmp_path / "class1" / "009.jpg").unlink()
    with pytest.raises(stoker.PipelineError, match="not the trainer's"):
        remote.run()


@pytest.mark.parametrize("loads", [False, True], ids=["pipeline", "loader"])
def test_actors_fetch_ahead_only_their_own_batches(tmp_path, loads):
    names = [f"{number}.jpg" for number in range(300)]
    (tmp_path / "0.jpg").write_bytes(bytes(4 << 20))  # so large that 32 files are fetched ahead
    for name in names[1:]:
        (tmp_path / name).hardlink_to(tmp_path / "0.jpg")
    with serving(tmp_path) as server:
        urls = [f"{server.url}/{name}" for name in names]
        labels = stoker.pipeline_def(lambda: fn.readers.file(files=urls)[1], num_threads=1)
        pipeline = distribute(partial(labels, batch_size=2), 2)
        steps = iter(stoker.Loader(pipeline)) if loads else iter(pipeline.run, None)
        for _ in range(10):
            next(steps)
        fetched = [path for command, path, _ in server.requests if command == "GET"]
        pipeline.close()
    assert len(set(fetched)) == len(fetched) > 2 * (10 + 4)


def test_actors_get_the_settings_of_stores(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"abc")
    with serving(tmp_path) as server:
        server.intercept = lambda request: not request.headers["Key"] and (401,)
        stoker.storage.configure(server.url, client_options={"default_headers": {"Key": "dummy"}})
        urls = [f"{server.url}/a.jpg"]
        files = stoker.pipeline_def(lambda: fn.readers.file(files=urls)[0], num_threads=1)
        pipeline = distribute(partial(files, batch_size=1), 1)
        assert pipeline.run()[0].at(0).tobytes() == b"abc"
        pipeline.close()


def test_the_example(factory, tmp_path, monkeypatch, capsys):
    example = str(ROOT / "examples" / "ray_preprocessing.py")
    options = ["--actors=1", "--threads=1", "--batch-size=8"]
    monkeypatch.setattr(sys, "argv", [example, str(tmp_path), *options])
    runpy.run_path(example, run_name="__main__")
    assert "epoch 0: 22 images\nepoch 1: 22 images\n" in capsys.readouterr().out


def test_the_manual(tmp_path, monkeypatch):
    class_folders(tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    run_examples("serving", "__main__")  # whose functions are sent by value
