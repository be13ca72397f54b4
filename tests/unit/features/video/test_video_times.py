"""`readers.video_frames` gives the frames that PyAV shows at those times, decoding in order."""

import bisect
import os
from fractions import Fraction

import av
import numpy as np
import pytest
from support import build, picture, samples, within_levels
from videos import X264, epoch, in_order, numbered, numbers, remuxed, shifted, write

from stoker import fn
from stoker._features.video.formats import decoding

COUNT = 40
read = fn.readers.video_frames
GAPS = np.cumsum([0, *np.random.default_rng(0).choice([1, 1, 2, 7], COUNT - 1)]).tolist()
LATE = list(range(45, 45 + COUNT))
KINDS = {
    "b_frames.mp4": {},
    "pairs.mp4": {"gop_size": 2},
    "open.mkv": {"options": {"x264-params": X264["x264-params"] + ":open-gop=1"}},
    "hevc.mp4": {"codec": "libx265"},
    "mpeg4.mp4": {"codec": "mpeg4"},
    "av1.mp4": {"codec": "libsvtav1"},
    "av1_pairs.mp4": {"codec": "libsvtav1", "gop_size": 2},
    "variable.mp4": {"stamps": GAPS},
    "variable.webm": {"codec": "libvpx-vp9", "stamps": GAPS},
    "late.mp4": {"stamps": LATE},
    "late.ts": {"stamps": LATE},
    "edited.mp4": {},
}


