"""Errors, memory and checkpoints of a running pipeline."""

import gc
import inspect
import json
import os
import weakref
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, build, class_folders, encode, picture, samples

import stoker
from stoker import PipelineError, fn
from stoker._engine import job, memory


@stoker.pipeline_def(batch_size=4, num_threads=2, seed=5)
def training(folder, size=16, **reading):
    files, labels = fn.readers.file(file_root=folder, **reading)
    images = fn.decoders.image_random_crop(files)
    images = fn.resize(images, size=size)
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip()), labels


def line_of(text):
    lines, first = inspect.getsourcelines(training)
    return f"{__file__}:{first + next(i for i, line in enumerate(lines) if text in line)}"


BREAKAGES = {
    "empty": (lambda path: path.write_bytes(b""), "decoders.image_random_crop"),
    "cut": (lambda path: path.write_bytes(path.read_bytes()[:-90]), "decoders.image_random_crop"),
    "foreign": (lambda path: path.write_text("<html>"), "decoders.image_random_crop"),
    "deleted": (Path.unlink, "readers.file"),
    "a folder": (lambda path: (path.unlink(), path.mkdir()), "readers.file"),
    "a pipe": (lambda path: (path.unlink(), os.mkfifo(path)), "readers.file"),
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_bad_file_is_named_in_its_turn_and_costs_one_batch(tmp_path, breakage):
    paths = class_folders(tmp_path)
    healthy, pipeline = training(tmp_path), training(tmp_path, prefetch_queue_depth=3)
    expected = [healthy.run() for _ in range(3)]
    pipeline.build()
    damage, operator = BREAKAGES[breakage]
    damage(paths[6])
    assert_same(pipeline.run(), expected[0])
    with pytest.raises(PipelineError) as caught:
        pipeline.run()
    for fact in (f"fn.{operator}", line_of(operator), "class1/006.jpg"):
        assert fact in str(caught.value)
    assert_same(pipeline.run(), expected[2])


def test_workers_do_not_enter_python_for_jpeg_png_or_webp(tmp_path, monkeypatch):
    gc.collect()  # an earlier test's pipeline may still be prefetching a bad file
    paths, entries = class_folders(tmp_path), []
    run_fallback = job.Job.run_fallback
    monkeypatch.setattr(
        job.Job, "run_fallback", lambda *given: entries.append(1) or run_fallback(*given)
    )
    options = {"batch_size": 12, "prefetch_queue_depth": 1}
    for path, kind in zip(paths[1:], ["PNG", "WEBP"], strict=False):
        path.write_bytes(encode(picture(9, 9), kind).tobytes())
    training(tmp_path, **options).run()
    assert not entries
    paths[0].write_bytes(encode(picture(9, 9), "BMP").tobytes())
    training(tmp_path, **options).run()
    assert len(entries) == 2  # its header, and its pixels


def test_files_beyond_the_estimate_are_read_whole(tmp_path):
    contents = [np.random.default_rng(size).bytes(size) for size in (10, 3 << 20, 0, 3 << 20)]
    for index, data in enumerate(contents):
        (tmp_path / str(index)).write_bytes(data)
    reading = stoker.pipeline_def(lambda: fn.readers.file(file_root=tmp_path, files=list("0123")))
    pipeline = reading(batch_size=4)
    for _ in range(4):
        assert [sample.tobytes() for sample in samples(pipeline.run()[0])] == contents


@pytest.mark.needs_gil("what another thread made is freed late")
def test_buffers_are_reused_at_once_but_never_while_a_view_lives(tmp_path, monkeypatch):
    class_folders(tmp_path)
    mapped, map_pages = [], memory._map
    monkeypatch.setattr(memory, "_map", lambda size: mapped.append(size) or map_pages(size))
    pipeline = training(tmp_path, 64)
    view = np.asarray(pipeline.run()[0])[1:, 1]
    kept = view.copy()
    gc.disable()
    try:
        for _ in range(40):
            pipeline.run()
    finally:
        gc.enable()
    assert 2 <= mapped.count(4 * 3 * 64 * 64 * 4) <= 5
    pipeline.close()
    np.testing.assert_array_equal(view, kept)


def test_a_buffer_for_a_rare_huge_batch_is_let_go():
    pool = memory.MemoryPool()
    pool.allocate(1 << 26)
    pages = weakref.ref(pool._blocks[0].pages)
    for _ in range(40):
        pool.next_batch()
        pool.allocate(1 << 20)
    assert pages() is None


def test_one_node_as_two_outputs_gives_two_buffers():
    pipeline = stoker.pipeline_def(lambda: (fn.flip(picture(3, 3)),) * 2, batch_size=2)()
    first, second = pipeline.run()
    assert_same([first], [second])
    assert first.data_ptr() != second.data_ptr()


def test_a_preserved_operator_runs_though_nothing_uses_it():
    def graph(preserve):
        fn.decoders.image(np.zeros(3, np.uint8), preserve=preserve)
        return 1

    define = stoker.pipeline_def(graph, batch_size=1)
    define(False).run()
    with pytest.raises(PipelineError, match=r"decoders\.image"):
        define(True).run()


def test_sources_stay_in_step_after_an_interrupt_between_them():
    numbers, interrupts = iter(range(9)), [KeyboardInterrupt()]

    def second(step):
        if step == 1 and interrupts:
            raise interrupts.pop()
        return np.array([step])

    def graph():
        return fn.external_source(lambda: np.array([next(numbers)])), fn.external_source(second)

    pipeline = stoker.pipeline_def(graph, batch_size=1)()
    with pytest.raises(KeyboardInterrupt):
        pipeline.run()
    assert [[t.at(0).item() for t in pipeline.run()] for _ in range(3)] == [[0, 0], [1, 1], [2, 2]]


def test_a_checkpoint_for_other_data_or_another_graph_is_refused(tmp_path):
    paths = class_folders(tmp_path)
    saved = training(tmp_path).checkpoint()
    with pytest.raises(RuntimeError, match="different graph"):
        stoker.pipeline_def(lambda: 1, batch_size=4, checkpoint=saved)().build()
    with pytest.raises(RuntimeError, match=r"shard 0 of 1.*shard 1 of 2"):
        training(tmp_path, num_shards=2, shard_id=1, checkpoint=saved).build()
    paths[0].unlink()
    with pytest.raises(RuntimeError, match=r"12 records.*11 records"):
        training(tmp_path, checkpoint=saved).build()


def test_a_damaged_or_newer_checkpoint_is_refused(tmp_path):
    class_folders(tmp_path)
    saved = training(tmp_path).checkpoint()
    fields = json.loads(saved)
    changes = {"seed": "1"}, {"position": {}}, {"position": fields["position"] | {"offset": -1}}
    changes += {"seed": fields["seed"] + 1}, {"position": fields["position"] | {"offset": 4}}
    for text in (b"", saved[:-9], b"[]", *(json.dumps(fields | change) for change in changes)):
        with pytest.raises(RuntimeError, match="damaged"):
            training(tmp_path, checkpoint=text)
    with pytest.raises(RuntimeError, match="format version 3"):
        training(tmp_path, checkpoint=json.dumps(fields | {"version": 3}))


@pytest.mark.parametrize("threads", [1, 3])
def test_a_caller_that_works_gets_the_same_batches(threads):
    images = [picture(150 + n, 200, seed=n) for n in range(7)]
    graph = lambda lib, x: lib.fn.flip(x, horizontal=lib.fn.random.coin_flip())  # noqa: E731
    shared = build(graph, images, num_threads=threads, exec_async=False, exec_pipelined=False)
    ordinary = build(graph, images)
    for _ in range(20):
        assert_same(shared.run(), ordinary.run())
    shared.schedule_run()  # which leaves a worker asleep, and nobody to take its place
    workers = shared._handle._executor.runner.workers.threads
    shared.close()
    for worker in workers:
        worker.join(30)
    assert not any(worker.is_alive() for worker in workers)
