"""A video's index of frames, made from its packets alone if their timestamps can be trusted."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import IO, Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._features.video.formats.container import (
    Media,
    VideoFile,
    codec_options,
    opened,
    packets_of,
    pyav,
)
from stoker._io import limits, storage
from stoker._util.lazy import lazy
from stoker._util.threads import check_wanted

HIDDEN = -1  # the number of a packet that shows no frame
SLACK = 6e-4  # seconds; Matroska rounds its timestamps to milliseconds

_UNKNOWN = np.iinfo(np.int64).min
_LARGEST_PLACEHOLDER = 8  # bytes, of an MPEG-4 frame that is marked as not coded
_USUAL_RATE = 25
# PyAV does not tell where a frame's chroma is sited, so each codec's default is taken.
_SITED_LEFT = ("h264", "hevc", "mpeg4", "mpeg2video")
_WITHOUT_LENGTHS = ("mpegts", "mpeg", "h264", "hevc", "m4v")  # of the file, or of its last packet
# Decoders that need no more of the container than a `Coding` holds.
DIRECT_CODECS = "h264", "hevc", "vp8", "vp9", "libdav1d", "mpeg4"
_LONGEST_PACKET_HEADER = 32  # between a packet's stated offset and its data
_CONTINUATION = bytes(range(37, 256, 5))


class FrameFormat(NamedTuple):
    """A frame's stored size, and how it is turned for display: first transposed, then flipped."""

    height: int
    width: int
    is_sited_left: int  # its chroma
    is_transposed: int
    flips_y: int
    flips_x: int

    @property
    def shape(self) -> tuple[int, int]:
        return (self.width, self.height) if self.is_transposed else (self.height, self.width)


class Coding(NamedTuple):
    """What a decoder must be told, and then what its first frame was like, in FFmpeg's numbers."""

    codec: int  # an index into DIRECT_CODECS
    tag: int
    delay: int  # in frames, for reordering
    stated_colorspace: int
    stated_range: int
    format: int
    colorspace: int
    color_range: int


@dataclass(frozen=True, eq=False)
class FrameIndex:
    """What probing finds in a video: its frames, and where decoding can start.

    Frames are numbered in the order of display, and packets in the order of decoding.
    """

    frame_format: FrameFormat
    tick: float  # in seconds
    period: float  # of a frame, in seconds; zero if it varies
    stamps: Array  # in ticks: when each frame begins, and when the last one ends
    numbers: Array  # of each packet's frame
    keys: Array  # the packets at which decoding can start; the first is 0
    key_offsets: Array  # in the file; -1 if a packet cannot be recognised by its offset
    key_stamps: Array
    # These are empty unless each packet is a range of a local file, and so needs no demuxer.
    coding: Array
    extradata: Array
    packet_starts: Array
    packet_sizes: Array

    def __len__(self) -> int:
        return len(self.stamps) - 1

    @lazy
    def times(self) -> Array:
        """`stamps`, in seconds from the first frame."""
        return (self.stamps - self.stamps[0]) * self.tick

    @lazy
    def key_frames(self) -> Array:
        """The first frame that comes out right when decoding starts at each key."""
        return np.append(0, self.numbers[self.keys[1:]])

    def key_before(self, frame: int) -> int:
        return int(self.key_frames.searchsorted(frame, "right")) - 1

    def showing_at(self, times: Any) -> Any:
        """The frame on display at each time."""
        return self.times.searchsorted(times + SLACK, "right") - 1

    def first_from(self, times: Any) -> Any:
        """The first frame that begins no earlier than each time."""
        return self.times.searchsorted(times - SLACK, "left")

    def packed(self) -> bytes:
        """Returns the index compressed, so that a whole data set's fit in memory.

        At a constant frame rate, it takes about 200 bytes, and three or four for each frame.
        """
        lists = self.stamps, self.numbers, self.keys, self.key_offsets, self.key_stamps
        gaps = self.packet_starts - (self.packet_sizes.cumsum() - self.packet_sizes)
        plain = self.coding, self.extradata, self.packet_sizes
        reals = np.array([self.tick, self.period], "<f8").view("<i8")
        steps = [np.diff(values, prepend=0) for values in (*lists, gaps)] + list(plain)
        words = np.concatenate([self.frame_format, reals, list(map(len, steps)), *steps])
        # Bytes of like weight compress far better side by side.
        return zlib.compress(words.astype("<i8").view(np.uint8).reshape(-1, 8).T.tobytes())


@lru_cache(maxsize=64)
def unpacked(packed: bytes) -> FrameIndex:
    words = (
        np.frombuffer(zlib.decompress(packed), np.uint8).reshape(8, -1).T.copy().view("<i8")[:, 0]
    )
    frame_format, reals, lengths, steps = np.split(words, [6, 8, 17])
    tick, period = reals.view("<f8").tolist()
    *summed, coding, extradata, sizes = np.split(steps, lengths.cumsum()[:-1])
    *lists, gaps = map(np.cumsum, summed)
    lists += coding, extradata, gaps + sizes.cumsum() - sizes, sizes.copy()
    return FrameIndex(FrameFormat(*frame_format.tolist()), tick, period, *lists)


