"""How files take turns with NVDEC's decoders. FFmpeg's software ones stand in for those."""

from contextlib import nullcontext
from types import SimpleNamespace

import av
import numpy as np
import pytest
from support import picture
from videos import write

from stoker._device.cuda_video import Nvdec


@pytest.fixture
def created():
    return []


@pytest.fixture
def engine(created):
    def create(name, mode, hwaccel):
        created.append(name)
        return av.CodecContext.create(name, mode)

    hwaccel = SimpleNamespace(hwdevices_available=lambda: ["cuda"], HWAccel=lambda *_, **__: None)
    library = SimpleNamespace(
        codec=SimpleNamespace(hwaccel=hwaccel),
        CodecContext=SimpleNamespace(create=create),
        packet=av.packet,
    )
    return Nvdec(library, 0, nullcontext)


def frames(path, open_codec=lambda software: software, **colours):
    with av.open(str(path)) as container:
        software = container.streams.video[0].codec_context
        for name, value in colours.items():
            setattr(software, name, value)
        codec = open_codec(software)
        codec.flush_buffers()
        found = [frame for packet in container.demux() for frame in codec.decode(packet)]
    return [(frame.to_ndarray(), frame.colorspace, frame.color_range) for frame in found]


def clip(seed, width=96):
    return [picture(64, width, seed=seed + n) for n in range(5)]


@pytest.mark.parametrize("codec", ["libx264", "libx265", "libvpx-vp9"])
def test_files_that_are_coded_alike_share_a_decoder(engine, created, tmp_path, codec):
    clips = clip(0), clip(10), clip(20, width=128), clip(30)
    for number, pictures in enumerate(clips):
        path = write(tmp_path / f"{number}.mp4", pictures, codec)
        np.testing.assert_equal(frames(path, engine.open), frames(path))
    assert len(created) == 2


def test_parameter_sets_within_one_file_do_not_reach_the_next(engine, created, tmp_path):
    plain = write(tmp_path / "plain.mp4", clip(0))
    options = {"x264-params": "bframes=3:b-adapt=0:scenecut=0:cabac=0:repeat-headers=1"}
    other = write(tmp_path / "other.mp4", clip(10), options=options)
    path = str(tmp_path / "joined.mp4")
    with av.open(plain) as model, av.open(other) as source, av.open(path, "w") as joined:
        stream = joined.add_stream_from_template(model.streams.video[0])
        for packet in source.demux():
            packet.stream = stream
            joined.mux([packet] if packet.size else [])
    np.testing.assert_equal(frames(path, engine.open), frames(other))
    np.testing.assert_equal(frames(plain, engine.open), frames(plain))
    assert len(created) == 1


def test_colours_that_only_the_container_states_reach_the_frames(engine, tmp_path):
    path = write(tmp_path / "a.mp4", clip(0))
    for colours in {"colorspace": 1, "color_range": 2}, {}:
        expected = frames(path, **colours)
        assert (expected[0][1] == 1) == bool(colours)
        np.testing.assert_equal(frames(path, engine.open, **colours), expected)
