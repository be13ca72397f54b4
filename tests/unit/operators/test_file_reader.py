import os
import tracemalloc

import numpy as np
import pytest
from file_server import serving
from reading import labels, listing, numbered, reader, write_files

from stoker import PipelineError
from stoker._compute.files.plan import SizeEstimate
from stoker._io import storage
from stoker._io.packed import PathTable

PETS = ["cat/a.jpg", "cat/b.PNG", "dog/a.gif", "dog/b.avif"]
CLEAN = [(name, name, label) for name, label in zip(PETS, [0, 0, 1, 1], strict=True)]


@pytest.fixture
def pets(tmp_path):
    return write_files(tmp_path / "pets", PETS)


def test_clutter_changes_neither_samples_nor_labels(pets):
    clutter = ["cat/._a.jpg", ".DS_Store", ".ipynb_checkpoints/a.jpg", "cat/.cache/a.jpg"]
    write_files(pets, [*clutter, "__MACOSX/a.jpg", "cat/@eaDir/a.jpg/small.jpg", "dog/notes.txt"])
    assert listing(file_root=pets) == CLEAN


def test_nested_files_get_the_label_of_their_top_folder(pets):
    nested = ["dog/puppies/a.jpg", "dog/puppies/z.jpg/a.jpg"]
    write_files(pets, nested)
    assert listing(file_root=pets) == CLEAN + [(name, name, 1) for name in nested]


def test_a_folder_without_classes_is_class_0(pets):
    write_files(pets, ["dog/docs/notes.txt"])
    assert [record[1:] for record in listing(file_root=pets / "dog")] == [
        ("a.gif", 0),
        ("b.avif", 0),
    ]


@pytest.mark.parametrize(
    ("names", "complaint", "expected"),
    [
        (["1.jpg", "2.jpg", "small/1.jpg"], "2 in all, such as '1.jpg', beside .*'small'", [0]),
        (["train/a/1.jpg", "val/a/1.jpg"], "splits .*'train', 'val'", [0, 1]),
        (["Train2017/1.jpg", "more/1.jpg", "test_set/1.jpg"], "splits", [0, 1, 2]),
        (["seg_pred/1.jpg", "seg_test/1.jpg", "seg_train/1.jpg"], "splits", [0, 1, 2]),
        (["testA/1.jpg", "trainA/1.jpg", "trainB/1.jpg"], "splits", [0, 1, 2]),
        (["train/1.jpg"], "splits", [0]),
        (["images/cat/1.jpg", "images/dog/1.jpg"], "only the folder 'images'", [0, 0]),
        (["ant/1.jpg", "bee/notes.txt", "cow/1.jpg"], "no sample in the folder 'bee'", [0, 2]),
        (["Ant/1.jpg", "ant/1.jpg"], "'Ant'.*'ant'.*`class_names`", [0, 1]),
    ],
)
def test_folders_that_may_not_be_classes_need_a_filter(tmp_path, names, complaint, expected):
    write_files(tmp_path, names)
    with pytest.raises(PipelineError, match=complaint):
        listing(file_root=tmp_path)
    assert [record[2] for record in listing(file_root=tmp_path, dir_filters="*")] == expected


def test_a_class_of_hidden_files_is_numbered_alike_in_a_bucket(tmp_path):
    root = write_files(tmp_path / "bucket", ["README", "a/1.jpg", "b/.gitkeep", "c/1.jpg"])
    with serving(tmp_path):
        assert listing(file_root="s3://bucket", dir_filters="*") == listing(
            file_root=root, dir_filters="*"
        )
        with pytest.raises(PipelineError, match="no sample in the folder 'b';"):
            listing(file_root="s3://bucket")


def test_a_folders_marker_in_a_bucket_is_a_class(monkeypatch):
    """A store lists the key "b/" as "b"."""
    monkeypatch.setattr(
        storage, "list_files", lambda _: ["LICENSE", "a", "a/1.jpg", "b", "c/1.jpg"]
    )
    monkeypatch.setattr(storage, "is_file", lambda url: url.endswith("LICENSE"))
    assert reader(file_root="s3://bucket", dir_filters="*").class_names() == ["a", "b", "c"]


def test_classes_may_be_named_like_splits(tmp_path):
    classes = ["bullet_train", "bus", "car", "test_tube", "train", "van"]
    assert len(listing(file_root=write_files(tmp_path, [f"{c}/1.jpg" for c in classes]))) == 6


