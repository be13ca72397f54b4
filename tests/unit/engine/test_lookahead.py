"""Planning several batches at once changes nothing but speed. A depth of one never does it."""

import os
import time
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from operator_cases import CASES
from PIL import Image
from support import assert_same, class_folders, encode, picture, samples

import stoker
from stoker import fn
from stoker._core.batch import HostBatch
from stoker._core.operator import REGISTRY
from stoker._engine.lookahead import groups as lookahead
from stoker._graph import nodes
from stoker._stream.reader import ReaderOperator
from stoker.pipeline._pipeline import handle_of


@pytest.fixture
def groups(monkeypatch):
    """The number of batches in each group that was planned without an error."""
    sizes, slices = [], lookahead.Lookahead._slices

    def noting(self, tickets, is_early):
        parts = slices(self, tickets, is_early)
        sizes.append(len(parts))
        return parts

    monkeypatch.setattr(lookahead.Lookahead, "_slices", noting)
    return sizes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("images")
    class_folders(root, 50)
    return root


def both(graph, batch_size=3, **options):
    """A pipeline that plans ahead, and one that does not."""
    define = stoker.pipeline_def(graph, batch_size=batch_size, seed=5, num_threads=2, **options)
    return define(), define(prefetch_queue_depth=1)


def assert_alike(graph, count=14, **options):
    ahead, single = both(graph, **options)
    for _ in range(count):
        ours, theirs = ahead.run(), single.run()
        assert_same(ours, theirs)
        for one, other in zip(ours, theirs, strict=True):
            assert [it.source_info() for it in one] == [it.source_info() for it in other]


def training(folder):
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True, name="files")
    images = fn.resize(fn.decoders.image_random_crop(files), size=[9, 12])
    return fn.flip(images, horizontal=fn.random.coin_flip()), labels


@pytest.fixture
def listed(monkeypatch):
    """Returns what makes a reader's node out of samples, since a source is never planned ahead."""

    class Index(list):
        def digest(self):
            return ""

    class Listed(ReaderOperator):
        name, notices_changes = "listed", True

        def list_records(self):
            return Index(self.data)

        def read(self, index, records):
            return HostBatch.of_samples([np.asarray(index[n]) for n in records])

    def node(data):
        declaration = type("Listed", (Listed,), {"data": data})
        return stoker.fn._functions.function_of(declaration, "stoker.fn", "listed")()

    return node


@pytest.mark.filterwarnings("ignore::stoker.pipeline.GpuFallbackWarning")
@pytest.mark.parametrize("name", CASES)
def test_every_operator_gives_the_same_or_says_that_it_would_not(name, folder, listed, groups):
    assert_case_alike(name, folder, listed)


@pytest.mark.parametrize(
    "name", [it for it in CASES if REGISTRY[it].devices[-1] != "cpu" and REGISTRY[it].is_samplewise]
)
def test_so_does_every_operator_on_a_gpu(name, folder, listed, emulated, monkeypatch):
    def best_device(declaration, *_):
        """Arguments stay on the host, since waiting for them would rule out a group."""
        is_argument = declaration.name.startswith("random.") and declaration.name != name
        return "cpu" if is_argument or declaration.name == "listed" else declaration.devices[-1]

    monkeypatch.setattr(nodes, "_device", best_device)
    assert_case_alike(name, folder, listed)


def assert_case_alike(name, folder, listed):
    data, graph = CASES[name]
    # Neighbouring batches differ in what they hold, so that a look across a batch shows.
    order = [0, 0, 0, 1, 1, 1, 0, 1, 2, 3, 3, 3, 2, 2, 0, 3, 1]
    data = data and [data[n] for n in order]
    size = 4 if name in ("permute_batch", "multi_paste", "mosaic") else 3
    definition = partial(graph, folder) if data is None else lambda: graph(listed(data))
    assert_alike(definition, 8, batch_size=size)


