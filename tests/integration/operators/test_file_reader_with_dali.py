import itertools

import pytest
from reading import labels, listing, numbered, reader, write_files
from support import assert_same

import stoker

NAMES = [
    *("b/2.jpg", "b/10.JPG", "b/x.txt", "b/[1].jpg", "a/1.png", "a/B.png", "a/é.png"),
    *("Z/1.wav", "a-b/1 2.tiff", "aa/nothing.txt", "d/1.jpeg"),
]
EVERY_FOLDER = {"file_root": "data", "dir_filters": "*"}  # one of which has no sample


@pytest.mark.parametrize(
    "arguments",
    [
        EVERY_FOLDER,
        EVERY_FOLDER | {"file_root": "data/", "case_sensitive_filter": True},
        {"file_root": "data", "dir_filters": ["A*", "d"]},
        {"file_root": "data", "dir_filters": ["A*", "d"], "case_sensitive_filter": True},
        EVERY_FOLDER | {"file_filters": "*.TXT"},
        EVERY_FOLDER | {"file_filters": ["[!12]*.jpg", "?.png"]},
        EVERY_FOLDER | {"file_filters": ["[^1]*.png", r"\[1\].jpg"]},
        {"file_list": "data/list"},
        {"file_list": "data/list", "file_filters": "*.png", "dir_filters": "a"},
        {"file_list": "list", "file_root": "data"},
        {"file_list": "data/from_top", "file_root": ""},
        {"files": "data/b/2.jpg"},
        {"files": NAMES, "file_root": "data"},
        {"files": NAMES[:2], "file_root": "data", "labels": [-5, 70000]},
        EVERY_FOLDER | {"lazy_init": True, "dont_use_mmap": True, "read_ahead": True},
        EVERY_FOLDER | {"prefetch_queue_depth": 3, "skip_cached_images": True},
        EVERY_FOLDER | {"tensor_init_bytes": 8, "bytes_per_sample_hint": 8, "preserve": True},
    ],
    ids=str,
)
def test_records_equal_dalis(dali, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    data = write_files(tmp_path / "data", NAMES)
    for folder in (tmp_path, data):
        (folder / "list").write_text(f"a-b/1 2.tiff 3\n./a/1.png\t04 \n\n{data}/b/x.txt 5")
    (data / "from_top").write_text("data/b/2.jpg 1\n")
    assert listing(**arguments) == listing(lib=dali, **arguments)
    assert_same(reader(**arguments).run(), reader(lib=dali, **arguments).run())


def test_real_photos_equal_dalis(dali, real_data):
    arguments = {"files": sorted(map(str, (real_data / "photos").rglob("*.jp*g")))}
    assert_same(reader(8, **arguments).run(), reader(8, dali, **arguments).run())


@pytest.mark.parametrize("stick_to_shard", [False, True])
@pytest.mark.parametrize("pad_last_batch", [False, True])
def test_order_and_metadata_equal_dalis(dali, tmp_path, stick_to_shard, pad_last_batch):
    for size, shards, batch_size in itertools.product([4, 10, 13], [1, 3, 4], [1, 3, 5]):
        for shard in {0, shards - 1}:
            arguments = numbered(tmp_path, size) | {"num_shards": shards, "shard_id": shard}
            arguments |= {"stick_to_shard": stick_to_shard, "pad_last_batch": pad_last_batch}
            ours, theirs = (reader(batch_size, lib, **arguments) for lib in (stoker, dali))
            assert labels(ours, 16) == labels(theirs, 16), (batch_size, arguments)
            assert ours.reader_meta() == theirs.reader_meta()
            assert ours.epoch_size() == theirs.epoch_size()


@pytest.mark.parametrize(
    ("arguments", "varied"),
    [
        ({"random_shuffle": True, "stick_to_shard": True}, "seed"),
        ({"random_shuffle": True, "stick_to_shard": True, "initial_fill": 1}, "seed"),
        ({"random_shuffle": True}, "seed"),
        ({"shuffle_after_epoch": True}, "seed"),
        ({"shuffle_after_epoch": True}, "shuffle_after_epoch_seed"),
        ({}, "shuffle_after_epoch_seed"),
    ],
    ids=str,
)
def test_shuffles_have_dalis_properties(dali, tmp_path, arguments, varied):
    arguments = arguments | numbered(tmp_path, 40) | {"num_shards": 2, "pad_last_batch": True}

    def properties(lib):
        pipes = [
            reader(20, lib, shard_id=shard, **arguments, **{varied: seed})
            for shard, seed in [(0, 1), (1, 1), (0, 2)]
        ]
        first, second, reseeded = ([labels(pipe, 1) for _ in range(2)] for pipe in pipes)
        return {
            "in order": first[0] == sorted(first[0]),
            "complete": [sorted(a + b) == [*range(40)] for a, b in zip(first, second, strict=True)],
            "same order each epoch": first[0] == first[1],
            "same records each epoch": set(first[0]) == set(first[1]),
            "same order for any seed": first == reseeded,
            "same records for any seed": set(first[0]) == set(reseeded[0]),
            "metadata": pipes[0].reader_meta(),
        }

    assert properties(stoker) == properties(dali)
