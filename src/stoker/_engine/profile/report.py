"""The profiler's figures, its verdict, and both as text.

Times are totals in seconds, on the wall clock.
"""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from stoker._core.errors import Origin
from stoker._core.kernel import KERNELS
from stoker._device.routes import Route
from stoker._util.cores import default_threads

_FEWEST_BATCHES = 3
# Shares of the elapsed time or, for a kernel, of the workers' busy time.
_NOTICEABLE, _LARGE, _SATURATED = 0.05, 0.3, 0.7

_MOST_ROWS = 12
_WIDTH = 100


@dataclass(frozen=True)
class OperatorTime:
    """Python's time for the calls of one operator on one line of the program."""

    operator: str
    file: str
    line: int
    planning: float
    fetching: float  # of an external source: calling it, or waiting for its workers

    @property
    def label(self) -> str:
        return Origin(self.operator, self.file, self.line).brief


@dataclass(frozen=True)
class KernelTime:
    """The workers' time in one kernel. Operators that were merged into it cannot be told apart."""

    kernel: str
    operators: tuple[str, ...]
    samples: int  # since the pipeline was built
    seconds: float
    in_python: float  # the part of `seconds` in a library or in the user's code


@dataclass(frozen=True)
class Fallback:
    """Samples that a kernel left to Python, since the pipeline was built."""

    kernel: KernelTime
    reason: str
    samples: int
    example: str  # the first one's file or record


@dataclass(frozen=True, repr=False)
class Figures:
    """The measurements of one pipeline, or of dynamic mode."""

    title: str
    num_threads: int
    uses_gpu: bool
    batches: int
    samples: int
    elapsed: float  # from the first batch, or from a reset, to the latest
    waited: float  # the part of `elapsed` that the program spent asking for batches
    first_batch: float | None  # the wait for the first batch
    compiling: float  # by any thread of the process, within `elapsed`
    scheduling: float  # Python's time to rewrite stages and to build their tables
    queue: tuple[int, ...]  # how often 0, 1, ... batches were ready; empty in dynamic mode
    operators: tuple[OperatorTime, ...]  # the slowest first
    kernels: tuple[KernelTime, ...]  # the slowest first
    fallbacks: tuple[Fallback, ...]
    routes: Mapping[str, Route]  # of a GPU's decoders and readers, since the pipeline was built
    buffer_bytes: int  # the host memory that is set aside for batches and for workers' scratch
    peak_buffer_bytes: int
    peak_process_bytes: int | None  # resident; None on Windows

    @property
    def worker_load(self) -> float:
        """The share of the workers' time that they were busy."""
        busy = sum(kernel.seconds for kernel in self.kernels)
        return min(busy / (self.num_threads * self.elapsed), 1) if self.elapsed else 0


def is_bottleneck(figures: Figures) -> bool | None:
    if not figures.elapsed or (figures.queue and figures.batches < _FEWEST_BATCHES):
        return None
    return figures.waited >= _NOTICEABLE * figures.elapsed


def sentences(figures: Figures) -> list[str]:
    if (holds_up := is_bottleneck(figures)) is None:
        return ["Too little has run to tell whether loading is the bottleneck."]
    waited = f"the program waited for it {figures.waited / figures.elapsed:.0%} of the time"
    if not holds_up:
        return [f"Loading is not the bottleneck: {waited}."]
    advice = [*_on_sources(figures), *_on_workers(figures)] or [*_on_planning(figures)]
    if figures.queue and figures.compiling > _LARGE * figures.waited:
        advice.insert(0, f"Compiling took {figures.compiling:.1f} s, and is done once. Run again.")
    return [f"Loading is the bottleneck: {waited}.", *(advice or _on_overlap(figures))]


def _on_sources(figures: Figures) -> Iterator[str]:
    for source in figures.operators:
        if source.fetching > _LARGE * figures.waited:
            yield (
                f"{source.fetching / figures.waited:.0%} of the wait is for {source.label}. Give "
                "it `parallel=True` and raise `py_num_workers`, or leave its work to operators."
            )


def _on_workers(figures: Figures) -> Iterator[str]:
    if figures.worker_load < _SATURATED:
        return
    busy, slowest = sum(kernel.seconds for kernel in figures.kernels), figures.kernels[0]
    yield (
        f"The workers are {figures.worker_load:.0%} busy, and spend {slowest.seconds / busy:.0%} "
        f"of that on {_label(slowest)}."
    )
    if (cores := default_threads()) > figures.num_threads:
        yield f"Raise `num_threads` from {figures.num_threads} to {cores}."
    elif slowest.kernel in KERNELS and KERNELS[slowest.kernel].reads_files:
        yield "Storage is slow. Use more threads than cores, a faster disk, or tar or TFRecord."
    else:
        gpu = "" if figures.uses_gpu else ", move work to a GPU"
        yield f"They have all {cores} cores. Find more{gpu}, or store smaller samples."
    for fallback in sorted(figures.fallbacks, key=lambda fallback: -fallback.samples)[:1]:
        if fallback.kernel.in_python > _LARGE * busy:
            yield (
                f"{fallback.samples / fallback.kernel.samples:.0%} of the samples miss the fast "
                f"path of {_label(fallback.kernel)}, because {fallback.reason}."
            )