def test_most_operators_can_be_planned_ahead():
    refusing = {name for name, it in REGISTRY.items() if it.is_samplewise is False}
    assert {"mixup", "permute_batch", "batch_permutation"} < refusing
    assert len(refusing) < 25


def test_groups_grow_and_serve_every_batch(folder, groups):
    assert_alike(partial(training, folder), 60)
    assert groups[0] == 2 and groups == sorted(groups) and groups[-1] > 10


@pytest.mark.parametrize(
    "last", [lambda x: fn.normalize(fn.resize(x, size=[4, 4]), batch=True), fn.dump_image]
)
def test_what_looks_across_a_batch_is_planned_singly(folder, last, groups):
    assert_alike(lambda: last(fn.decoders.image(fn.readers.file(file_root=folder)[0])), 6)
    assert not groups


def test_padding_is_to_each_batchs_own_largest(folder, groups):
    def graph():
        images = fn.decoders.image_random_crop(fn.readers.file(file_root=folder)[0])
        if fn.random.coin_flip():
            images = fn.pad(images, axis_names="H")
        return fn.pad(images, axis_names="W")

    assert_alike(graph, enable_conditionals=True)
    assert groups


def test_a_rank_that_the_batch_decides_is_the_batchs_own(listed):
    labels = [np.int32([1])] * 9 + [np.int32([1, 2])] + [np.int32([0])] * 8
    assert_alike(lambda: fn.one_hot(listed(labels), num_classes=3))


def test_outputs_that_repeat_or_are_computed_early(folder, groups):
    def graph():
        files, labels = fn.readers.file(file_root=folder)
        images = fn.decoders.image(files)
        return files, images, images, labels, labels, images.shape()

    ahead, single = both(graph)
    held = [ahead.run() for _ in range(20)]
    for outputs in held:
        assert_same(outputs, single.run())
        assert outputs[1].data_ptr() != outputs[2].data_ptr()
    assert groups


@pytest.mark.parametrize("on_error", ["raise", "replace", "drop"])
@pytest.mark.parametrize("damage", [lambda file: b"no image", lambda file: file[:-300]])
def test_a_bad_file_fails_its_own_batch_alone(tmp_path, on_error, damage, groups):
    for number in range(60):
        file = bytes(encode(picture(40, 40, seed=number), "JPEG"))
        (tmp_path / f"{number:02}.jpg").write_bytes(damage(file) if number in (20, 41) else file)

    def outcome(pipeline):
        try:
            return [sample.tobytes() for sample in samples(pipeline.run()[0])]
        except stoker.PipelineError as error:
            return str(error)

    names = sorted(map(str, tmp_path.iterdir()))
    pair = both(lambda: fn.decoders.image(fn.readers.file(files=names)[0]), on_error=on_error)
    ours, theirs = ([outcome(pipeline) for _ in range(30)] for pipeline in pair)
    assert ours == theirs and groups
    assert sum(isinstance(it, str) for it in ours) == 3 * (on_error == "raise")


def save_array(path, number, epoch):
    """Its size is the same in every epoch, and its shape is not."""
    np.save(path, np.full((2, 3) if epoch % 2 else (3, 2), 100 * epoch + number, np.int16))


def save_bytes(path, number, epoch):
    path.write_bytes(np.full(6, 100 * epoch + number, np.int16).tobytes())