def test_every_image_and_sound_is_listed_and_nothing_else(tmp_path):
    endings = ["aac", "aiff", "au", "caf", "j2k", "jfif", "m4a", "mp3", "mpo", "opus", "w64"]
    write_files(tmp_path, [f"a/1.{it}" for it in [*endings, "txt", "json", "mp4", "xml", "heic"]])
    assert [name for name, _, _ in listing(file_root=tmp_path)] == [f"a/1.{it}" for it in endings]
    write_files(tmp_path, ["a/2.HEIC"])
    with pytest.raises(PipelineError, match=r"2\.HEIC .*`file_filters`"):
        listing(file_root=tmp_path)
    assert len(listing(file_root=tmp_path, file_filters="*.jfif")) == 1


def test_links_are_followed_but_not_in_circles(pets, tmp_path):
    write_files(tmp_path, ["elsewhere/c.jpg"])
    links = {"fox": "../elsewhere", "again": ".", "cat/up": "../..", "cat/self": "self"}
    for link, target in (links | {"fox/back": "../pets/fox", "dog/c.jpg": "a.gif"}).items():
        (pets / link).symlink_to(target)
    linked = [("dog/a.gif", "dog/c.jpg", 1), ("elsewhere/c.jpg", "fox/c.jpg", 2)]
    assert listing(file_root=pets) == CLEAN + linked


def test_a_broken_link_to_a_class_does_not_shift_the_labels(pets):
    (pets / "bird").symlink_to("unmounted")
    with pytest.raises(PipelineError, match="bird is a broken link to unmounted"):
        reader(file_root=pets).build()


def test_names_that_are_not_utf8_are_read_in_byte_order(tmp_path):
    names = [os.fsdecode(name) for name in (b"a/\x80.jpg", "a/é.jpg".encode(), b"\xff/a\n.jpg")]
    write_files(tmp_path, names)
    assert [record[0] for record in listing(file_root=tmp_path)] == names


@pytest.mark.parametrize("form", [list, tuple, np.array, iter])
def test_files_may_be_any_sequence(pets, form):
    assert listing(file_root=pets, files=form(PETS), labels=np.array([0.0, 0, 1, 1])) == CLEAN


def test_relative_and_absolute_names_mix(pets):
    files = [pets / "dog/a.gif", "cat/a.jpg", b"cat/b.PNG"]
    contents = reader(3, file_root=pets, files=files).run()[0]
    assert [contents.at(i).tobytes() for i in range(3)] == [b"dog/a.gif", b"cat/a.jpg", files[2]]


def test_a_change_of_working_folder_changes_nothing(pets, monkeypatch):
    monkeypatch.chdir(pets)
    pipe = reader(file_root=".", lazy_init=True)
    pipe.build()
    monkeypatch.chdir(pets / "cat")
    assert labels(pipe, 1) == [0, 0, 1, 1]


def test_lazy_init_lists_once_when_first_needed(tmp_path):
    pipe = reader(file_root=tmp_path / "pets", lazy_init=True)
    pipe.build()
    write_files(tmp_path / "pets", PETS)
    assert labels(pipe, 1) == [0, 0, 1, 1]
    write_files(tmp_path / "pets", ["ant/a.jpg"])
    assert labels(pipe, 4) == [0, 0, 1, 1] * 4
    assert pipe.epoch_size("files") == 4


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({}, "one of `file_root`, `file_list` and `files`"),
        ({"files": []}, "`files` is empty"),
        ({"files": ["a\0b"]}, "`files` has a name with a NUL"),
        ({"files": ["a" * 40_000]}, "`files` has a name of 40000 bytes"),
        ({"files": {"a", "b"}}, "`files` must have an order"),
        ({"files": [1]}, "`files` must be str"),
        ({"files": "a", "file_list": "b"}, "cannot be given together"),
        ({"files": "a", "labels": [1, 2]}, "2 `labels` for 1 `files`"),
        ({"files": "a", "labels": [2**31]}, "does not fit in int32"),
        ({"file_root": "a", "labels": [1]}, "only with `files`"),
        ({"file_root": "a\0"}, "`file_root` has a NUL"),
        ({"file_root": "a", "file_filters": []}, "`file_filters` is empty"),
        ({"file_root": "a", "num_shards": 2, "shard_id": 2}, "less than `num_shards`"),
        ({"file_root": "a", "shuffle_after_epoch": True, "random_shuffle": True}, "both"),
        ({"file_root": "a", "shuffle_after_epoch": True, "stick_to_shard": True}, "both"),
        ({"file_root": "a", "random_shuffle": True, "initial_fill": 0}, "`initial_fill`"),
    ],
)
def test_wrong_arguments_fail_where_they_are_written(arguments, complaint):
    with pytest.raises((TypeError, ValueError), match=f"fn.readers.file: .*{complaint}"):
        reader(**arguments)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"file_root": "missing"}, "(No such file|WinError [23]).*missing"),
        ({"file_list": "missing.txt"}, "(No such file|WinError [23]).*missing.txt"),
        ({"file_root": ".", "file_filters": "*.npy"}, r"no files that match \*.npy"),
        ({"file_root": ".", "dir_filters": "fox"}, "in folders that match fox"),
        ({"file_root": ".", "num_shards": 5}, "only 4 records"),
    ],
)
def test_missing_data_fails_the_build(pets, monkeypatch, arguments, complaint):
    monkeypatch.chdir(pets)
    with pytest.raises(PipelineError, match=complaint):
        reader(**arguments).build()


