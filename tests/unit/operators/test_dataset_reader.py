"""Map-style data sets as readers."""

import os
import threading
import traceback

import numpy as np
import pytest
from PIL import Image
from support import assert_same, build, picture, samples

import stoker
import stoker.dynamic as ndd
from stoker import fn

WORKERS = [{}, {"num_workers": 2}, {"num_workers": 2, "start_method": "thread"}]
each_way = pytest.mark.parametrize("way", WORKERS, ids=["pool", "processes", "threads"])


class Squares:
    def __init__(self, size=10, bad=None):
        self.size, self.bad = size, bad

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        assert type(index) is int
        if index == self.bad:
            raise OSError("unreadable")
        return np.full((index % 3 + 1, 9000), index**2, np.int32), index


def reading(dataset, options=(), **keywords):
    return build(lambda lib: fn.readers.dataset(dataset, name="r", **keywords), **dict(options))


def indices(pipeline, count):
    return [int(n) for _ in range(count) for n in pipeline.run()[-1].as_array().ravel()]


@pytest.mark.parametrize("way", WORKERS[:2], ids=["pool", "processes"])
@pytest.mark.parametrize(
    "order",
    [
        {},
        {"random_shuffle": True, "seed": 3, "lazy_init": True},
        {"random_shuffle": True, "initial_fill": 1, "seed": 3},
        {"num_shards": 3, "shard_id": 1, "pad_last_batch": True},
        {"num_shards": 3, "shard_id": 2, "stick_to_shard": True, "prefetch_queue_depth": 4},
        {"num_shards": 2, "shuffle_after_epoch": True, "shuffle_after_epoch_seed": 4},
    ],
    ids=str,
)
def test_the_order_is_that_of_the_file_reader(way, order):
    ours = reading(Squares(), num_outputs=2, **way, **order)
    files = build(lambda lib: fn.readers.file(files=[__file__] * 10, name="r", **order)[1])
    assert ours.reader_meta() == files.reader_meta()
    for _ in range(8):
        squares, numbers = ours.run()
        assert numbers.as_array().tolist() == indices(files, 1)
        for square, number in zip(squares, numbers.as_array().tolist(), strict=True):
            np.testing.assert_array_equal(square, Squares()[number][0], strict=True)
            assert square.source_info() == f"dataset[{number}]"


@each_way
def test_a_checkpoint_resumes_and_knows_the_length(way):
    def make(size, **options):
        return reading(Squares(size), options, num_outputs=2, random_shuffle=True, **way)

    pipeline = make(10)
    indices(pipeline, 3)
    saved = pipeline.checkpoint()
    assert indices(make(10, checkpoint=saved), 4) == indices(pipeline, 4)
    with pytest.raises(RuntimeError, match="10 records"):
        make(11, checkpoint=saved).build()


@each_way
def test_a_failure_names_the_item_and_the_next_batch_works(way):
    pipeline = reading(Squares(12, bad=6), num_outputs=2, **way)
    assert indices(pipeline, 1) == [0, 1, 2, 3]
    with pytest.raises(stoker.PipelineError, match=r"sample 2 \(dataset\[6\]\): OSError") as caught:
        pipeline.run()
    assert 'raise OSError("unreadable")' in "".join(traceback.format_exception(caught.value))
    assert indices(pipeline, 1) == [8, 9, 10, 11]


@each_way
def test_dynamic_mode_reads_alike_and_fails_in_turn(way):
    reader = ndd.readers.Dataset(dataset=Squares(12, bad=6), num_outputs=2, **way)
    assert [int(x.item()) for x in reader(batch_size=4)[1]] == [0, 1, 2, 3]
    with pytest.raises(stoker.PipelineError, match=r"dataset\[6\]"):
        reader(batch_size=4)
    assert [int(x.item()) for x in reader(batch_size=4)[1]] == [8, 9, 10, 11]


class Where(list):
    def __getitem__(self, index):
        return os.getpid(), threading.current_thread().name


