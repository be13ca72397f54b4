"""One pipeline's use of a GPU: its streams, and the life of its memory.

When memory may be reused
-------------------------
The pool reuses memory as soon as Python drops it, but a GPU runs behind Python. So whoever queues
work on a buffer passes the buffer to `hold`, which keeps it until that work is done. Other
libraries' work we cannot see. For that, a buffer notes each stream that it is handed to, and when
it is dropped it is held until those streams have finished what they had been given by then. It
keeps those streams' objects too, since a stream that has been destroyed cannot be asked.
"""

import os
import sys
import threading
from collections import deque
from functools import cache

from stoker._core.arrays import Array
from stoker._device.driver import Allocation, Driver, Event, JpegDecoder
from stoker._device.routes import RouteCounts

# A training loop that never synchronises runs far ahead of its stream. Beyond this many buffers
# that only its stream still needs, allocating waits for it.
_MOST_LENT = 16


def open_driver(device_id: int | None) -> Driver:
    """Opens a device, or the thread's current one. Raises NoGpuError."""
    from stoker._device.cuda_driver import CudaDriver

    return CudaDriver(device_id)


class DeviceMemory:
    """A buffer on the device. `allocation.owner` may also be another library's array."""

    def __init__(self, gpu: "Gpu", allocation: Allocation) -> None:
        self.gpu = gpu
        self.address = allocation.address
        self.foreign_streams: dict[int, object] = {}  # each with its owner, if that is known
        self._allocation = allocation

    def __del__(self) -> None:
        if self.foreign_streams and not sys.is_finalizing():
            self.gpu.retire(self._allocation, self.foreign_streams)


class Gpu:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.device_id = driver.device_id
        self.copy_stream = driver.new_stream()
        self.decode_stream = driver.new_stream()
        self.kernel_stream = driver.new_stream()
        self.routes = RouteCounts()
        self._jpeg_decoders: dict[bool, JpegDecoder | None] = {}
        self._held: deque[tuple[Event, object]] = deque()
        self._lent: deque[tuple[Event, object]] = deque()
        self._captured: deque[tuple[Allocation, dict[int, object]]] = deque()
        self._releasing = threading.RLock()
        self._is_closed = False
        self._process = os.getpid()

    @classmethod
    def open(cls, device_id: int | None) -> "Gpu":
        return cls(open_driver(device_id))

    def check_process(self) -> None:
        if os.getpid() != self._process:
            raise RuntimeError(
                "a pipeline that uses a GPU cannot run in a forked process; start the process "
                "with 'spawn', or fork before anything uses CUDA"
            )

    def jpeg_decoder(self, fancy_upsampling: bool) -> JpegDecoder | None:
        """Returns the driver's, which all operators share until `close`."""
        if fancy_upsampling not in self._jpeg_decoders:
            self._jpeg_decoders[fancy_upsampling] = self.driver.jpeg_decoder(fancy_upsampling)
        return self._jpeg_decoders[fancy_upsampling]

    def allocate(self, size: int) -> DeviceMemory:
        self._release(keep_lent=_MOST_LENT)
        try:
            return DeviceMemory(self, self.driver.allocate(max(size, 1)))
        except MemoryError:
            self._release_all()
        try:
            return DeviceMemory(self, self.driver.allocate(max(size, 1)))
        except MemoryError:
            ours, free, total = map(_readable, self.driver.memory_sizes())
            raise MemoryError(
                f"GPU {self.device_id} is out of memory: the batch needs {_readable(size)} more, "
                f"the pipeline holds {ours}, and {free} of {total} is free. Lower `batch_size` or "
                "`prefetch_queue_depth`, or keep fewer batches"
            ) from None

    def allocate_pinned(self, size: int) -> Array:
        self._release(keep_lent=_MOST_LENT)
        return self.driver.allocate_pinned(max(size, 1))[:size]

    def hold(self, stream: int, memory: object) -> Event:
        """Keeps `memory` until the stream's work so far is done, and returns the event for that."""
        event = self.driver.record(stream)
        self._held.append((event, memory))
        if self._is_closed:
            self._release_all()
        return event

    def retire(self, allocation: Allocation, streams: dict[int, object]) -> None:
        if os.getpid() == self._process:
            self._await_borrowers(allocation, streams)
            if self._is_closed:
                self._release_all()

    def _await_borrowers(self, allocation: Allocation, streams: dict[int, object]) -> None:
        # An event on a capturing stream would join the user's graph, and querying it would fail.
        if any(map(self.driver.is_capturing, streams)):
            self._captured.append((allocation, streams))
        else:
            self._lent.extend([(self.driver.record(stream), allocation) for stream in streams])

    def _retry_captured(self) -> None:
        for _ in range(len(self._captured)):
            if self._captured:  # a finaliser may have got there first
                self._await_borrowers(*self._captured.popleft())

    def close(self) -> None:
        """Gives back the memory that is not in use, and the rest whenever it is dropped."""
        if os.getpid() == self._process:
            self._is_closed = True
            self._release_all()
            self.driver.stop_pooling()
            with self.driver.current():
                self._jpeg_decoders.clear()

    def _release(self, keep_lent: int) -> None:
        with self._releasing:
            self._retry_captured()
            while len(self._lent) > keep_lent:
                _finish_oldest(self._lent)
            for queue in (self._held, self._lent):
                while queue and queue[0][0].done:
                    queue.popleft()

    def _release_all(self) -> None:
        with self._releasing:
            self._retry_captured()
            while self._held or self._lent:
                _finish_oldest(self._held or self._lent)
            self.driver.trim()


def _finish_oldest(queue: deque[tuple[Event, object]]) -> None:
    oldest = queue[0]
    oldest[0].synchronize()
    if queue and queue[0] is oldest:  # a finaliser may have got there first
        queue.popleft()


@cache
def shared_gpu(device_id: int | None) -> Gpu:
    """Returns the `Gpu` for tensors that users make outside any pipeline."""
    return Gpu.open(device_id)


def _readable(size: int) -> str:
    return f"{size / 2**30:.2f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"
