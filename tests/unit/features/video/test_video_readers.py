"""Which clips the readers give, and with what beside them."""

import shutil

import numpy as np
import pytest
from support import build, encode, exact, floating, picture, run, samples
from videos import clips, epoch, numbers, write

import stoker
import stoker.dynamic as ndd
from stoker import fn, types

read = fn.experimental.readers.video
RATE = 48_000


def resizing(**arguments):
    return fn.readers.video_resize(size=[64, 128], **arguments)


each_reader = pytest.mark.parametrize("reader", [read, fn.readers.video, resizing])
first_readers = pytest.mark.parametrize("reader", [fn.readers.video, resizing])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    write(root / "a" / "ten frames.mp4", 10)
    write(root / "b" / "seven.MKV", 7)
    (root / "b" / "._seven.MKV").write_text("not a video")
    (root / "b" / "notes.txt").write_text("nor this")
    return root


@pytest.fixture
def ten(root):
    return str(root / "a" / "ten frames.mp4")


@pytest.fixture
def listed(root):
    def make(text, encoding="utf-8"):
        (root / "list.txt").write_text(text, encoding)
        return root / "list.txt"

    return make


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, [[0, 1, 2], [3, 4, 5], [6, 7, 8]]),
        ({"stride": 2, "step": 3}, [[0, 2, 4], [3, 5, 7]]),
        ({"step": 4, "pad_mode": "constant"}, [[0, 1, 2], [4, 5, 6], [8, 9, -1]]),
        ({"stride": 4, "pad_mode": "edge"}, [[0, 4, 8]]),
        ({"stride": 6, "pad_mode": "repeat"}, [[0, 6, 9]]),
        ({"stride": 6, "pad_mode": "reflect_101"}, [[0, 6, 6]]),
        ({"stride": 6, "pad_mode": "reflect_1001"}, [[0, 6, 7]]),
        ({"uniform_sample": True, "stride": 9}, [[0, 5, 9]]),
        ({"clip_sampler": "center", "stride": 2}, [[2, 4, 6]]),
        ({"clip_sampler": "center", "stride": 6}, [[0, 6]]),
        ({"clip_sampler": "segments"}, [[1, 5, 8]]),
        ({"frame_rate": 4, "step": 1}, [[0, 2, 5], [2, 5, 7]]),
        ({"frame_rate": 20, "step": 15}, [[0, 0, 1], [7, 8, 8]]),
    ],
    ids=str,
)
def test_clips(ten, arguments, expected):
    assert clips(read, filenames=ten, sequence_length=3, **arguments) == expected


@first_readers
def test_the_first_reader_needs_no_frames_after_a_clips_last(reader, ten):
    arguments = {"filenames": ten, "sequence_length": 2, "stride": 3, "channels": 3}
    assert clips(reader, **arguments) == [[0, 3], [6, 9]]
    padded = clips(reader, **arguments, step=4, pad_sequences=True)
    assert padded == [[0, 3], [4, 7], [8, -1]]


@each_reader
def test_labels_numbers_and_timestamps(reader, root, ten):
    arguments = {"sequence_length": 4, "enable_frame_num": "sequence", "enable_timestamps": True}
    frames, labels, at, times = epoch(reader, file_root=root, image_type=types.RGB, **arguments)
    assert np.concatenate(labels).tolist() == [0, 0, 1]
    assert [some.tolist() for some in at] == list(map(numbers, frames))
    assert (labels[0].dtype, at[0].dtype, times[0].dtype) == (np.int32, np.int32, np.float64)
    np.testing.assert_allclose(times, np.array(at) / 10)
    for given, expected in (([], [0, 1]), ([7, -3], [7, -3])):
        _, labels = epoch(reader, filenames=[ten, ten], labels=given, sequence_length=10)
        assert np.concatenate(labels).tolist() == expected


@pytest.mark.parametrize(
    ("ends", "arguments", "expected"),
    [
        ("0.25 0.55", {}, range(2, 6)),
        ("0.25 0.55", {"file_list_rounding": "start_up_end_down"}, range(3, 5)),
        ("0.25 0.55", {"file_list_rounding": "all_up"}, range(3, 6)),
        ("0.2 0.5", {"file_list_rounding": "all_down"}, range(2, 5)),
        ("0.7", {}, range(7, 10)),
        ("-0.3 -0.1", {}, range(7, 9)),
        ("0.8 50", {}, range(8, 10)),
        ("2 -6", {"file_list_format": "frames", "file_list_include_end": False}, range(2, 4)),
    ],
    ids=str,
)
def test_ranges(listed, ends, arguments, expected):
    path = listed(f"a/ten frames.mp4 3 {ends}")
    assert clips(read, file_list=path, sequence_length=1, **arguments) == [[n] for n in expected]


