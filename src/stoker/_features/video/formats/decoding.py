"""Decodes frames by number, for a batch's clips on any threads, with few open files.

Why seeking gives the same frames as decoding in order
------------------------------------------------------
Neither a demuxer's seek nor a decoder's timestamps are trusted. After a seek, a `FrameDecoder`
looks for the key packet by its offset in the file, and failing that counts packets from the start.
So it knows the ordinal of each packet, sends that through the codec as the timestamp, and looks up
in the `FrameIndex` which frame has come out. A frame that never comes is an error, and never its
neighbour.
"""

import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, islice
from typing import Any

from stoker._features.video.formats.catalogue import ProbedVideo
from stoker._features.video.formats.container import opened, packets_of, pyav
from stoker._features.video.formats.probe import HIDDEN, decoded, video_stream
from stoker._util.forking import PerProcess, unless_forked

# Given PyAV's context for a stream, makes one that decodes it elsewhere.
OpenCodec = Callable[[Any], Any]

_MOST_KEPT_PIXELS = 1 << 25

_MOST_IDLE = 8
_MOST_SHARED_PIXELS = 1 << 27


class _Missing(ValueError):
    """The decoder passed over a frame, as it does when it needs an earlier start."""


class FrameDecoder:
    """Decodes one video's frames by number, for one thread at a time.

    It keeps up to `kept` recent frames, for clips that overlap.
    """

    def __init__(self, video: ProbedVideo, kept: int, open_codec: OpenCodec | None) -> None:
        self.media, self._frame_index, self._open_codec = video.media, video.frame_index, open_codec
        frame_format = video.frame_index.frame_format
        self._kept = min(kept, _MOST_KEPT_PIXELS // (frame_format.height * frame_format.width))
        self._recent: dict[int, Any] = {}
        self._ready: deque[Any] = deque()
        self._skipped: set[int] = set()
        self._stack = ExitStack()
        self._container: Any = None
        self._stream: Any = None
        self._codec: Any = None
        self._packets: Iterator[Any] | None = None  # None: it must seek before it can decode
        self._ordinal = 0  # of the next packet
        self._first = self._next = 0  # of the frames since the last seek, and of those to come

    def close(self) -> None:
        self._container = self._stream = self._codec = self._packets = None
        self._recent.clear()
        self._ready.clear()
        self._stack.close()

    def is_near(self, number: int) -> bool:
        """Whether a seek would bring it no closer to that frame."""
        if number in self._recent:
            return True
        if self._packets is None or number < self._next or number in self._skipped:
            return False
        return self._frame_index.keys[self._frame_index.key_before(number)] <= self._ordinal

    def frame(self, number: int, wanted: Container[int]) -> Any:
        """Returns frame `number`. `wanted` has it and the frames that will be asked for next."""
        if number in self._recent:
            return self._recent[number]
        key, errors = self._frame_index.key_before(number), (ValueError, pyav().FFmpegError)
        if self.is_near(number):
            with suppress(*errors):  # the fault may lie before the key
                return self._decode_to(number, wanted)
        for start in dict.fromkeys((key, max(key - 1, 0), 0)):
            try:
                self._seek(start)
                return self._decode_to(number, wanted)
            except errors as error:
                self._packets, cause = None, getattr(error, "strerror", None) or str(error)
                if start < key and not isinstance(error, _Missing):
                    break
        raise ValueError(f"frame {number} cannot be decoded: {cause}")

    def _open(self) -> None:
        self.close()
        container = self._stack.enter_context(opened(self.media))
        self._stream = video_stream(container)
        codec = self._stream.codec_context
        # In other codecs, even a frame that is marked as no reference may be one.
        self._can_skip = codec.name == "h264" and not self._kept
        self._codec = codec if self._open_codec is None else self._open_codec(codec)
        self._container = container

    def _seek(self, key: int) -> None:
        ordinal, is_fresh = int(self._frame_index.keys[key]), self._container is None
        if is_fresh:
            self._open()
        self._packets = None if is_fresh and key == 0 else self._packets_from(key)
        if self._packets is None:
            if key > 0 or not is_fresh:
                self._open()
            self._packets = islice(packets_of(self._container, self._stream), ordinal, None)
        self._codec.flush_buffers()
        self._ready.clear()
        self._skipped.clear()
        self._ordinal = ordinal
        self._first = self._next = int(self._frame_index.key_frames[key])

    def _packets_from(self, key: int) -> Iterator[Any] | None:
        """Returns the packets from a key on; None if no seek finds that key."""
        offset = self._frame_index.key_offsets[key]
        stamps = self._frame_index.key_stamps[max(key - 1, 0) : key + 1].tolist()
        for stamp in reversed(stamps) if offset >= 0 else ():
            with suppress(ValueError, pyav().FFmpegError):
                self._container.seek(stamp, stream=self._stream)
                packets = packets_of(self._container, self._stream)
                packet = next((item for item in packets if (item.pos or 0) >= offset), None)
                if packet is not None and packet.pos == offset and packet.is_keyframe:
                    return chain([packet], packets)
        return None

    def _decode_to(self, number: int, wanted: Container[int]) -> Any:
        while self._next <= number and (self._ready or self._feed(wanted)):
            frame = self._ready.popleft()
            if (found := self._number_of(frame.pts)) < self._next:
                continue  # it is hidden, or depends on frames before the key
            if frame.is_corrupt:
                raise ValueError(f"the data of frame {found} is damaged")
            self._next = found + 1
            if self._kept:
                self._recent[found] = frame
                if len(self._recent) > self._kept:
                    del self._recent[next(iter(self._recent))]
            if found == number:
                return frame
        raise _Missing("the file is cut short or damaged")

    def _number_of(self, ordinal: int | None) -> int:
        numbers = self._frame_index.numbers
        return int(numbers[ordinal]) if ordinal is not None and ordinal < len(numbers) else HIDDEN

    def _feed(self, wanted: Container[int]) -> bool:
        """Decodes until a frame is ready. False if none is left."""
        assert self._packets is not None
        for packet in self._packets:
            number = self._number_of(self._ordinal)
            if self._can_skip:
                is_wanted = number in wanted
                self._codec.skip_frame = "DEFAULT" if is_wanted else "NONREF"
                if not is_wanted:
                    self._skipped.add(number)
            self._ordinal += 1
            try:
                self._ready += decoded(self._codec, packet, self._ordinal - 1)
            except pyav().FFmpegError:
                if number >= self._first:
                    raise
            if self._ready:
                return True
        with suppress(EOFError):  # it has been drained already
            self._ready += self._codec.decode(None)
        return bool(self._ready)


class _IdleDecoders(list[FrameDecoder]):
    """Open decoders that no clip is using, oldest first."""

    def __init__(self) -> None:
        self.lock, self._close = threading.Lock(), unless_forked(FrameDecoder.close)

    def __del__(self) -> None:
        for decoder in self:
            self._close(decoder)


class DecoderPool:
    """One operator's open videos: those that are being decoded, and a few recent ones."""

    def __init__(
        self, kept: int = 0, most_idle: int = _MOST_IDLE, open_codec: OpenCodec | None = None
    ) -> None:
        self.kept, self._most_idle, self._open_codec = kept, most_idle, open_codec
        # A forked child shares its parent's file positions, so it opens the files anew.
        self._idle = PerProcess(_IdleDecoders)

    def through(self, open_codec: OpenCodec) -> "DecoderPool":
        return DecoderPool(self.kept, self._most_idle, open_codec)

    def frames(self, video: ProbedVideo, numbers: Sequence[int]) -> Iterator[Any]:
        """Yields the frames with those rising numbers.

        The decoder goes back to the pool before the last frame is handed out.
        """
        decoder, wanted = self._borrow(video, numbers[0]), set(numbers)
        try:
            for number in numbers[:-1]:
                yield decoder.frame(number, wanted)
            last = decoder.frame(numbers[-1], wanted)
            video.media.require_unchanged()  # the decoder may have been open for long
        except BaseException:
            decoder.close()
            raise
        idle = self._idle.get()
        with idle.lock:
            idle.append(decoder)
            oldest = idle.pop(0) if len(idle) > self._most_idle else None
        if oldest is not None:
            oldest.close()
        yield last

    def _borrow(self, video: ProbedVideo, number: int) -> FrameDecoder:
        idle = self._idle.get()
        with idle.lock:
            if alike := [decoder for decoder in idle if decoder.media == video.media]:
                idle.remove(chosen := max(alike, key=lambda decoder: decoder.is_near(number)))
                return chosen
        return FrameDecoder(video, self.kept, self._open_codec)


class _Run:
    """One pass over a stretch of a video. A frame is kept until each of its clips has taken it."""

    def __init__(
        self, decoders: DecoderPool, video: ProbedVideo, clips: Sequence[Sequence[int]]
    ) -> None:
        self._takers = Counter(number for clip in clips for number in clip)
        numbers = sorted(self._takers)
        self._coming = zip(numbers, decoders.frames(video, numbers), strict=False)
        self._ready: dict[int, Any] = {}
        self._lock = threading.Lock()

    def take(self, number: int) -> Any:
        """Returns a frame; None if the pass has failed, which may be for another clip's frame."""
        with self._lock:
            try:
                while number not in self._ready:
                    found, frame = next(self._coming)
                    self._ready[found] = frame
            except (StopIteration, ValueError, OSError):
                return None
            self._takers[number] -= 1
            return self._ready[number] if self._takers[number] else self._ready.pop(number)


class Clips:
    """The frames of a batch's clips. Clips that are close together in a video share one pass.

    `numbers` has, for each sample, the frames of its video in rising order. Clips that are
    scattered overlap too seldom to share, so each has a pass of its own.
    """

    def __init__(
        self,
        decoders: DecoderPool,
        videos: Sequence[ProbedVideo],
        numbers: Sequence[Sequence[int]],
        is_scattered: bool,
    ) -> None:
        self._decoders, self._videos, self._numbers = decoders, videos, numbers
        self._runs: dict[int, _Run] = {}
        by_media = defaultdict(list)
        for sample, video in enumerate(videos):
            if numbers[sample] and not is_scattered:
                by_media[video.media].append(sample)
        for samples in by_media.values():
            for group in self._groups(samples) if len(samples) > 1 else ():
                if len(group) > 1:
                    run = _Run(decoders, videos[group[0]], [numbers[sample] for sample in group])
                    self._runs |= dict.fromkeys(group, run)

    def is_alone(self, sample: int) -> bool:
        """Whether the clip shares no frames, with this batch's others or with later ones."""
        return sample not in self._runs and not self._decoders.kept

    def frames(self, sample: int) -> Iterator[Any]:
        numbers, taken = self._numbers[sample], 0
        if (run := self._runs.pop(sample, None)) is not None:
            while taken < len(numbers) and (frame := run.take(numbers[taken])) is not None:
                taken += 1
                yield frame
        if taken < len(numbers):
            yield from self._decoders.frames(self._videos[sample], numbers[taken:])

    def _groups(self, samples: list[int]) -> list[list[int]]:
        """Groups one video's clips into runs.

        A run has one thread, so a clip joins one only if that saves a quarter of its work.
        """
        frame_index = self._videos[samples[0]].frame_index
        most = _MOST_SHARED_PIXELS // (
            frame_index.frame_format.height * frame_index.frame_format.width
        )
        groups: list[list[int]] = []
        reached, held = 0, set[int]()
        for sample in sorted(samples, key=lambda sample: self._numbers[sample][0]):
            clip = self._numbers[sample]
            key, end = int(frame_index.key_frames[frame_index.key_before(clip[0])]), clip[-1] + 1
            if 4 * (reached - key) < end - key or len(held.union(clip)) > most:
                groups.append([])
                reached, held = 0, set()
            groups[-1].append(sample)
            held.update(clip)
            reached = max(reached, end)
        return groups
