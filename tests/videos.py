"""Makes clips whose frames carry their numbers, and reads the numbers back."""

import os
from fractions import Fraction

import av
import numpy as np
from support import build, samples

HEIGHT, WIDTH, BITS = 64, 128, 8
X264 = {"x264-params": "bframes=3:b-adapt=0:scenecut=0", "preset": "veryfast"}
X265 = {"x265-params": "log-level=none:bframes=3:b-adapt=0:pools=none:frame-threads=1"}
OPTIONS = {
    "libx264": X264,
    "libx265": X265 | {"preset": "ultrafast"},
    "libvpx": {"cpu-used": "8"},
    "libvpx-vp9": {"cpu-used": "8"},
    "libsvtav1": {"preset": "12", "svtav1-params": "lp=1"},
    "mpeg4": {"bf": "2"},
}


def numbered(number):
    """A stripe for each bit of the number plus one, above a band of colour."""
    bits = (number + 1 >> np.arange(BITS)) & 1
    frame = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    frame[:] = (40 + 170 * bits).repeat(WIDTH // BITS)[:, None]
    frame[48:] = 128 + 100 * np.sin(np.arange(WIDTH)[:, None] * [0.1, 0.17, 0.23] + number)
    return frame


def numbers(clip):
    """A black frame gives -1."""
    bits = clip[:, 20, 8 :: WIDTH // BITS, 1] > 128
    return (bits @ (1 << np.arange(BITS)) - 1).tolist()


def write(path, frames, codec="libx264", rate=10, stamps=None, sound=None, turn=None, **settings):
    """`frames` is a count, or arrays. `sound` is a codec, a rate and (channels, length)."""
    frames = list(map(numbered, range(frames))) if isinstance(frames, int) else frames
    path.parent.mkdir(parents=True, exist_ok=True)
    options = OPTIONS.get(codec, {}) | settings.pop("options", {})
    with av.open(str(path), "w", options=settings.pop("muxing", {})) as container:
        stream = container.add_stream(codec, rate, options=options)
        stream.height, stream.width = frames[0].shape[:2]
        defaults = {"pix_fmt": "yuvj420p" if codec == "mjpeg" else "yuv420p", "gop_size": 8}
        for name, value in (defaults | {"thread_count": 1} | settings).items():
            setattr(stream.codec_context, name, value)
        if turn is not None:
            stream.set_display_rotation(*turn[:1], hflip=turn[1])
        if sound is not None:
            layout = "mono" if len(sound[2]) == 1 else "stereo"
            track = container.add_stream(sound[0], sound[1], layout=layout)
            whole = av.AudioFrame.from_ndarray(sound[2].astype(np.float32), "fltp", layout)
            whole.sample_rate, whole.pts = sound[1], 0
            container.mux([*track.encode(whole), *track.encode()])
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts = index if stamps is None else stamps[index]
            frame.time_base = 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    if codec == "libsvtav1" and hasattr(os, "sched_setscheduler"):  # it makes root real-time
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return str(path)


def remuxed(source, target, change):
    with av.open(source) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in change([packet for packet in old.demux() if packet.size]):
            packet.stream = stream
            new.mux(packet)
    return str(target)


def shifted(packets):
    """Three frames then lie before zero, where an edit list hides them."""
    for packet in packets:
        packet.pts, packet.dts = (at - 3 * packet.duration for at in (packet.pts, packet.dts))
    return packets


def in_order(path, format="rgb24", only=None):
    """FFmpeg's frames, decoded from start to end and converted as exactly as it can."""
    filters = av.video.reformatter.Interpolation
    exactly = filters.BILINEAR | filters.FULL_CHR_H_INT | filters.ACCURATE_RND
    with av.open(str(path)) as container:
        frames = container.decode(video=0)
        if only is not None:
            kept = {n: f for n, f in zip(range(max(only) + 1), frames, strict=False) if n in only}
            frames = [kept[n] for n in only]
        return np.stack([f.to_ndarray(format=format, interpolation=exactly) for f in frames])


def epoch(reader, batch_size=3, pipeline=None, **arguments):
    """For each output, its samples in one epoch."""
    graph = lambda _: reader(name="reader", **arguments)  # noqa: E731
    pipe = build(graph, batch_size=batch_size, **pipeline or {})
    size = pipe.epoch_size("reader")
    batches = [pipe.run() for _ in range(0, size, batch_size)]
    return [
        [sample for tensors in output for sample in samples(tensors)][:size]
        for output in zip(*batches, strict=True)
    ]


def clips(reader, **arguments):
    """The numbers that the frames of an epoch's clips carry."""
    return list(map(numbers, epoch(reader, **arguments)[0]))
