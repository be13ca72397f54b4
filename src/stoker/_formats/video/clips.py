"""Decodes the clips of a batch on any threads, with few open files and each frame once."""

import os
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from stoker._formats.video.catalogue import Video
from stoker._formats.video.cursor import Cursor, OpenCodec

_MOST_IDLE = 8
_MOST_SHARED_PIXELS = 1 << 27


class Cursors:
    """One operator's open videos: those that are being decoded, and a few recent ones."""

    def __init__(
        self, kept: int = 0, most_idle: int = _MOST_IDLE, open_codec: OpenCodec | None = None
    ) -> None:
        self._kept, self._most_idle, self._open_codec = kept, most_idle, open_codec
        self._idle: list[Cursor] = []
        self._lock, self._process = threading.Lock(), os.getpid()

    def __del__(self) -> None:
        for cursor in self._idle:
            cursor.close()

    def through(self, open_codec: OpenCodec) -> "Cursors":
        return Cursors(self._kept, self._most_idle, open_codec)

    def frames(self, video: Video, numbers: Sequence[int]) -> Iterator[Any]:
        """`numbers` rise. The cursor is given back before the last frame is handed out."""
        cursor, wanted = self._borrow(video, numbers[0]), set(numbers)
        try:
            for number in numbers[:-1]:
                yield cursor.frame(number, wanted)
            last = cursor.frame(numbers[-1], wanted)
            video.media.require_unchanged()  # the cursor may have been open for long
        except BaseException:
            cursor.close()
            raise
        with self._lock:
            self._idle.append(cursor)
            oldest = self._idle.pop(0) if len(self._idle) > self._most_idle else None
        if oldest is not None:
            oldest.close()
        yield last

    def _borrow(self, video: Video, number: int) -> Cursor:
        if self._process != os.getpid():  # a forked process shares its parent's file positions
            self._idle, self._lock, self._process = [], threading.Lock(), os.getpid()
        with self._lock:
            if alike := [cursor for cursor in self._idle if cursor.media == video.media]:
                self._idle.remove(chosen := max(alike, key=lambda cursor: cursor.is_near(number)))
                return chosen
        return Cursor(video, self._kept, self._open_codec)


class _Run:
    """One pass over a stretch of a video. A frame is kept until each of its clips has taken it."""

    def __init__(self, cursors: Cursors, video: Video, clips: Sequence[Sequence[int]]) -> None:
        self._takers = Counter(number for clip in clips for number in clip)
        numbers = sorted(self._takers)
        self._coming = zip(numbers, cursors.frames(video, numbers), strict=False)
        self._ready: dict[int, Any] = {}
        self._lock = threading.Lock()

    def take(self, number: int) -> Any:
        """None if the pass has failed, which may be for another clip's frame."""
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
    """`numbers` has, for each sample, the frames of its video in rising order."""

    def __init__(
        self, cursors: Cursors, videos: Sequence[Video], numbers: Sequence[Sequence[int]]
    ) -> None:
        self._cursors, self._videos, self._numbers = cursors, videos, numbers
        self._runs: dict[int, _Run] = {}
        by_media = defaultdict(list)
        for sample, video in enumerate(videos):
            if numbers[sample]:
                by_media[video.media].append(sample)
        for samples in by_media.values():
            for group in self._groups(samples) if len(samples) > 1 else ():
                if len(group) > 1:
                    run = _Run(cursors, videos[group[0]], [numbers[sample] for sample in group])
                    self._runs |= dict.fromkeys(group, run)

    def frames(self, sample: int) -> Iterator[Any]:
        numbers, taken = self._numbers[sample], 0
        if (run := self._runs.pop(sample, None)) is not None:
            while taken < len(numbers) and (frame := run.take(numbers[taken])) is not None:
                taken += 1
                yield frame
        if taken < len(numbers):
            yield from self._cursors.frames(self._videos[sample], numbers[taken:])

    def _groups(self, samples: list[int]) -> list[list[int]]:
        """A run has one thread, so a clip joins one only if that saves a quarter of its work."""
        timeline = self._videos[samples[0]].timeline
        most = _MOST_SHARED_PIXELS // (timeline.form.height * timeline.form.width)
        groups: list[list[int]] = []
        reached, held = 0, set[int]()
        for sample in sorted(samples, key=lambda sample: self._numbers[sample][0]):
            clip = self._numbers[sample]
            key, end = int(timeline.key_frames[timeline.key_before(clip[0])]), clip[-1] + 1
            if 4 * (reached - key) < end - key or len(held.union(clip)) > most:
                groups.append([])
                reached, held = 0, set()
            groups[-1].append(sample)
            held.update(clip)
            reached = max(reached, end)
        return groups
