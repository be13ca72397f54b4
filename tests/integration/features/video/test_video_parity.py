"""Video against DALI's CPU back end, optical flow on known motion, and the documented examples."""

import re
import runpy
import sys
from contextlib import nullcontext

import numpy as np
import pytest
from support import (
    ROOT,
    assert_same,
    build,
    compare,
    encode,
    picture,
    run,
    run_examples,
    within_levels,
)
from videos import write

import stoker
from stoker import fn, types

MODES = ["none", "constant", "edge", "reflect", "symmetric"]


def close(ours, theirs):
    if ours.dtype == np.uint8:
        within_levels(1, 0.05)(ours, theirs)
    else:
        np.testing.assert_allclose(ours, theirs)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    kinds = {"a/0.mp4": (14, "libvpx-vp9"), "b/1.webm": (9, "libvpx"), "b/2.mp4": (3, "libvpx-vp9")}
    return [write(root / name, *kind) for name, kind in kinds.items()]


def compare_readers(dali, **arguments):
    def graph(lib):
        extras = {"enable_frame_num": "sequence", "enable_timestamps": True}
        return lib.fn.experimental.readers.video(name="reader", **extras, **arguments)

    ours, theirs = (build(graph, lib=lib, batch_size=12) for lib in (stoker, dali))
    assert_same(ours.run(), theirs.run(), close)
    assert ours.epoch_size("reader") == theirs.epoch_size("reader")


@pytest.mark.filterwarnings("ignore:.*too short")
@pytest.mark.parametrize("pad_mode", MODES)
@pytest.mark.parametrize(("stride", "step"), [(1, -1), (2, 1), (3, 5)])
def test_the_reader(dali, files, pad_mode, stride, step):
    arguments = {"sequence_length": 4, "stride": stride, "step": step, "pad_mode": pad_mode}
    compare_readers(dali, filenames=files, labels=[4, 5, 6], fill_value=[1, 2, 3], **arguments)


def test_uniform_samples(dali, files):
    compare_readers(dali, filenames=files, sequence_length=5, uniform_sample=True)


@pytest.mark.parametrize("rounding", ["start_down_end_up", "start_up_end_down", "all_up"])
@pytest.mark.parametrize(("unit", "ends"), [("timestamps", "0.25 0.85"), ("frames", "2.5 -2")])
def test_ranges(dali, files, unit, ends, rounding, tmp_path):
    (path := tmp_path / "list.txt").write_text(f"{files[0]} 3 {ends}\n")
    arguments = {"file_list_format": unit, "file_list_rounding": rounding}
    compare_readers(dali, file_list=str(path), sequence_length=1, **arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"frames": [2, 0, 2]},
        *({"start_frame": 1, "sequence_length": 9, "stride": 2, "pad_mode": m} for m in MODES),
        {"end_frame": 11, "stride": 3, "fill_value": 77},
    ],
    ids=str,
)
def test_the_decoder(dali, files, arguments):
    encoded = [np.fromfile(path, np.uint8) for path in files]
    compare(dali, lambda lib, x: lib.fn.decoders.video(x, **arguments), encoded, tolerance=close)


@pytest.mark.parametrize("policy", ["partial", "pad"])
def test_the_input(dali, files, policy):
    def graph(lib):
        arguments = {"sequence_length": 4, "last_sequence_policy": policy}
        return lib.fn.experimental.inputs.video(name="in", **arguments)

    pipes = [build(graph, lib=lib, batch_size=3, prefetch_queue_depth=1) for lib in (stoker, dali)]
    for pipe in pipes:
        pipe.feed_input("in", [np.fromfile(files[0], np.uint8)])
    for _ in range(2):
        assert_same(*(pipe.run() for pipe in pipes), close)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_sequences(dali, tmp_path):
    for index in range(11):
        (folder := tmp_path / "ab"[index % 2]).mkdir(exist_ok=True)
        encode(picture(9 + index % 2, 12, seed=index)).tofile(folder / f"{index:02}.jpg")
    arguments = {"file_root": str(tmp_path), "sequence_length": 2, "stride": 2, "step": 2}
    compare(dali, lambda lib: lib.fn.readers.sequence(**arguments), batch_size=6)