def test_items_are_read_on_one_thread_or_in_other_processes():
    pids, names = reading(Where(range(4)), num_outputs=2).run()
    assert all(name.tobytes().startswith(b"stoker-planner") for name in samples(names))
    assert set(pids.as_array()) == {os.getpid()}
    assert (
        os.getpid()
        not in reading(Where(range(4)), num_outputs=2, num_workers=1).run()[0].as_array()
    )


def test_spawned_workers_follow_the_pipelines_start_method():
    data = [np.int8([n]) for n in range(5)]
    pipeline = reading(data, {"py_start_method": "spawn"}, num_workers=1, layout="W")
    assert_same(pipeline.run(), reading(data, layout="W").run())


def test_a_data_set_may_call_dynamic_mode():
    class Flipping(list):
        def __getitem__(self, index):
            return ndd.flip(picture(200, 200, seed=index))

    images = ndd.readers.Dataset(dataset=Flipping(range(32)))(batch_size=32)
    np.testing.assert_array_equal(images.tensors[5], picture(200, 200, seed=5)[:, ::-1])


def test_kinds_of_field():
    pixels = picture(5, 6)
    palette = Image.fromarray(pixels).quantize(4)
    item = {"grey": Image.fromarray(pixels[..., 0]), "palette": palette, "text": "é", "file": b"ab"}
    item |= {"tokens": [1, 2], "weight": 0.5, "unused": object()}
    outputs = reading([item], fields=list(item)[:-1]).run()
    expected = [pixels[..., :1], np.asarray(palette)[..., None], np.uint8([195, 169])]
    expected += [np.uint8([97, 98]), np.int64([1, 2]), np.float64(0.5)]
    assert [tensors.layout() for tensors in outputs] == ["HWC", "HWC", "", "", "", ""]
    for tensors, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_array_equal(tensors.at(3), wanted, strict=True)


def test_a_column_that_is_not_decoded_gives_the_files(tmp_path):
    (tmp_path / "b.png").write_bytes(b"linked")
    cells = [{"bytes": b"held", "path": "a.png"}, {"bytes": None, "path": str(tmp_path / "b.png")}]
    for pipe in reading(cells), reading([{"image": cell} for cell in cells], fields=["image"]):
        [files] = pipe.run()
        assert [files.at(row).tobytes() for row in range(2)] == [b"held", b"linked"]


@pytest.mark.parametrize(
    ("dataset", "keywords", "message"),
    [
        ([(1, 2)], {}, "pass `num_outputs=2`"),
        ([(1, 2)], {"num_outputs": 3}, "must supply 3 outputs, got tuple of 2"),
        ([{"a": 1}], {}, r"choose among \['a'\] with `fields`"),
        ([{"a": 1}], {"fields": "b"}, "KeyError: 'b'"),
        ([1, None], {}, r"dataset\[1\].*got NoneType"),
        ([1, 0.5], {}, r"sample 1 \(dataset\[1\]\).*one type"),
        ([1, 1, [1]], {"num_workers": 2}, r"sample 2 \(dataset\[2\]\).*number of dimensions"),
        ([1], {"layout": "HW"}, "does not fit"),
        ([], {}, "only 0 records"),
        (iter([]), {}, "must be an object with `__len__`"),
        ([1], {"fields": []}, "`fields` is empty"),
    ],
)
def test_wrong_items_are_explained(dataset, keywords, message):
    with pytest.raises((stoker.PipelineError, TypeError, ValueError), match=message):
        reading(dataset, **keywords).run()


@each_way
@pytest.mark.parametrize("side", [8, 600])  # a large batch comes back in shared memory
def test_a_palette_image_is_resized_as_a_mask(way, side):
    ids = np.random.default_rng(0).choice(np.uint8([0, 15, 255]), (side, side))
    grey = Image.fromarray(ids)
    pairs = [(grey, Image.frombytes("P", grey.size, ids.tobytes()))] * 8

    def graph(_):
        both = fn.readers.dataset(pairs, num_outputs=2, **way)
        return [fn.resize(it, size=[5, 5]) for it in both]

    images, masks = build(graph).run()
    assert {*masks.as_array().ravel()} == {0, 15, 255}
    assert len({*images.as_array().ravel()}) > 3
    assert masks[1].source_info() == images[1].source_info() == "dataset[1]"