class _Packets(NamedTuple):
    """A video's packets, with an array for each field."""

    pts: Array
    dts: Array
    duration: Array
    offset: Array
    size: Array
    is_key: Array
    is_hidden: Array
    start: Array  # of its data in the file, or -1


def video_stream(container: Any) -> Any:
    """Returns the first video stream that is not a cover picture, set to decode on this thread."""
    cover = pyav().stream.Disposition.attached_pic
    stream = next((s for s in container.streams.video if not s.disposition & cover), None)
    if stream is None:
        raise ValueError("the file has no video stream")
    if (codec := stream.codec_context) is None:
        raise ValueError("FFmpeg has no decoder for its video stream")
    limits.FRAME_PIXELS.check(codec.width * codec.height, "its header states {} in a frame")
    codec.thread_count, codec.options = 1, codec_options()
    return stream


def decoded(codec: Any, packet: Any, ordinal: int) -> list[Any]:
    """Decodes a packet, and returns the ready frames. Each one's `pts` is its packet's ordinal."""
    packet.pts, packet.dts = ordinal, None
    return codec.decode(packet)


def probe(media: Media) -> FrameIndex:
    is_local = isinstance(media, VideoFile) and not storage.is_url(media.location)
    with opened(media) as container, media.open() if is_local else nullcontext() as file:
        stream = video_stream(container)
        stated = _stated(stream.codec_context)
        packets, first = _scan(container, stream, file if stated else None)
        direct = [np.empty(0, np.int64)] * 4
        if stated and packets.start.min() >= 0:
            coding = *stated[0], int(first.format), first.colorspace, first.color_range
            direct = [
                np.array(it, np.int64) for it in (coding, stated[1], packets.start, packets.size)
            ]
        frame_format, tick = (
            _frame_format_of(first, stream.codec_context.name),
            float(stream.time_base),
        )
        period = 1 / float(stream.guessed_rate or stream.average_rate or _USUAL_RATE)
        order = _order_by_stamps(packets, stream.codec_context, first)
        is_bare, codec = container.format.name in _WITHOUT_LENGTHS, stream.codec_context.name
    if is_bare and not _ends_whole(media, packets, codec):
        raise ValueError("the file is cut short: its last frame is not whole")
    if order is None:
        order = _order_by_decoding(media, len(packets.size))
    numbers = np.full(len(packets.size), HIDDEN)
    numbers[order] = np.arange(len(order))

    known = packets.dts if (packets.pts == _UNKNOWN).any() else packets.pts
    stamps = np.sort(known[order])
    if stamps[0] == _UNKNOWN:
        stamps = np.round(np.arange(len(order)) * period / tick).astype(np.int64)
    drift = (stamps - stamps[0]) * tick - np.arange(len(stamps)) * period
    is_steady = np.abs(drift).max() <= 2 * SLACK
    last = 0 if is_steady else int(packets.duration[order[-1]])
    stamps = np.append(stamps, stamps[-1] + max(last if last > 0 else round(period / tick), 1))

    is_key = (packets.is_key > 0) & (numbers > 0) & (numbers == np.maximum.accumulate(numbers))
    is_key[0] = True
    keys = np.flatnonzero(is_key)
    key_stamps = np.where(packets.pts == _UNKNOWN, packets.dts, packets.pts)[keys]
    is_recognisable = (np.diff(packets.offset, prepend=-1)[keys] > 0) & (key_stamps != _UNKNOWN)
    key_offsets = np.where(is_recognisable, packets.offset[keys], -1)
    period = period if is_steady else 0
    seeking = keys, key_offsets, key_stamps * is_recognisable
    return FrameIndex(frame_format, tick, period, stamps, numbers, *seeking, *direct)


def _stated(codec: Any) -> tuple[tuple[int, ...], list[int]] | None:
    """Returns the start of a `Coding`, and the extradata. Decoding would change them."""
    if codec.name not in DIRECT_CODECS:
        return None
    tag = 0
    with suppress(UnicodeError):  # only tags in ASCII change how a stream is decoded
        tag = int.from_bytes(codec.codec_tag.encode("ascii"), "little")
    facts = DIRECT_CODECS.index(codec.name), tag, codec.reorder_depth, codec.colorspace
    return (*facts, codec.color_range), list(codec.extradata or b"")


def _start_of(packet: Any, file: IO[bytes] | None) -> int:
    if file is None or packet.pos is None or packet.has_sidedata("new_extradata"):
        return -1
    file.seek(packet.pos)
    found = file.read(_LONGEST_PACKET_HEADER + packet.size).find(memoryview(packet))
    return packet.pos + found if found >= 0 else -1