@pytest.mark.parametrize("by", ["run", "Loader"])
@pytest.mark.parametrize("kind", ["file", "numpy", "mix"])
def test_files_that_change_between_epochs_count_from_the_next(tmp_path, kind, by):
    paths = [tmp_path / f"{number:02}.npy" for number in range(24)]
    names, save = list(map(str, paths)), save_array if kind == "numpy" else save_bytes

    def graph():
        if kind == "numpy":
            return fn.readers.numpy(files=names)
        halves = [fn.readers.file(files=part)[0] for part in (names[:9], names[9:])]
        files = fn.readers.mix(sources=halves) if kind == "mix" else fn.readers.file(files=names)[0]
        return fn.cast(fn.reinterpret(files, dtype=stoker.types.INT16), dtype=stoker.types.INT32)

    for number, path in enumerate(paths):
        save(path, number, 0)
    pipeline = stoker.pipeline_def(graph, batch_size=2, num_threads=1, seed=1)()
    loader = stoker.Loader(pipeline) if by == "Loader" else None
    for epoch in range(4):
        taken = (pipeline.run()[0].as_array() for _ in range(12)) if loader is None else loader
        batches = [np.asarray(it[0] if isinstance(it, list | tuple) else it) for it in taken]
        for number, batch in list(enumerate(batches))[2 if loader is None else 0 :]:
            assert batch.reshape(2, 6)[:, 0].tolist() == [
                100 * epoch + 2 * number + n for n in (0, 1)
            ]
            assert kind != "numpy" or batch.shape[1:] == ((2, 3) if epoch % 2 else (3, 2))
        for prefetched in handle_of(pipeline)._queue:  # which must not race with the changes
            while not prefetched.promise.result().is_done:
                time.sleep(0.001)
        for number, path in enumerate(paths):
            save(new := path.with_name("new.npy"), number, epoch + 1)
            os.replace(new, path)


def large_photos(folder, epoch=0):
    """Files that a group reads twice. Some have more before their pixels than a glimpse reads."""
    for number in range(24):
        pixels = np.random.default_rng([epoch, number]).integers(
            0, 256, (170 + epoch, 200, 3), "u1"
        )
        file = bytes(encode(pixels, ["JPEG", "JPEG", "PNG", "BMP"][number % 4]))
        if number % 4 == 1:
            file = file[:2] + b"\xff\xfe" + (9002).to_bytes(2) + bytes(9000) + file[2:]
        (folder / "new").write_bytes(file)
        os.replace(folder / "new", folder / f"{number:02}")
    return sorted(map(str, folder.iterdir()))


def test_large_files_are_not_held_between_stages(tmp_path, monkeypatch, groups):
    monkeypatch.setattr("stoker._compute.files.plan._is_local", lambda device: True)
    names = large_photos(tmp_path)

    def graph():
        files = fn.readers.file(files=names)[0]
        return fn.decoders.image_random_crop(files), fn.peek_image_shape(files), files

    ahead, single = both(graph)
    for _ in range(40):
        assert_same(ahead.run(), single.run())
    counts = {kernel.kernel: kernel.samples for kernel in ahead.stats().kernels}
    assert max(groups) > 8 and counts["reread_file"] > 90


def test_large_files_that_change_between_epochs(tmp_path, monkeypatch):
    monkeypatch.setattr("stoker._compute.files.plan._is_local", lambda device: True)
    names = large_photos(tmp_path)
    pipeline, _ = both(lambda: fn.decoders.image(fn.readers.file(files=names)[0]), 2)
    for epoch in range(4):
        images = [image for _ in range(12) for image in samples(pipeline.run()[0])]
        for name, image in list(zip(names, images, strict=True))[4:]:
            np.testing.assert_array_equal(image, np.asarray(Image.open(name)))
        for prefetched in handle_of(pipeline)._queue:  # which must not race with the changes
            while not prefetched.promise.result().is_done:
                time.sleep(0.001)
        large_photos(tmp_path, epoch + 1)


def test_a_loader_keeps_its_threads_and_its_groups_from_epoch_to_epoch(folder, groups):
    pipeline, _ = both(partial(training, folder))
    loader, executors = stoker.Loader(pipeline), []
    for _ in range(4):
        assert sum(len(labels) for _, labels in loader) == 50
        executors.append(handle_of(pipeline)._executor)
    assert len(set(executors)) == 1 and max(groups) > 8