@first_readers
def test_the_first_readers_ranges(reader, listed):
    def frames(ends, **arguments):
        path = listed(f"a/ten frames.mp4 3 {ends}")
        return np.ravel(clips(reader, file_list=path, sequence_length=1, **arguments)).tolist()

    assert frames("0.25 0.55") == [3, 4]
    assert frames("0.25 0.55", file_list_include_preceding_frame=True) == [2, 3, 4, 5]
    assert frames("6.5 -1", file_list_frame_num=True) == [7, 8]


def test_padding_stays_within_a_range(listed):
    path = listed("a/ten frames.mp4 3 0.2 0.4")
    assert clips(read, file_list=path, sequence_length=6, pad_mode="symmetric") == [
        [2, 3, 3, 2, 2, 3]
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_from_a_spreadsheet(listed, encoding):
    path = listed(
        'path,label,start,end\r\n"a/ten frames.mp4",4,0,0.5\r\n\r\nb/seven.MKV,2,,', encoding
    )
    _, labels = epoch(read, file_list=path, sequence_length=5)
    assert np.concatenate(labels).tolist() == [4, 2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("b/seven.MKV", "line 2 has 1 column"),
        ("b/seven.MKV 1 0.5 0.2", "line 2: the range of b/seven.MKV ends before it starts"),
        ("b/seven.MKV 1 0 9", "line 2: the range of b/seven.MKV ends beyond the video"),
    ],
)
def test_bad_lines(listed, line, message):
    path = listed(f"b/seven.MKV 0\n{line}")
    with pytest.raises(RuntimeError, match=message):
        clips(read, file_list=path, sequence_length=1, file_list_include_end=False)


def test_videos_that_are_too_short(root):
    with pytest.warns(UserWarning, match="1 of 2 videos are too short.*seven.MKV has 7"):
        assert len(clips(read, file_root=root, sequence_length=8, dir_filters="*")) == 1
    with pytest.raises(RuntimeError, match=r"class 'b' .* has no clip.* 7 frames.*`dir_filters`"):
        clips(read, file_root=root, sequence_length=8)
    with pytest.raises(RuntimeError, match="no video is long enough"):
        clips(read, file_root=root, sequence_length=11)


@pytest.mark.parametrize("reader", [read, fn.readers.video, resizing])
def test_classes_and_ids(reader, root, tmp_path):
    def labels(**arguments):
        return np.concatenate(epoch(reader, sequence_length=7, **arguments)[1]).tolist()

    assert labels(file_root=root, dir_filters="b") == [0]
    assert labels(file_root=root, class_names=["b", "c", "a"]) == [2, 0]
    (tmp_path / "ids").write_text("id,label\nb/seven,5\n")
    assert labels(file_list=tmp_path / "ids", file_root=root, suffix=".MKV") == [5]
    with pytest.raises(RuntimeError, match="`suffix`"):
        labels(file_list=tmp_path / "ids", file_root=root)


def test_a_set_of_videos_that_lacks_a_class(root, tmp_path):
    shutil.copytree(root / "b", tmp_path / "b")
    train = ndd.readers.Video(file_root=root, sequence_length=7)
    assert train.class_names() == ["a", "b"]
    with pytest.raises(RuntimeError, match=r"'b' has the label 0 .*`class_names`"):
        epoch(read, file_root=tmp_path, sequence_length=7)
    assert epoch(read, file_root=tmp_path, sequence_length=7, class_names=["a", "b"])[1] == [1]


@pytest.mark.parametrize("form", ["{}.png", "take2_frame{}.png", "{:03}.png", "0.{:02}.png"])
def test_frames_come_in_order_of_number(tmp_path, form):
    (tmp_path / "v").mkdir()
    for name, value in [("cover.png", 99), *(("v/" + form.format(n), n) for n in range(1, 13))]:
        encode(np.full((4, 5, 3), value, np.uint8), "PNG").tofile(tmp_path / name)
    ((clip,),) = epoch(fn.readers.sequence, file_root=tmp_path, sequence_length=12, dir_filters="*")
    assert clip[:, 0, 0, 0].tolist() == list(range(1, 13))


def test_frames_whose_order_is_in_doubt(tmp_path):
    for name in "1.5.png", "1.25.png":
        (tmp_path / name).touch()
    with pytest.raises(RuntimeError, match="may come before or after"):
        epoch(fn.readers.sequence, file_root=tmp_path, sequence_length=1)


@each_reader
def test_random_clips_take_every_start(reader, ten):
    arguments = {"sequence_length": 3, "stride": 2, "clip_sampler": "random", "seed": 1}
    found = clips(reader, batch_size=30, filenames=[ten] * 60, **arguments)
    assert {tuple(clip) for clip in found} == {(n, n + 2, n + 4) for n in range(6)}


