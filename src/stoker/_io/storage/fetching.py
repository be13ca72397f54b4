"""Fetches what a batch needs, and what the coming batches will, in few concurrent requests."""

import copy
import os
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple, TypeVar

from stoker._io.storage import remote, threads
from stoker._io.storage.clients import SetupError
from stoker._io.storage.locations import Status
from stoker._util.forking import unless_forked

# Fetching this much that nobody wants costs less than another request.
_WIDEST_GAP = 128 << 10
_LARGEST_REQUEST = 4 << 20
# How far to look ahead: the lesser of these, but at least one batch.
_BYTES_AHEAD, _RECORDS_AHEAD = 128 << 20, 4096


class ByteRange(NamedTuple):
    """A range of the object that `status` describes or, without that, a whole object."""

    url: str
    start: int = 0
    size: int = 0
    status: Status | None = None


class RemoteCall(NamedTuple):
    """The reading of a record whose format decides which requests follow the first.

    The function's result has `nbytes`, the memory that it takes.
    """

    function: Callable[..., Any]
    arguments: tuple[Hashable, ...]


Wanted = TypeVar("Wanted", bound=ByteRange | RemoteCall)

# For each range or call, its request; and for a range, the offset at which the reply begins.
_Requests = dict[Any, tuple["Future[Any]", int]]


class Fetcher:
    """The requests that one reader has under way. One thread at a time may use it."""

    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._process = os.getpid()
        self._requests: _Requests = {}
        self._record_size = float(_BYTES_AHEAD)  # until one has been seen
        self._until_refill = 0  # in records
        weakref.finalize(self, unless_forked(_cancel), self._requests, {})

    def fetch(
        self, pieces: Sequence[Wanted], records: int, upcoming: Callable[[int], Sequence[Wanted]]
    ) -> dict[Wanted, Any]:
        """Returns the bytes of each piece, or each call's result, for a batch of `records`.

        An exception takes the place of what cannot be read.

        `upcoming` gives the same for a number of the records that follow the batch.
        """
        if self._process != os.getpid():  # the requests are with the parent's threads
            self._start()
        self._forget_failures(pieces)
        self._until_refill -= records
        if self._until_refill < 0:
            count = max(min(int(_BYTES_AHEAD / self._record_size), _RECORDS_AHEAD), records)
            wanted = dict.fromkeys([*pieces, *upcoming(count)])
            kept = {piece: self._requests[piece] for piece in wanted if piece in self._requests}
            _cancel(self._requests, kept)
            self._request(list(wanted))
            # Asking for many records at a time lets more of them share a request.
            self._until_refill = count // 2 if count > records else 0
        else:
            self._request(pieces)
        results = self._collect(pieces)
        if total := sum(it.nbytes for it in results.values() if not isinstance(it, Exception)):
            self._record_size = total / records
        return results

    def _forget_failures(self, pieces: Sequence[Wanted]) -> None:
        """Forgets the failed requests for these pieces, since an outage may be over by now."""
        futures = {future for future, _ in filter(None, map(self._requests.get, pieces))}
        if failed := {future for future in futures if future.done() and future.exception()}:
            for piece in [it for it, (future, _) in self._requests.items() if future in failed]:
                del self._requests[piece]

    def _request(self, wanted: Sequence[Wanted]) -> None:
        missing = [it for it in dict.fromkeys(wanted) if it not in self._requests]
        for call in [it for it in missing if isinstance(it, RemoteCall)]:
            self._requests[call] = threads.submit(partial(call.function, *call.arguments)), 0
        order: dict[ByteRange, int] = {
            it: index for index, it in enumerate(missing) if isinstance(it, ByteRange)
        }
        for group in sorted(_merged([*order]), key=lambda near: min(map(order.__getitem__, near))):
            url, start, _, status = group[0]
            size = max(piece.start + piece.size for piece in group) - start
            if status is None:
                future = threads.submit(partial(remote.read, url, is_record=True))
            else:
                future = threads.submit(partial(remote.read_range, url, start, size, status))
            self._requests.update(dict.fromkeys(group, (future, start)))

    def _collect(self, pieces: Sequence[Wanted]) -> dict[Wanted, Any]:
        requests = [self._requests[piece] for piece in pieces]
        replies = {future: _reply(future) for future, _ in dict.fromkeys(requests)}
        results = {}
        for piece, (future, start) in zip(pieces, requests, strict=True):
            reply = replies[future]
            if isinstance(piece, ByteRange) and piece.status and not isinstance(reply, Exception):
                reply = reply[piece.start - start :][: piece.size]
            results[piece] = reply
        return results


def _reply(future: "Future[Any]") -> Any:
    threads.wait(future)
    error = future.exception()
    is_bad_sample = isinstance(error, OSError | ValueError) and not isinstance(error, SetupError)
    # A copy, since raising the future's own would make it hold the batch's frames.
    return copy.copy(error) if is_bad_sample else future.result()


def _merged(pieces: Sequence[ByteRange]) -> Iterator[list[ByteRange]]:
    """Yields groups of pieces that lie close together, each sorted by offset."""
    group: list[ByteRange] = []
    end = 0
    for piece in sorted(pieces, key=lambda piece: (piece.url, piece.start)):
        if group and (
            (piece.url, piece.status) != (group[0].url, group[0].status)
            or piece.start > end + _WIDEST_GAP
            or piece.start + piece.size > group[0].start + _LARGEST_REQUEST
        ):
            yield group
            group, end = [], 0
        group.append(piece)
        end = max(end, piece.start + piece.size)
    if group:
        yield group


def _cancel(requests: _Requests, kept: _Requests) -> None:
    """Leaves only `kept` in `requests`."""
    for future in {f for f, _ in requests.values()} - {f for f, _ in kept.values()}:
        future.cancel()
    requests.clear()
    requests.update(kept)