def moving(x, y, height=130, width=171, frames=3):
    cv2 = pytest.importorskip("cv2")
    noise = np.random.default_rng(0).normal(size=(height + 400, width + 400, 3))
    scene = (128 + 330 * cv2.GaussianBlur(noise, (0, 0), 2)).clip(0, 255).astype(np.uint8)
    return np.stack([scene[200 - t * y :, 200 - t * x :][:height, :width] for t in range(frames)])


@pytest.mark.parametrize(
    "arguments",
    [
        {"output_grid": 1},
        {"output_grid": 2, "preset": 0.5, "image_type": types.BGR},
        {"output_grid": 4, "preset": 1, "image_type": types.GRAY},
        {"output_grid": 4, "enable_temporal_hints": True},
    ],
    ids=str,
)
def test_flow_finds_known_motion(arguments):
    clips = [moving(3, -2), moving(-1, 4, 140, 200, 2)]
    clips = [clip[..., :1] if arguments.get("image_type") is types.GRAY else clip for clip in clips]
    fields = run(lambda _, x: fn.optical_flow(x, **arguments), clips)
    for field, clip, motion in zip(fields, clips, [(3, -2), (-1, 4)], strict=True):
        cells = [-(-side // arguments["output_grid"]) for side in clip.shape[1:3]]
        assert (field.shape, field.dtype) == ((len(clip) - 1, *cells, 2), np.float32)
        assert np.median(np.abs(field - motion)) < 0.3


def test_hints_lead_the_search_to_a_far_motion():
    def error(**arguments):
        hints = [[np.full((2, 17, 22, 2), [44, 1], np.float32)]] * bool(arguments)
        (field,) = run(lambda _, *x: fn.optical_flow(*x, **arguments), [moving(45, 0)], *hints)
        return np.median(np.abs(field[:, :, :25, 0] - 45))

    assert error(enable_external_hints=True, hint_grid=8) < 1 < 10 < error()


def test_flow_on_any_size_and_with_any_hints():
    clips = [moving(1, 0, *size) for size in [(1, 1), (3, 700), (700, 5), (15, 40)]]
    hints = [np.full((2, *clip.shape[1:3], 2), [np.nan, -np.inf]) for clip in clips]
    with pytest.warns(DeprecationWarning, match="use `output_grid`"):
        arguments = {"enable_external_hints": True, "hint_grid": 1, "output_format": 2}
        fields = run(lambda _, *x: fn.optical_flow(*x, **arguments), clips, hints)
    assert all(np.isfinite(field).all() for field in fields)
    with pytest.raises(RuntimeError, match="sample 0: a clip must have at least 2 frames"):
        run(lambda _, x: fn.optical_flow(x), [clips[0][:1]])


def test_the_nvdec_binding_fits_pyav(tmp_path):
    """Without a GPU it gets as far as asking for the device, which is a refusal like any other."""
    import av

    from stoker._device.cuda_video import Nvdec

    engine = Nvdec(av, 999, nullcontext)
    for codec in ("libx264", "libsvtav1"):
        with av.open(write(tmp_path / f"{codec}.mp4", 2, codec)) as container:
            with pytest.raises(av.FFmpegError):
                engine.open(container.streams.video[0].codec_context)
            with pytest.raises(ValueError, match="not NV12 on the device"):
                engine.surface(next(container.decode(video=0)))


def test_the_examples_in_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("videos/jump/0.mp4", "videos/run/1.mp4"):
        write(tmp_path / name, 60, rate=30, sound=("aac", 8000, np.zeros((1, 16_000))))
    run_examples("video")


def test_the_action_example_learns(monkeypatch, capsys):
    pytest.importorskip("torch")
    monkeypatch.setattr(sys, "argv", ["action_clips.py"])
    runpy.run_path(str(ROOT / "examples" / "action_clips.py"), run_name="__main__")
    assert float(re.findall(r"accuracy (\S+)", capsys.readouterr().out)[-1]) > 0.8