def _scan(container: Any, stream: Any, file: IO[bytes] | None) -> tuple[_Packets, Any]:
    """The packets, and the first frame, which alone tells the true size and the rotation."""
    codec = stream.codec_context
    rows: list[tuple[int, ...]] = []
    frames: list[Any] = []
    is_vp8, has_begun = codec.name == "vp8", False
    for packet in packets_of(container, stream):
        check_wanted()
        pts, dts, offset = packet.pts, packet.dts, packet.pos
        has_begun = has_begun or packet.is_keyframe
        is_hidden = packet.is_discard or (is_vp8 and not memoryview(packet)[0] & 0x10)
        rows.append(
            (
                _UNKNOWN if pts is None else pts,
                _UNKNOWN if dts is None else dts,
                packet.duration or 0,
                -1 if offset is None else offset,
                packet.size,
                packet.is_keyframe,
                is_hidden,
                start := _start_of(packet, file),
            )
        )
        file = file if start >= 0 else None
        if has_begun and not frames:
            frames = decoded(codec, packet, len(rows) - 1)
    if not (frames := frames or (codec.decode(None) if has_begun else [])):
        raise ValueError("it has no frame that can be decoded")
    return _Packets(*np.array(rows, np.int64).T), frames[0]


def _ends_whole(media: Media, packets: _Packets, codec: str) -> bool:
    """Whether the last frame is whole.

    HEVC's decoder makes up for missing data, so there it is whole if more bytes do not change it.
    """
    keys, last = np.flatnonzero(packets.is_key).tolist(), len(packets.size) - 1
    frame = _last_frame(media, key := keys[-1], last, b"")
    if codec != "hevc":
        return frame is not None
    if frame == b"" and len(keys) > 1:  # it may depend on frames before its key
        frame = _last_frame(media, key := keys[-2], last, b"")
    return bool(frame) and frame == _last_frame(media, key, last, _CONTINUATION)


def _last_frame(media: Media, key: int, last: int, continuation: bytes) -> bytes | None:
    """The luma of that packet's frame, decoded from `key` on; None if it is damaged."""
    av, frames = pyav(), []
    with opened(media) as container:
        codec = (stream := video_stream(container)).codec_context
        for ordinal, packet in islice(enumerate(packets_of(container, stream)), key, None):
            check_wanted()
            if ordinal < last:
                with suppress(av.FFmpegError):  # that spoils only the clips which need it
                    decoded(codec, packet, ordinal)
                continue
            try:
                frames = decoded(codec, av.Packet(bytes(packet) + continuation), ordinal)
                frames += codec.decode(None)
            except av.FFmpegError:
                return None
    for frame in frames:
        if frame.pts == last:
            rows = np.frombuffer(frame.planes[0], np.uint8).reshape(frame.height, -1)
            return None if frame.is_corrupt else rows[:, : frame.width].tobytes()
    return b""  # it shows no frame


def _order_by_stamps(packets: _Packets, codec: Any, first: Any) -> Array | None:
    """The packets that show a frame, in the order of display; None if there is any doubt."""
    pts = packets.pts
    if (
        (pts == _UNKNOWN).any()
        or not packets.is_key[0]
        or first.interlaced_frame  # each field may have a packet
        or (codec.has_b_frames and (np.diff(pts) >= 0).all())  # as in AVI, which keeps no order
        or (codec.name == "mpeg4" and packets.size.min() <= _LARGEST_PLACEHOLDER)
    ):
        return None
    order = pts.argsort(kind="stable")
    order = order[packets.is_hidden[order] == 0]
    is_sound = len(order) > 0 and order[0] == first.pts and np.diff(pts[order]).all()
    return order if is_sound else None


def _order_by_decoding(media: Media, count: int) -> Array:
    with opened(media) as container:
        ordinals = [frame.pts for frame in _all_frames(container)]
    order = [ordinal for ordinal in dict.fromkeys(ordinals) if ordinal in range(count)]
    if not order:
        raise ValueError("it has no frame that can be decoded")
    return np.array(order)


def _all_frames(container: Any) -> Iterator[Any]:
    stream, has_begun = video_stream(container), False
    for ordinal, packet in enumerate(packets_of(container, stream)):
        check_wanted()
        if has_begun := has_begun or packet.is_keyframe:
            yield from decoded(stream.codec_context, packet, ordinal)
    yield from stream.codec_context.decode(None)


def _frame_format_of(frame: Any, codec: str) -> FrameFormat:
    """Returns a frame's stored size, and how it is turned for display.

    The display matrix takes (x, y) to (a x + c y, b x + d y). Only quarter turns count.
    """
    a, b, c, d = 1, 0, 0, 1
    with suppress(ValueError):  # PyAV refuses kinds of side data that are newer than it is
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    stored = frame.height, frame.width, codec in _SITED_LEFT
    if abs(b) > abs(a):
        return FrameFormat(*stored, True, b < 0, c < 0)
    return FrameFormat(*stored, False, d < 0, a < 0)