def test_a_checkpoint_or_a_seek_in_the_middle_of_a_group(folder, groups):
    ahead, _ = both(partial(training, folder))
    for _ in range(7):
        ahead.run()
    resumed, _ = both(partial(training, folder), checkpoint=ahead.checkpoint())
    for _ in range(9):
        assert_same(ahead.run(), resumed.run())
    ours, theirs = map(stoker.Loader, both(partial(training, folder)))
    for epoch, steps in (0, 6), (3, 17), (4, 17), (1, 2), (1, 9):
        for loader in ours, theirs:
            loader.set_epoch(epoch)
        loops = iter(ours), iter(theirs)
        for _, one, other in zip(range(steps), *loops, strict=False):
            np.testing.assert_array_equal(one[0], other[0])
        for loop in loops:
            loop.close()
    assert max(groups) > 2


def test_files_that_grow_do_not_outgrow_the_limit(tmp_path, monkeypatch, groups):
    monkeypatch.setattr(lookahead, "_BYTES", 4 << 20)
    monkeypatch.setattr(lookahead, "_MOST_OVERFLOW", 1 << 20)
    monkeypatch.setattr("stoker._compute.files.plan._SLACK", 0)
    sizes = [100] * 100 + [1 << 20] * 60
    for number, size in enumerate(sizes):
        (tmp_path / f"{number:03}").write_bytes(bytes([number]) * size)
    names = sorted(map(str, tmp_path.iterdir()))
    pipeline, _ = both(lambda: fn.reductions.max(fn.readers.file(files=names)[0]), 1)
    assert [pipeline.run()[0].as_array().item() for _ in sizes] == list(range(160))
    assert pipeline.stats().peak_buffer_bytes < 24 << 20 and max(groups) >= 16


STEPS = [
    lambda x: fn.flip(x, horizontal=fn.random.coin_flip()),
    lambda x: fn.rotate(x, angle=fn.random.uniform(range=[0, 90]), fill_value=0),
    lambda x: x[1:, ::2],
    lambda x: fn.contrast(x, contrast=0.5, contrast_center=fn.reductions.mean(x)),
    lambda x: fn.reshape(fn.reshape(x, shape=[-1]), shape=x.shape(), layout="HWC"),
    lambda x: fn.cast(x // 2 + 3, dtype=stoker.types.UINT8),
    lambda x: x,
]
TREES = st.recursive(
    st.integers(0, len(STEPS) - 1),
    lambda inner: st.tuples(st.sampled_from(["coin", "data", "then", "keep"]), inner, inner),
    max_leaves=7,
)


def applied(tree, images, choose):
    """`choose(condition, first, second)` stands for an `if`."""
    if isinstance(tree, int):
        return STEPS[tree](images)
    kind, first, second = tree
    if kind == "then":
        return applied(second, applied(first, images, choose), choose)
    by_data = fn.reductions.sum(images) % 2 == 0
    condition = by_data if kind == "data" else fn.random.coin_flip()
    sides = (partial(applied, side, images, choose) for side in (first, second))
    result = choose(condition, *sides)
    return result ^ fn.reductions.max(images) if kind == "keep" else result


def branching(condition, first, second):
    if condition:  # noqa: SIM108
        result = first()
    else:
        result = second()
    return result


@settings(max_examples=60)
@given(TREES)
def test_masked_branches_equal_each_sample_by_itself(folder, tree):
    """A batch of one takes one side whole, so it needs no mask."""

    def graph():
        images = fn.resize(fn.decoders.image(fn.readers.file(file_root=folder)[0]), size=[20, 24])
        return applied(tree, images, branching), images

    ahead, _ = both(graph, 5, enable_conditionals=True)
    _, single = both(graph, 1, enable_conditionals=True)
    for _ in range(5):
        outputs = list(map(samples, ahead.run()))
        for pair in zip(*outputs, strict=True):
            for ours, theirs in zip(pair, single.run(), strict=True):
                np.testing.assert_array_equal(ours, theirs.at(0), strict=True)


def test_branches_need_no_stage_of_their_own(folder):
    def graph():
        images, _ = training(folder)
        for step in STEPS[:2]:
            images = branching(fn.random.coin_flip(), partial(step, images), lambda: images)  # noqa: B023
        return images

    _, pipeline = both(graph, 16, enable_conditionals=True)
    assert pipeline.explain().count("stage") == 2
