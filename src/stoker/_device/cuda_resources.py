"""Owns a driver's pools, streams, modules and events, for as long as any of them is in use.

CuPy frees each in a destructor, on whichever thread drops it, and there the call may create a
context on GPU 0. Its pool also never frees the blocks that it holds when it dies. So all are kept
here, and let go together in the right context, after the last allocation has come back.
"""

import os
import sys
from typing import Any

import numpy as np

from stoker._core.arrays import Array, view_memory
from stoker._core.kernel import Kernel
from stoker._device.cuda_context import PrimaryContext
from stoker._device.driver import Allocation


class Resources:
    def __init__(self, cuda: Any, context: PrimaryContext) -> None:
        """`cuda` is the module `cupy.cuda`."""
        self._cuda, self.current, self._process = cuda, context.current, os.getpid()
        self._pool, self._pinned_pool = cuda.MemoryPool(), cuda.PinnedMemoryPool()
        self.streams: dict[int, Any] = {}
        self.functions: dict[Kernel, Any] = {}  # each keeps its module loaded
        self._events: list[Any] = []
        self.idle_events: list[Any] = []
        self.keeps_unused = True

    def allocate(self, size: int) -> Allocation:
        # The pool keeps a list for each stream, and `Gpu` does its own ordering, so use one list.
        with self.current(), self._cuda.Stream.null:
            memory = self._pool.malloc(size)  # its OutOfMemoryError is a MemoryError
        return Allocation(memory.ptr, uncollectable(_Block(memory, self)))

    def allocate_pinned(self, size: int) -> Array:
        with self.current():
            memory = self._pinned_pool.malloc(size)
        return view_memory(memory.ptr, (size,), np.uint8, _Block(memory, self))

    def held_bytes(self) -> int:
        with self.current():
            return self._pool.total_bytes()

    def trim(self) -> None:
        if os.getpid() == self._process and not sys.is_finalizing():
            with self.current():
                self._pool.free_all_blocks()
                self._pinned_pool.free_all_blocks()

    def record(self, stream: int) -> "RecordedEvent":
        with self.current():
            try:
                event = self.idle_events.pop()
            except IndexError:
                # Waiting for such an event sleeps, and does not spin.
                self._events.append(event := self._cuda.Event(block=True, disable_timing=True))
            recorded = RecordedEvent(event, self)
            self._cuda.runtime.eventRecord(event.ptr, stream)
        return recorded

    def __del__(self) -> None:
        if os.getpid() == self._process and not sys.is_finalizing():
            with self.current():
                self.trim()
                for owned in self.idle_events, self._events, self.functions, self.streams:
                    owned.clear()


class RecordedEvent:
    """One use of an event. When it is dropped, the event can be recorded again."""

    def __init__(self, event: Any, resources: Resources) -> None:
        self._event, self._resources = event, resources
        self.handle: int = event.ptr

    @property
    def done(self) -> bool:
        with self._resources.current():
            return self._event.done

    def synchronize(self) -> None:
        with self._resources.current():
            self._event.synchronize()

    def __del__(self) -> None:
        self._resources.idle_events.append(self._event)


class _Block:
    def __init__(self, memory: Any, resources: Resources) -> None:
        self._memory, self._resources = memory, resources

    def __del__(self) -> None:
        del self._memory  # which returns it to the pool
        if not self._resources.keeps_unused:
            self._resources.trim()


def uncollectable(owner: object) -> object:
    """Returns what keeps `owner`, out of the garbage collector's sight, since arrays are.

    The collector finalises a cycle's members in any order, even those that another finaliser goes
    on to use. What is kept this way is finalised only when the last reference has gone.
    """
    keeper = np.empty((), object)
    keeper[()] = owner
    return keeper
