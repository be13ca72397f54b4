"""The sound that plays during a clip."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._features.video.formats.container import Media, opened, packets_of, pyav

_RUN_UP = 0.3  # seconds that a decoder needs to settle after a seek
_LARGEST_JITTER = 0.02  # seconds; a greater step in the timestamps is a true gap
_MARGIN = 0.02  # seconds on each side, for the resampler's filter


def sound_at(media: Media, start: float, length: int, rate: int, channels: int) -> Array:
    """Returns sound of shape (length, channels) from `start`, on the clock that streams share.

    Whatever lies beyond the track is silent. One channel is the mean of all.
    """
    with opened(media) as container:
        stream = _sound_stream(container)
        own_rate, own_channels = stream.codec_context.sample_rate, stream.codec_context.channels
        margin = 0 if own_rate == rate else round(_MARGIN * rate)
        needed = -(-(length + 2 * margin) * own_rate // rate)
        layout = "stereo" if channels == 2 and own_channels > 2 else None
        samples = _stretch(container, stream, start - margin / rate, needed, layout)
    samples = _padded(samples if channels == 2 else samples.mean(axis=1, keepdims=True), needed)
    if own_rate != rate:
        samples = _padded(_resampled(samples, own_rate, rate)[margin:], length)
    return np.broadcast_to(samples, (length, channels))


def _sound_stream(container: Any) -> Any:
    if not container.streams.audio:
        raise ValueError("the file has no sound track")
    stream = container.streams.audio[0]
    if stream.codec_context is None or stream.codec_context.sample_rate <= 0:
        raise ValueError("FFmpeg cannot decode its sound track")
    stream.codec_context.thread_count = 1
    return stream


def _stretch(container: Any, stream: Any, start: float, length: int, layout: str | None) -> Array:
    codec = stream.codec_context
    rate, layout = codec.sample_rate, layout or codec.layout
    if start - _RUN_UP > (stream.start_time or 0) * stream.time_base:
        container.seek(int((start - _RUN_UP) / stream.time_base), stream=stream)
    converter = pyav().AudioResampler("flt", layout, rate)
    channels = converter.layout.nb_channels
    parts, filled, position = [np.empty((0, channels), np.float32)], 0, None
    for frame in _frames(container, stream):
        stamped = None if frame.pts is None else float(frame.pts * stream.time_base) - start
        # Timestamps may be rounded, so samples are counted for as long as the two agree.
        if stamped is not None and (
            position is None or abs(stamped - position / rate) > _LARGEST_JITTER
        ):
            position = round(stamped * rate)
        position = round(-start * rate) if position is None else position
        if max(position, filled) >= length:
            break
        for converted in converter.resample(frame):
            samples = converted.to_ndarray().reshape(-1, channels)
            if position > filled:
                parts.append(np.zeros((position - filled, channels), np.float32))
            parts.append(samples[max(filled - position, 0) :])
            position += len(samples)
            filled = max(filled, position)
    return np.concatenate(parts)[:length]


def _frames(container: Any, stream: Any) -> Iterator[Any]:
    for packet in packets_of(container, stream):
        yield from stream.codec_context.decode(packet)
    yield from stream.codec_context.decode(None)


def _resampled(samples: Array, rate: int, new_rate: int) -> Array:
    av, channels = pyav(), samples.shape[1]
    layout = "mono" if channels == 1 else "stereo"
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", layout)
    frame.sample_rate = rate
    resampler = av.AudioResampler("flt", layout, new_rate)
    parts = [*resampler.resample(frame), *resampler.resample(None)]
    return np.concatenate([part.to_ndarray().reshape(-1, channels) for part in parts])


def _padded(samples: Array, length: int) -> Array:
    return np.pad(samples[:length], ((0, max(length - len(samples), 0)), (0, 0)))
