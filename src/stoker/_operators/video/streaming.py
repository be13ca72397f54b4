"""Cutting long videos into clips as they are fed."""

import itertools
import weakref
from typing import Any

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Batch, Stored, Value
from stoker._core.foreign import read_batch
from stoker._core.schema import REQUIRED, no_effect, option
from stoker._formats.video import catalogue
from stoker._formats.video.clips import Cursors
from stoker._operators.checks import require_encoded
from stoker._operators.video.decoder import video_in
from stoker._operators.video.decoding import LONGEST_CLIP, DecodesVideo, padded
from stoker._plans.video import Decoding
from stoker._stream.source import Source


class _Held:
    """A video, for as long as it is queued or a batch is to be made of it."""

    def __init__(self, video: catalogue.Video) -> None:
        self.video = video


class Video(Source, DecodesVideo, name="experimental.inputs.video"):
    """Cuts each video that is given to `Pipeline.feed_input` into consecutive clips, as FHWC.

    Feed a batch of one file, as a vector of bytes. It is decoded a batch at a time, over as many
    runs as that takes. A video's last batch may have fewer clips. A checkpoint that was taken
    after the first run is refused, since it holds no place in a video.
    """

    devices = ("cpu", "mixed")

    sequence_length = option(kinds.between(1, LONGEST_CLIP), REQUIRED, "The frames in a clip.")
    last_sequence_policy = option(
        kinds.one_of("partial", "pad"),
        "partial",
        "Whether a video's last clip may be shorter, or is filled up with black frames.",
    )
    no_copy = option(
        kinds.BOOL, False, "Use the file in place. It must not change until its last clip is out."
    )
    affine = no_effect(kinds.BOOL, True, "Threads are never pinned to cores.")

    def prepare(self, max_batch_size: int) -> None:
        super().prepare(max_batch_size)
        self._batch_size, self._tickets = max_batch_size, itertools.count()
        self._videos = weakref.WeakValueDictionary[int, _Held]()
        self.open_decoders(Decoding(Cursors(most_idle=2)))

    def accept(self, data: Any, layout: str | None, stream: Any = None) -> Stored:
        """The video's clips, each as the video's ticket and a first frame."""
        files = read_batch(data)
        if files.ndim > 1 and (files.shapes[:, :-1] == 1).all():
            files = files.changed(shapes=files.shapes[:, -1:], layout="")
        require_encoded(files)
        if len(files) != 1:
            raise ValueError(f"videos must be fed one at a time, got a batch of {len(files)}")
        ticket = next(self._tickets)
        try:
            held = _Held(video_in((files if self.no_copy else files.copy()).sample(0)))
        except ValueError as error:
            raise ValueError(f"{_name(ticket)} cannot be read: {error}") from None
        self._videos[ticket] = held
        firsts = np.arange(0, len(held.video.timeline), self.sequence_length)
        return _clips(np.column_stack([np.full_like(firsts, ticket), firsts]), held)

    def feed(self, batch: Stored) -> None:
        assert isinstance(batch, Batch)
        rows, size = batch.array(), self._batch_size
        with self._arrival:  # so that two videos' batches are not mingled
            for at in range(0, len(rows), size):
                super().feed(_clips(rows[at : at + size], batch.owners))

    def outputs_for(self, fetched: tuple[Stored, ...]) -> tuple[Value, ...]:
        assert isinstance(fetched[0], Batch)
        tickets, firsts = fetched[0].array().T.tolist()
        videos = [self._videos[ticket].video for ticket in tickets]
        mode = "constant" if self.last_sequence_policy == "pad" else "none"
        numbers = [
            padded(first + np.arange(self.sequence_length), len(video.timeline), mode)
            for first, video in zip(firsts, videos, strict=True)
        ]
        return (self.clips(videos, numbers, list(map(_name, tickets))),)

    def check_can_skip(self, purpose: str) -> None:
        raise ValueError(f"it cannot {purpose}, since nothing holds its place in the video")


def _clips(rows: Any, owner: object) -> Stored:
    batch = Batch.of_array(rows)
    return batch.changed(owners=(batch.owners, owner))


def _name(ticket: int) -> str:
    return f"fed video {ticket}"
