"""Damaged videos, the cache of probes, and open files."""

import gc
import os
import shutil
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import pytest
from support import build, picture, run, samples
from videos import clips, epoch, numbers, write

from stoker import fn
from stoker._features.video.formats import catalogue

read = fn.experimental.readers.video


@pytest.fixture
def good(tmp_path):
    return write(tmp_path / "good.mp4", 8)


def cut(path, **settings):
    contents = Path(write(path, 24, **settings)).read_bytes()
    path.write_bytes(contents[: len(contents) * 3 // 4])


def cut_in_a_frame(path, codec="libx264"):
    """Between two of MPEG-TS's packets, so that only the decoder can tell."""
    frames = [picture(64, 128, seed=number) for number in range(12)]
    with av.open(write(path, frames, codec, 25)) as container:
        place, size = [(p.pos, p.size) for p in container.demux() if p.is_keyframe][1]
    os.truncate(path, (place + size // 2) // 188 * 188)


def enormous(path):
    contents = bytearray(Path(write(path, 2, "mjpeg")).read_bytes())
    for marker in (at for at in range(len(contents)) if contents[at : at + 4] == b"\xff\xc0\0\x11"):
        contents[marker + 5 : marker + 9] = (60_000).to_bytes(2) * 2
    path.write_bytes(contents)


def sound_only(path):
    with av.open(str(path), "w") as container:
        track = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*track.encode(frame), *track.encode()])


FAULTS = {
    "empty.mp4": (Path.touch, "is empty"),
    "text.mp4": (lambda path: path.write_text("not a video\n" * 99), "no known format"),
    "cut.mp4": (cut, "cut short"),
    "indexed.mp4": (lambda path: cut(path, muxing={"movflags": "faststart"}), "cut short"),
    "cut.mkv": (cut, "cut short"),
    "cut.avi": (cut, "cut short"),
    "cut.ts": (cut_in_a_frame, "cut short"),
    "cut.m2ts": (cut_in_a_frame, "cut short"),
    "cut.h264": (cut_in_a_frame, "cut short"),
    "cut.hevc": (lambda path: cut_in_a_frame(path, "libx265"), "cut short"),
    "cut.hevc.ts": (lambda path: cut_in_a_frame(path, "libx265"), "cut short"),
    "cut.ogv": (lambda path: cut(path, codec="libvpx"), "cut short"),
    "cut.wmv": (lambda path: cut(path, codec="wmv2"), "cut short"),
    "cut.ivf": (lambda path: cut(path, codec="libvpx"), "cut short"),
    "enormous.avi": (enormous, "damaged|limit"),
    "sound.mp4": (sound_only, "no video stream"),
    "missing.mp4": (lambda path: None, "(No such file|WinError [23])"),
    "pipe.mp4": (lambda path: os.mkfifo(path), "not a regular file"),
    # FFmpeg would follow these to the good file beside them.
    "list.mp4": (lambda path: path.write_text("ffconcat version 1.0\nfile good.mp4\n"), "format"),
    "list.m3u8": (
        lambda path: path.write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{path.parent}/good.mp4\n#EXT-X-ENDLIST\n"
        ),
        "format",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_file_is_named_and_follows_the_policy(name, good, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make, cause = FAULTS[name]
    make(tmp_path / name)
    arguments = {"filenames": [good, name, good], "sequence_length": 8}
    with pytest.warns(UserWarning, match=f"1 of 3 videos cannot be read.*{name}"):
        with pytest.raises(RuntimeError, match=rf"sample 1 \({name}\): .*({cause})"):
            clips(read, **arguments)
        assert clips(read, pipeline={"on_error": "replace"}, **arguments) == [[*range(8)]] * 3
    if (tmp_path / name).is_file():

        def graph(_):
            return fn.decoders.video(fn.readers.file(files=[good, name])[0])

        with pytest.raises(RuntimeError, match=rf"sample 1 \({name}\): .*({cause})"):
            run(graph)


def test_a_name_is_never_a_protocol(good, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RuntimeError, match=r"(No such file|WinError [23])"):
        clips(read, filenames="concat:good.mp4", sequence_length=8)
    write(tmp_path / "concat:good.mp4", 3)
    assert clips(read, filenames="concat:good.mp4", sequence_length=3) == [[0, 1, 2]]


def test_damage_spoils_only_the_clips_that_depend_on_it(tmp_path):
    path = write(tmp_path / "a.mp4", 32)
    with av.open(path) as container:
        place, size = [(p.pos, p.size) for p in container.demux() if p.is_keyframe][1]
    with open(path, "r+b") as file:
        file.seek(place + size // 2)
        file.write(bytes(size // 2))
    arguments = {"filenames": path, "sequence_length": 4, "step": 2}
    with pytest.raises(RuntimeError, match=r"a.mp4\): frame 8 cannot be decoded"):
        clips(read, **arguments)
    pipe = build(lambda _: read(**arguments), batch_size=15, on_error="drop")
    firsts = [numbers(clip)[0] for clip in samples(pipe.run()[0])]
    assert firsts == [0, 2, 4, *range(16, 30, 2)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_mutated_files_decode_or_are_refused(name, tmp_path):
    whole, rng = np.fromfile(write(tmp_path / name, 12), np.uint8), np.random.default_rng(0)
    pipe = build(lambda _: fn.decoders.video(fn.external_source(name="in")), batch_size=1)
    refused = 0
    for _ in range(40):
        file = whole.copy()
        file[rng.integers(0, len(file), 6)] = rng.integers(0, 256, 6)
        pipe.feed_input("in", [file])
        try:
            pipe.run()
        except RuntimeError as error:
            assert error.bad_samples and "TypeError" not in str(error)
            refused += 1
    assert refused > 0


@pytest.mark.parametrize(
    "change", [os.unlink, lambda path: os.truncate(path, 900), lambda path: os.utime(path, (1, 1))]
)
def test_a_file_that_changes_in_mid_epoch(change, good, tmp_path):
    other = shutil.copy(good, tmp_path / "other.mp4")
    pipe = build(lambda _: read(filenames=[other, good], sequence_length=8), batch_size=1)
    pipe.build()
    change(other)
    with pytest.raises(RuntimeError, match=r"other.mp4\)"):
        pipe.run()
    assert numbers(samples(pipe.run()[0])[0]) == list(range(8))


def test_a_change_to_a_video_that_is_still_open(good):
    pipe = build(
        lambda _: read(filenames=good, sequence_length=4), batch_size=1, exec_pipelined=False
    )
    pipe.run()
    os.utime(good, (1, 1))
    with pytest.raises(RuntimeError, match=r"good\.mp4 has changed"):
        pipe.run()


def test_probes_are_cached_until_a_file_changes(good, tmp_path, monkeypatch):
    probed, probe = [], catalogue.probe
    monkeypatch.setattr(catalogue, "probe", lambda file: probed.append(file) or probe(file))
    for _ in range(2):
        assert len(clips(read, filenames=[good, good], sequence_length=4)) == 4
    assert len(probed) == 1
    write(Path(good), 12)
    assert len(clips(read, filenames=[good, good], sequence_length=4)) == 6


def test_progress_counts_videos(good, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    names = [shutil.copy(good, tmp_path / f"{index}.mp4") for index in range(3)]
    clips(read, filenames=names, sequence_length=8)
    assert "indexing 3 files" in capsys.readouterr().err


def test_a_fed_video_refuses_to_resume(good):
    def fed(**options):
        return build(
            lambda _: fn.experimental.inputs.video(name="in", sequence_length=1), **options
        )

    pipe = fed()
    pipe.feed_input("in", [np.fromfile(good, np.uint8)])
    pipe.run()
    with pytest.raises(RuntimeError, match=r"inputs\.video.*nothing holds its place in the video"):
        fed(checkpoint=pipe.checkpoint()).build()


def test_a_checkpoint_refuses_other_clips(good):
    def pipeline(stride, **options):
        return build(
            lambda _: read(filenames=good, sequence_length=1, step=8, stride=stride), **options
        )

    with pytest.raises(RuntimeError, match="records"):
        pipeline(2, checkpoint=pipeline(1).checkpoint()).run()


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs /proc")
def test_open_files_are_bounded_and_closed(good, tmp_path, monkeypatch):
    monkeypatch.setattr("stoker._features.video.plans.libav", lambda: None)  # which keeps none

    def open_videos():
        count = 0
        for link in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):  # a worker has closed it meanwhile
                count += link.readlink().parent == tmp_path
        return count

    names = [shutil.copy(good, tmp_path / f"{index}.mp4") for index in range(40)]
    gc.disable()
    try:
        pipe = build(lambda _: read(filenames=names, sequence_length=8), batch_size=20)
        for _ in range(3):
            pipe.run()
            assert 0 < open_videos() <= 12
        pipe.close()
        del pipe
        assert open_videos() == 0
    finally:
        gc.enable()
    assert len(epoch(read, filenames=names, sequence_length=8)[0]) == 40