def _on_planning(figures: Figures) -> Iterator[str]:
    planning = figures.scheduling + sum(operator.planning for operator in figures.operators)
    if planning > _LARGE * figures.waited and figures.operators:
        slowest = max(figures.operators, key=lambda operator: operator.planning)
        yield (
            f"Planning in Python takes {planning / figures.elapsed:.0%} of the time, and most for "
            f"{slowest.label}. It is paid for each batch and needs the GIL: use larger batches or "
            "fewer operators, and keep other Python threads quiet."
        )


def _on_overlap(figures: Figures) -> Iterator[str]:
    idle = f"The workers are idle {1 - figures.worker_load:.0%} of the time."
    if not figures.queue:
        yield f"{idle} Give `next_epoch` `capture=True`, so that they work ahead."
    elif len(figures.queue) == 2:
        yield f"{idle} Nothing is prefetched: raise `prefetch_queue_depth` above 1."
    elif figures.uses_gpu:
        yield f"{idle} The wait may be for the GPU, whose kernels are not timed here."
    else:
        yield f"{idle} Raise `prefetch_queue_depth`, and keep `batch_size` above `num_threads`."


def _label(kernel: KernelTime) -> str:
    return " + ".join(kernel.operators)


def text(figures: Figures, verdict: Sequence[str]) -> str:
    wrapped = (line for sentence in verdict for line in textwrap.wrap(sentence, _WIDTH))
    parts = [part(figures) for part in (_summary, _kernels, _python, _fallbacks)]
    return "\n\n".join(filter(None, map("\n".join, [*parts, route_lines(figures.routes), wrapped])))


def _summary(figures: Figures) -> Iterator[str]:
    elapsed = figures.elapsed
    if figures.batches:
        rate = f"{figures.samples / elapsed:,.0f} samples/s"
        yield f"{figures.title}: {figures.batches:,} batches in {elapsed:.2f} s, {rate}"
    else:
        yield f"{figures.title}: {elapsed:.2f} s"
    if figures.first_batch is not None:
        yield f"  first batch    {figures.first_batch:.2f} s, not counted below"
    yield f"  waited         {figures.waited:.2f} s"
    if requests := sum(figures.queue):
        shares = [f"{n}: {times / requests:.0%}" for n, times in enumerate(figures.queue) if times]
        yield f"  batches ready  {', '.join(shares)}"
    yield f"  workers        {figures.num_threads}, {figures.worker_load:.0%} busy"
    process = figures.peak_process_bytes
    yield (
        f"  peak memory    {figures.peak_buffer_bytes / 1e6:,.0f} MB set aside for buffers"
        + ("" if process is None else f"; {process / 1e6:,.0f} MB resident in the process")
    )


def _kernels(figures: Figures) -> Iterator[str]:
    rows = [(k.seconds, f"{k.kernel}: {' + '.join(k.operators)}") for k in figures.kernels]
    return _table(figures, "on the workers", rows)


def _python(figures: Figures) -> Iterator[str]:
    rows = [(figures.scheduling, "starting stages")]
    for operator in figures.operators:
        rows += [(operator.planning, f"planning {operator.label}")]
        rows += [(operator.fetching, f"fetching from {operator.label}")]
    return _table(figures, "in Python", rows)


def _table(figures: Figures, heading: str, rows: list[tuple[float, str]]) -> Iterator[str]:
    rows = sorted((row for row in rows if row[0]), key=lambda row: -row[0])
    if not rows:
        return
    if len(rest := rows[_MOST_ROWS:]) > 1:
        rows[_MOST_ROWS:] = [(sum(seconds for seconds, _ in rest), f"{len(rest)} others")]
    total = sum(seconds for seconds, _ in rows)
    yield f"{'ms a batch' if figures.batches else 'ms':>12}  share  {heading}"
    for seconds, label in rows:
        yield f"{1000 * seconds / (figures.batches or 1):12,.2f}  {seconds / total:5.0%}  {label}"


def _fallbacks(figures: Figures) -> Iterator[str]:
    for fallback in figures.fallbacks:
        kernel, example = fallback.kernel, fallback.example
        yield (
            f"{kernel.kernel} left {fallback.samples:,} of {kernel.samples:,} samples to Python: "
            + fallback.reason
            + (f", as with {example!r}" if example else "")
        )


def route_lines(routes: Mapping[str, Route]) -> Iterator[str]:
    for name, route in routes.items():
        yield (
            f"{name}: {route.gpu:,} samples on the GPU, {route.host:,} left to the host, "
            f"{route.refused:,} refused"
        )
        for reason, samples in route.reasons.items():
            yield f"{samples:12,}  {reason}"