def test_a_file_deleted_in_mid_epoch_fails_its_batch_alone(tmp_path):
    pipe = reader(2, **numbered(tmp_path, 12))
    assert labels(pipe, 1) == [0, 1]
    (tmp_path / "7.jpg").unlink()
    assert labels(pipe, 2) == [2, 3, 4, 5]
    with pytest.raises(PipelineError, match=r"readers.file.*7\.jpg.*(No such file|WinError [23])"):
        pipe.run()
    assert labels(pipe, 2) == [8, 9, 10, 11]


def test_readers_shuffle_alike_only_with_the_same_seed(tmp_path):
    data = numbered(tmp_path, 20)
    orders = [
        labels(reader(20, **data, random_shuffle=True, seed=seed, pipeline={"seed": outer}), 2)
        for seed, outer in [(1, 1), (1, 2), (2, 1), (-1, 1), (-1, 2)]
    ]
    assert orders[0] == orders[1]
    assert len(set(map(tuple, orders))) == 4


@pytest.mark.parametrize(
    "order", [{}, {"random_shuffle": True, "pad_last_batch": True}, {"shuffle_after_epoch": True}]
)
def test_a_checkpoint_resumes_at_every_step(tmp_path, order):
    arguments = numbered(tmp_path, 11) | order | {"num_shards": 2, "shard_id": 1}
    pipe = reader(**arguments, pipeline={"seed": None})
    saved, stream = [], []
    for _ in range(8):
        saved.append(pipe.checkpoint())
        stream += labels(pipe, 1)
    for step, checkpoint in enumerate(saved):
        resumed = reader(**arguments, pipeline={"seed": None, "checkpoint": checkpoint})
        assert labels(resumed, 8 - step) == stream[4 * step :]


@pytest.mark.parametrize(
    "locate", [lambda root: {"file_root": root}, lambda root: {"files": [root / n for n in PETS]}]
)
def test_a_checkpoint_survives_moving_the_data(pets, locate):
    pipe = reader(3, **locate(pets))
    pipe.run()
    checkpoint, expected = pipe.checkpoint(), labels(pipe, 1)
    moved = pets.rename(pets.with_name("animals"))
    assert labels(reader(3, **locate(moved), pipeline={"checkpoint": checkpoint}), 1) == expected


@pytest.mark.parametrize(
    "change",
    [
        {"files": PETS[::-1]},
        {"labels": [1, 1, 0, 0]},
        {"shard_id": 1},
        {"num_shards": 3},
        {"stick_to_shard": True},
        {"seed": 2},
        {"random_shuffle": False},
        {"batch_size": 3},
    ],
    ids=str,
)
def test_a_checkpoint_is_refused_if_the_order_would_differ(change):
    arguments = {"files": PETS, "num_shards": 2, "seed": 1}
    arguments |= {"random_shuffle": True, "pad_last_batch": True}
    checkpoint = reader(**arguments).checkpoint()
    with pytest.raises(RuntimeError, match=r"does not fit.* was (4 records|shard 0 of 2)"):
        reader(**arguments | change, pipeline={"checkpoint": checkpoint}).build()


def test_a_long_list_takes_little_more_memory_than_its_text(tmp_path):
    path = tmp_path / "list.txt"
    path.write_text("".join(f"n01440764/n01440764_{n:06}.JPEG {n}\n" for n in range(200_000)))
    pipe = reader(file_list=path)
    tracemalloc.start()
    try:
        assert pipe.epoch_size("files") == 200_000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * path.stat().st_size


def test_memory_for_a_batch_is_in_proportion_to_its_files(tmp_path):
    (tmp_path / "a.bin").write_bytes(bytes(1000))
    estimate = SizeEstimate()
    files = PathTable.of_names([b"a.bin"]).select(np.zeros(4096, np.int64), str(tmp_path))
    assert 4096 * 1000 < estimate.room_for(files) < 32 << 20
    estimate.observe(4096 * 300_000, 4096)
    assert 2 <= estimate.room_for(files) / (4096 * 300_000) <= 4