def test_random_segments(ten):
    found = clips(read, filenames=[ten] * 30, sequence_length=2, clip_sampler="random_segments")
    assert [set(column) for column in zip(*found, strict=True)] == [{*range(5)}, {*range(5, 10)}]


@each_reader
def test_a_target_rate_evens_out_a_variable_one(reader, tmp_path):
    path = write(tmp_path / "a.mkv", 5, rate=30, stamps=[0, 1, 2, 7, 8])
    assert clips(reader, filenames=path, sequence_length=5, frame_rate=15) == [[0, 2, 2, 2, 4]]


@first_readers
def test_floats(reader, ten):
    arguments = {"filenames": ten, "sequence_length": 10}
    ((levels,),) = epoch(reader, **arguments)
    ((reals,),) = epoch(reader, **arguments, dtype=types.FLOAT)
    ((shares,),) = epoch(reader, **arguments, dtype=types.FLOAT, normalized=True)
    assert reals.dtype == shares.dtype == np.float32
    floating(reals, levels)
    floating(shares, levels / 255)


@pytest.mark.parametrize(
    "sizing",
    [
        {"resize_shorter": 20, "max_size": 30, "interp_type": types.INTERP_CUBIC},
        {"resize_longer": 50.5, "subpixel_scale": False, "antialias": False},
        {"resize_x": 200, "resize_y": 9, "resize_z": 0, "mag_filter": 0, "min_filter": 3},
        {"size": 9, "mode": "not_larger", "roi_start": 0.1, "roi_end": 0.6, "roi_relative": True},
        {"size": [11, 13], "like": "pillow"},
    ],
    ids=str,
)
def test_video_resize_is_the_reader_and_resize(sizing, ten):
    arguments = {"filenames": ten, "sequence_length": 2}
    joined = run(lambda _: fn.readers.video_resize(**arguments, **sizing))
    exact(joined, run(lambda _: fn.resize(fn.readers.video(**arguments), **sizing)))


def test_video_resize_takes_a_size_for_each_sample(ten):
    def graph(_, sizes):
        return fn.readers.video_resize(filenames=ten, sequence_length=2, resize_shorter=sizes)

    found = run(graph, [np.float32(8), np.float32(16)])
    assert [clip.shape for clip in found] == [(2, 8, 16, 3), (2, 16, 32, 3)]


@pytest.fixture(scope="module")
def frames_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("frames")
    for index in range(12):
        (folder := root / "ab"[index >= 7]).mkdir(exist_ok=True)
        encode(np.full((4, 5, 3), index, np.uint8), "PNG").tofile(folder / f"{index:02}.png")
    return root


def test_sequences_of_images(frames_root):
    arguments = {"sequence_length": 2, "stride": 3, "step": 2, "image_type": types.GRAY}
    (found,) = epoch(fn.readers.sequence, file_root=frames_root, **arguments)
    assert [clip[:, 0, 0, 0].tolist() for clip in found] == [[0, 3], [2, 5], [7, 10]]
    assert found[0].shape == (2, 4, 5, 1)


@pytest.mark.parametrize("contents", [b"text", encode(picture(9, 9), "PNG").tobytes()])
def test_a_bad_image_is_blamed_on_its_clip(contents, tmp_path):
    for index in range(6):
        encode(np.full((4, 5, 3), index, np.uint8), "PNG").tofile(tmp_path / f"{index}.png")
    (tmp_path / "3.png").write_bytes(contents)
    arguments = {"file_root": tmp_path, "sequence_length": 2, "step": 2}
    with pytest.raises(RuntimeError, match=r"sample 1 \([23].png\)"):
        epoch(fn.readers.sequence, **arguments)
    (found,) = epoch(fn.readers.sequence, pipeline={"on_error": "drop"}, **arguments)
    assert [clip[0, 0, 0, 0] for clip in found] == [0, 4]


@pytest.mark.parametrize("reader", [read, fn.readers.video, resizing, fn.readers.sequence])
def test_shards_and_orders(reader, root, frames_root):
    folder = frames_root if reader is fn.readers.sequence else root

    def seen(count, **arguments):
        graph = lambda _: reader(file_root=folder, sequence_length=1, **arguments)  # noqa: E731
        return [clip.tobytes() for clip in run(graph, batch_size=count)]

    total = 12 if folder is frames_root else 17
    whole, half = seen(total, lazy_init=True), total // 2
    sharding = {"num_shards": 2, "shard_id": 1, "stick_to_shard": True, "pad_last_batch": True}
    assert seen(total, **sharding) == whole[half:] + whole[-1:] * half
    assert seen(2, sampler=[5, 1]) == [whole[5], whole[1]]
    for shuffling in (
        {"shuffle_after_epoch": True, "shuffle_after_epoch_seed": 3},
        {"random_shuffle": True, "initial_fill": 1, "shuffle_block": 2},
    ):
        assert whole != (shuffled := seen(total, **shuffling))
        assert sorted(shuffled) == sorted(whole)


