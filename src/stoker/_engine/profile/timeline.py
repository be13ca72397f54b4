"""Records when each thread did what, in the JSON format that Perfetto and Chrome open."""

import json
import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter_ns
from typing import Any

import numpy as np

from stoker._core.arrays import Array
from stoker._engine.profile.meter import KernelAccount, Meter
from stoker._jit.jobs import EVENT
from stoker._util.forking import unless_forked
from stoker._util.stopwatch import OBSERVERS, Account

_MOST_EVENTS = 200_000  # of each kind; the latest are kept

current: "Timeline | None" = None


class Timeline:
    def __init__(self) -> None:
        self._began = perf_counter_ns()
        self._spans: deque[tuple[str, int, str, int, int]] = deque(maxlen=_MOST_EVENTS)
        self._queues: deque[tuple[str, int, int]] = deque(maxlen=_MOST_EVENTS)
        self._jobs: deque[tuple[Array, Sequence[KernelAccount], Sequence[threading.Thread]]]
        self._jobs, self._job_events = deque(), 0
        self._lock = threading.Lock()

    def observe(self, ended: Account | None, _: Account | None, since: int, now: int) -> None:
        if ended is not None:
            thread = threading.current_thread()
            self._spans.append((ended.name, thread.native_id or 0, thread.name, since, now))

    def note_queue(self, meter: Meter, ready: int) -> None:
        self._queues.append((meter.title, perf_counter_ns(), ready))

    def events_for(
        self, samples: int, steps: Sequence[KernelAccount], workers: Sequence[threading.Thread]
    ) -> Array:
        """Returns an array for workers to fill in, with a `jobs.EVENT` for each sample and step."""
        events = np.zeros((samples, len(steps)), EVENT)
        with self._lock:
            while self._jobs and self._job_events + events.size > _MOST_EVENTS:
                self._job_events -= self._jobs.popleft()[0].size
            self._jobs.append((events, steps, workers))
            self._job_events += events.size
        return events

    def _events(self) -> Iterator[dict[str, Any]]:
        lanes: dict[int, str] = {}
        for name, lane, lane_name, start, end in list(self._spans):
            lanes[lane] = lane_name
            yield self._span(name, "Python", lane, start, end)
        for events, steps, workers in list(self._jobs):
            # The index after the last worker stands for any thread that works while it waits.
            threads = [(thread.native_id or 0, thread.name) for thread in workers]
            threads.append((0, "kernels on a waiting thread"))
            for step, column in zip(steps, events.T.tolist(), strict=True):
                operators = " + ".join(origin.brief for origin in step.origins)
                for sample, (worker, start, end) in enumerate(column):
                    if end:
                        lane, lanes[lane] = threads[worker]
                        details = {"args": {"operators": operators, "sample": sample}}
                        yield self._span(step.kernel, "kernel", lane, start, end) | details
        for title, now, ready in list(self._queues):
            name = f"ready batches of {title}"
            yield {"ph": "C", "name": name, "ts": self._time(now), "args": {"batches": ready}}
        for lane, name in lanes.items():
            yield {"ph": "M", "name": "thread_name", "tid": lane, "args": {"name": name}}

    def _span(self, name: str, kind: str, lane: int, start: int, end: int) -> dict[str, Any]:
        start = max(start, self._began)
        times = {"ts": self._time(start), "dur": (end - start) / 1000}
        return {"ph": "X", "name": name, "cat": kind, "tid": lane, **times}

    def _time(self, nanoseconds: int) -> float:
        return (nanoseconds - self._began) / 1000

    def dumps(self) -> str:
        process = {"pid": os.getpid()}
        return json.dumps({"traceEvents": [event | process for event in self._events()]})


@contextmanager
def trace(filename: str | os.PathLike[str]) -> Iterator[None]:
    """Records all pipelines and dynamic calls within `with`, and writes a file for Perfetto."""
    global current
    if current is not None:
        raise RuntimeError("a trace is already being recorded")
    with open(filename, "w", encoding="utf-8") as file:  # so that a bad path fails at once
        timeline = current = Timeline()
        save = unless_forked(lambda: file.write(timeline.dumps()))
        OBSERVERS.append(timeline.observe)
        try:
            yield
        finally:
            current = None
            OBSERVERS.remove(timeline.observe)
            save()