def starts_of(path):
    """When each frame begins, in exact seconds from the stream's start."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        return [(it.pts - stream.start_time) * stream.time_base for it in container.decode(stream)]


def check_against_pyav(paths, **arguments):
    rng, files, times, expected = np.random.default_rng(1), [], [], []
    for path in paths:
        starts, whole = starts_of(path), in_order(path)
        ends = [*starts[1:], starts[-1] + Fraction(1, 200)]
        moments = [*starts, *(end - Fraction(1, 500) for end in ends)]
        for count in rng.integers(1, 7, 30):
            chosen = [moments[at] for at in rng.integers(len(moments), size=count)]
            chosen.append(chosen[0])
            files.append(path)
            times.append(np.array(chosen, np.float32))
            expected.append(whole[[bisect.bisect(starts, at) - 1 for at in chosen]])
    clips, records = epoch(read, files=files, timestamps=times, record_indices=True, **arguments)
    assert sorted(record for (record,) in records) == list(range(len(files)))
    for clip, (record,) in zip(clips, records, strict=True):
        within_levels(1, 0.1)(clip, expected[record])


@pytest.mark.parametrize("name", KINDS)
def test_frames_are_those_of_decoding_in_order(name, tmp_path, monkeypatch):
    frames = list(map(numbered, range(COUNT)))
    paths = [write(tmp_path / f"{n}{name}", frames[::n], rate=30, **KINDS[name]) for n in (1, -1)]
    if name == "edited.mp4":
        paths = [remuxed(path, f"{path}.mp4", shifted) for path in paths]
        assert numbers(in_order(paths[0]))[0] == 3
    check_against_pyav(paths)
    if name != "late.ts":  # the others must need no Python
        monkeypatch.setattr(decoding.FrameDecoder, "frame", None)
    check_against_pyav(paths, random_shuffle=True)
    check_against_pyav(paths, batch_size=1)


@pytest.mark.parametrize("name", ["cfr.mov", "cfr.mpeg"])
def test_real_files(name, real_data):
    path, wanted = real_data / "video" / name, [[61, 0, 7, 61], [179], [30, 29]]
    (clips,) = epoch(read, files=[path] * 3, timestamps=[np.float32(it) / 60 for it in wanted])
    for clip, chosen in zip(clips, wanted, strict=True):
        within_levels(1, 0.1)(clip, in_order(path, only=chosen))


def test_on_a_gpu(emulated, tmp_path):
    paths = [write(tmp_path / "a.mp4", COUNT), write(tmp_path / "b.mp4", COUNT, "mpeg4")]
    check_against_pyav(paths, random_shuffle=True, device="gpu")
    assert emulated.surfaces


def test_videos_of_other_sizes_and_codecs_in_one_batch(tmp_path):
    small = [picture(32, 48, seed=n) for n in range(6)]
    paths = [write(tmp_path / "a.mp4", small, "libsvtav1"), write(tmp_path / "b.mp4", 9)]
    paths.append(write(tmp_path / "c.mp4", 9, "libsvtav1"))
    check_against_pyav(paths, random_shuffle=True)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("rate", [30, Fraction(30000, 1001)], ids=str)
def test_rounded_times_give_their_own_frames(name, rate, tmp_path):
    path, times = write(tmp_path / name, COUNT, rate=rate), np.arange(COUNT) / float(rate)
    rounded = [times, times.astype(np.float32), times.round(4), times.round(3), times - 1e-7]
    (clips,) = epoch(read, files=[path] * 6, timestamps=[*rounded, times[1:] - 0.0015])
    assert list(map(numbers, clips)) == [[*range(COUNT)]] * 5 + [[*range(COUNT - 1)]]


def test_the_tolerance_grows_with_float32s_error_and_shrinks_with_the_period(tmp_path):
    stamps = [0, *range(30 * 40_000, 30 * 40_000 + 9)]
    long = write(
        tmp_path / "long.mp4", 10, rate=30, stamps=stamps, options={"x264-params": "bframes=0"}
    )
    fast = write(tmp_path / "fast.mp4", 10, rate=5000)
    times = [np.float32(np.array(stamps) / 30), np.float32(np.arange(10) / 5000)]
    assert (np.array(stamps) / 30 - times[0]).max() > 1e-3
    (clips,) = epoch(read, files=[long, fast], timestamps=times)
    assert list(map(numbers, clips)) == [[*range(10)]] * 2


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    """A video of ten frames, which lasts a second."""
    return write(tmp_path_factory.mktemp("videos") / "second.mp4", 10)


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([0.3, 0], [[3], [0]]),
        (np.array([0.3, 0.99]), [[3], [9]]),
        (np.array([[0.3, 0.1], [0.2, 0.2]]), [[3, 1], [2, 2]]),
        ([[], (0.5, 0)], [[], [5, 0]]),
    ],
)
def test_forms_of_timestamps(times, expected, second):
    root, name = os.path.split(second)
    (clips,) = epoch(read, file_root=root, files=[name] * 2, timestamps=times)
    assert list(map(numbers, clips)) == expected


@pytest.mark.parametrize(
    ("times", "complaint"),
    [
        ([[0]], "an entry for each of the 2 `files`, got 1"),
        (np.zeros((2, 1, 1)), "one axis or two"),
        (np.zeros(2, np.float16), "float16"),
        *[(it, "must be list of lists") for it in (0.5, ["0", "1"], [[[0]], 0], [None, 0], {0, 1})],
    ],
)
def test_wrong_timestamps_are_refused(times, complaint, second):
    with pytest.raises((TypeError, ValueError), match=complaint):
        epoch(read, files=[second] * 2, timestamps=times)


@pytest.mark.parametrize("time", [1, 0.9999, 1e30, -0.001, np.nan, np.inf, -np.inf])
def test_a_time_outside_the_video_is_a_bad_sample(time, second):
    arguments = {"files": [second] * 3, "timestamps": [[0.1], [0.2, time], [0.1]]}
    with pytest.raises(RuntimeError, match=r"sample 1 \(.*second.mp4\): `timestamps\[1\]`.* 1 s"):
        epoch(read, **arguments)
    (clips,) = epoch(read, pipeline={"on_error": "replace"}, **arguments)
    assert list(map(numbers, clips)) == [[1]] * 3


@pytest.mark.parametrize("cause", ["No such file", "cut short"])
def test_a_bad_file_is_a_bad_sample(cause, second, tmp_path):
    path = tmp_path / "bad.mp4"
    if cause == "cut short":
        os.truncate(write(path, 10, muxing={"movflags": "faststart"}), path.stat().st_size - 50)
    arguments = {"files": [second, path, second], "timestamps": [0.1, 0, 0.1]}
    with pytest.warns(UserWarning, match="1 of 2 videos cannot be read.*bad.mp4"):
        with pytest.raises(RuntimeError, match=rf"sample 1 \(.*bad.mp4\): .*{cause}"):
            epoch(read, **arguments)
        (clips,) = epoch(read, pipeline={"on_error": "replace"}, **arguments)
    assert list(map(numbers, clips)) == [[1]] * 3


def test_the_limit_on_frames(second, monkeypatch):
    monkeypatch.setenv("STOKER_MAX_CLIP_FRAMES", "2")
    with pytest.raises(RuntimeError, match=r"sample 1 \(.*second.mp4\).*STOKER_MAX_CLIP_FRAMES"):
        epoch(read, files=[second] * 2, timestamps=[[0], [0, 0, 0]])


@pytest.mark.parametrize("shuffle", ["random_shuffle", "shuffle_after_epoch"])
def test_actions_stay_with_their_frames_in_shards_and_past_bad_samples(shuffle, second):
    times, seen = np.arange(12) / 10, set()  # the last two are beyond the end
    for shard in range(2):
        order = {shuffle: True, "seed": 3, "num_shards": 2, "shard_id": shard}

        def graph(_, order=order):
            frames = read(files=[second] * 12, timestamps=times, **order)
            return frames, fn.readers.dataset(np.arange(12), **order)

        frames, actions = build(graph, batch_size=6, on_error="replace").run()
        shown = [number for clip in samples(frames) for number in numbers(clip)]
        assert shown == list(map(int, samples(actions))) != sorted(shown)
        seen.update(shown)
    assert seen == set(range(10))


def test_a_checkpoint_is_refused_for_other_times(second):
    def pipeline(times, **options):
        graph = lambda _: read(files=[second] * 2, timestamps=times)  # noqa: E731
        return build(graph, batch_size=1, enable_checkpointing=True, **options)

    first = pipeline([0.1, 0.2])
    first.run()
    (frames,) = pipeline([0.1, 0.2], checkpoint=first.checkpoint()).run()
    assert numbers(frames.at(0)) == [2]
    with pytest.raises((ValueError, RuntimeError), match="records"):
        pipeline([0.1, 0.3], checkpoint=first.checkpoint()).run()