def test_dynamic_mode_reads_onto_a_gpu(gpu, ten):
    reader = ndd.readers.Video(filenames=ten, sequence_length=5, device="gpu")
    [(batch,)] = reader.next_epoch(batch_size=2)
    assert batch.device.device_type == "gpu"
    assert numbers(np.asarray(batch.cpu().tensors[1])) == [5, 6, 7, 8, 9]


def test_classes_can_be_balanced(root):
    order = stoker.samplers.ClassBalanced(num_samples=20)
    _, labels = epoch(read, file_root=root, sequence_length=1, sampler=order)
    assert np.bincount(np.concatenate(labels)).tolist() == [10, 10]


def chirp(seconds):
    return np.sin(2 * np.pi * (150 + 60 * seconds) * seconds) * 0.5


@pytest.fixture(scope="module")
def sounding(tmp_path_factory):
    left = chirp(np.arange(3 * RATE) / RATE)
    folder, both = tmp_path_factory.mktemp("sound"), np.stack([left, left / 2])
    kinds = {"a.mp4": "aac", "a.mov": "pcm_s16le", "a.mkv": "flac"}
    return {name: write(folder / name, 30, sound=(kinds[name], RATE, both)) for name in kinds}


@pytest.mark.parametrize(
    ("reader", "name", "rate", "channels"),
    [
        (read, "a.mp4", 16_000, 1),
        (fn.readers.video, "a.mov", RATE, 2),
        (resizing, "a.mkv", 22_050, 1),
    ],
)
def test_sound_is_aligned_with_its_clip(reader, name, rate, channels, sounding):
    arguments = {"enable_audio": True, "audio_sample_rate": rate, "audio_channels": channels}
    frames, sounds = epoch(
        reader, filenames=sounding[name], sequence_length=3, stride=2, step=7, **arguments
    )
    assert len(frames) == 4
    for clip, heard in zip(frames, sounds, strict=True):
        expected = chirp(numbers(clip)[0] / 10 + np.arange(round(0.6 * rate)) / rate)
        expected = expected * 0.75 if channels == 1 else np.outer(expected, [1, 0.5])
        assert (heard.shape, heard.dtype) == (expected.shape, np.float32)
        errors = [np.abs(np.roll(heard, lag, 0) - expected).mean() for lag in range(-99, 100)]
        # Matroska's timestamps are whole milliseconds.
        assert abs(np.argmin(errors) - 99) <= (rate / 1000 if name == "a.mkv" else 0)
        assert min(errors) < 0.03


def test_padding_is_silent_and_a_missing_track_is_an_error(sounding, ten):
    arguments = {"sequence_length": 20, "pad_mode": "edge", "enable_audio": True}
    _, (_, last) = epoch(read, filenames=sounding["a.mov"], **arguments)
    assert len(last) == 32_000 and last[15_000:16_000].any() and not last[16_000:].any()
    with pytest.raises(RuntimeError, match=r"ten frames.mp4\): the file has no sound track"):
        epoch(read, filenames=ten, **arguments)


@pytest.mark.parametrize(
    ("reader", "arguments", "message"),
    [
        (read, {"file_root": "."}, "exactly one of"),
        (read, {"labels": [1, 2]}, "2 `labels` for 1"),
        (read, {"sequence_length": 0}, "must be from 1 to"),
        (read, {"stride": 2**70}, "must be from 1 to"),
        (read, {"frame_rate": float("nan")}, "`frame_rate` must be"),
        (read, {"fill_value": [1, 2]}, "one value or three"),
        (read, {"image_type": types.GRAY}, "RGB or YCbCr"),
        (read, {"clip_sampler": "random", "step": 2}, "takes no `step`"),
        (read, {"clip_sampler": "segments", "stride": 2}, "takes no `stride`"),
        (read, {"clip_sampler": "center", "uniform_sample": True}, "cannot both"),
        (fn.readers.video, {"normalized": True}, "needs `dtype`"),
        (resizing, {"dtype": types.INT16}, "UINT8 or FLOAT"),
    ],
)
def test_bad_arguments(reader, arguments, message):
    with pytest.raises(ValueError, match=message):
        reader(**{"filenames": "a.mp4", "sequence_length": 2} | arguments)


def test_the_source_of_a_clip_survives_later_operators(ten):
    (resized,) = build(lambda _: fn.resize(read(filenames=ten, sequence_length=2), size=4)).run()
    assert resized[0].source_info() == ten and len(samples(resized)) == 4
