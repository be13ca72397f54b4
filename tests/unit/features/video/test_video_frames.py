"""Every frame is the right one, in FFmpeg's colours, whatever the codec and the container."""

import re
import time
from array import array
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import av
import numpy as np
import pytest
from support import build, exact, load_reference, picture, run, samples, within_levels
from videos import X264, X265, epoch, in_order, numbered, numbers, remuxed, shifted, write

from stoker import fn, types
from stoker._core.arrays import address_of
from stoker._features.video.formats import colour, decoding
from stoker._features.video.kernels import CONVERT_FRAME_KERNEL
from stoker._jit.loading import load
from stoker._jit.records import DONE, SCRATCH

COUNT = 40
read = fn.experimental.readers.video
PAIRS = {
    "libx264": "mp4 mkv mov avi ts",
    "libx265": "mp4 mkv mov",
    "libvpx": "webm mkv avi",
    "libvpx-vp9": "mp4 webm avi",
    "libsvtav1": "mp4 webm",
    "mpeg4": "mp4 mkv mov avi",
    "mjpeg": "mp4 mkv mov avi",
}
GAPS = np.cumsum([0, *np.random.default_rng(0).choice([1, 1, 2, 7], COUNT - 1)]).tolist()
OPEN = {"x264-params": X264["x264-params"] + ":open-gop=1"}
KINDS = {
    f"{codec}.{ending}": {"codec": codec} for codec in PAIRS for ending in PAIRS[codec].split()
} | {
    "open.mp4": {"options": OPEN},
    "open.mkv": {"options": OPEN},
    "open.avi": {"options": OPEN},
    "closed.mp4": {
        "codec": "libx265",
        "options": {"x265-params": X265["x265-params"] + ":open-gop=0"},
    },
    "long.mp4": {"gop_size": 500},
    "refreshing.mkv": {"options": {"x264-params": "intra-refresh=1"}},
    "variable.mp4": {"stamps": GAPS},
    "variable.webm": {"codec": "libvpx-vp9", "stamps": GAPS},
    "missing.avi": {"codec": "mpeg4", "stamps": GAPS},
    "fragments.mp4": {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "raw.h264": {},
    "interlaced.ts": {"options": {"x264-params": "interlaced=1"}},
}


@pytest.mark.parametrize("name", KINDS)
def test_seeking_gives_the_frames_of_decoding_in_order(name, tmp_path):
    path = write(tmp_path / name, COUNT, **KINDS[name])
    (whole,) = run(lambda _, file: fn.decoders.video(file), [np.fromfile(path, np.uint8)])
    assert numbers(whole) == list(range(COUNT))
    within_levels(1, 0.05)(whole, in_order(path))
    for length, stride in ((1, 1), (3, 2)):
        frames, firsts = epoch(
            read,
            filenames=path,
            sequence_length=length,
            stride=stride,
            step=1,
            random_shuffle=True,
            enable_frame_num=True,
        )
        assert sorted(first[0] for first in firsts) == list(range(COUNT + 1 - length * stride))
        for clip, (first,) in zip(frames, firsts, strict=True):
            exact(clip, whole[first::stride][:length])


@pytest.mark.parametrize("name", [it for it in KINDS if not re.search("mjpeg|ts$|raw", it)])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_clips_of_local_files_need_no_python(name, is_shuffled, tmp_path, monkeypatch):
    paths = [write(tmp_path / f"{n}{name}", COUNT, **KINDS[name]) for n in range(2)]
    (whole,) = run(lambda _, file: fn.decoders.video(file), [np.fromfile(paths[0], np.uint8)])
    monkeypatch.setattr(decoding.FrameDecoder, "frame", None)
    options = {"sequence_length": 3, "stride": 2, "step": 7, "random_shuffle": is_shuffled}
    frames, firsts = epoch(read, 1, filenames=paths, enable_frame_num=True, **options)
    assert len(frames) == 10
    for clip, (first,) in zip(frames, firsts, strict=True):
        exact(clip, whole[first::2][:3])


def from_second_key(packets):
    return packets[[at for at, packet in enumerate(packets) if packet.is_keyframe][1] :]


@pytest.mark.parametrize(
    ("name", "change"),
    [("a.mp4", shifted), ("a.mkv", from_second_key), ("a.ts", lambda packets: packets[3:])],
)
def test_videos_that_were_trimmed_without_encoding(name, change, tmp_path):
    whole = write(tmp_path / f"whole{name}", COUNT, options=OPEN)
    path = remuxed(whole, tmp_path / name, change)
    expected = numbers(in_order(path))
    assert 0 < expected[0] < 12
    frames, at = epoch(
        read, filenames=path, sequence_length=1, random_shuffle=True, enable_frame_num=True
    )
    found = sorted((int(n[0]), *numbers(clip)) for n, clip in zip(at, frames, strict=True))
    assert found == list(enumerate(expected))


@pytest.mark.parametrize("name", ["variable.mp4", "variable.webm", "missing.avi"])
def test_timestamps_follow_a_variable_rate(name, tmp_path):
    path = write(
        tmp_path / name, COUNT, **KINDS[name] | {"max_b_frames": 0, "options": {"bf": "0"}}
    )
    _, (times,) = epoch(read, filenames=path, sequence_length=COUNT, enable_timestamps=True)
    np.testing.assert_allclose(times, np.array(GAPS) / 10, atol=1e-9)


@pytest.mark.parametrize(
    "settings",
    [
        {"colorspace": 1},
        {"colorspace": 9},
        {"color_range": 2},
        {"colorspace": 1, "color_range": 2, "pix_fmt": "yuv444p"},
        {"pix_fmt": "yuv422p"},
        {"pix_fmt": "yuv420p10le", "colorspace": 1},
        {"pix_fmt": "gray"},
        {"codec": "libx264rgb", "pix_fmt": "rgb24"},
    ],
    ids=str,
)
def test_colours_are_ffmpegs(settings, tmp_path):
    path = write(tmp_path / "a.mkv", [picture(36, 50, seed=n) for n in range(2)], **settings)
    ((clip,),) = epoch(read, filenames=path, sequence_length=2)
    within_levels(1, 0.1)(clip, in_order(path))


@pytest.mark.parametrize("size", [(33, 45), (34, 45), (33, 46)])
def test_colours_of_an_odd_size_are_ffmpegs(size, tmp_path):
    path = write(tmp_path / "a.webm", [picture(*size, seed=n) for n in range(2)], "libvpx-vp9")
    ((clip,),) = epoch(read, filenames=path, sequence_length=2)
    within_levels(1, 0.1)(clip, in_order(path))


@pytest.mark.parametrize(
    ("name", "codec", "format"),
    [
        ("a.gif", "gif", "rgb8"),
        *(("a.y4m", "rawvideo", name) for name in ("yuv420p", "yuv422p", "yuv444p", "gray")),
    ],
)
def test_gif_and_y4m_are_read_unless_they_are_cut(name, codec, format, tmp_path):
    path = write(
        tmp_path / name, [picture(35, 46, seed=n) for n in range(6)], codec, pix_fmt=format
    )
    (found,) = epoch(read, filenames=path, sequence_length=2, pipeline={"num_threads": 1})
    within_levels(1, 0.1)(np.concatenate(found), in_order(path))
    file = np.fromfile(path, np.uint8)
    exact(
        run(lambda _, x: fn.decoders.video(x, frames=[5, 2]), [file])[0], [found[2][1], found[1][0]]
    )
    for length in (len(file) // 2, len(file) - 9):
        with pytest.raises(RuntimeError, match="cut short"):
            run(lambda _, x: fn.decoders.video(x), [file[:length]])


def test_joined_files_are_read_whole_or_refused(tmp_path):
    def frames_of_two(name):
        file = np.fromfile(write(tmp_path / name, 3, "mpeg4"), np.uint8)
        return run(lambda _, x: fn.decoders.video(x), [np.tile(file, 2)])[0]

    assert len(frames_of_two("a.mkv")) == len(frames_of_two("a.avi")) == 6
    for name in "a.mp4", "a.asf":
        with pytest.raises(RuntimeError, match="several files joined"):
            frames_of_two(name)


@pytest.mark.parametrize("reader", [read, fn.readers.video])
@pytest.mark.parametrize("format", ["yuv420p", "yuv420p10le"])
def test_ycbcr(reader, format, tmp_path):
    path = write(tmp_path / "a.mkv", 2, pix_fmt=format)
    ((clip,),) = epoch(reader, filenames=path, sequence_length=2, image_type=types.YCbCr)
    within_levels(1, 0.5)(clip, np.moveaxis(in_order(path, "yuv444p"), 1, -1))


def test_frames_that_change_size_are_scaled_to_the_first(tmp_path):
    small = [numbered(n)[::2, ::2] for n in range(8, 16)]
    parts = write(tmp_path / "a.h264", 8), write(tmp_path / "b.h264", small)
    joined = np.concatenate([np.fromfile(part, np.uint8) for part in parts])
    assert numbers(run(lambda _, file: fn.decoders.video(file), [joined])[0]) == list(range(16))


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_and_windows(degrees, mirrored, device, gpu, tmp_path):
    frames = [picture(50, 76, seed=n) for n in range(3)]
    plain = write(tmp_path / "plain.mp4", frames)
    turned = write(tmp_path / "turned.mp4", frames, turn=(degrees, mirrored))
    ((expected,),) = epoch(read, filenames=plain, sequence_length=3)
    expected = np.rot90(expected, degrees // 90, (1, 2))[:, :, :: -1 if mirrored else 1]
    for window in (np.s_[:], np.s_[1:, 3:44, 5:48], np.s_[:1, 2:9, 40:]):

        def graph(_, window=window):
            return read(filenames=turned, sequence_length=3, device=device)[window]

        exact(run(graph, batch_size=1)[0], expected[window])


def test_the_kernel_equals_its_reference():
    rng = np.random.default_rng(0)
    workspace = np.zeros((), SCRATCH)
    for _ in range(300):
        size, halves = rng.integers(1, [9, 120]), rng.integers(0, 2, 2)
        start = rng.integers(0, size) * rng.integers(0, 2, 2)
        extent = size - start - rng.integers(0, size - start) * rng.integers(0, 2, 2)
        chroma = (size + halves) >> halves
        planes = [rng.integers(0, 256, shape, np.uint8) for shape in (size, chroma, chroma)]
        steps = (0, extent[1], 1) if rng.random() < 0.7 else (extent[0] - 1, -1, extent[0])
        matrix = colour._to_rgb((0.2126, 0.0722), False)
        layout = rng.integers(2), size[1], chroma[1], 1, *halves
        row = np.array([*start, *extent, *steps, *size, *layout, *matrix])
        outputs = np.zeros((2, *extent, 3), np.uint8)
        for find, output in zip((load, load_reference), outputs, strict=True):
            buffers = array("q", [n for a in (output, *planes) for n in (address_of(a), a.size)])
            addresses = address_of(row), buffers.buffer_info()[0], address_of(workspace)
            assert find(CONVERT_FRAME_KERNEL).call(*addresses) == DONE
        exact(*outputs)


@pytest.fixture
def packets(monkeypatch):
    """The packets that are given to PyAV's decoders, which then decode every clip."""
    monkeypatch.setattr("stoker._features.video.plans.libav", lambda: None)
    given, decoded = [], decoding.decoded
    monkeypatch.setattr(decoding, "decoded", lambda *call: given.append(call[2]) or decoded(*call))
    return given


@pytest.mark.parametrize(("batch_size", "threads"), [(33, 3), (1, 1), (11, 1)])
def test_overlapping_clips_are_decoded_once(batch_size, threads, packets, tmp_path):
    path = write(tmp_path / "a.mp4", COUNT, gop_size=500)
    options = {"num_threads": threads, "exec_pipelined": False, "exec_async": False}
    pipe = build(
        lambda _: read(filenames=path, sequence_length=4, stride=2, step=1),
        batch_size=batch_size,
        prefetch_queue_depth=1,
        **options,
    )
    found = [numbers(clip) for _ in range(33 // batch_size) for clip in samples(pipe.run()[0])]
    assert found == [list(range(first, first + 8, 2)) for first in range(33)]
    assert packets[:COUNT] == list(range(COUNT))


def test_only_the_wanted_frames_and_region_are_converted(packets, tmp_path, monkeypatch):
    from stoker._features.video.plans import DecodeClips

    shapes, step = [], DecodeClips.step
    monkeypatch.setattr(
        DecodeClips, "step", lambda plan, *rest: shapes.append(plan.shapes[0]) or step(plan, *rest)
    )
    path = write(tmp_path / "a.mp4", COUNT)

    def graph(_):
        clips = fn.resize(read(filenames=path, sequence_length=COUNT), size=[32, 64])
        return fn.crop(clips, crop=[16, 16])[18:20]

    exact(run(graph, batch_size=1)[0], run(graph, batch_size=1, rewrite=False)[0])
    assert shapes[0][0] == 2 and shapes[0][1] < 48 and shapes[0][2] < 48
    assert packets[0] == 16


def test_a_gpu_keeps_its_frames_and_leaves_other_files_to_software(emulated, tmp_path):
    paths = [
        write(tmp_path / "taken.mp4", 6, colorspace=1),
        write(tmp_path / "codec.mp4", 6, "mpeg4"),
        write(tmp_path / "format.mp4", 6, pix_fmt="yuv444p"),
        write(tmp_path / "fields.mp4", 6, options={"x264-params": "interlaced=1"}),
        write(tmp_path / "odd.webm", [picture(33, 45)] * 6, "libvpx-vp9"),
    ]
    arguments = {"sequence_length": 8, "pad_mode": "constant", "fill_value": [9, 8, 7]}
    expected = epoch(read, 4, filenames=paths, **arguments)[0]
    found = epoch(read, 4, filenames=paths, device="gpu", **arguments)[0]
    for ours, theirs in zip(found, expected, strict=True):
        exact(ours, theirs)
    assert emulated.surfaces >= 6 and "convert_frame" in emulated.launched

    emulated.copied = 0
    pipe = build(lambda _: read(filenames=paths[0], device="gpu", **arguments), batch_size=1)
    pipe.run()
    assert emulated.copied < expected[0][0].size  # only tables were sent
    assert sum(map(len, emulated.pinned.values())) < expected[0][0].size


def test_a_gpu_without_a_video_decoder(emulated, tmp_path, monkeypatch):
    path, emulated.decoder_problem = write(tmp_path / "a.mp4", 4), "it has no NVDEC"
    with pytest.raises(RuntimeError, match="a GPU is required, but it has no NVDEC"):
        epoch(read, filenames=path, sequence_length=4, device="gpu")
    monkeypatch.delenv("STOKER_REQUIRE_GPU")
    with pytest.warns(UserWarning, match="done on the host"):
        ((clip,),) = epoch(read, filenames=path, sequence_length=4, device="gpu")
    assert numbers(clip) == [0, 1, 2, 3] and emulated.surfaces == 0


def test_threads_that_share_a_frame_convert_it_in_turn():
    real, inside, most = av.VideoFrame(64, 48, "yuv420p10le"), [], []

    class Watched:
        def __getattr__(self, name):
            return getattr(real, name)

        def reformat(self, *arguments, **options):
            inside.append(self)
            time.sleep(0.02)
            most.append(len(inside))
            inside.pop()
            return real.reformat(*arguments, **options)

    convert = partial(
        colour.planes_of, frame_format=SimpleNamespace(height=48, width=64), wants_rgb=True
    )
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(convert, [Watched()] * 4))
    assert most == [1] * 4
